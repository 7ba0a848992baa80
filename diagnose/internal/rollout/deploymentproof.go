package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// proved counts room. Untroubled means that no pod can be preempted on the way.
func (d *deployment) proved() (completes, untroubled bool) {
	if d.sc.traits.attached != "" && (d.replicas > 1 || d.oldAllowed(0) > 0) {
		return false, false
	}
	relaxations := d.sc.traits.relaxations(d.sc.Model)
	if len(relaxations) == 0 || !d.quotaHolds(d.sc.board(relaxations[0].pod)) {
		return false, false
	}
	for _, r := range relaxations {
		if d.ample(d.sc.probe(r).cautious()) && !d.sc.mayBeShutOut() {
			return true, true
		}
		d.findContenders()
		if p := d.sc.probe(r); d.roomHolds(p) {
			return true, !p.preempts || !slices.ContainsFunc(p.trial.Nodes(), d.sc.hasPrey)
		}
	}
	return false, false
}

func (sc *scene) hasPrey(n *cluster.Node) bool { return n.LowestPriority < sc.Model.Spec.Priority }

func (d *deployment) started() int { return len(only(d.sc.current, isBound)) }

// mostAtStall bounds the pods of the workload that have a node when the rollout stalls.
func (d *deployment) mostAtStall() int {
	return len(d.sc.kept) + max(d.replicas-1, min(d.oldAllowed(0), d.replicas-1+d.oldCount()))
}

// ample reports that all the new pods fit beside the old ones, wherever the Pending old ones go.
func (d *deployment) ample(p *probe) bool {
	pending := 0
	for _, rs := range d.sets {
		pending += rs.pending
	}
	enough := d.replicas - d.started() + pending
	return (pending == 0 || !p.wide()) && p.fill(p.all, enough) == enough && p.liftedHold(d.mostAtStall(), pending)
}

// roomHolds checks each count of ready new pods: with the old pods that the controller then keeps,
// chosen as badly as can be, there must be room for one more.
func (d *deployment) roomHolds(p *probe) bool {
	contending, olders, rivals := 0, toll{}, d.sc.rivalLoss(d.rivals)
	for _, rs := range d.sets {
		if rs.contender != nil {
			contending, olders = contending+rs.pending, olders.or(d.sc.tollOf(rs.contender))
		}
	}
	if !olders.countable() || rivals.uncountable {
		return false
	}
	started, olds, spoilt := d.started(), d.oldCount(), rivals.places+olders.of(contending)
	enough := d.replicas + spoilt
	// room[k] is how many new pods the nodes are sure to hold once k old ones have left them.
	room := []int{started + p.fill(p.all, enough-started)}
	for _, wave := range d.waves() {
		before := room[len(room)-1]
		if before >= enough {
			room = append(room, slices.Repeat([]int{before}, len(wave))...)
			continue
		}
		for _, freed := range leastFreed(p.vacate(wave, enough))[1:] {
			room = append(room, before+freed)
		}
	}
	for ready := started; ready < d.replicas; ready++ {
		left := min(olds, d.oldAllowed(ready))
		// Past len(room) kept pods, one more contender only ever takes room.
		most := min(contending, left)
		for bound := max(min(left-len(room), most), 0); bound <= most; bound++ {
			if room[max(len(room)-1-(left-bound), 0)]-olders.of(bound)-rivals.places <= ready {
				return false
			}
		}
	}
	return p.liftedHold(d.mostAtStall(), spoilt)
}

// waves lists the bound old pods in groups: each has left altogether before the next begins to.
func (d *deployment) waves() [][]*cluster.Pod {
	if len(d.sets) > 1 && d.shrinking() {
		return [][]*cluster.Pod{only(d.sc.old, isBound)}
	}
	var waves [][]*cluster.Pod
	for _, ready := range [...]bool{false, true} {
		for _, rs := range d.sets {
			waves = append(waves, rs.pods(ready))
		}
	}
	return waves
}

func (rs *replicaSet) pods(ready bool) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, r := range rs.residents {
		if r.pod.Ready == ready {
			pods = append(pods, r.pod)
		}
	}
	return pods
}

// quotaHolds steps through the counts alone, since where pods are makes no difference to a quota.
func (d *deployment) quotaHolds(b *board) bool {
	if room, _ := b.ledger.Room(d.sc.replica(0)); room >= d.replicas+d.oldCount() {
		return true
	}
	d.openLedger(b)
	var leaving []*cluster.Pod // A missing pod is nil.
	for _, rs := range d.sets {
		leaving = slices.Concat(leaving, make([]*cluster.Pod, rs.missing), slices.Repeat([]*cluster.Pod{rs.model}, rs.pending), rs.pods(false))
	}
	for _, rs := range d.sets {
		leaving = append(leaving, rs.pods(true)...)
	}
	for ready, olds := d.started(), d.oldCount(); ready < d.replicas; ready++ {
		for ; len(leaving) > min(olds, d.oldAllowed(ready)); leaving = leaving[1:] {
			if leaving[0] != nil {
				b.release(leaving[0])
			}
		}
		if ready >= d.existing && !b.admits(d.sc.replica(ready)) {
			return false
		}
		b.charge(d.sc.replica(ready))
	}
	return true
}
