package incident

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

const analysisFailed diagnose.Code = "AnalysisFailed"

// analyse always gives a report: a workload that we fail to explain is still stuck.
func (l *Loop) analyse(ctx context.Context, snapshot Snapshot, w diagnose.Workload, now time.Time, withFixes bool) *diagnose.Report {
	ctx, span := tracer().Start(ctx, "analyse", trace.WithAttributes(
		attribute.String("whypending.workload", diagnose.TargetOf(w)), attribute.Bool("whypending.fixes", withFixes)))
	defer span.End()
	started := time.Now()
	report, err := l.explain(ctx, snapshot, w, now, withFixes)
	l.metrics.analysisTime.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(attribute.Bool("fixes", withFixes)))
	if err == nil {
		return report
	}
	status := snapshot.Status(w)
	if !status.Exists {
		return &diagnose.Report{Workload: w}
	}
	span.SetStatus(codes.Error, "the analysis failed")
	l.metrics.analysisFailures.Add(ctx, 1)
	l.Log.ErrorContext(ctx, "the analysis failed", "workload", diagnose.TargetOf(w), "error", err)
	if withFixes {
		return l.analyse(ctx, snapshot, w, now, false)
	}
	return unexplained(status)
}

func (l *Loop) explain(ctx context.Context, snapshot Snapshot, w diagnose.Workload, now time.Time, withFixes bool) (report *diagnose.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	// A term that ends must not turn an analysis into a failed one.
	ctx = context.WithoutCancel(ctx)
	if withFixes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.Config.Analysis.Budget)
		defer cancel()
	}
	options := l.Options()
	options.Now, options.SkipFixes = now, !withFixes
	return snapshot.Explain(ctx, w, options)
}

func unexplained(s diagnose.Status) *diagnose.Report {
	const cause = "whypending failed to work out why; its log has the error"
	return &diagnose.Report{
		Workload: s.Workload, Cause: analysisFailed, CauseKey: string(analysisFailed), Outlook: diagnose.Unsure,
		Summary: diagnose.Summary{
			Impact: fmt.Sprintf("%d of %d running, %d waiting", s.Running, s.Desired, s.Unbound+s.Rejected+s.Starting),
			Cause:  cause, Shared: cause,
			Action: "Look at the events: kubectl events -n " + s.Workload.Namespace,
		},
	}
}

// findingOf leaves the detail out for a member of a digest, which shows none.
func findingOf(r *diagnose.Report, inDigest bool) finding {
	found := finding{
		Cause: r.Cause, CauseKey: cmp.Or(r.CauseKey, string(r.Cause)), Summary: r.Summary, Outlook: r.Outlook,
		Pod: r.Pod, NodeDue: r.NodeDue, Headline: layout.Gist(layout.Alert(layout.Incident{Report: r})),
	}
	if !inDigest {
		found.Detail = layout.Gist(layout.Details(layout.Incident{Report: r}))
	}
	return found
}
