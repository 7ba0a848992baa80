package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// proved counts room for each home. Quota and blocked ordinals hang on no choice, so they are left
// to the run that always follows.
func (g *statefulSet) proved() (completes, untroubled bool) {
	g.homes = newHomes(g.sc)
	g.findContenders()
	turns := g.turns()
	var all []*home
	listed := map[*home]bool{}
	for _, k := range turns {
		if h := g.homes.of(k); !listed[h] {
			listed[h], all = true, append(all, h)
		}
	}
	lost := g.sc.rivalLoss(g.rivals)
	for _, s := range g.slots {
		if s.contender != nil {
			lost.add(g.sc.tollOf(s.contender), 1)
		}
	}
	if lost.uncountable {
		return false, false
	}
	for _, r := range g.sc.traits.relaxations(g.sc.Model) {
		p := g.sc.probe(r)
		if len(all) > 1 && p.wide() || slices.ContainsFunc(all, func(h *home) bool { return !g.homeHolds(p, h, h.nodes, turns, lost.places) }) {
			continue
		}
		unpinned := len(all) == 1 && len(all[0].nodes) == len(p.all)
		if r.lifted == nil && len(g.sc.traits.together) == 0 || unpinned && p.liftedHold(len(g.slots)-1+len(g.condemned), lost.places) {
			return true, false
		}
		if r.lifted != nil && lost.places == 0 && g.domainsHold(p, all, turns) {
			g.homes.domain = r.lifted.key
			break
		}
	}
	return false, false
}

// turns lists the slots that get a new pod, in the order in which an ordered controller makes them.
func (g *statefulSet) turns() []int {
	unplaced := slices.DeleteFunc(slices.Clone(g.open), func(k int) bool { return g.slots[k].old != nil })
	return append(unplaced, g.stale...)
}

// homeHolds checks that some of the nodes has room at each turn of a home's replicas, even if every
// earlier replica that could have gone to those nodes did.
func (g *statefulSet) homeHolds(p *probe, h *home, nodes, turns []int, loss int) bool {
	p.rewind(0)
	if p.like = nil; h.member != nil {
		p.like = p.relaxed(h.member)
	}
	sharing := slices.DeleteFunc(slices.Clone(turns), func(k int) bool { return !h.overlaps(g.homes.of(k)) })
	// Replicas that wait side by side can take each other's room, whatever their turn.
	racing := g.atOnce > 1 || len(g.open) > 1 || g.sc.Strategy.Parallel && len(g.open) > 0
	used, enough := loss, len(sharing)+loss
	if racing {
		used += len(slices.DeleteFunc(slices.Clone(sharing), func(k int) bool { return g.homes.of(k) == h }))
	}
	room, condemned := p.fill(nodes, enough), g.condemned
	for _, k := range sharing {
		old := g.slots[k].old
		if old != nil || g.sc.Strategy.Parallel {
			room, condemned = room+p.refill(nodes, enough-room, condemned...), nil
		}
		if old != nil && isBound(old) {
			room += p.refill(nodes, enough-room, old)
		}
		switch own := g.homes.of(k) == h; {
		case own && used >= room:
			return false
		case own || !racing && used < room+loss:
			used++
		}
	}
	return true
}

// refill takes pods away and fills the room that they free on any of the nodes, which come sorted.
func (p *probe) refill(nodes []int, enough int, leaving ...*cluster.Pod) int {
	placed := 0
	for _, old := range leaving {
		if placed >= enough {
			break
		}
		p.leave(old)
		i := p.trial.Index(old.Node)
		if _, listed := slices.BinarySearch(nodes, i); p.wide() {
			placed += p.fill(nodes, enough-placed)
		} else if listed {
			placed += p.fill([]int{i}, enough-placed)
		}
	}
	return placed
}

// domainsHold checks that each domain of the lifted spread has room for whichever replicas it may get.
func (g *statefulSet) domainsHold(p *probe, all []*home, turns []int) bool {
	const most = 32
	domains := g.homes.labelled(p.lifted.key)
	for _, h := range all {
		for _, nodes := range domains {
			shared := slices.DeleteFunc(slices.Clone(nodes), func(i int) bool {
				_, listed := slices.BinarySearch(h.nodes, i)
				return !listed
			})
			if len(domains) > most || len(shared) > 0 && len(shared) < len(h.nodes) && !g.homeHolds(p, h, shared, turns, 0) {
				return false
			}
		}
	}
	return true
}
