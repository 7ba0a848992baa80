// Package fix finds changes after which every replica of a workload runs. Candidates come from
// the blockers, and nothing is offered until it has been replayed.
package fix

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const (
	// maxSteps is how many blockers in a row one fix may lift.
	maxSteps = 5
	// breadth is how many ways are tried to lift a blocker that an earlier step uncovered.
	breadth = 3
	// maxFixes and maxOfKind keep the list short enough to read.
	maxFixes, maxOfKind = 6, 2
	// maxAmendments is maxFixes for a what-if, whose asker has chosen a way already.
	maxAmendments = 4
	// effort bounds a search, in nodes times replays, so that its time is the same in any large cluster.
	effort                   = 60_000
	leastReplays, maxReplays = 20, 300
)

// Options are the asker's wishes.
type Options struct {
	Avoid       []string
	KubeContext string
	// Visible, when set, says whose pods may be named, and so moved.
	Visible func(namespace string) bool
	// HideTaintValues makes tolerations go by key alone.
	HideTaintValues bool
}

// Problem is a workload that doesn't run, or wouldn't after some changes.
type Problem struct {
	// Before is the world that commands start from, and Asked the changes of a what-if.
	Before change.World
	Asked  change.Set
	// Outcome is how it ends with Asked.
	Outcome *replay.Outcome
	// Cause is the code of the leading blocker, if there is one.
	Cause report.Code
	// Largest is what Largest gave for the Outcome.
	Largest *Size
}

// Found is the result of a search.
type Found struct {
	// Fixes come least harmful first.
	Fixes []report.Fix
	// Notes are advice that was not replayed, and say what limited the search.
	Notes     []string
	OutOfTime bool
}

// step is a way to lift one blocker.
type step struct {
	changes change.Set
	harm    harm
	// slip is set when the step corrects what was most likely mistyped.
	slip bool
	// revert is set when it goes back to what the old pods run with.
	revert bool
}

// attempt is some steps, replayed.
type attempt struct {
	steps   []step
	applied *change.Applied
	outcome *replay.Outcome
	harm    harm
}

type search struct {
	Problem
	opts   Options
	vetoes []change.Veto
	replay replay.Options
	// original is the pod's spec before any change.
	original *corev1.PodSpec
	// conditionTaints are the keys of taints that report a fault of their node.
	conditionTaints []string
	// limitFault is advice on the first limit that admission was seen to refuse.
	limitFault string
	tried      map[string]bool
	movables   map[*cluster.Pod]bool
	replays    int
	found      []*attempt
	vetoed     []string
}

// Search looks for fixes until it has tried its candidates or the context ends.
func Search(ctx context.Context, p Problem, opts Options) Found {
	s := &search{
		Problem: p, opts: opts, original: p.Before.Subject.Model.Spec.Decode(), tried: map[string]bool{}, movables: map[*cluster.Pod]bool{},
		replays:         min(max(effort/max(len(p.Before.State.Nodes()), 1), leastReplays), maxReplays),
		conditionTaints: conditionTaints(p.Before.State), limitFault: limitFault(p.Outcome),
		// When help is on its way, a fix is worth having only if it needs none.
		replay: replay.Options{ByHand: true, Unaided: p.Outcome.Runs()},
	}
	var found Found
	s.vetoes, found.Notes = vetoesFor(p.Before, opts.Avoid)
	s.run(ctx)
	found.OutOfTime = ctx.Err() != nil
	found.Fixes = []report.Fix{}
	for _, a := range s.best() {
		found.Fixes = append(found.Fixes, s.describe(a))
	}
	found.Notes = slices.Concat(s.advice(found), found.Notes, s.limits(found))
	return found
}

// run replays the first step of every candidate before it follows any further, so that a search
// which is cut short has still tried each simple fix.
func (s *search) run(ctx context.Context) {
	root := &attempt{outcome: s.Outcome}
	if len(s.Outcome.Rollout.Delete) > 0 || s.Outcome.Rollout.Recreate {
		if byHand := s.try(ctx, root, step{}); byHand != nil && s.accept(byHand) {
			return
		} else if byHand != nil {
			root.outcome = byHand.outcome
		}
	}
	var unfinished []*attempt
	for _, next := range s.candidates(root) {
		if s.enough(next) {
			continue
		}
		if a := s.try(ctx, root, next); a != nil && !s.settle(ctx, a) {
			unfinished = append(unfinished, a)
		}
	}
	for _, a := range unfinished {
		if !s.enough(a.steps[0]) {
			s.follow(ctx, a)
		}
	}
}

// enough reports whether fixes of a step's kind have been found already. Of some kinds one will do.
func (s *search) enough(next step) bool {
	kind, most := change.KindOf(next.changes[0]), maxOfKind
	if slices.Contains([]report.ChangeKind{report.KindMove, report.KindPriority, report.KindStrategy, report.KindLabel}, kind) {
		most = 1
	}
	if c, adds := next.changes[0].(change.AddNodes); adds && s.Before.Fleet.StandsIn(c.Group) {
		most = 1
	}
	for _, a := range s.found {
		if change.KindOf(a.steps[0].changes[0]) == kind {
			most--
		}
	}
	return most <= 0
}

// settle keeps an attempt that is a fix as it is, or with another strategy.
func (s *search) settle(ctx context.Context, a *attempt) bool {
	return s.accept(a) || a.outcome.Placed() && s.finish(ctx, a)
}

// finish looks for the gentlest strategy with which an attempt's rollout completes.
func (s *search) finish(ctx context.Context, from *attempt) bool {
	return slices.ContainsFunc(s.allowed(strategies(from.outcome)), func(next step) bool {
		a := s.try(ctx, from, next)
		return a != nil && s.accept(a)
	})
}

