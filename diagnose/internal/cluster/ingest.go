package cluster

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// wholeKinds are stored as they come, less the metadata that nothing reads.
var wholeKinds = []string{
	string(Namespaces), string(ConfigMaps), string(Volumes), string(Claims), string(LimitRanges), string(Quotas),
	string(PodAutoscalers), string(Budgets), string(PriorityClasses), string(RuntimeClasses), string(StorageClasses),
	string(CSINodes), string(CSIDrivers), string(Capacities), string(Attachments),
	string(DeviceClaims), string(DeviceTemplates), string(DeviceSlices), string(DeviceClasses),
	string(NodePools), string(NodeClaims), string(MachineDeployments), string(MachineSets), string(MachinePools), string(Machines),
}

// Upsert adds or replaces an object. It keeps no reference to it, and ignores kinds that it doesn't read.
func (s *State) Upsert(obj runtime.Object) {
	switch o := obj.(type) {
	case *corev1.Pod:
		if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			s.DeletePod(o.Namespace, o.Name)
			return
		}
		s.SetPod(NewPod(o))
	case *corev1.Node:
		s.SetNode(o)
	case *corev1.Event:
		e := newEvent(o)
		s.put(entry{string(Events), shared(o.Namespace), o.Name, e})
		s.events.Set(e)
	case *metricsv1beta1.NodeMetrics:
		s.put(entry{string(NodeUsage), "", o.Name, &Usage{CPU: o.Usage.Cpu().MilliValue(), Memory: o.Usage.Memory().Value()}})
	case *metricsv1beta1.PodMetrics:
		s.put(entry{string(PodUsage), shared(o.Namespace), o.Name, podUsage(o)})
	default:
		if owner := NewOwner(obj); owner != nil {
			s.SetOwner(owner)
			return
		}
		s.putWhole(obj)
	}
}

func (s *State) putWhole(obj runtime.Object) {
	kind := kindOf(obj)
	if !slices.Contains(wholeKinds, kind) {
		return
	}
	if meta, ok := obj.DeepCopyObject().(metav1.Object); ok {
		meta.SetManagedFields(nil)
		meta.SetAnnotations(keptAnnotations(meta.GetAnnotations()))
		s.put(entry{kind, meta.GetNamespace(), meta.GetName(), meta})
	}
}

func podUsage(metrics *metricsv1beta1.PodMetrics) *Usage {
	usage := &Usage{}
	for _, c := range metrics.Containers {
		used := ContainerUsage{shared(c.Name), c.Usage.Cpu().MilliValue(), c.Usage.Memory().Value()}
		usage.CPU += used.CPU
		usage.Memory += used.Memory
		usage.Containers = append(usage.Containers, used)
	}
	return usage
}

// kindOf goes by the Go type, because decoded objects often have an empty Kind field.
func kindOf(obj runtime.Object) string {
	custom, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return reflect.TypeOf(obj).Elem().Name()
	}
	// Other projects have kinds called NodePool and Machine too.
	if group, _, _ := strings.Cut(custom.GetAPIVersion(), "/"); group == "karpenter.sh" || group == "cluster.x-k8s.io" {
		return custom.GetKind()
	}
	return ""
}

// Delete removes an object; only its type, namespace and name are read.
func (s *State) Delete(obj runtime.Object) {
	if meta, ok := obj.(metav1.Object); ok {
		s.remove(kindOf(obj), meta.GetNamespace(), meta.GetName())
	}
}

func (s *State) remove(kind, namespace, name string) {
	switch kind {
	case "Pod":
		s.DeletePod(namespace, name)
	case "Node":
		s.DeleteNode(name)
	default:
		old, _ := s.objects.Delete(entry{kind: kind, namespace: namespace, name: name})
		s.unindex(old)
	}
}

// Retain removes each object of a kind that keep refuses.
func (s *State) Retain(kind string, keep func(namespace, name string) bool) {
	sift := func(namespace, name string) {
		if !keep(namespace, name) {
			s.remove(kind, namespace, name)
		}
	}
	switch before := s.Fork(); kind {
	case "Pod":
		for p := range before.Pods() {
			sift(p.Namespace, p.Name)
		}
	case "Node":
		for _, n := range before.Nodes() {
			sift("", n.Name)
		}
	default:
		for e := range run(before.objects, entry{kind: kind}, func(e entry) bool { return e.kind == kind }) {
			sift(e.namespace, e.name)
		}
	}
}
