package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// Spec is the part of a pod's spec that scheduling reads, shared by all the pods that have it.
// Its fields are what other pods' filters need; the rest stays encoded until someone asks.
type Spec struct {
	encoded string

	// Requests includes one pod slot.
	Requests     Resources
	Priority     int32
	Ports        []Port
	AntiAffinity []Term
	// Disks are the inline volumes that attach to a node.
	Disks []corev1.Volume
	// LocalData is set when an emptyDir on disk or a hostPath would be left behind by a move.
	LocalData bool
	Gated     bool
}

// Port is a host port, with its defaults filled in.
type Port struct {
	IP       string
	Protocol corev1.Protocol
	Number   int32
}

// AnyIP is the address of a port that listens on all of them.
const AnyIP = "0.0.0.0"

// Term is a required pod affinity or anti-affinity term.
type Term struct {
	Selector    labels.Selector
	TopologyKey string
	// With no Namespaces and a nil NamespaceSelector, the term means its own pod's namespace.
	Namespaces        []string
	NamespaceSelector labels.Selector
}

// Terms compiles pod affinity terms.
func Terms(terms []corev1.PodAffinityTerm) []Term {
	var compiled []Term
	for _, t := range terms {
		term := Term{Selector: Selector(t.LabelSelector), TopologyKey: t.TopologyKey, Namespaces: t.Namespaces}
		if t.NamespaceSelector != nil {
			term.NamespaceSelector = Selector(t.NamespaceSelector)
		}
		compiled = append(compiled, term)
	}
	return compiled
}

func (t *Term) covers(s *State, home, namespace string) bool {
	if t.NamespaceSelector == nil && len(t.Namespaces) == 0 {
		return namespace == home
	}
	return slices.Contains(t.Namespaces, namespace) ||
		t.NamespaceSelector != nil && t.NamespaceSelector.Matches(s.NamespaceLabels(namespace))
}

// Scope lists the namespaces that a term of a pod in namespace home may look at.
func (t *Term) Scope(s *State, home string) []string {
	if t.NamespaceSelector == nil && len(t.Namespaces) == 0 {
		return []string{home}
	}
	return slices.DeleteFunc(s.Inhabited(), func(namespace string) bool { return !t.covers(s, home, namespace) })
}

// Matches reports whether a term of a pod in namespace home is about a pod.
func (t *Term) Matches(s *State, home string, pod *Pod) bool {
	return t.Selector.Matches(pod.Labels) && t.covers(s, home, pod.Namespace)
}

var specInterner interner[Spec]

// NewSpec returns the shared, reduced form of a spec.
func NewSpec(full *corev1.PodSpec) *Spec {
	encoded, err := reduceSpec(full).Marshal()
	if err != nil {
		panic(err) // Generated code fails on no value of this type.
	}
	return specInterner.get(encoded, buildSpec)
}

// Decode returns a fresh copy to read or change. It has no env, args, node name or claim names.
func (s *Spec) Decode() *corev1.PodSpec {
	var spec corev1.PodSpec
	if err := spec.Unmarshal([]byte(s.encoded)); err != nil {
		panic(err) // NewSpec wrote these bytes.
	}
	return &spec
}

func buildSpec(encoded string, _ uint64) *Spec {
	s := &Spec{encoded: encoded}
	spec := s.Decode()
	s.Requests = ResourcesOf(RequestsOf(spec))
	s.Requests.Pods = 1
	s.Priority = ptr.Deref(spec.Priority, 0)
	s.Gated = len(spec.SchedulingGates) > 0
	s.Ports = hostPorts(spec)
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		s.AntiAffinity = Terms(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	for _, v := range spec.Volumes {
		if isDisk(&v) {
			s.Disks = append(s.Disks, v)
		}
		s.LocalData = s.LocalData || v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault
	}
	return s
}

// RequestsOf returns the effective requests of a pod with this spec.
func RequestsOf(spec *corev1.PodSpec) corev1.ResourceList {
	return resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
}

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(init *corev1.Container) bool {
	return ptr.Deref(init.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

func hostPorts(spec *corev1.PodSpec) []Port {
	var ports []Port
	for i, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if i < len(spec.InitContainers) && !IsSidecar(&c) {
			continue
		}
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				ports = append(ports, Port{cmp.Or(p.HostIP, AnyIP), cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
			}
		}
	}
	return ports
}

func reduceSpec(full *corev1.PodSpec) *corev1.PodSpec {
	spec := &corev1.PodSpec{
		InitContainers: reduceContainers(full.InitContainers), Containers: reduceContainers(full.Containers),
		Resources: full.Resources, Overhead: full.Overhead, RuntimeClassName: full.RuntimeClassName,
		NodeSelector: full.NodeSelector, Affinity: full.Affinity, Tolerations: full.Tolerations,
		TopologySpreadConstraints: full.TopologySpreadConstraints, HostNetwork: full.HostNetwork,
		Priority: full.Priority, PriorityClassName: full.PriorityClassName, PreemptionPolicy: full.PreemptionPolicy,
		SchedulerName: full.SchedulerName, SchedulingGates: full.SchedulingGates, SchedulingGroup: full.SchedulingGroup,
		ResourceClaims: full.ResourceClaims, ActiveDeadlineSeconds: full.ActiveDeadlineSeconds,
	}
	for _, v := range full.Volumes {
		if isDisk(&v) || v.Ephemeral != nil || v.EmptyDir != nil || v.HostPath != nil {
			spec.Volumes = append(spec.Volumes, v)
		}
	}
	return spec
}

func reduceContainers(full []corev1.Container) []corev1.Container {
	reduced := make([]corev1.Container, len(full))
	for i := range full {
		c := &full[i]
		reduced[i] = corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
	}
	return reduced
}

func isDisk(v *corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil ||
		v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
}
