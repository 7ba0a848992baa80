package rollout

import (
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

func (d *deployment) moves(st style) iter.Seq[move] {
	return st.inTurn(likely.inTurn(d.oldArrivals, rivalMoves(d.board, d.rivals)), d.arrivals, d.departures(st))
}

func (d *deployment) creatable() bool {
	return len(d.placed) < d.existing || d.admits(d.sc.replica(len(d.placed)))
}

func (d *deployment) arrivals(yield func(move) bool) {
	if len(d.placed) >= d.newAllowed() || !d.creatable() {
		return
	}
	p := d.sc.replica(len(d.placed))
	for spot := range d.spots(p, d.all) {
		if !yield(func() { d.arrive(p, spot) }) {
			return
		}
	}
}

func (d *deployment) arrive(p *cluster.Pod, spot fit.Eviction) {
	d.take(p, spot)
	d.charge(p)
	assign(d.board, &d.placed, append(d.placed, spot.Node))
	assign(d.board, &d.crowd[spot.Node], d.crowd[spot.Node]+1)
	for _, victim := range spot.Victims {
		for _, rs := range d.sets {
			if i := slices.IndexFunc(rs.residents, func(r *resident) bool { return r.pod == victim }); i >= 0 {
				d.depart(rs, rs.residents[i])
				d.charge(rs.model) // Its set makes another.
				record(d.board, &rs.pending, rs.pending+1)
				assign(d.board, &d.preempted, d.preempted+1)
			}
		}
	}
}

func (d *deployment) oldArrivals(yield func(move) bool) {
	for _, rs := range d.sets {
		if rs.contender == nil || rs.pending == 0 {
			continue
		}
		p := rs.contender.sibling(len(rs.residents))
		p.Ready = true
		for i := range rs.contender.spots(d.board, p) {
			if !yield(func() { d.settleOld(rs, p, i) }) {
				return
			}
		}
	}
}

func (d *deployment) settleOld(rs *replicaSet, p *cluster.Pod, i int) {
	d.add(p, i)
	record(d.board, &rs.pending, rs.pending-1)
	assign(d.board, &rs.bound, rs.bound+1)
	assign(d.board, &rs.residents, append(rs.residents, &resident{pod: p, node: i, health: healthy}))
	assign(d.board, &d.crowd[i], d.crowd[i]+1)
}

// due gives the set that must lose pods next, and how many it may lose at once.
func (d *deployment) due() (*replicaSet, int) {
	for _, rs := range d.sets {
		if rs.size() > rs.want {
			return rs, rs.size() - rs.want
		}
	}
	excess := d.oldCount() - d.oldAllowed(d.ready())
	for _, count := range [...]func(*replicaSet) int{(*replicaSet).unhealthy, (*replicaSet).size} {
		for _, rs := range d.sets {
			if excess > 0 && count(rs) > 0 {
				return rs, min(excess, count(rs))
			}
		}
	}
	return nil, 0
}

// departures has batches of every size, since new pods become ready together or one by one.
func (d *deployment) departures(st style) iter.Seq[move] {
	return func(yield func(move) bool) {
		rs, most := d.due()
		if most > 0 && st.dice != nil {
			most = 1 + st.dice.IntN(most)
		}
		for n := most; n > 0; n-- {
			if nodeless := rs.missing + rs.pending; nodeless > 0 {
				if n <= nodeless && !yield(func() { d.dropNodeless(rs, n) }) {
					return
				}
				continue
			}
			for picked := range d.picks(rs, n, st) {
				if !yield(func() { d.departAll(rs, picked) }) {
					return
				}
			}
		}
	}
}

func (d *deployment) dropNodeless(rs *replicaSet, n int) {
	missing := min(n, rs.missing)
	record(d.board, &rs.missing, rs.missing-missing)
	record(d.board, &rs.pending, rs.pending-(n-missing))
	for range n - missing {
		d.release(rs.model)
	}
	d.work += n
}

func (d *deployment) departAll(rs *replicaSet, picked []*resident) {
	for _, r := range picked {
		d.remove(r.pod, r.node)
		d.depart(rs, r)
	}
}

// depart does the books for a resident that has left its node.
func (d *deployment) depart(rs *replicaSet, r *resident) {
	d.release(r.pod)
	assign(d.board, &r.gone, true)
	assign(d.board, &rs.bound, rs.bound-1)
	assign(d.board, &d.crowd[r.node], d.crowd[r.node]-1)
	if r.health != healthy {
		assign(d.board, &rs.unready, rs.unready-1)
	}
}
