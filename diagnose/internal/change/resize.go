package change

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Resized is one request that changed. Its Container is empty for the pod-level resources.
type Resized struct {
	Resize
	From int64
	// Limit is set when the limit had to follow the request.
	Limit bool
	// Injected is set for a container that is not in the template.
	Injected bool
}

// String reads like "container app: CPU request 1500m → 1000m".
func (r Resized) String() string {
	whose := "container " + r.Container
	if r.Container == "" {
		whose = "pod-level resources"
	} else if r.Injected {
		whose = "injected " + whose
	}
	return fmt.Sprintf("%s: %s request %s → %s", whose, words.Resource(r.Resource), words.Exact(r.Resource, r.From), words.Exact(r.Resource, r.Value))
}

// sidecarAnnotations say how well-known injectors take a request, then a limit.
var sidecarAnnotations = map[string]map[corev1.ResourceName][2]string{
	"istio-proxy": {
		corev1.ResourceCPU:    {"sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyCPULimit"},
		corev1.ResourceMemory: {"sidecar.istio.io/proxyMemory", "sidecar.istio.io/proxyMemoryLimit"},
	},
	"linkerd-proxy": {
		corev1.ResourceCPU:    {"config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-cpu-limit"},
		corev1.ResourceMemory: {"config.linkerd.io/proxy-memory-request", "config.linkerd.io/proxy-memory-limit"},
	},
	"vault-agent": {
		corev1.ResourceCPU:    {"vault.hashicorp.com/agent-requests-cpu", "vault.hashicorp.com/agent-limits-cpu"},
		corev1.ResourceMemory: {"vault.hashicorp.com/agent-requests-mem", "vault.hashicorp.com/agent-limits-mem"},
	},
	"daprd": {
		corev1.ResourceCPU:    {"dapr.io/sidecar-cpu-request", "dapr.io/sidecar-cpu-limit"},
		corev1.ResourceMemory: {"dapr.io/sidecar-memory-request", "dapr.io/sidecar-memory-limit"},
	},
}

// Annotates reports whether an annotation on the pod sets an injected container's request.
func Annotates(container string, name corev1.ResourceName) bool {
	return sidecarAnnotations[container][name][0] != ""
}

