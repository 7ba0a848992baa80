// Package diagnose explains why pods are Pending: Kubernetes objects in, reports out.
// It has no network and no clock.
package diagnose

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster is a compact model of a cluster, safe for concurrent use. It copies what it needs
// from each object, and never env, args or managed fields.
type Cluster struct{}

// NewCluster returns an empty cluster.
func NewCluster() *Cluster { return &Cluster{} }

// Upsert adds or replaces an object, and ignores kinds that scheduling doesn't read.
//
// Typed: Node, Pod, Namespace, core/v1 Event, ConfigMap (the autoscaler's status and priority
// expander), PersistentVolume, PersistentVolumeClaim, LimitRange, ResourceQuota,
// ReplicationController, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob,
// autoscaling/v2 HorizontalPodAutoscaler, PodDisruptionBudget, PriorityClass, RuntimeClass,
// StorageClass, CSINode, CSIDriver, CSIStorageCapacity, VolumeAttachment, resource.k8s.io/v1
// ResourceClaim, ResourceClaimTemplate, ResourceSlice and DeviceClass, and metrics.k8s.io/v1beta1
// NodeMetrics and PodMetrics.
//
// Unstructured: karpenter.sh NodePool and NodeClaim; cluster.x-k8s.io MachineDeployment,
// MachineSet, MachinePool and Machine.
func (c *Cluster) Upsert(obj runtime.Object) {}

// Delete removes an object; only its type, namespace and name are read.
func (c *Cluster) Delete(obj runtime.Object) {}

// Retain removes each object of a kind, such as "Pod", that keep refuses. It ends a re-list.
func (c *Cluster) Retain(kind string, keep func(namespace, name string) bool) {}

// SetUnreadable records that a kind could not be listed, so that reports which need it say
// unchecked. An empty reason clears the record.
func (c *Cluster) SetUnreadable(kind, reason string) {}

// Snapshot returns the cluster as it is now. It is cheap, and holding it blocks nothing.
func (c *Cluster) Snapshot() *Snapshot { return &Snapshot{} }

// Snapshot is an unchanging view of a Cluster, safe for concurrent use.
type Snapshot struct{}

// Status counts a workload's pods without analysing them.
type Status struct {
	Workload Workload
	// Exists is false once neither the owner nor any of its pods is left.
	Exists           bool
	Desired, Running int
	// Unbound pods wait for a node. Gated ones are meant to wait, and are not among them.
	Unbound, Gated int
	// Starting pods have a node and are still Pending.
	Starting int
	// Rejected counts replicas that quota or admission refuses to create.
	Rejected int
	// Since is when the oldest Unbound or Rejected replica began to wait.
	Since time.Time
	// Priority is the highest among the waiting pods.
	Priority int32
	// Labels are the pods', overlaid with the owner's.
	Labels map[string]string
	// Annotations are those under whypending.io/: the namespace's, overlaid with the owner's.
	Annotations map[string]string
}

// Stuck lists each workload with a Pending or rejected replica, worst first.
func (s *Snapshot) Stuck() []Status { return nil }

// Status describes one workload.
func (s *Snapshot) Status(w Workload) Status { return Status{} }

// Owner follows an object, such as a Pod or ReplicaSet, to its top owner. It reports false when
// the object is unknown, or when uid is set and is not the object's.
func (s *Snapshot) Owner(kind, namespace, name string, uid types.UID) (Workload, bool) {
	return Workload{}, false
}

// Newest is the latest creation, condition or event time: the "now" of a recorded cluster.
func (s *Snapshot) Newest() time.Time { return time.Time{} }

// GroupShapes describes a member of each node group, to keep for AutoscalerSettings.Remembered.
func (s *Snapshot) GroupShapes(settings AutoscalerSettings) []GroupShape { return nil }

// Autoscalers says, a line each, which autoscalers and node groups are in sight.
func (s *Snapshot) Autoscalers(opts Options) []string { return nil }

// Explain reports on one workload. The fix search stops at ctx's deadline and says so.
func (s *Snapshot) Explain(ctx context.Context, w Workload, opts Options) (*Report, error) {
	return nil, errors.ErrUnsupported
}

// Question is a /whypending or, with Changes, a /whatif.
type Question struct {
	// Target is "deploy/x" in any of kubectl's spellings, "namespace/name", "namespace/deploy/x",
	// a bare name, or empty for whatever is stuck.
	Target string
	// Namespace is empty for all namespaces.
	Namespace string
	Changes   Changes
}

// Ask answers a question. An unknown or ambiguous target gives a *TargetError.
func (s *Snapshot) Ask(ctx context.Context, q Question, opts Options) (*Answer, error) {
	return nil, errors.ErrUnsupported
}

// Preview answers "will this fit if I apply it?" for each workload among the objects.
func (s *Snapshot) Preview(ctx context.Context, objects []runtime.Object, opts Options) (*Answer, error) {
	return nil, errors.ErrUnsupported
}

// TargetError says that a question's target matched no workload, or several.
type TargetError struct {
	Message string
	// Ambiguous is true when Choices all match, and false when they are near misses.
	Ambiguous bool
	Choices   []Workload
}

func (e *TargetError) Error() string { return e.Message }

// TargetOf spells a workload as a Question's Target that matches it alone.
func TargetOf(w Workload) string { return w.Namespace + "/" + w.Kind + "/" + w.Name }