// follow lifts the blockers that an attempt uncovered, until all replicas run.
func (s *search) follow(ctx context.Context, from *attempt) bool {
	if len(from.steps) >= maxSteps || s.replays <= 0 || ctx.Err() != nil {
		return false
	}
	next := slices.DeleteFunc(s.candidates(from), func(st step) bool { return st.changes.Has(report.KindStrategy) })
	for _, st := range next[:min(len(next), breadth)] {
		if a := s.try(ctx, from, st); a != nil && (s.settle(ctx, a) || s.follow(ctx, a)) {
			return true
		}
	}
	return false
}

// try replays one more step. It returns nil when that is not worth doing, or can't be carried out.
func (s *search) try(ctx context.Context, from *attempt, next step) *attempt {
	a := &attempt{steps: append(slices.Clone(from.steps), next), harm: from.harm + next.harm}
	set := s.merged(a.steps)
	key := strings.Join(slices.Sorted(slices.Values(set.Words())), " ")
	if s.tried[key] || s.replays <= 0 || ctx.Err() != nil || s.redundant(a) {
		return nil
	}
	s.tried[key] = true
	var err error
	if a.applied, err = set.Apply(s.Before); err != nil || a.applied.Manual || strands(a.applied) {
		return nil
	}
	s.replays--
	a.outcome = replay.Play(ctx, a.applied.World, a.applied.Subject.Settle(a.applied.State), s.replay)
	s.limitFault = cmp.Or(s.limitFault, limitFault(a.outcome))
	return a
}

// strands reports whether a moved pod would be left without a node.
func strands(a *change.Applied) bool {
	return slices.ContainsFunc(a.Displaced, func(d change.Displaced) bool {
		return d.To == "" && slices.Contains(a.Set, change.Change(change.Move{Namespace: d.Pod.Namespace, Name: d.Pod.Name}))
	})
}

// accept keeps an attempt if it is a fix.
func (s *search) accept(a *attempt) bool {
	if !a.outcome.Runs() || a.outcome.Layout.Desired < s.Outcome.Layout.Desired || evictsProtected(a) {
		return false
	}
	a.harm += sideEffects(a)
	s.found = append(s.found, a)
	return true
}

// levers names the settings that an attempt's own steps touch.
func (a *attempt) levers() []string {
	var levers []string
	for _, st := range a.steps {
		if st.revert { // Someone may have meant to ask for more, so this doesn't stand in for other sizes.
			levers = append(levers, "revert")
			continue
		}
		for _, c := range st.changes {
			switch kind := change.KindOf(c); kind {
			case report.KindStrategy, report.KindResize, report.KindMove, report.KindAddNodes, report.KindMaxSize:
				levers = append(levers, string(kind))
			default:
				levers = append(levers, change.Slot(c))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(levers)))
}

// covers reports whether a does all that a simpler fix does, and more, for no less harm.
func (a *attempt) covers(simpler *attempt) bool {
	own, theirs := a.levers(), simpler.levers()
	if len(theirs) > 1 {
		isStrategy := func(lever string) bool { return lever == string(report.KindStrategy) }
		own, theirs = slices.DeleteFunc(own, isStrategy), slices.DeleteFunc(theirs, isStrategy)
	}
	return len(own) > len(theirs) && !slices.ContainsFunc(theirs, func(lever string) bool { return !slices.Contains(own, lever) })
}

// redundant spares a corrected slip, which is better than dropping the rule although it does more.
func (s *search) redundant(a *attempt) bool {
	return slices.ContainsFunc(s.found, func(simpler *attempt) bool {
		return a.covers(simpler) && (!a.steps[0].slip || simpler.steps[0].slip)
	})
}

// best ranks the fixes. Where the list is too long, a second fix of a kind yields to the first of another.
func (s *search) best() []*attempt {
	ranked := slices.DeleteFunc(slices.Clone(s.found), s.redundant)
	slices.SortStableFunc(ranked, func(a, b *attempt) int { return cmp.Compare(a.harm, b.harm) })
	costly := func(st step) bool { return !st.slip && !st.changes.Has(report.KindStrategy) }
	if len(ranked) > 0 && ranked[0].steps[0].slip && !slices.ContainsFunc(ranked[0].steps, costly) {
		// What was mistyped is better corrected than worked round.
		kind := s.kindOf(ranked[0])
		ranked = slices.DeleteFunc(ranked, func(a *attempt) bool { return !a.steps[0].slip && s.kindOf(a) == kind })
	}
	most := maxFixes
	if len(s.Asked) > 0 {
		most = maxAmendments
	}
	for i := len(ranked) - 1; i > 0 && len(ranked) > most; i-- {
		if slices.ContainsFunc(ranked[:i], func(a *attempt) bool { return s.kindOf(a) == s.kindOf(ranked[i]) }) {
			ranked = slices.Delete(ranked, i, i+1)
		}
	}
	return ranked[:min(len(ranked), most)]
}

func (s *search) limits(found Found) []string {
	var notes []string
	if found.OutOfTime {
		notes = append(notes, "The fix search ran out of time, so there may be other fixes.")
	} else if s.replays <= 0 && len(found.Fixes) == 0 {
		notes = append(notes, "The fix search stopped at its limit of replays, so a longer chain of changes may exist.")
	}
	if len(s.vetoed) > 0 {
		slices.Sort(s.vetoed)
		notes = append(notes, "Left out, as asked: "+strings.Join(slices.Compact(s.vetoed), ", ")+" fixes.")
	}
	return notes
}
