// Package source fills a diagnose.Cluster: from files, from one paged listing of a live cluster,
// or from a long-lived watch. It keeps no copy of what it passes on.
package source

import (
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Sink takes what a source reads, from several goroutines at once. *diagnose.Cluster is one.
type Sink interface {
	Upsert(obj runtime.Object)
	SetUnreadable(kind, reason string)
}

// Resource is one kind of object that the engine reads.
type Resource struct {
	Group string
	// Versions are tried in order.
	Versions   []string
	Name, Kind string
	Namespaced bool
	// Essential resources are those without which no answer is worth giving.
	Essential bool
	// AddOn resources come with software that most clusters lack, so their absence is no fault.
	AddOn bool

	// poll is the time between listings of a resource that can't be watched.
	poll time.Duration
	// empty is nil for a custom resource.
	empty runtime.Object
}

const (
	metricsGroup    = "metrics.k8s.io"
	karpenterGroup  = "karpenter.sh"
	clusterAPIGroup = "cluster.x-k8s.io"
)

var (
	v1                 = []string{"v1"}
	metricsVersions    = []string{"v1beta1"}
	clusterAPIVersions = []string{"v1beta2", "v1beta1"}
)

// Resources is everything that is read from a cluster. Of ConfigMaps, only those that
// Options.ConfigMaps names are.
var Resources = []Resource{
	{Versions: v1, Name: "nodes", Kind: "Node", Essential: true, empty: &corev1.Node{}},
	{Versions: v1, Name: "pods", Kind: "Pod", Namespaced: true, Essential: true, empty: &corev1.Pod{}},
	{Versions: v1, Name: "namespaces", Kind: "Namespace", empty: &corev1.Namespace{}},
	{Versions: v1, Name: "events", Kind: "Event", Namespaced: true, empty: &corev1.Event{}},
	{Versions: v1, Name: "configmaps", Kind: "ConfigMap", Namespaced: true, empty: &corev1.ConfigMap{}},
	{Versions: v1, Name: "persistentvolumes", Kind: "PersistentVolume", empty: &corev1.PersistentVolume{}},
	{Versions: v1, Name: "persistentvolumeclaims", Kind: "PersistentVolumeClaim", Namespaced: true, empty: &corev1.PersistentVolumeClaim{}},
	{Versions: v1, Name: "limitranges", Kind: "LimitRange", Namespaced: true, empty: &corev1.LimitRange{}},
	{Versions: v1, Name: "resourcequotas", Kind: "ResourceQuota", Namespaced: true, empty: &corev1.ResourceQuota{}},
	{Versions: v1, Name: "replicationcontrollers", Kind: "ReplicationController", Namespaced: true, empty: &corev1.ReplicationController{}},

	{Group: "apps", Versions: v1, Name: "deployments", Kind: "Deployment", Namespaced: true, empty: &appsv1.Deployment{}},
	{Group: "apps", Versions: v1, Name: "replicasets", Kind: "ReplicaSet", Namespaced: true, empty: &appsv1.ReplicaSet{}},
	{Group: "apps", Versions: v1, Name: "statefulsets", Kind: "StatefulSet", Namespaced: true, empty: &appsv1.StatefulSet{}},
	{Group: "apps", Versions: v1, Name: "daemonsets", Kind: "DaemonSet", Namespaced: true, empty: &appsv1.DaemonSet{}},
	{Group: "batch", Versions: v1, Name: "jobs", Kind: "Job", Namespaced: true, empty: &batchv1.Job{}},
	{Group: "batch", Versions: v1, Name: "cronjobs", Kind: "CronJob", Namespaced: true, empty: &batchv1.CronJob{}},
	{Group: "autoscaling", Versions: []string{"v2"}, Name: "horizontalpodautoscalers", Kind: "HorizontalPodAutoscaler", Namespaced: true, empty: &autoscalingv2.HorizontalPodAutoscaler{}},
	{Group: "policy", Versions: v1, Name: "poddisruptionbudgets", Kind: "PodDisruptionBudget", Namespaced: true, empty: &policyv1.PodDisruptionBudget{}},
	{Group: schedulingv1.GroupName, Versions: v1, Name: "priorityclasses", Kind: "PriorityClass", empty: &schedulingv1.PriorityClass{}},
	{Group: nodev1.GroupName, Versions: v1, Name: "runtimeclasses", Kind: "RuntimeClass", empty: &nodev1.RuntimeClass{}},

	{Group: storagev1.GroupName, Versions: v1, Name: "storageclasses", Kind: "StorageClass", empty: &storagev1.StorageClass{}},
	{Group: storagev1.GroupName, Versions: v1, Name: "csinodes", Kind: "CSINode", empty: &storagev1.CSINode{}},
	{Group: storagev1.GroupName, Versions: v1, Name: "csidrivers", Kind: "CSIDriver", empty: &storagev1.CSIDriver{}},
	{Group: storagev1.GroupName, Versions: v1, Name: "csistoragecapacities", Kind: "CSIStorageCapacity", Namespaced: true, empty: &storagev1.CSIStorageCapacity{}},
	{Group: storagev1.GroupName, Versions: v1, Name: "volumeattachments", Kind: "VolumeAttachment", empty: &storagev1.VolumeAttachment{}},

	{Group: resourcev1.GroupName, Versions: v1, Name: "resourceclaims", Kind: "ResourceClaim", Namespaced: true, empty: &resourcev1.ResourceClaim{}},
	{Group: resourcev1.GroupName, Versions: v1, Name: "resourceclaimtemplates", Kind: "ResourceClaimTemplate", Namespaced: true, empty: &resourcev1.ResourceClaimTemplate{}},
	{Group: resourcev1.GroupName, Versions: v1, Name: "resourceslices", Kind: "ResourceSlice", empty: &resourcev1.ResourceSlice{}},
	{Group: resourcev1.GroupName, Versions: v1, Name: "deviceclasses", Kind: "DeviceClass", empty: &resourcev1.DeviceClass{}},

	{Group: metricsGroup, Versions: metricsVersions, Name: "nodes", Kind: "NodeMetrics", AddOn: true, poll: time.Minute, empty: &metricsv1beta1.NodeMetrics{}},
	{Group: metricsGroup, Versions: metricsVersions, Name: "pods", Kind: "PodMetrics", Namespaced: true, AddOn: true, poll: 3 * time.Minute, empty: &metricsv1beta1.PodMetrics{}},

	{Group: karpenterGroup, Versions: v1, Name: "nodepools", Kind: "NodePool", AddOn: true},
	{Group: karpenterGroup, Versions: v1, Name: "nodeclaims", Kind: "NodeClaim", AddOn: true},
	{Group: clusterAPIGroup, Versions: clusterAPIVersions, Name: "machinedeployments", Kind: "MachineDeployment", Namespaced: true, AddOn: true},
	{Group: clusterAPIGroup, Versions: clusterAPIVersions, Name: "machinesets", Kind: "MachineSet", Namespaced: true, AddOn: true},
	{Group: clusterAPIGroup, Versions: clusterAPIVersions, Name: "machinepools", Kind: "MachinePool", Namespaced: true, AddOn: true},
	{Group: clusterAPIGroup, Versions: clusterAPIVersions, Name: "machines", Kind: "Machine", Namespaced: true, AddOn: true},
}

// Verbs are the permissions that a watch needs on the resource.
func (r Resource) Verbs() []string {
	if r.poll > 0 {
		return []string{"list"}
	}
	return []string{"list", "watch"}
}

// String names the resource as kubectl does, such as "deployments.apps".
func (r Resource) String() string {
	return schema.GroupResource{Group: r.Group, Resource: r.Name}.String()
}

func (r Resource) apiPath(version string) string {
	if r.Group == "" {
		return path.Join("/api", version)
	}
	return path.Join("/apis", r.Group, version)
}

func (r Resource) kindAt(version string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: version, Kind: r.Kind}
}

var byKind = func() map[schema.GroupKind]Resource {
	index := map[schema.GroupKind]Resource{}
	for _, r := range Resources {
		index[schema.GroupKind{Group: r.Group, Kind: r.Kind}] = r
	}
	return index
}()

// decode reads one object's JSON, which need not name its kind.
func (r Resource) decode(data []byte, version string, unmarshal func([]byte, any) error) (runtime.Object, error) {
	var obj runtime.Object
	var err error
	if r.empty == nil {
		custom := &unstructured.Unstructured{}
		obj, err = custom, unmarshal(data, &custom.Object)
	} else {
		obj = r.empty.DeepCopyObject()
		err = unmarshal(data, obj)
	}
	obj.GetObjectKind().SetGroupVersionKind(r.kindAt(version))
	return obj, err
}
