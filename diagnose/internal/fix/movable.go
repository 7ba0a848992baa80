package fix

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// protected reports whether evicting a pod would lose it or its data, or go against a disruption budget.
func protected(state *cluster.State, p *cluster.Pod) bool {
	budget, _ := change.Budget(state, p)
	return change.Bare(p) || p.Spec.LocalData || budget != ""
}

// movable reports whether another workload's pod can be made again elsewhere with nothing lost.
func (s *search) movable(p *cluster.Pod) bool {
	if _, judged := s.movables[p]; !judged {
		s.movables[p] = s.judgeMove(p)
	}
	return s.movables[p]
}

func (s *search) judgeMove(p *cluster.Pod) bool {
	// systemPriority is where Kubernetes' own classes begin.
	const systemPriority = 2_000_000_000
	state := s.Before.State
	if p == nil || p.Terminating || p.Spec.Priority >= systemPriority || len(p.Claims)+len(p.Devices)+len(p.Spec.Disks) > 0 ||
		s.opts.Visible != nil && !s.opts.Visible(p.Namespace) || protected(state, p) ||
		p.Annotations.Get("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false" || p.Annotations.Get("karpenter.sh/do-not-disrupt") == "true" {
		return false
	}
	w := workload.Of(state, p)
	if w == s.Before.Subject.Workload || !slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, w.Kind) {
		return false
	}
	// A workload that is short already may not get this pod back.
	owner := workload.Count(state, w)
	if census := owner.Census(); census.Running < owner.Desired || census.Running < len(owner.Live()) || census.Outdated > 0 {
		return false
	}
	vetoes, _ := vetoesFor(change.World{State: state, Subject: owner}, nil)
	return !slices.Contains(vetoes, change.Veto{Kind: report.KindMove})
}

// evictsProtected reports whether a raised priority would do by preemption what no move may.
func evictsProtected(a *attempt) bool {
	raises := slices.ContainsFunc(a.steps, func(st step) bool { return st.changes.Has(report.KindPriority) })
	return raises && slices.ContainsFunc(a.outcome.Evicted(), func(p *cluster.Pod) bool { return protected(a.outcome.State, p) })
}