// containersOf lists a spec's containers, the init containers last, so that they lose a tie.
func containersOf(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// resourcesOf finds a container's resources, or with no name the pod-level ones, or returns nil.
func resourcesOf(spec *corev1.PodSpec, container string) *corev1.ResourceRequirements {
	if container == "" {
		return spec.Resources
	}
	for _, c := range containersOf(spec) {
		if c.Name == container {
			return &c.Resources
		}
	}
	return nil
}

// Contributor names the container that adds most to the pod's request for a resource.
// It is empty when a pod-level request stands in for them all.
func Contributor(spec *corev1.PodSpec, name corev1.ResourceName) string {
	if spec.Resources != nil && hasKey(spec.Resources.Requests, name) {
		return ""
	}
	running := cluster.RequestsOf(&corev1.PodSpec{
		Containers:     spec.Containers,
		InitContainers: slices.DeleteFunc(slices.Clone(spec.InitContainers), func(c corev1.Container) bool { return !cluster.IsSidecar(&c) }),
	})[name]
	whole := cluster.RequestsOf(&corev1.PodSpec{Containers: spec.Containers, InitContainers: spec.InitContainers})[name]
	var most string
	var largest int64
	for i, c := range containersOf(spec) {
		// An init container that ends counts only when it needs more than those that run on.
		if i >= len(spec.Containers) && !cluster.IsSidecar(c) && whole.Cmp(running) <= 0 {
			continue
		}
		if value := cluster.ValueOf(name, c.Resources.Requests[name]); most == "" || value > largest {
			most, largest = c.Name, value
		}
	}
	return most
}

func hasKey(list corev1.ResourceList, name corev1.ResourceName) bool {
	_, found := list[name]
	return found
}

// Overcommits reports whether a resource's limit may be above its request.
func Overcommits(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func (a *Applied) resize(c Resize) error {
	if c.Container == "" {
		c.Container = Contributor(a.Before.Subject.Model.Spec.Decode(), c.Resource)
	}
	admitted := resourcesOf(a.model, c.Container)
	if admitted == nil {
		var names []string
		for _, known := range containersOf(a.model) {
			names = append(names, known.Name)
		}
		return fmt.Errorf("the pod has no container %s%s", c.Container, hint(c.Container, names))
	}
	r := Resized{Resize: c, From: cluster.ValueOf(c.Resource, admitted.Requests[c.Resource])}
	if r.From == c.Value && (c.Value != 0 || Overcommits(c.Resource) == hasKey(admitted.Requests, c.Resource)) {
		a.notef("%s changes nothing: that is its request already.", c)
		return nil
	}
	limit, limited := admitted.Limits[c.Resource]
	if r.Limit = !Overcommits(c.Resource); !r.Limit && limited && cluster.ValueOf(c.Resource, limit) < c.Value {
		r.Limit = true
		a.notef("The %s limit rises from %s too, as a request may not be above its limit.",
			words.Resource(c.Resource), words.Exact(c.Resource, cluster.ValueOf(c.Resource, limit)))
	}
	if limited && !r.Limit && c.Value < r.From && cluster.ValueOf(c.Resource, limit) == r.From {
		if rule := a.needsLowerLimit(r); rule != "" {
			r.Limit = true
			a.notef("The %s limit falls from %s too, as %s would refuse it. %s", words.Resource(c.Resource), words.Exact(c.Resource, r.From), rule, pastLimit(c.Resource))
		}
	}
	r.set(admitted)
	if written := resourcesOf(a.template, c.Container); written != nil {
		r.set(written)
	} else if r.Injected = true; !Annotates(c.Container, c.Resource) {
		a.Manual = true
		a.notef("Container %s is injected by a webhook: set its request in the injector's settings.", c.Container)
	}
	a.Resized = append(a.Resized, r)
	return nil
}

func (r Resized) set(resources *corev1.ResourceRequirements) {
	lists := []*corev1.ResourceList{&resources.Requests}
	if r.Limit {
		lists = append(lists, &resources.Limits)
	}
	for _, list := range lists {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[r.Resource] = cluster.QuantityOf(r.Resource, r.Value)
	}
}

// checkResizes refuses what the API server would, and notes what follows from the rest.
func (a *Applied) checkResizes() error {
	if len(a.Resized) == 0 {
		return nil
	}
	containers := cluster.RequestsOf(&corev1.PodSpec{Containers: a.model.Containers, InitContainers: a.model.InitContainers})
	for _, r := range a.Resized {
		if a.model.Resources == nil {
			break
		}
		if whole, set := a.model.Resources.Requests[r.Resource]; set && whole.Cmp(containers[r.Resource]) < 0 {
			return fmt.Errorf("%s: the containers would ask for %s, and the pod-level request of %s may not be less", r.Resize,
				words.Exact(r.Resource, cluster.ValueOf(r.Resource, containers[r.Resource])), words.Exact(r.Resource, cluster.ValueOf(r.Resource, whole)))
		}
	}
	if from, to := qosOf(a.Before.Subject.Model.Spec.Decode()), qosOf(a.model); from != to {
		a.notef("The QoS class changes from %s to %s%s.", from, to, qosRisk(from, to))
		if from == corev1.PodQOSGuaranteed {
			a.notef("To stay Guaranteed, lower the limit to the new request as well.")
		}
	}
	return nil
}

func qosRisk(from, to corev1.PodQOSClass) string {
	if from == corev1.PodQOSGuaranteed || to == corev1.PodQOSBestEffort {
		return ", so the pods are evicted sooner when a node runs short"
	}
	return ""
}

func qosOf(spec *corev1.PodSpec) corev1.PodQOSClass {
	var all []*corev1.ResourceRequirements
	for _, c := range containersOf(spec) {
		all = append(all, &c.Resources)
	}
	if r := spec.Resources; r != nil && len(r.Requests)+len(r.Limits) > 0 {
		all = []*corev1.ResourceRequirements{r}
	}
	some, guaranteed := false, true
	for _, r := range all {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			some = some || !request.IsZero() || !limit.IsZero()
			guaranteed = guaranteed && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

// sidecarPatch gives the annotations that resize injected containers.
func (a *Applied) sidecarPatch() object {
	annotations := object{}
	for _, r := range a.Resized {
		if !r.Injected || !Annotates(r.Container, r.Resource) {
			continue
		}
		// Istio drops each default that its annotations don't repeat, so all are written.
		resources := resourcesOf(a.model, r.Container)
		for name, keys := range sidecarAnnotations[r.Container] {
			for i, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
				if quantity, set := list[name]; set && (name == r.Resource || strings.HasPrefix(r.Container, "istio")) {
					annotations[keys[i]] = words.Exact(name, cluster.ValueOf(name, quantity))
				}
			}
		}
	}
	return annotations
}
