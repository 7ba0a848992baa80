package whatif

import (
	"context"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const wontClear = "Won't clear by itself"

// Explain reports on a workload as it is, and says whether to wait or act.
func Explain(ctx context.Context, w change.World, opts Options) *report.Report {
	d := analyse(ctx, w, false, opts)
	switch {
	case d.lacksNode():
		d.waitOrAct(d.addFixes(ctx, w, nil))
		if stall := d.outcome.Rollout.Stall; !d.outcome.Placed() && stall != nil && stall.OldRunning >= d.Replicas.Desired {
			d.Advice = append(d.Advice, "Its old pods all still run. If the new template is a mistake, roll it back (kubectl rollout undo).")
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

func (d *draft) waitOrAct(searched bool) {
	o := d.outcome
	autoscaler := ""
	if d.prediction != nil {
		autoscaler = d.prediction.Sentence()
	}
	leaving := slices.ContainsFunc(o.Subject.Pods, func(p *cluster.Pod) bool { return p.Terminating && p.Node != "" })
	switch {
	case d.Runs && (o.Scales() || o.Surge != nil):
		d.Outlook, d.Summary.Action, d.NodeDue = d.prediction.Outlook, autoscaler, d.prediction.NodeDue
	case d.Runs && len(o.Evicted()) > 0 && d.Scheduler == nil:
		d.Outlook, d.Summary.Action = report.Wait, "Wait: the scheduler can make room by evicting "+replay.Names(o.Evicted())
	case d.Runs && len(o.Evicted()) > 0:
		d.Outlook = report.Unsure
		d.Summary.Action = sentences("Unsure: evicting "+replay.Names(o.Evicted())+" would make room, but the scheduler has not begun to", d.suggestion(false))
	case d.Runs && d.Rollout == report.Completes:
		d.Outlook, d.Summary.Action = report.Wait, "Wait: the rollout makes room as it replaces the old pods"
	case d.Runs && leaving:
		d.Outlook, d.Summary.Action = report.Wait, "Wait: there is room once its own terminating pods are gone"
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

// passingHolder finds a Job's pod on a node that will have room once its Jobs are done, or returns nil.
func (d *draft) passingHolder() *cluster.Pod {
	const mostNodes = 200
	if d.Cause != report.InsufficientResource {
		return nil
	}
	for _, n := range d.Nodes[:min(len(d.Nodes), mostNodes)] {
		var holder *cluster.Pod
		var freed cluster.Resources
		for _, p := range d.outcome.State.Node(n.Name).Pods {
			if p.Owner.Kind == "Job" {
				holder, freed = p, freed.Plus(p.Requests, 1)
			}
		}
		stays := func(b report.Blocker) bool {
			return b.Code != report.InsufficientResource || b.Requested+b.Used-b.Capacity > freed.Get(b.Resource)
		}
		if holder != nil && !slices.ContainsFunc(n.Blockers, stays) {
			return holder
		}
	}
	return nil
}
