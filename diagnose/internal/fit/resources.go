package fit

import (
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// resourceFilter is the scheduler's NodeResourcesFit.
type resourceFilter struct{ requests *cluster.Resources }

func (f resourceFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	if roomFor(f.requests, n) > 0 {
		return blockers
	}
	for name, want := range f.requests.All() {
		if used, capacity := n.Requested.Get(name), n.Allocatable.Get(name); want > capacity-used {
			blockers = append(blockers, report.Blocker{
				Code: report.InsufficientResource, Resource: name, Requested: want, Used: used, Capacity: capacity,
			})
		}
	}
	return blockers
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
