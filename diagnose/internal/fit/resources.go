package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// resourceFilter is the scheduler's NodeResourcesFit.
type resourceFilter struct{ requests *cluster.Resources }

func (f resourceFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	compare := func(name corev1.ResourceName, want, used, capacity int64) {
		if lacks(want, capacity-used) {
			blockers = append(blockers, report.Blocker{
				Code: report.InsufficientResource, Resource: name, Requested: want, Used: used, Capacity: capacity,
			})
		}
	}
	want, used, capacity := f.requests, &n.Requested, &n.Allocatable
	compare(corev1.ResourcePods, want.Pods, used.Pods, capacity.Pods)
	compare(corev1.ResourceCPU, want.CPU, used.CPU, capacity.CPU)
	compare(corev1.ResourceMemory, want.Memory, used.Memory, capacity.Memory)
	compare(corev1.ResourceEphemeralStorage, want.Storage, used.Storage, capacity.Storage)
	for _, a := range want.Other {
		compare(a.Name, a.Value, used.Get(a.Name), capacity.Get(a.Name))
	}
	return blockers
}

func lacks(want, free int64) bool { return want > 0 && want > free }

// HasRoom reports whether node i's free resources would hold one more replica. It is Room without the divisions.
func (t *Trial) HasRoom(i int) bool {
	n := t.nodes[i]
	want, used, capacity := &t.pod.Spec.Requests, &n.Requested, &n.Allocatable
	if lacks(want.CPU, capacity.CPU-used.CPU) || lacks(want.Memory, capacity.Memory-used.Memory) ||
		lacks(want.Storage, capacity.Storage-used.Storage) || used.Pods >= capacity.Pods {
		return false
	}
	return !slices.ContainsFunc(want.Other, func(a cluster.Amount) bool { return lacks(a.Value, n.Free(a.Name)) })
}

// roomFor counts the pods with these requests that a node's free resources would hold.
func roomFor(requests *cluster.Resources, n *cluster.Node) int {
	room := n.Allocatable.Pods - n.Requested.Pods
	limit := func(want, free int64) {
		if want > 0 && room > 0 {
			room = min(room, free/want)
		}
	}
	limit(requests.CPU, n.Allocatable.CPU-n.Requested.CPU)
	limit(requests.Memory, n.Allocatable.Memory-n.Requested.Memory)
	limit(requests.Storage, n.Allocatable.Storage-n.Requested.Storage)
	for _, a := range requests.Other {
		limit(a.Value, n.Free(a.Name))
	}
	return int(max(room, 0))
}
