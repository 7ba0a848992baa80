package rollout

import (
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// deployment is the game of interchangeable replicas. With no old sets, it places them all at once.
//
// The controller's sums come to two rules: the new set may want replicas + surge − old pods, and
// old pods go, the unhealthy first, until replicas − unavailable − ready new pods are left.
type deployment struct {
	*board
	sc                           *scene
	replicas, surge, unavailable int
	sets                         []*replicaSet
	// newWant is the new set's size at the start, and existing counts its pods, which quota has admitted.
	newWant, existing int

	rivals    []*rival
	contested bool

	// placed lists the nodes of the new pods, and crowd counts the pods of any set on each node.
	placed []int
	crowd  []int
	// preempted counts the ready old pods that new ones evicted.
	preempted int
}

func newReplacement(sc *scene) *deployment {
	d := &deployment{sc: sc, replicas: max(sc.wanted()-len(sc.kept), 0)}
	d.unavailable, d.newWant = d.replicas, d.replicas
	d.trimCurrent()
	return d
}

func newDeployment(sc *scene) *deployment {
	d := &deployment{sc: sc, replicas: sc.wanted()}
	d.surge, d.unavailable = fenceposts(sc.Strategy, d.replicas)
	d.sets, d.newWant = oldSets(sc)
	if before := sc.Owner.Replicas; before != d.replicas {
		var wants []*int
		for _, rs := range d.sets {
			wants = append(wants, &rs.want)
		}
		surgeBefore, _ := fenceposts(sc.Owner.Strategy, before)
		rescale(append(wants, &d.newWant), d.replicas, d.replicas+d.surge, before+surgeBefore)
	}
	d.trimCurrent()
	ledger := sc.ledger()
	for _, rs := range d.sets {
		lacking := max(rs.want-rs.size(), 0)
		room, _ := ledger.Room(rs.model)
		for range min(lacking, room) {
			ledger.Add(rs.model)
		}
		rs.pending, rs.missing = rs.pending+min(lacking, room), max(lacking-room, 0)
	}
	return d
}

// fenceposts rounds the surge up and the unavailable down, and lets one pod go if both come to none.
func fenceposts(s cluster.Strategy, replicas int) (surge, unavailable int) {
	surge, unavailable = scaled(s.MaxSurge, replicas, true), scaled(s.MaxUnavailable, replicas, false)
	if surge+unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}

// trimCurrent deletes the new pods that fewer replicas leave over, those without a node first.
func (d *deployment) trimCurrent() {
	sc := d.sc
	sc.current = slices.Concat(only(sc.current, isBound), only(sc.current, isUnbound))
	d.existing = min(len(sc.current), d.replicas)
	sc.current, sc.gone = sc.current[:d.existing], append(sc.gone, sc.current[d.existing:]...)
}

// openLedger makes the quotas count every old pod, and the new ones only once they have a node.
func (d *deployment) openLedger(b *board) {
	for _, p := range only(slices.Concat(d.sc.old, d.sc.current), isUnbound) {
		b.release(p)
	}
	for _, rs := range d.sets {
		for range rs.pending {
			b.charge(rs.model)
		}
	}
}

// findContenders looks, once, for Pending pods that could take room from the new ones.
func (d *deployment) findContenders() {
	if d.contested {
		return
	}
	d.contested, d.rivals = true, d.sc.rivals()
	// Ready pods outlast the Pending ones, unless sets shrink side by side.
	leaving := only(d.sc.old, func(p *cluster.Pod) bool { return isBound(p) && len(d.sets) > 1 && (!p.Ready || d.shrinking()) })
	for _, rs := range d.sets {
		if rs.pending > 0 {
			rs.contender = d.sc.contenderFor(rs.model, leaving)
		}
	}
}

func (d *deployment) shrinking() bool {
	return slices.ContainsFunc(d.sets, func(rs *replicaSet) bool { return rs.size() > rs.want })
}

func (d *deployment) begin() *board {
	d.findContenders()
	d.board = d.sc.board(d.sc.Model)
	d.crowd = make([]int, len(d.all))
	for _, p := range only(d.sc.current, isBound) {
		i := d.trial.Index(p.Node)
		d.placed, d.crowd[i] = append(d.placed, i), d.crowd[i]+1
	}
	for _, rs := range d.sets {
		for _, r := range rs.residents {
			r.node = d.trial.Index(r.pod.Node)
			d.crowd[r.node]++
		}
		if rs.contender != nil {
			d.mirrors = append(d.mirrors, rs.contender.trial)
		}
	}
	for _, r := range d.rivals {
		d.mirrors = append(d.mirrors, r.trial)
	}
	d.openLedger(d.board)
	return d.board
}

// oldCount is what the old sets want, or will once those that must shrink have done so.
func (d *deployment) oldCount() int {
	count := 0
	for _, rs := range d.sets {
		count += min(rs.want, rs.size())
	}
	return count
}

// oldAllowed is how many old pods the controller keeps while so many new ones are ready.
func (d *deployment) oldAllowed(ready int) int { return max(d.replicas-d.unavailable-ready, 0) }

func (d *deployment) newAllowed() int {
	return min(max(d.newWant, d.replicas+d.surge-d.oldCount()), d.replicas)
}

// ready counts the new pods that can start, which with a ReadWriteOnce volume are those on its node.
func (d *deployment) ready() int {
	if d.sc.traits.attached == "" || len(d.placed) == 0 {
		return len(d.placed)
	}
	holder := d.placed[0]
	if olds := d.residents(); len(olds) > 0 {
		holder = olds[0].node
	}
	return len(slices.DeleteFunc(slices.Clone(d.placed), func(i int) bool { return i != holder }))
}

func (d *deployment) residents() []*resident {
	var left []*resident
	for _, rs := range d.sets {
		left = append(left, rs.residents...)
	}
	return slices.DeleteFunc(left, func(r *resident) bool { return r.gone })
}

func (d *deployment) finished() bool { return d.ready() >= d.replicas }

func (d *deployment) fewest() int {
	floor := d.replicas - d.unavailable - min(d.preempted, d.surge+d.unavailable)
	if len(d.sets) == 0 {
		floor = d.sc.Desired
	}
	return min(d.sc.result.MinAvailable, max(floor, len(only(d.sc.current, isReady))))
}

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
