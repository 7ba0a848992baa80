package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/fix"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// WhatIf reports on a workload as some changes would leave it. Its errors are for the person who asked.
func WhatIf(ctx context.Context, before change.World, set change.Set, opts Options) (*report.Report, error) {
	applied, err := apply(before, set, opts)
	if err != nil {
		return nil, err
	}
	was := before.Subject.Settle(before.State)
	c := compare(ctx, applied, &was, opts)
	c.conclude(ctx, before, set)
	if c.outcome.Runs() && !applied.Manual {
		script := applied.Script(opts.Fix.KubeContext, nil)
		if len(script.Commands)+len(script.ByHand) > 0 {
			c.Sections = append(c.Sections, report.Section{Title: "To apply it", Table: script.Commands, Lines: script.ByHand})
		}
	}
	return c.Report, nil
}

func apply(before change.World, set change.Set, opts Options) (*change.Applied, error) {
	for _, c := range change.All[change.Move](set) {
		if visible := opts.Fix.Visible; visible != nil && !visible(c.Namespace) {
			return nil, change.NoSuchPod(c)
		}
	}
	return set.Apply(before)
}

// comparison is a draft about a changed world.
type comparison struct {
	*draft
	applied *change.Applied
	// was is today's layout. It is nil for a workload that doesn't exist yet.
	was *workload.Layout
	// doubt is something that stops the pods today, and that the changes may not lift.
	doubt string
}

func compare(ctx context.Context, applied *change.Applied, was *workload.Layout, opts Options) *comparison {
	c := &comparison{applied: applied, was: was, doubt: doubtAbout(applied.Before.Subject)}
	applied.Subject.Rejection = nil // The replay finds out afresh.
	c.draft = analyse(ctx, applied.World, true, opts)
	c.Changes = applied.Set.Words()
	if admission := c.outcome.Admission; admission.Admitted < c.Replicas.Desired && (c.Cause == "" || admission.Admitted <= c.Replicas.Fit) {
		c.Cause, c.CauseKey = report.CreateRejected, string(report.CreateRejected)+" "+c.Workload.String()
		c.Summary.Cause = fmt.Sprintf("Only %d of %d could be created: %s", admission.Admitted, c.Replicas.Desired, admission.Why())
		c.Summary.Shared = ""
	}
	return c
}

func doubtAbout(s *workload.Subject) string {
	switch waiting := s.Waiting; {
	case s.Rejection != nil && !replay.Foreseeable(s.Rejection):
		return "the API server refuses to create its pods, by a rule that can't be replayed"
	case s.Model.Spec.Gated:
		return "its scheduling gate would still hold it"
	case waiting != nil && waiting.Wait != nil && waiting.Wait.Reason == "":
		return "no scheduler has looked at its waiting pod, and this doesn't change that"
	default:
		return ""
	}
}

// conclude writes the summary and the section that sets before against after, with fixes if it needs any.
func (c *comparison) conclude(ctx context.Context, before change.World, asked change.Set) {
	o := c.outcome
	headroom := -1
	if o.HasHeadroom() && o.Placed() {
		headroom = o.Headroom()
	}
	c.Summary.Impact = c.impact(headroom)
	if c.Cause == "" {
		c.Summary.Cause = c.placement(headroom)
	}
	c.Sections = slices.Insert(c.Sections, 0, report.Section{Title: "Before and after", Lines: c.differences(headroom)})
	switch {
	case o.Placed() && c.doubt != "":
		c.Runs, c.Outlook, c.Summary.Action = false, report.Unsure, "There is room, but "+c.doubt
	case c.Runs && c.Cause == report.NotStarted:
		c.Runs = false
	case c.Runs:
		c.Outlook, c.Summary.Action = c.success()
	default:
		searched := c.addFixes(ctx, before, asked)
		c.Outlook, c.Summary.Action = report.Act, sentences(c.failure(), c.suggestion(searched))
		if o.Short > 0 && c.prediction != nil && c.prediction.Outlook == report.Unsure {
			c.Outlook = report.Unsure
		}
	}
	if stranded := c.stranded(); stranded != "" {
		c.Outlook, c.Summary.Action = report.Act, sentences(c.Summary.Action, "But it leaves "+stranded+" without a node")
	}
}

func (c *comparison) impact(headroom int) string {
	fit, desired := c.Replicas.Fit, c.Replicas.Desired
	impact := fmt.Sprintf("%d of %d fit", fit, desired)
	switch {
	case desired == 0:
		return "no replica is wanted"
	case fit == desired:
		impact = replay.Everyone(desired, "fit")
	case desired == 1:
		impact = "it doesn't fit on today's nodes"
	}
	if c.was != nil && (c.was.Fit != fit || c.was.Desired != desired) {
		impact += fmt.Sprintf(" (today %d of %d)", c.was.Fit, c.was.Desired)
	} else if c.was != nil {
		impact += " (as today)"
	}
	switch {
	case c.Cause == report.CreateRejected:
		impact += ", but not all would be admitted"
	case c.outcome.Placed() && c.Rollout == report.Stalls && c.RolloutUncertain:
		impact += ", but the rollout may stall"
	case c.outcome.Placed() && c.Rollout == report.Stalls:
		impact += ", but the rollout stalls"
	case headroom >= 0:
		impact += ", " + replay.Spare(headroom)
	}
	return impact
}

