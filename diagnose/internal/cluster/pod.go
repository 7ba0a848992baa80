package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// Pod is a pod that has not finished, or one that a controller would create. Never change one:
// copy it, as the methods here do.
type Pod struct {
	// Key is "namespace/name", which is how all text names a pod of another workload.
	Key, Namespace, Name string
	// UID is empty for a pod that doesn't exist yet.
	UID    types.UID
	Owner  Ref
	Labels *Labels
	// Annotations holds only those under keptPrefixes.
	Annotations *Labels
	Spec        *Spec
	// Requests is the Spec's, unless an in-place resize holds more.
	Requests *Resources
	Claims   []Claim
	Devices  []DeviceClaim

	// Node is empty until the pod is bound.
	Node, Nominated string
	// Pin is the one node that a DaemonSet's pod is for.
	Pin              string
	Created, Started time.Time
	// Deadline is when a terminating pod's grace period ends.
	Deadline time.Time
	// Wait is set while the pod's phase is Pending.
	Wait                       *Wait
	Ready, Terminating, Mirror bool
}

// Planned is part of the name of a replica that doesn't exist yet. No real name can hold it.
const Planned = "-(new)-"

// StandIn follows a real pod's name in that of a copy which only a simulation places.
const StandIn = "-(copy)-"

// Claim is a PersistentVolumeClaim that a pod mounts.
type Claim struct {
	Name string
	// Ephemeral is the volume's name when the claim is made for this pod alone.
	Ephemeral string
	// Template is what a controller would create when no claim has that name.
	Template *corev1.PersistentVolumeClaim
}

// DeviceClaim is a ResourceClaim that a pod needs. Name is empty until it is made from Template.
type DeviceClaim struct{ Name, Template string }

// Wait is what a Pending pod's status says.
type Wait struct {
	// Reason and Message are those of PodScheduled=False; both are empty if no scheduler has judged the pod.
	Reason, Message string
	// Since is when PodScheduled last changed, or else the pod's creation.
	Since time.Time
	// Containers says what each container of a bound pod waits for.
	Containers []ContainerWait
}

// ContainerWait is why a container has not started.
type ContainerWait struct{ Name, Reason, Message string }

