package fix

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// priorities offers the lowest classes that outrank a pod in the way.
func (sc *scene) priorities() []step {
	const tried = 3
	own, lowest, evictable := sc.waiting[0].Spec.Priority, int32(0), false
	for i, blockers := range sc.verdicts {
		if n := sc.trial.Nodes()[i]; !slices.ContainsFunc(blockers, func(b report.Blocker) bool { return !fit.Evictable(b) }) && (!evictable || n.LowestPriority < lowest) {
			lowest, evictable = n.LowestPriority, true
		}
	}
	if !evictable || sc.replay.Unaided {
		return nil
	}
	var classes []change.Priority
	for class := range cluster.PriorityClasses.All(sc.outcome.State) {
		preempts := class.PreemptionPolicy == nil || *class.PreemptionPolicy != corev1.PreemptNever
		if preempts && class.Value > lowest && (class.Value > own || class.Value == own && !sc.trial.MayPreempt()) && !isSystemClass(class.Name) {
			classes = append(classes, change.Priority{Class: class.Name, Value: class.Value})
		}
	}
	slices.SortStableFunc(classes, func(a, b change.Priority) int { return cmp.Compare(a.Value, b.Value) })
	var steps []step
	for _, class := range classes[:min(len(classes), tried)] {
		steps = append(steps, single(change.Priority{Class: class.Class}, harmPriority))
	}
	return steps
}