// placement is the second line of an answer in which everything fits.
func (c *comparison) placement(headroom int) string {
	if c.Replicas.Desired == 0 {
		return "Its pods would be removed"
	}
	line := "Placed " + where(c.outcome.Layout)
	if headroom == 0 {
		return line + "; no headroom: " + c.nextBlocker()
	}
	return line
}

// where reads like "5 on node-a and 1 on node-c".
func where(l workload.Layout) string {
	const named = 4
	nodes := slices.SortedFunc(maps.Keys(l.PerNode), func(a, b int) int { return cmp.Or(l.PerNode[b]-l.PerNode[a], a-b) })
	var parts []string
	rest := l.Fit
	for _, i := range nodes[:min(len(nodes), named)] {
		parts, rest = append(parts, fmt.Sprintf("%d on %s", l.PerNode[i], l.Trial.Nodes()[i].Name)), rest-l.PerNode[i]
	}
	if len(nodes) > named {
		parts = append(parts, fmt.Sprintf("%d on %s", rest, words.Count(len(nodes)-named, "other node")))
	}
	return words.List(parts, len(parts))
}

// nextBlocker says what would stop one more replica.
func (c *comparison) nextBlocker() string {
	o := c.outcome
	if o.Admission.Spare == 0 {
		return o.Admission.Why()
	}
	trial := o.Layout.Trial
	defer trial.Use(trial.Pod())
	trial.Use(o.Subject.Replica(o.Layout.Desired))
	node, lead := fit.Lead(trial.Verdicts())
	if lead.Code == "" {
		return "one more would not fit"
	}
	return fmt.Sprintf("one more would not fit (%s: %s)", trial.Nodes()[node].Name, words.Blocker(lead))
}

func (c *comparison) success() (report.Outlook, string) {
	o := c.outcome
	verdict := "Works"
	switch {
	case o.Scales():
		return report.Wait, sentences("Works with new nodes: "+o.Result(), fix.Disruption(c.applied, o))
	case len(o.Evicted()) > 0:
		return report.Unsure, "Works, but only by evicting " + replay.Names(o.Evicted())
	case o.Surge != nil:
		return report.Wait, "Works once the autoscaler adds " + o.Surge.Additions() + " for the rollout"
	case o.Rollout.Unknown && o.Subject.Changed && len(o.Subject.Pods) > 0:
		return report.Unsure, "There is room; rollout not checked, as we don't know its controller"
	case c.Rollout == report.Completes:
		verdict = "Works: the rollout completes"
	default:
		verdict += ": " + replay.Everyone(c.Replicas.Desired, "run")
	}
	if c.Replicas.Desired == 0 {
		verdict = "Nothing would run"
	}
	return report.Healthy, sentences(verdict, fix.Disruption(c.applied, o))
}

func (c *comparison) failure() string {
	o := c.outcome
	switch {
	case o.Admission.Admitted < o.Layout.Desired:
		return "Won't work as it is"
	case o.Short > 0 && c.prediction != nil:
		return sentences(fmt.Sprintf("%d would be Pending", o.Short), c.prediction.Sentence())
	case o.Short > 0:
		return fmt.Sprintf("%d would be Pending", o.Short)
	case len(o.Rollout.Delete) > 0 || o.Rollout.Recreate:
		return "Not enough by itself"
	default:
		return "Don't apply it as it is"
	}
}

func (c *comparison) differences(headroom int) []string {
	a, o := c.applied, c.outcome
	var lines []string
	for _, r := range a.Resized {
		text := r.String()
		lines = append(lines, strings.ToUpper(text[:1])+text[1:]+".")
	}
	if c.was != nil {
		lines = append(lines, "Before: "+tally(*c.was))
	}
	lines = append(lines, "After: "+tally(o.Layout))
	if headroom == 0 && c.Replicas.Desired > 0 {
		lines = append(lines, "No headroom"+c.fullNodes()+": a scale-up, a surge or a lost node would leave a pod Pending.")
	}
	if evicted := o.Evicted(); len(evicted) > 0 {
		lines = append(lines, "Preemption would evict "+replay.Names(evicted)+".")
	}
	if limit := o.Admission.Limit; limit.Quota != "" && o.Placed() {
		lines = append(lines, fmt.Sprintf("Quota %s would have %s of %s %s in use.", limit.Quota, limit.Quantity(limit.Used), limit.Quantity(limit.Hard), limit.Key))
	}
	return slices.Concat(lines, displacement(a), a.Notes, fix.Cautions(a, o))
}

func tally(l workload.Layout) string {
	if l.Fit == 0 {
		return fmt.Sprintf("0 of %d fit.", l.Desired)
	}
	return fmt.Sprintf("%d of %d fit, %s.", l.Fit, l.Desired, where(l))
}

// fullNodes names the replicas' nodes that have none of some resource left.
func (c *comparison) fullNodes() string {
	var full []string
	l := c.outcome.Layout
	for _, i := range slices.Sorted(maps.Keys(l.PerNode)) {
		n := l.Trial.Nodes()[i]
		for name := range c.outcome.Subject.Model.Spec.Requests.All() {
			if n.Free(name) <= 0 {
				full = append(full, fmt.Sprintf("%s has no %s left", n.Name, words.Resource(name)))
				break
			}
		}
	}
	if len(full) == 0 {
		return ""
	}
	return " (" + words.List(full, 2) + ")"
}
