package scaleup

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	nvidiaGPU     = "nvidia.com/gpu"
	deletionTaint = "ToBeDeletedByClusterAutoscaler"
)

// Taints that a node has only while it starts, and others that pass or that are no part of its group.
var (
	startupTaints = []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable, "node.cloudprovider.kubernetes.io/uninitialized",
		"karpenter.sh/unregistered", "node.cluster.x-k8s.io/uninitialized",
	}
	startupPrefixes = []string{"ignore-taint.cluster-autoscaler.kubernetes.io/", "startup-taint.cluster-autoscaler.kubernetes.io/"}
	passingTaints   = []string{
		deletionTaint, "DeletionCandidateOfClusterAutoscaler", corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		"node.cloudprovider.kubernetes.io/shutdown", "cloud.google.com/impending-node-termination", "NodeWithImpairedVolumes",
		"karpenter.sh/disrupted",
	}
	gpuLabels = []string{"cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator"}
)

func isStartupTaint(t corev1.Taint) bool {
	return slices.Contains(startupTaints, t.Key) ||
		slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) })
}

func isTransient(t corev1.Taint) bool {
	return isStartupTaint(t) || slices.Contains(passingTaints, t.Key) || strings.HasPrefix(t.Key, "status-taint.cluster-autoscaler.kubernetes.io/")
}

func readiness(n *cluster.Node) corev1.NodeCondition {
	for _, c := range n.Object.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionTrue}
}

// isReady is Cluster Autoscaler's test, by which a GPU node without its GPUs is not.
func isReady(n *cluster.Node) bool {
	for i := range n.Object.Status.Conditions {
		switch c := &n.Object.Status.Conditions[i]; c.Type {
		case corev1.NodeReady, corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable:
			if (c.Status == corev1.ConditionTrue) != (c.Type == corev1.NodeReady) {
				return false
			}
		default:
		}
	}
	if slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return isStartupTaint(t) || t.Key == corev1.TaintNodeDiskPressure }) {
		return false
	}
	// A taint is the cheap sign of a GPU node, and spares the others two lookups.
	return len(n.Taints) == 0 || n.Allocatable.Get(nvidiaGPU) > 0 || !slices.ContainsFunc(gpuLabels, func(key string) bool { return n.Labels[key] != "" })
}

// isBooting tells a node that has yet to start from one that has broken down.
func (f *Fleet) isBooting(n *cluster.Node) bool {
	created, ready := n.Object.CreationTimestamp.Time, readiness(n)
	if f.now.Sub(created) > f.settings.ProvisionTime || n.Cordoned || isReady(n) || ready.Status == corev1.ConditionUnknown {
		return false
	}
	return ready.Status == corev1.ConditionTrue || ready.LastTransitionTime.IsZero() || ready.LastTransitionTime.Sub(created).Abs() < 2*time.Minute
}

// samples returns the nodes that are fit to be copied.
func (f *Fleet) samples(nodes []*cluster.Node) []*cluster.Node {
	var settled, fresh []*cluster.Node
	for _, n := range nodes {
		switch {
		case n.Cordoned || !isReady(n) || slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == deletionTaint }):
		case f.now.Sub(readiness(n).LastTransitionTime.Time) < time.Minute: // Its DaemonSets may not have arrived.
			fresh = append(fresh, n)
		default:
			settled = append(settled, n)
		}
	}
	return append(settled, fresh...)
}

// machine is what makes two nodes alike.
type machine struct {
	cpu, memory, other int64
	taints, zone       string
}

func sizeOf(n *cluster.Node) machine {
	const memoryStep = 256 << 20 // Machines of one type differ by a few MiB.
	b := machine{cpu: n.Allocatable.CPU, memory: (n.Allocatable.Memory + memoryStep/2) / memoryStep}
	for _, a := range n.Allocatable.Other {
		b.other += a.Value
	}
	for _, t := range n.Taints {
		if !isTransient(t) {
			b.taints += t.Key + t.Value
		}
	}
	return b
}

// lookalikes sorts nodes into those of one machine and zone, the most common first.
func lookalikes(nodes []*cluster.Node) [][]*cluster.Node {
	return classify(nodes, func(n *cluster.Node) machine {
		b := sizeOf(n)
		b.zone = n.Zone
		return b
	})
}

func classify(nodes []*cluster.Node, keyOf func(*cluster.Node) machine) [][]*cluster.Node {
	var classes [][]*cluster.Node
	index := map[machine]int{}
	for _, n := range nodes {
		key := keyOf(n)
		i, known := index[key]
		if !known {
			i, index[key], classes = len(classes), len(classes), append(classes, nil)
		}
		classes[i] = append(classes[i], n)
	}
	slices.SortStableFunc(classes, func(a, b []*cluster.Node) int { return len(b) - len(a) })
	return classes
}
