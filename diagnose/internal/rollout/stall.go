package rollout

import (
	"regexp"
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
	if b.terse {
		return
	}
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

var quotaMessage = regexp.MustCompile(`(exceeded|failed) quota`)
