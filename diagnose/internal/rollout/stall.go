package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// heldBack stops a rollout whose new pods, wherever there is room, are not scheduled, made or started.
func (sc *scene) heldBack() bool {
	switch {
	case sc.Model.Spec.Gated && sc.Desired > 0:
		sc.stop(Gated)
		sc.result.Uncertain = true
	case slices.ContainsFunc(sc.current, func(p *cluster.Pod) bool { return failure(p) != "" }):
		sc.stop(NotReady)
	case sc.Rejection != nil && sc.refusedOutsideQuota():
		sc.stop(Rejected)
	default:
		return false
	}
	return true
}

func (sc *scene) refusedOutsideQuota() bool {
	room, _ := sc.ledger().Room(sc.replica(0))
	return room > 0 && !quotaMessage.MatchString(sc.Rejection.Message)
}

// failure gives the reason, such as ImagePullBackOff, why a bound pod's containers can't start.
func failure(p *cluster.Pod) string {
	if p.Wait == nil {
		return ""
	}
	for _, c := range p.Wait.Containers {
		if c.Reason != "ContainerCreating" && c.Reason != "PodInitializing" && c.Reason != "" {
			return c.Reason
		}
	}
	return ""
}

// blame finds the node on which a replica comes closest to fitting. Where none of the given nodes
// will do, it takes the nearest of all.
func (b *board) blame(st *Stall, p *cluster.Pod, nodes []int) {
	use(b.trial, p)
	if len(nodes) == 0 {
		var i int
		if i, st.Blocker = fit.Lead(b.trial.Verdicts()); i >= 0 {
			st.Node = b.trial.Nodes()[i].Name
		}
		return
	}
	verdicts := make([][]report.Blocker, len(nodes))
	for k, i := range nodes {
		verdicts[k] = b.trial.Blockers(i)
	}
	k, lead := fit.Lead(verdicts)
	st.Node, st.Blocker = b.trial.Nodes()[nodes[k]].Name, lead
}

func (d *deployment) stall() (*Stall, bool) {
	st := &Stall{NewRunning: len(d.placed), NewPending: d.pendingNew()}
	for _, rs := range d.sets {
		st.OldRunning, st.OldPending = st.OldRunning+rs.bound, st.OldPending+rs.pending
	}
	olds := d.residents()
	taken, helped := d.withoutOld(olds)
	st.SelfBlocked = d.oldCount() > 0 && len(d.placed)+len(taken) >= d.replicas && !d.outrun()
	switch next := d.sc.replica(len(d.placed)); {
	case d.ready() < len(d.placed):
		st.Hold, st.SelfBlocked = NotReady, len(olds) > 0 && d.replicas == 1
		st.Blocker = report.Blocker{Code: report.VolumeInUse, Key: d.sc.traits.attached, Wants: "ReadWriteOnce claim"}
	case !d.creatable():
		st.Hold = Quota
		_, st.Limit = d.ledger.Room(next)
	default:
		d.blame(st, next, helped)
	}
	short := len(d.placed)+len(taken) < d.replicas && !d.outrun()
	d.sc.reasons = d.reasons(st, len(d.placed)+len(taken), short)
	return st, short && d.local
}

// outrun reports whether another workload's pod has taken room.
func (d *deployment) outrun() bool { return d.sc.outrunBy(d.board, d.rivals) != nil }

func (sc *scene) outrunBy(b *board, rivals []*rival) *cluster.Pod {
	for _, r := range rivals {
		for _, i := range r.nodes {
			if slices.ContainsFunc(b.trial.Nodes()[i].Pods, func(p *cluster.Pod) bool { return p.UID == "" && p.Spec == r.pod.Spec && p.Owner == r.pod.Owner }) {
				return r.pod
			}
		}
	}
	return nil
}

// pendingNew counts the new pods that exist and have no node.
func (d *deployment) pendingNew() int {
	room, _ := d.ledger.Room(d.sc.replica(len(d.placed)))
	return max(min(d.newAllowed()-len(d.placed), max(room, d.existing-len(d.placed))), 0)
}

// withoutOld takes away the old pods for a moment and places the remaining new ones. It gives their
// nodes, and some of the nodes that would take the first of them.
func (d *deployment) withoutOld(olds []*resident) (taken, helped []int) {
	const enoughToBlame = 32
	defer d.rewind(d.mark())
	for _, r := range olds {
		d.remove(r.pod, r.node)
		d.release(r.pod)
	}
	for _, rs := range d.sets {
		for range rs.pending {
			d.release(rs.model)
		}
	}
	for _, i := range d.all {
		if len(olds) > 0 && len(helped) < enoughToBlame && d.fits(d.sc.replica(len(d.placed)), i) {
			helped = append(helped, i)
		}
	}
	for k := len(d.placed); k < d.replicas && d.ctx.Err() == nil; k++ {
		p := d.sc.replica(k)
		spot, found := first(d.spots(p, d.all))
		if !found || k >= d.existing && !d.admits(p) {
			break
		}
		d.take(p, spot)
		d.charge(p)
		taken = append(taken, spot.Node)
	}
	return taken, helped
}
