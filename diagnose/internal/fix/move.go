package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const (
	// maxMoves is how many pods one step may move, and for how many replicas.
	maxMoves = 3
	// moveNodes is how many of the closest nodes are looked at, and moveSteps how many give a candidate.
	moveNodes, moveSteps = 12, 3
)

func moveOf(p *cluster.Pod) change.Change { return change.Move{Namespace: p.Namespace, Name: p.Name} }

// moveHolder moves the pod that holds a port or repels this one.
func (sc *scene) moveHolder(b report.Blocker) []step {
	namespace, name, _ := strings.Cut(b.Pod, "/")
	if len(sc.waiting) > maxMoves {
		return nil
	}
	return []step{single(change.Move{Namespace: namespace, Name: name}, harmMove)}
}

// moves clears room on the nodes that lack least.
func (sc *scene) moves() []step {
	if len(sc.waiting) > maxMoves {
		return nil
	}
	type near struct {
		node     int
		distance float64
	}
	var nearest []near
	for i, blockers := range sc.verdicts {
		if len(blockers) == 0 || !onlyShort(blockers) || slices.ContainsFunc(blockers, func(b report.Blocker) bool { return !fit.Evictable(b) }) {
			continue
		}
		n := near{i, fit.Distance(blockers)}
		if at, _ := slices.BinarySearchFunc(nearest, n, func(a, b near) int { return cmp.Or(cmp.Compare(a.distance, b.distance), a.node-b.node) }); at < moveNodes {
			nearest = slices.Insert(nearest, at, n)
			nearest = nearest[:min(len(nearest), moveNodes)]
		}
	}
	var steps []step
	homes := map[*cluster.Resources][]int{}
	for _, n := range nearest {
		if st := sc.clear(n.node, homes); len(st.changes) > 0 {
			if steps = append(steps, st); len(steps) == moveSteps {
				break
			}
		}
	}
	return steps
}

// clear picks the smallest pod that frees enough of a node, or else the largest few that together do.
func (sc *scene) clear(node int, homes map[*cluster.Resources][]int) step {
	lacking := slices.Clone(sc.verdicts[node])
	covers := func(p *cluster.Pod) bool {
		return !slices.ContainsFunc(lacking, func(b report.Blocker) bool { return b.Requested+b.Used-b.Capacity > p.Requests.Get(b.Resource) })
	}
	first := lacking[0].Resource
	pods := slices.DeleteFunc(slices.Clone(sc.trial.Nodes()[node].Pods), func(p *cluster.Pod) bool {
		return p.Node == "" || change.Fixed(p) || !slices.ContainsFunc(lacking, func(b report.Blocker) bool { return p.Requests.Get(b.Resource) > 0 })
	})
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Requests.Get(first), b.Requests.Get(first)) })
	short := lacking[0].Requested + lacking[0].Used - lacking[0].Capacity
	for _, p := range pods[max(len(pods)-maxMoves, 0):] {
		short -= p.Requests.Get(first)
	}
	if short > 0 {
		return step{} // Not even the largest few would do, so spare the look at their owners.
	}
	usable := func(p *cluster.Pod) bool { return sc.hasHome(p, node, homes) && sc.movable(p) }
	var st step
	for len(st.changes) < maxMoves {
		st.harm += harmMove
		if i := slices.IndexFunc(pods, func(p *cluster.Pod) bool { return covers(p) && usable(p) }); i >= 0 {
			st.changes = append(st.changes, moveOf(pods[i]))
			return st
		}
		for len(pods) > 0 && !usable(pods[len(pods)-1]) {
			pods = pods[:len(pods)-1]
		}
		if len(pods) == 0 {
			break
		}
		largest := pods[len(pods)-1]
		pods, st.changes = pods[:len(pods)-1], append(st.changes, moveOf(largest))
		for i := range lacking {
			lacking[i].Used -= largest.Requests.Get(lacking[i].Resource)
		}
	}
	return step{}
}

// hasHome reports whether another node has room for a pod. The replay checks its other rules.
func (sc *scene) hasHome(p *cluster.Pod, from int, homes map[*cluster.Resources][]int) bool {
	found, known := homes[p.Requests]
	if !known {
		want := p.Requests
		for i, n := range sc.trial.Nodes() {
			has, used := &n.Allocatable, &n.Requested
			if has.CPU-used.CPU >= want.CPU && has.Memory-used.Memory >= want.Memory && has.Pods > used.Pods && !n.Cordoned {
				if found = append(found, i); len(found) > 1 {
					break
				}
			}
		}
		homes[want] = found
	}
	return slices.ContainsFunc(found, func(i int) bool { return i != from })
}