// NewPod reduces a pod to what scheduling reads.
func NewPod(full *corev1.Pod) *Pod {
	p := &Pod{
		UID: full.UID, Owner: controllerOf(full), Labels: NewLabels(full.Namespace, full.Labels),
		Annotations: NewLabels("", keptAnnotations(full.Annotations)), Spec: NewSpec(&full.Spec),
		Claims: claimsOf(full), Devices: devicesOf(full), Node: shared(full.Spec.NodeName),
		Created: full.CreationTimestamp.Time, Started: ptr.Deref(full.Status.StartTime, metav1.Time{}).Time,
		Deadline:    ptr.Deref(full.DeletionTimestamp, metav1.Time{}).Time,
		Terminating: full.DeletionTimestamp != nil, Mirror: metav1.HasAnnotation(full.ObjectMeta, corev1.MirrorPodAnnotationKey),
	}
	p.setName(full.Namespace, full.Name)
	p.Requests = &p.Spec.Requests
	if p.Node == "" {
		p.Nominated = full.Status.NominatedNodeName
	} else if held := heldRequests(full); held != nil && !held.equal(p.Requests) {
		p.Requests = held
	}
	if p.Owner.Kind == "DaemonSet" {
		p.Pin = cmp.Or(p.Node, pinOf(&full.Spec))
	}
	if phase := full.Status.Phase; phase == corev1.PodPending || p.Node == "" {
		p.Wait = waitOf(full)
	}
	p.Ready = slices.ContainsFunc(full.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return p
}

// Edited returns a copy with a changed spec.
func (p *Pod) Edited(edit func(*corev1.PodSpec)) *Pod {
	spec := p.Spec.Decode()
	edit(spec)
	edited := *p
	edited.Spec = NewSpec(spec)
	edited.Requests = &edited.Spec.Requests
	return &edited
}

// On returns a copy that is bound to a node.
func (p *Pod) On(node string) *Pod {
	bound := *p
	bound.Node, bound.Nominated, bound.Wait = node, "", nil
	return &bound
}

// Sibling returns the unbound pod that p's controller would create next, with per-pod claims of its own.
func (p *Pod) Sibling(name string) *Pod {
	next := &Pod{
		Owner: p.Owner, Labels: p.Labels, Annotations: p.Annotations, Spec: p.Spec, Requests: &p.Spec.Requests,
		Claims: slices.Clone(p.Claims), Devices: slices.Clone(p.Devices), Pin: p.Pin, Mirror: p.Mirror,
	}
	next.setName(p.Namespace, name)
	for i, c := range next.Claims {
		if c.Ephemeral != "" {
			next.Claims[i].Name = name + "-" + c.Ephemeral
		}
	}
	for i, d := range next.Devices {
		if d.Template != "" {
			next.Devices[i].Name = ""
		}
	}
	return next
}

func (p *Pod) setName(namespace, name string) {
	p.Key = namespace + "/" + name
	p.Namespace, p.Name = p.Key[:len(namespace)], p.Key[len(namespace)+1:]
}

func controllerOf(obj metav1.Object) Ref {
	owner := metav1.GetControllerOfNoCopy(obj)
	if owner == nil || owner.Kind == "Node" {
		return Ref{}
	}
	kind := owner.Kind
	// OpenKruise and Volcano reuse built-in kinds' names for controllers with other rules.
	if group, _, _ := strings.Cut(owner.APIVersion, "/"); strings.Contains(group, ".") && slices.Contains(OwnerKinds, kind) {
		kind += "." + group
	}
	return Ref{shared(kind), shared(owner.Name)}
}

func claimsOf(full *corev1.Pod) []Claim {
	var claims []Claim
	for i := range full.Spec.Volumes {
		switch v := &full.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claims = append(claims, Claim{Name: v.PersistentVolumeClaim.ClaimName})
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			template := &corev1.PersistentVolumeClaim{Spec: *v.Ephemeral.VolumeClaimTemplate.Spec.DeepCopy()}
			claims = append(claims, Claim{Name: full.Name + "-" + v.Name, Ephemeral: v.Name, Template: template})
		}
	}
	return claims
}

func devicesOf(full *corev1.Pod) []DeviceClaim {
	var claims []DeviceClaim
	for _, c := range full.Spec.ResourceClaims {
		claim := DeviceClaim{ptr.Deref(c.ResourceClaimName, ""), ptr.Deref(c.ResourceClaimTemplateName, "")}
		i := slices.IndexFunc(full.Status.ResourceClaimStatuses, func(s corev1.PodResourceClaimStatus) bool { return s.Name == c.Name })
		if i >= 0 && claim.Name == "" {
			made := full.Status.ResourceClaimStatuses[i].ResourceClaimName
			if made == nil {
				continue // The controller decided that no claim is needed.
			}
			claim.Name = *made
		}
		claims = append(claims, claim)
	}
	return claims
}

func pinOf(spec *corev1.PodSpec) string {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return ""
	}
	required := ptr.Deref(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{})
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func waitOf(full *corev1.Pod) *Wait {
	wait := &Wait{Since: full.CreationTimestamp.Time}
	for _, c := range full.Status.Conditions {
		if c.Type != corev1.PodScheduled {
			continue
		}
		if c.Status == corev1.ConditionFalse {
			wait.Reason, wait.Message = shared(c.Reason), shared(c.Message)
		}
		if !c.LastTransitionTime.IsZero() {
			wait.Since = c.LastTransitionTime.Time
		}
	}
	for _, c := range slices.Concat(full.Status.InitContainerStatuses, full.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil {
			wait.Containers = append(wait.Containers, ContainerWait{c.Name, w.Reason, w.Message})
		}
	}
	return wait
}
