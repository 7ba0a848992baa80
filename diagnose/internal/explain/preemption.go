package explain

import (
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// preempt fills in the report's Preemption, and returns it as a sentence.
func (f *Finding) preempt() string {
	defer f.trial.Use(f.trial.Pod())
	f.trial.Use(f.Pod)
	f.Evictions = f.trial.Preempt(fit.MaxCandidates)
	p := &f.Report.Preemption
	for _, e := range f.Evictions {
		c := report.Candidate{Node: f.nodeName(e.Node), BudgetViolations: e.Violations}
		for _, victim := range e.Victims {
			c.Victims = append(c.Victims, victim.Key)
		}
		p.Candidates = append(p.Candidates, c)
	}
	if p.Possible = len(p.Candidates) > 0; !p.Possible {
		p.Reason = f.whyNoPreemption()
		return p.Reason
	}
	best := p.Candidates[0]
	line := fmt.Sprintf("At priority %d it can evict %s from %s.", f.Pod.Spec.Priority, words.List(best.Victims, 3), best.Node)
	if best.BudgetViolations > 0 {
		line += " That breaks a PodDisruptionBudget, which the scheduler honours only where it can."
	}
	if others := len(p.Candidates) - 1; others > 0 {
		line += fmt.Sprintf(" %s would do too.", words.Count(others, "other node"))
	}
	return line
}

func (f *Finding) whyNoPreemption() string {
	if !f.trial.MayPreempt() {
		return "Not possible: the pod has preemptionPolicy Never."
	}
	evictable, lower := false, false
	for i, verdict := range f.Verdicts {
		if !slices.ContainsFunc(verdict, func(b report.Blocker) bool { return !fit.Evictable(b) }) {
			evictable = true
			lower = lower || f.trial.Nodes()[i].LowestPriority < f.Pod.Spec.Priority
		}
	}
	switch {
	case !evictable:
		return "Priority can't help: evicting pods wouldn't lift what stops it."
	case lower:
		return fmt.Sprintf("Evicting every pod below its priority (%d) wouldn't be enough on any node.", f.Pod.Spec.Priority)
	default:
		return fmt.Sprintf("No pod with a lower priority than its own (%d) to evict.", f.Pod.Spec.Priority)
	}
}
