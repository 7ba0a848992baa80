package fix

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

// scene is some replicas that find no node, and why not.
type scene struct {
	*search
	outcome *replay.Outcome
	trial   *fit.Trial
	waiting []*cluster.Pod
	spec    *corev1.PodSpec
	// verdicts are about the first waiting replica.
	verdicts [][]report.Blocker
	// crowded is set when the replicas fit in the end, and lack room only during the rollout.
	crowded bool
}

func single(c change.Change, h harm) step { return step{changes: change.Set{c}, harm: h} }

// candidates lists the steps that may take an attempt further, least harmful first.
func (s *search) candidates(a *attempt) []step {
	o := a.outcome
	var steps []step
	short := o.Admission.Admitted < o.Layout.Desired
	switch stall := o.Rollout.Stall; {
	case short:
		steps = []step{withinRanges(o), withinQuota(o)}
	case o.Short > 0 || s.replay.Unaided && len(o.Waiting) > 0:
		sc := s.sceneOf(o, o.Layout.Trial, o.Waiting)
		if short = sc.lacksRoom(); len(a.steps) == 0 {
			steps = sc.steps(s.Largest)
		} else {
			steps = sc.steps(Largest(o))
		}
	case stall != nil && stall.Hold == rollout.NoNode:
		steps = strategies(o)
		if trial, waiting := o.Crowded(); len(waiting) > 0 {
			sc := s.sceneOf(o, trial, waiting[:1])
			sc.crowded, short = true, sc.lacksRoom()
			steps = append(steps, sc.steps(nil)...)
		}
	default:
		steps = strategies(o)
	}
	if !a.changes().Has(report.KindResize) && short {
		steps = append(steps, s.revert())
	}
	steps = s.allowed(steps)
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.harm, b.harm) })
	return steps
}

func (s *search) sceneOf(o *replay.Outcome, trial *fit.Trial, waiting []*cluster.Pod) *scene {
	defer trial.Use(trial.Pod())
	trial.Use(waiting[0])
	return &scene{search: s, outcome: o, trial: trial, waiting: waiting, spec: waiting[0].Spec.Decode(), verdicts: trial.Verdicts()}
}

func (sc *scene) steps(largest *Size) []step {
	var steps []step
	for _, nodes := range sc.classes() {
		steps = append(steps, sc.opening(sc.verdicts[nodes[0]], nodes)...)
	}
	return slices.Concat(steps, sc.resizes(largest), sc.moves(), sc.priorities(), sc.groups())
}

func isShortage(b report.Blocker) bool { return b.Code == report.InsufficientResource }

// lacksRoom reports whether smaller requests alone could open a node.
func (sc *scene) lacksRoom() bool { return slices.ContainsFunc(sc.verdicts, onlyShort) }

// onlyShort reports whether room is all that a node lacks.
func onlyShort(blockers []report.Blocker) bool {
	return !slices.ContainsFunc(blockers, func(b report.Blocker) bool { return !isShortage(b) })
}
