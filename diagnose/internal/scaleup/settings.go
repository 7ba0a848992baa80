// Package scaleup predicts what Cluster Autoscaler and Karpenter will do for waiting pods.
package scaleup

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Settings are facts about Cluster Autoscaler that the API doesn't show. The zero value means
// its defaults.
type Settings struct {
	// PoolLabel names a node's group, where the providers' labels don't.
	PoolLabel string
	// StatusConfigMap is "namespace/name"; kube-system/cluster-autoscaler-status when empty.
	StatusConfigMap string
	// PriorityCutoff is --expendable-pods-priority-cutoff; -10 when nil.
	PriorityCutoff *int32
	// MaxNodes is --max-nodes-total; 0 is no limit.
	MaxNodes int
	// MaxResources holds the upper ends of --cores-total and --memory-total.
	MaxResources corev1.ResourceList
	// ProvisionTime is --max-node-provision-time; 15 minutes when 0.
	ProvisionTime time.Duration
	// Groups are configured shapes. Remembered are shapes of members seen earlier, and yield to them.
	Groups, Remembered []Shape
}

// Shape is what a node of a group looks like, for when the group has none.
type Shape struct {
	Group       string              `json:"group"`
	Labels      map[string]string   `json:"labels,omitempty"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Capacity    corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable"`
}
