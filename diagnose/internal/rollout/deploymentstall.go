package rollout

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/diagnose/internal/report"
)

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

// reasons explains a Deployment's stall. Without its old pods, room new ones would run.
func (d *deployment) reasons(st *Stall, room int, short bool) []string {
	var lines []string
	if p := d.sc.outrunBy(d.board, d.rivals); p != nil {
		lines = append(lines, outrunSentence(p))
	}
	switch {
	case short && d.oldCount() > 0:
		return append(lines, fmt.Sprintf("Even with every old pod gone, only %d of %d new ones would run.", room, d.replicas))
	case st.SelfBlocked:
		lines = append(lines, "It blocks itself: "+st.held()+".")
	}
	if d.oldCount() == 0 {
		return lines
	}
	limit := limitPhrase("maxUnavailable", d.sc.Strategy.MaxUnavailable, d.replicas, d.unavailable)
	if d.unavailable == 0 {
		return append(lines, "No old pod may leave first: "+limit+".")
	}
	return append(lines, fmt.Sprintf("No more old pods may leave first: %s, and that is used up.", limit))
}

// limitPhrase reads like "maxUnavailable is 25% of 6, which comes to 1".
func limitPhrase(name string, value intstr.IntOrString, of, result int) string {
	if value.Type == intstr.Int {
		return fmt.Sprintf("%s is %d", name, result)
	}
	return fmt.Sprintf("%s is %s of %d, which comes to %d", name, value.StrVal, of, result)
}
