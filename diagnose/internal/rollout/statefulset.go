package rollout

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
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
	case !sc.Strategy.Parallel || scaled(sc.Strategy.MaxUnavailable, sc.wanted(), false) > 1:
		sc.result.Delete = stuck
	}
	if sc.opts.ByHand {
		sc.delete(sc.result.Delete)
	}
	sc.settle(newStatefulSet(sc))
}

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
	g := &statefulSet{sc: sc, slots: make([]slot, sc.wanted()), atOnce: max(scaled(sc.Strategy.MaxUnavailable, sc.wanted(), false), 1)}
	for _, p := range slices.Concat(sc.old, sc.current) {
		switch k := sc.slotOf(p); {
		case k >= 0 && k < len(g.slots):
			g.slots[k] = slotFor(p, sc.IsCurrent(p))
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

// sync does all that the controller can do before it has to wait.
func (g *statefulSet) sync() {
	ordered := !g.sc.Strategy.Parallel
	for {
		for i := 0; g.absent > 0 && i < len(g.open) && (i == 0 || !ordered) && g.create(g.open[i]); {
			i++
		}
		if ordered && len(g.open) > 0 {
			return
		}
		if len(g.condemned) > 0 {
			for _, p := range g.condemned {
				g.remove(p, g.trial.Index(p.Node))
				g.release(p)
			}
			assign(g.board, &g.condemned, nil)
		} else if !g.update() {
			return
		}
	}
}

// create makes a slot's pod if it has none, and reports false if a quota refuses it.
func (g *statefulSet) create(k int) bool {
	if g.slots[k].phase != absent {
		return true
	}
	if !g.admits(g.sc.replica(k)) {
		return false
	}
	g.charge(g.sc.replica(k))
	record(g.board, &g.slots[k].phase, newPending)
	assign(g.board, &g.absent, g.absent-1)
	return true
}

// update deletes the next old pods, and reports whether it could.
func (g *statefulSet) update() bool {
	may := g.atOnce - len(g.open)
	if g.atOnce == 1 && len(g.stale) > 0 && (len(g.open) == 0 || g.open[len(g.open)-1] <= g.stale[0]) {
		may = 1 // Without the feature gate, only higher ordinals are waited for.
	}
	due := g.stale[:max(min(may, len(g.stale)), 0)]
	for _, k := range due {
		if s := &g.slots[k]; s.phase != oldPending {
			g.remove(s.old, s.node)
		}
		g.vacate(k)
	}
	return len(due) > 0
}

// vacate does the books for an old pod that has gone.
func (g *statefulSet) vacate(k int) {
	g.release(g.slots[k].old)
	record(g.board, &g.slots[k].phase, absent)
	assign(g.board, &g.absent, g.absent+1)
	assign(g.board, &g.stale, without(g.stale, k))
	if at, listed := slices.BinarySearch(g.open, k); !listed {
		assign(g.board, &g.open, slices.Concat(g.open[:at], []int{k}, g.open[at:]))
	}
	assign(g.board, &g.least, min(g.least, len(g.slots)-len(g.open)))
}

// without leaves the list as it is, and costs nothing for its first item.
func without(list []int, item int) []int {
	switch i := slices.Index(list, item); i {
	case -1:
		return list
	case 0:
		return list[1:]
	default:
		return slices.Concat(list[:i], list[i+1:])
	}
}

func (g *statefulSet) finished() bool { return len(g.open)+len(g.stale) == 0 }

func (g *statefulSet) fewest() int { return g.least }

func (g *statefulSet) moves(st style) iter.Seq[move] {
	return st.inTurn(likely.inTurn(g.oldArrivals, rivalMoves(g.board, g.rivals)), g.arrivals)
}

func (g *statefulSet) arrivals(yield func(move) bool) {
	full := map[*home]bool{}
	for _, k := range g.open {
		if g.slots[k].phase != newPending || full[g.homes.of(k)] {
			continue
		}
		home, tried := g.homes.of(k), map[string]bool{}
		full[home] = true
		for spot := range g.spots(g.sc.replica(k), home.nodes) {
			if full[home] = false; g.homes.repeats(tried, g.trial.Nodes()[spot.Node]) {
				continue
			}
			if !yield(func() { g.arrive(k, spot) }) {
				return
			}
		}
	}
}

func (g *statefulSet) arrive(k int, spot fit.Eviction) {
	g.take(g.sc.replica(k), spot)
	record(g.board, &g.slots[k].phase, newBound)
	for _, victim := range spot.Victims {
		if j := g.sc.slotOf(victim); j >= 0 && j < len(g.slots) && g.slots[j].old == victim {
			g.vacate(j)
		}
	}
	assign(g.board, &g.open, without(g.open, k))
	g.sync()
}

func (g *statefulSet) oldArrivals(yield func(move) bool) {
	if len(g.mirrors) == len(g.rivals) {
		return
	}
	for _, k := range g.open {
		s := &g.slots[k]
		if s.phase != oldPending || s.contender == nil {
			continue
		}
		for i := range s.contender.spots(g.board, s.old) {
			if !yield(func() { g.settleOld(k, i) }) {
				return
			}
		}
	}
}

func (g *statefulSet) settleOld(k, i int) {
	s := &g.slots[k]
	g.add(s.old, i)
	record(g.board, &s.phase, oldReady)
	record(g.board, &s.node, i)
	assign(g.board, &g.open, without(g.open, k))
	g.sync()
}

func (g *statefulSet) stall() (*Stall, bool) {
	var count [newBound + 1]int
	for _, s := range g.slots {
		count[s.phase]++
	}
	st := &Stall{
		OldRunning: count[oldReady] + count[oldUnready], OldPending: count[oldPending],
		NewRunning: count[newBound], NewPending: count[newPending],
	}
	k := g.awaited()
	switch p := g.sc.replica(k); g.slots[k].phase {
	case absent:
		st.Hold = Quota
		_, st.Limit = g.ledger.Room(p)
	case newPending:
		g.blame(st, p, nil)
	default:
		if st.Hold = Deletion; !slices.Contains(g.sc.result.Delete, g.slots[k].old) {
			st.Hold = NotReady
		}
	}
	g.sc.reasons = g.reasons(st, g.sc.replica(k))
	return st, false
}

// awaited is the slot that the controller waits for.
func (g *statefulSet) awaited() int {
	if g.sc.Strategy.Parallel {
		return g.open[len(g.open)-1]
	}
	return g.open[0]
}
