package rollout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// statefulSet is the game of replicas with an ordinal. The controller has no choices: an ordered one
// waits for every replica to be ready, then replaces the highest old one. The scheduler has them all.
type statefulSet struct {
	*board
	sc    *scene
	slots []slot
	// atOnce is maxUnavailable, which is 1 unless its feature gate is on.
	atOnce int
	// open lists the slots that are not ready, lowest first, and stale the old ones to replace, highest first.
	open, stale []int
	// absent counts the slots with no pod.
	absent int
	// condemned are the bound pods past the last ordinal.
	condemned []*cluster.Pod
	least     int

	homes     *homes
	rivals    []*rival
	contested bool
}

type slot struct {
	phase phase
	old   *cluster.Pod
	node  int
	// contender is set for an old Pending pod that could get a node.
	contender *contender
}

type phase int8

const (
	absent phase = iota
	oldPending
	oldUnready
	oldReady
	newPending
	newBound
)

func (sc *scene) rollStatefulSet() {
	inRange := func(p *cluster.Pod) bool { return sc.slotOf(p) >= 0 && sc.slotOf(p) < sc.wanted() }
	sc.delete(only(sc.old, func(p *cluster.Pod) bool { return !inRange(p) && isUnbound(p) }))
	due := only(sc.old, func(p *cluster.Pod) bool { return inRange(p) && sc.slotOf(p) >= sc.Strategy.Partition })
	stuck := only(due, isUnready)
	switch {
	case sc.Strategy.Type == cluster.OnDelete:
		if !sc.byHand(only(only(sc.old, inRange), isUnready)) {
			return
		}
	case !sc.Changed && len(due) == 0:
		return // The partition holds the old pods back on purpose.
	case sc.partitionHolds():
		sc.stop(Partition)
		return
	case !sc.Strategy.Parallel || sc.atOnce() > 1:
		sc.result.Delete = stuck
	}
	if sc.opts.ByHand {
		sc.delete(sc.result.Delete)
	}
	sc.settle(newStatefulSet(sc))
}

// atOnce is how many of a StatefulSet's replicas may be down for the update.
func (sc *scene) atOnce() int { return max(scaled(sc.Strategy.MaxUnavailable, sc.wanted(), false), 1) }

// slotOf gives a pod's place among the replicas, or a negative number.
func (sc *scene) slotOf(p *cluster.Pod) int {
	ordinal, err := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:])
	if err != nil {
		return -1
	}
	return ordinal - sc.Owner.FirstOrdinal
}

// partitionHolds reports that the new template would reach no replica, or not one that lacks a node.
func (sc *scene) partitionHolds() bool {
	partition := sc.Strategy.Partition
	below := only(slices.Concat(sc.old, sc.current), func(p *cluster.Pod) bool { return isBound(p) && sc.slotOf(p) >= 0 && sc.slotOf(p) < partition })
	return partition > 0 && sc.wanted() > 0 && (partition >= sc.wanted() || len(below) < partition)
}

func newStatefulSet(sc *scene) *statefulSet {
	g := &statefulSet{sc: sc, slots: make([]slot, sc.wanted()), atOnce: sc.atOnce()}
	for _, p := range slices.Concat(sc.old, sc.current) {
		switch k := sc.slotOf(p); {
		case k >= 0 && k < len(g.slots):
			g.slots[k] = slotFor(p, sc.isCurrent(p))
		case isBound(p):
			g.condemned = append(g.condemned, p)
		}
	}
	for k, s := range g.slots {
		if s.phase == absent {
			g.absent++
		}
		if s.phase != oldReady && s.phase != newBound {
			g.open = append(g.open, k)
		}
		if s.old != nil && k >= sc.Strategy.Partition && sc.Strategy.Type != cluster.OnDelete {
			g.stale = append(g.stale, k)
		}
	}
	slices.Reverse(g.stale)
	g.least = min(sc.result.MinAvailable, len(g.slots)-len(g.open))
	return g
}

func slotFor(p *cluster.Pod, current bool) slot {
	switch {
	case current && isBound(p):
		return slot{phase: newBound}
	case current:
		return slot{phase: newPending}
	case isUnbound(p):
		return slot{phase: oldPending, old: p}
	case p.Ready:
		return slot{phase: oldReady, old: p}
	default:
		return slot{phase: oldUnready, old: p}
	}
}

func (g *statefulSet) findContenders() {
	const most = 64 // Each needs a trial of its own. The lowest ordinals wait longest for replacement.
	if g.contested {
		return
	}
	g.contested, g.rivals = true, g.sc.rivals()
	leaving := only(g.sc.old, func(p *cluster.Pod) bool { return isBound(p) && g.sc.Strategy.Parallel })
	for _, k := range g.open[:min(len(g.open), most)] {
		if s := &g.slots[k]; s.phase == oldPending {
			s.contender = g.sc.contenderFor(s.old, leaving)
		}
	}
}

func (g *statefulSet) begin() *board {
	g.board = g.sc.board(g.sc.Model)
	for k := range g.slots {
		s := &g.slots[k]
		if s.old != nil {
			s.node = g.trial.Index(s.old.Node)
		}
		if s.contender != nil {
			g.mirrors = append(g.mirrors, s.contender.trial)
		}
	}
	for _, r := range g.rivals {
		g.mirrors = append(g.mirrors, r.trial)
	}
	g.sync()
	return g.board
}

func (g *statefulSet) finished() bool { return len(g.open)+len(g.stale) == 0 }

func (g *statefulSet) fewest() int { return g.least }
