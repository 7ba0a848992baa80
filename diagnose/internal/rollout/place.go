package rollout

import (
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// spots yields each way in which the scheduler could place a replica on one of the nodes: any that
// fits, starting after the last one taken, and only if there is none, any that preemption clears.
// Scores are not consulted: they hang on images and profiles that we can't see.
func (b *board) spots(p *cluster.Pod, nodes []int) iter.Seq[fit.Eviction] {
	return func(yield func(fit.Eviction) bool) {
		found, at := false, b.cursor%max(len(nodes), 1)-1
		for range nodes {
			if at++; at == len(nodes) {
				at = 0
			}
			if b.refusals[nodes[at]] != untried || !b.fits(p, nodes[at]) {
				continue
			}
			if found, b.cursor = true, at+1; !yield(fit.Eviction{Node: nodes[at]}) {
				return
			}
		}
		if !found && b.preempts && b.trial.MayFindVictims() {
			b.evictions(p, nodes)(yield)
		}
	}
}

// evictions yields the scheduler's favourite first. In a large cluster that is the first found.
func (b *board) evictions(p *cluster.Pod, nodes []int) iter.Seq[fit.Eviction] {
	const smallCluster = 100
	return func(yield func(fit.Eviction) bool) {
		var found []fit.Eviction
		for _, i := range nodes {
			switch e := b.preempt(p, i); {
			case len(e.Victims) == 0:
			case len(nodes) <= smallCluster:
				found = append(found, e)
			case !yield(e):
				return
			}
		}
		slices.SortStableFunc(found, fit.Eviction.Compare)
		slices.Values(found)(yield)
	}
}

func (b *board) fits(p *cluster.Pod, i int) bool {
	if b.refusals[i] != untried {
		return false
	}
	if b.work++; !b.trial.HasRoom(i) || !b.trial.Open(i) {
		b.refusals[i] = refused
		return false
	}
	use(b.trial, p)
	fits := b.trial.Fits(i)
	if !fits && b.local {
		b.refusals[i] = refused
	}
	return fits
}

func (b *board) preempt(p *cluster.Pod, i int) fit.Eviction {
	if b.refusals[i] == refusedDespitePreemption || b.trial.Nodes()[i].LowestPriority >= p.Spec.Priority || b.ctx.Err() != nil {
		return fit.Eviction{Node: i}
	}
	use(b.trial, p)
	e := b.trial.PreemptOn(i)
	if b.work += preemptWork; len(e.Victims) == 0 && b.local && b.refusals[i] == refused {
		b.refusals[i] = refusedDespitePreemption
	}
	return e
}

// take puts a replica on a spot.
func (b *board) take(p *cluster.Pod, spot fit.Eviction) {
	for _, victim := range spot.Victims {
		b.remove(victim, spot.Node)
		assign(b, &b.evicted, append(b.evicted, victim))
	}
	use(b.trial, p)
	b.add(p, spot.Node)
}

// first returns the first of a sequence.
func first[T any](all iter.Seq[T]) (value T, found bool) {
	for value = range all {
		return value, true
	}
	return value, false
}
