package rollout

import (
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/fit"
)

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

// sync does all that the controller can do before it has to wait.
func (g *statefulSet) sync() {
	ordered := !g.sc.Strategy.Parallel
	for {
		for i := 0; g.absent > 0 && i < len(g.open) && (i == 0 || !ordered) && g.create(g.open[i]); {
			i++
		}
		if ordered && len(g.open) > 0 || g.absent > 0 { // A refusal to create a pod ends even a parallel sync.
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
