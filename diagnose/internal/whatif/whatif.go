package whatif

import (
	"context"
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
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
			c.Sections = append(c.Sections, report.Section{Title: "To apply it", Table: script.Commands, Script: true, Lines: script.ByHand})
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
	if lines := c.differences(ctx, headroom); len(lines) > 0 {
		c.Sections = slices.Insert(c.Sections, 0, report.Section{Title: "What changes", Lines: lines})
	}
	switch {
	case o.Placed() && c.doubt != "":
		c.Runs, c.Outlook, c.Summary.Action = false, report.Unsure, "There is room, but "+c.doubt
	case c.Runs && c.Cause == report.NotStarted:
		c.Runs = false
	case c.Runs:
		c.Outlook, c.Summary.Action = c.success()
		c.Summary.Action = sentences(c.Summary.Action, o.Competition())
	default:
		searched := c.addFixes(ctx, before, asked)
		if c.Outlook = report.Act; o.Short > 0 && c.prediction != nil && c.prediction.Outlook == report.Unsure {
			c.Outlook = report.Unsure
		}
		c.Summary.Action = sentences(c.failure(), c.suggestion(searched && c.Outlook == report.Act))
	}
	if label := c.regrown(); label != "" && c.Runs {
		c.Outlook, c.Summary.Action = report.Unsure, sentences(c.Summary.Action, "But that takes new nodes with "+label+", which won't come if it is down or retired")
	}
	if damage := damage(c.applied); damage != "" {
		c.Outlook, c.Summary.Action = report.Act, sentences(c.Summary.Action, damage)
	}
}
