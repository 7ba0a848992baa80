// Package diagnose explains why pods are Pending: Kubernetes objects in, reports out.
// It has no network and no clock.
package diagnose

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// Cluster is a compact model of a cluster, safe for concurrent use. It copies what it needs
// from each object, and never env, args or managed fields.
type Cluster struct {
	mu    sync.Mutex
	state *cluster.State
	// snapshot serves every reader until the next change.
	snapshot *Snapshot
}

// NewCluster returns an empty cluster.
func NewCluster() *Cluster { return &Cluster{state: cluster.New()} }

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
func (c *Cluster) Upsert(obj runtime.Object) { c.change(func() { c.state.Upsert(obj) }) }

// Delete removes an object; only its type, namespace and name are read.
func (c *Cluster) Delete(obj runtime.Object) { c.change(func() { c.state.Delete(obj) }) }

// Retain removes each object of a kind, such as "Pod", that keep refuses. It ends a re-list.
func (c *Cluster) Retain(kind string, keep func(namespace, name string) bool) {
	c.change(func() { c.state.Retain(kind, keep) })
}

// SetUnreadable records that a kind could not be listed, so that reports which need it say
// unchecked. An empty reason clears the record.
func (c *Cluster) SetUnreadable(kind, reason string) {
	c.change(func() { c.state.SetUnreadable(kind, reason) })
}

func (c *Cluster) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.snapshot = nil
	apply()
}

// Snapshot returns the cluster as it is now. It is cheap, and holding it blocks nothing.
func (c *Cluster) Snapshot() *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.snapshot == nil {
		c.snapshot = &Snapshot{state: c.state.Fork()}
	}
	return c.snapshot
}

// Snapshot is an unchanging view of a Cluster, safe for concurrent use.
type Snapshot struct {
	state  *cluster.State
	survey lastSurvey
}

// Newest is the latest creation, condition or event time: the "now" of a recorded cluster.
func (s *Snapshot) Newest() time.Time { return s.state.Newest() }
