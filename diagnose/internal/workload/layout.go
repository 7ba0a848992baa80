package workload

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// Layout is one way to put a workload's replicas on today's nodes, with no preemption or scale-up.
// It ignores how a rollout would get there.
type Layout struct {
	// Trial has the placed replicas on it, and the Model on trial: go on from here to add nodes.
	Trial *fit.Trial
	// Desired differs from the Subject's for a DaemonSet, whose count follows the nodes.
	Desired, Fit int
	// Unplaced are the replicas that found no node.
	Unplaced []*cluster.Pod
	// PerNode counts the replicas on each of the trial's nodes.
	PerNode map[int]int
}

// Settle keeps the bound pods of the current template where they are, removes the workload's
// other pods, and places the remaining replicas around them.
func (s *Subject) Settle(state *cluster.State) Layout {
	l := Layout{Trial: fit.New(state, s.Model), PerNode: map[int]int{}}
	replicas := s.Replicas(state)
	l.Desired = len(replicas)
	slots := map[string]int{}
	for r, replica := range replicas {
		slots[s.slotOf(replica)] = r
	}
	for _, p := range s.Pods {
		i := l.Trial.Index(p.Node)
		r, wanted := slots[s.slotOf(p)]
		if s.slotOf(p) == "" {
			r, wanted = l.Fit, l.Fit < l.Desired
		}
		if i < 0 || p.Terminating || !s.IsCurrent(p) || !wanted || replicas[r] == nil {
			l.Trial.Evict(p)
			continue
		}
		replicas[r] = nil
		l.Fit++
		l.PerNode[i]++
	}
	replicas = slices.DeleteFunc(replicas, func(p *cluster.Pod) bool { return p == nil })
	for r, i := range l.Trial.Place(replicas) {
		if i < 0 {
			l.Unplaced = append(l.Unplaced, replicas[r])
			continue
		}
		l.Fit++
		l.PerNode[i]++
	}
	return l
}

// slotOf says which replica a pod is, or "" where replicas are interchangeable.
func (s *Subject) slotOf(p *cluster.Pod) string {
	switch s.OwnerKind() {
	case "StatefulSet":
		return p.Name
	case "DaemonSet":
		return p.Pin
	default:
		return ""
	}
}
