package diagnose

import (
	"context"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/fix"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/whatif"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

func (s *Snapshot) explain(ctx context.Context, subject *workload.Subject, opts Options) *Report {
	return whatif.Explain(ctx, s.world(subject, opts), opts.composing())
}

func (s *Snapshot) whatIf(ctx context.Context, subject *workload.Subject, changes Changes, opts Options) (*Report, error) {
	return whatif.WhatIf(ctx, s.world(subject, opts), changes.set, opts.composing())
}

// untargeted answers the what-ifs that are about no one workload. It reports false for the others.
func (s *Snapshot) untargeted(ctx context.Context, q Question, opts Options) (*Answer, bool, error) {
	switch set := q.Changes.set; {
	case set.OnNodes() && set.Has(report.KindDrain):
		reports, notes, err := whatif.Drain(ctx, s.world(nil, opts), set, q.Namespace, opts.composing())
		return &Answer{Reports: reports, Notes: notes}, true, err
	case set.Has(report.KindResize) && len(s.stuckIn(q.Namespace, opts)) == 0:
		r, err := whatif.NewPod(ctx, s.world(nil, opts), set, q.Namespace, opts.composing())
		note := "Nothing is Pending" + within(q.Namespace) + ", so this is about a new pod of that size. To change a workload, name it."
		return &Answer{Reports: []*Report{r}, Notes: []string{note}}, true, err
	default:
		return nil, false, nil
	}
}

func (s *Snapshot) world(subject *workload.Subject, opts Options) change.World {
	return change.World{
		State: s.state, Subject: subject, Autoscaler: opts.Autoscaler, Now: opts.Now,
		Fleet: s.fleet(opts),
	}
}

func (o Options) composing() whatif.Options {
	return whatif.Options{
		Fix:       fix.Options{Avoid: o.Avoid, KubeContext: o.KubeContext, Visible: o.Visible, HideTaintValues: o.RedactTaintValues},
		SkipFixes: o.SkipFixes, Schedulers: o.Schedulers,
	}
}
