package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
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
	crowd  []int32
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
	d.rescale()
	d.trimCurrent()
	ledger := sc.ledger()
	for _, rs := range d.sets {
		lacking := max(rs.want-rs.size(), 0)
		room, _ := ledger.Room(rs.model)
		for range min(lacking, room) {
			ledger.Add(rs.model)
		}
		sc.oldSetGrows = sc.oldSetGrows || min(lacking, room) > 0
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
	d.crowd = make([]int32, len(d.all))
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
