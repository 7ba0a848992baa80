package whatif

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const (
	wontClear = "Won't clear by itself"
	// preemptionTime is ample for the scheduler to pick victims and say so in the pod's status.
	preemptionTime = time.Minute
)

// Explain reports on a workload as it is, and says whether to wait or act.
func Explain(ctx context.Context, w change.World, opts Options) *report.Report {
	d := analyse(ctx, w, false, opts)
	switch {
	case d.lacksNode():
		if searched := d.addFixes(ctx, w, nil); !d.awaitTerminating(ctx) {
			d.waitOrAct(ctx, searched)
		}
	case d.Cause == report.CreateRejected:
		if d.Runs = false; replay.Foreseeable(w.Subject.Rejection) {
			if d.addFixes(ctx, w, nil); len(d.Fixes) > 0 {
				d.Summary.Action = sentences(wontClear, d.suggestion(true))
			}
		}
	case d.Cause != "":
		d.Runs = d.Runs && d.Cause == report.Preempting
	case d.Rollout == report.Stalls && !d.RolloutUncertain:
		d.Summary.Action = sentences("Nothing is Pending", d.outcome.Rollout.Summary)
	}
	return d.Report
}

func (d *draft) waitOrAct(ctx context.Context, searched bool) {
	o := d.outcome
	autoscaler := ""
	if d.prediction != nil {
		autoscaler = d.prediction.Sentence()
	}
	leaving := slices.ContainsFunc(o.Subject.Pods, func(p *cluster.Pod) bool { return p.Terminating && p.Node != "" })
	switch {
	case d.Runs && (o.Scales() || o.Surge != nil):
		d.Outlook, d.Summary.Action, d.NodeDue = d.prediction.Outlook, autoscaler, d.prediction.NodeDue
		d.hedge(o)
	case d.Runs && len(o.Evicted()) > 0 && (d.Scheduler == nil || o.Now.Sub(o.Subject.Census().UnboundSince) < preemptionTime):
		d.Outlook, d.Summary.Action = report.Wait, "Wait: the scheduler can make room by evicting "+replay.Names(o.Evicted())
	case d.Runs && len(o.Evicted()) > 0:
		d.Outlook = report.Unsure
		const check = "Check that the scheduler's profile has preemption on, and its log for evictions that failed."
		d.Advice = append(d.Advice, check)
		d.Summary.Action = sentences("Unsure: evicting "+replay.Names(o.Evicted())+" would make room, but the scheduler has not begun to", cmp.Or(d.suggestion(false), check))
	case d.Runs && d.Rollout == report.Completes:
		d.Outlook, d.Summary.Action = report.Wait, "Wait: the rollout makes room as it replaces the old pods"
	case d.Runs && leaving:
		d.awaitOwnTerminating(ctx)
	case d.takesTurns():
		d.awaitOwnPods()
	case d.prediction != nil && d.prediction.Outlook == report.Unsure:
		d.Runs, d.Outlook, d.Summary.Action = false, report.Unsure, sentences(autoscaler, d.suggestion(false))
	default:
		if d.prediction != nil && d.prediction.Outlook != report.Act {
			autoscaler = "" // A node would come, and still the workload would not run.
		}
		lead := wontClear
		if job := d.passingHolder(); job != nil {
			lead = "Won't clear until a Job's pod finishes, such as " + job.Key
		}
		if o.Placed() && d.Rollout == report.Stalls {
			if lead = "The rollout is stuck, and won't clear by itself"; d.RolloutUncertain {
				lead = "The rollout may not finish by itself"
			}
		}
		d.Runs, d.Outlook, d.Summary.Action = false, report.Act, sentences(lead, autoscaler, d.suggestion(searched))
	}
}

// hedge takes back a "Wait" when the room that is coming can't hold everyone who waits for it.
func (d *draft) hedge(o *replay.Outcome) {
	if competition := o.Competition(); competition != "" && d.Outlook == report.Wait {
		d.Outlook = report.Unsure
		d.Summary.Action = sentences("May clear by itself: "+strings.TrimPrefix(d.Summary.Action, "Wait: ")+", but "+competition, d.suggestion(false))
	}
}
