package cluster

import (
	"iter"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// Kind is the typed way to a State's objects of one kind. They are shared: don't change them.
type Kind[T comparable] string

// The kinds that are kept nearly whole.
const (
	Namespaces      Kind[*corev1.Namespace]                      = "Namespace"
	ConfigMaps      Kind[*corev1.ConfigMap]                      = "ConfigMap"
	Volumes         Kind[*corev1.PersistentVolume]               = "PersistentVolume"
	Claims          Kind[*corev1.PersistentVolumeClaim]          = "PersistentVolumeClaim"
	LimitRanges     Kind[*corev1.LimitRange]                     = "LimitRange"
	Quotas          Kind[*corev1.ResourceQuota]                  = "ResourceQuota"
	PodAutoscalers  Kind[*autoscalingv2.HorizontalPodAutoscaler] = "HorizontalPodAutoscaler"
	Budgets         Kind[*policyv1.PodDisruptionBudget]          = "PodDisruptionBudget"
	PriorityClasses Kind[*schedulingv1.PriorityClass]            = "PriorityClass"
	RuntimeClasses  Kind[*nodev1.RuntimeClass]                   = "RuntimeClass"
	StorageClasses  Kind[*storagev1.StorageClass]                = "StorageClass"
	CSINodes        Kind[*storagev1.CSINode]                     = "CSINode"
	CSIDrivers      Kind[*storagev1.CSIDriver]                   = "CSIDriver"
	Capacities      Kind[*storagev1.CSIStorageCapacity]          = "CSIStorageCapacity"
	Attachments     Kind[*storagev1.VolumeAttachment]            = "VolumeAttachment"
	DeviceClaims    Kind[*resourcev1.ResourceClaim]              = "ResourceClaim"
	DeviceTemplates Kind[*resourcev1.ResourceClaimTemplate]      = "ResourceClaimTemplate"
	DeviceSlices    Kind[*resourcev1.ResourceSlice]              = "ResourceSlice"
	DeviceClasses   Kind[*resourcev1.DeviceClass]                = "DeviceClass"

	NodePools          Kind[*unstructured.Unstructured] = "NodePool"
	NodeClaims         Kind[*unstructured.Unstructured] = "NodeClaim"
	MachineDeployments Kind[*unstructured.Unstructured] = "MachineDeployment"
	MachineSets        Kind[*unstructured.Unstructured] = "MachineSet"
	MachinePools       Kind[*unstructured.Unstructured] = "MachinePool"
	Machines           Kind[*unstructured.Unstructured] = "Machine"

	NodeUsage Kind[*Usage] = "NodeMetrics"
	PodUsage  Kind[*Usage] = "PodMetrics"

	DaemonSets Kind[*Owner] = "DaemonSet"
)

// Usage is what metrics-server measured, in millicores and bytes.
type Usage struct {
	CPU, Memory int64
	// Containers is set for a pod.
	Containers []ContainerUsage
}

// ContainerUsage is one container's share of a pod's Usage.
type ContainerUsage struct {
	Name        string
	CPU, Memory int64
}

// entry holds an object of any Kind, so that one tree serves them all; Kind restores the type.
type entry struct {
	kind, namespace, name string
	value                 any
}

func compareEntries(a, b entry) int {
	return compareRefs(a.kind, Ref{a.namespace, a.name}, b.kind, Ref{b.namespace, b.name})
}

// Get returns an object, or nil. A cluster-scoped one has the namespace "".
func (k Kind[T]) Get(s *State, namespace, name string) T {
	e, _ := s.objects.Get(entry{kind: string(k), namespace: namespace, name: name})
	value, _ := e.value.(T)
	return value
}

// In yields the objects of one namespace, by name.
func (k Kind[T]) In(s *State, namespace string) iter.Seq[T] {
	return k.from(s, namespace, func(e entry) bool { return e.kind == string(k) && e.namespace == namespace })
}

// All yields the objects of every namespace.
func (k Kind[T]) All(s *State) iter.Seq[T] {
	return k.from(s, "", func(e entry) bool { return e.kind == string(k) })
}

func (k Kind[T]) from(s *State, namespace string, belongs func(entry) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for e := range run(s.objects, entry{kind: string(k), namespace: namespace}, belongs) {
			if value, ok := e.value.(T); ok && !yield(value) {
				return
			}
		}
	}
}

// NamespaceLabels returns a namespace's labels; for one that is unknown, the label that all have.
func (s *State) NamespaceLabels(name string) labels.Set {
	if namespace := Namespaces.Get(s, "", name); namespace != nil {
		return namespace.Labels
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

func (s *State) put(e entry) {
	old, _ := s.objects.Set(e)
	s.unindex(old)
}

func (s *State) unindex(e entry) {
	switch value := e.value.(type) {
	case *Owner:
		s.children.Delete(value)
	case *Event:
		s.events.Delete(value)
	}
}
