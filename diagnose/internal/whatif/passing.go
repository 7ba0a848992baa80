package whatif

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// departure is how a workload ends up once some terminating pods are gone.
type departure struct {
	// holders are those of them that are in its way.
	holders []*cluster.Pod
	outcome *replay.Outcome
}

// departure returns nil unless every replica runs once the terminating pods that count are gone.
func (d *draft) departure(ctx context.Context, counts func(*cluster.Pod) bool) *departure {
	w := d.outcome.World
	var leaving []*cluster.Pod
	for p := range w.State.Leaving() {
		if counts(p) && w.State.Node(p.Node) != nil && !slices.Contains(w.Subject.Pods, p) {
			leaving = append(leaving, p)
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	trial := fit.New(w.State, d.finding.Pod)
	trial.Evict(w.Subject.Pods...)
	trial.Evict(leaving...)
	opened := false
	for i := 0; i < len(trial.Nodes()) && !opened; i++ {
		opened = trial.Fits(i)
	}
	if !opened {
		return nil
	}
	w.State = w.State.Fork()
	for _, p := range leaving {
		w.State.DeletePod(p.Namespace, p.Name)
	}
	// Where it doesn't run today, the autoscaler may still bring the rest of the room.
	after := replay.Play(context.WithoutCancel(ctx), w, w.Subject.Settle(w.State), replay.Options{Unaided: d.Runs})
	if !after.Runs() || len(after.Evicted()) > 0 {
		return nil
	}
	holders := slices.DeleteFunc(slices.Clone(leaving), func(p *cluster.Pod) bool {
		i := trial.Index(p.Node)
		return after.Layout.PerNode[i] <= d.outcome.Layout.PerNode[i] && p.Key != d.finding.Lead.Pod
	})
	if len(holders) == 0 {
		holders = leaving
	}
	return &departure{holders, after}
}

// awaitTerminating answers for a workload whose room other workloads' terminating pods hold.
func (d *draft) awaitTerminating(ctx context.Context) bool {
	if d.Runs && len(d.outcome.Layout.Unplaced) == 0 {
		return false
	}
	gone := d.departure(ctx, func(p *cluster.Pod) bool { return !d.isStuck(p) })
	if gone == nil && !d.Runs {
		gone = d.departure(ctx, func(*cluster.Pod) bool { return true })
	}
	if gone == nil {
		return false
	}
	room := "there is room once " + replay.Names(gone.holders) + " " + hasOrHave(gone.holders) + " finished terminating"
	if gone.outcome.Scales() {
		room += " and the autoscaler has added a node"
		d.NodeDue = gone.outcome.Prediction().NodeDue
	}
	d.Runs, d.Outlook, d.Summary.Action = true, report.Wait, "Wait: "+room
	d.hedge(gone.outcome)
	d.blameStuck(gone.holders)
	return true
}

// awaitOwnTerminating answers for a workload whose room only its own terminating pods hold.
func (d *draft) awaitOwnTerminating(ctx context.Context) {
	w, subject := d.outcome.World, *d.outcome.Subject
	w.State, w.Subject = w.State.Fork(), &subject
	for _, p := range subject.Pods {
		if p.Terminating {
			w.State.DeletePod(p.Namespace, p.Name)
		}
	}
	subject.Pods = subject.Live()
	after := replay.Play(context.WithoutCancel(ctx), w, subject.Settle(w.State), replay.Options{})
	if !after.Placed() && len(after.Outrun()) > 0 {
		d.Runs, d.Outlook = false, report.Act
		d.Summary.Action = sentences(wontClear, "Its terminating pods free room, but "+scaleup.TakesFirst(after.Outrun()), d.suggestion(false))
		return
	}
	d.Outlook, d.Summary.Action = report.Wait, "Wait: there is room once its own terminating pods are gone"
	d.hedge(after)
	d.blameStuck(d.outcome.Subject.Pods)
}

// isStuck reports whether a pod is still there well after its grace period.
func (d *draft) isStuck(p *cluster.Pod) bool {
	const slack = 2 * time.Minute
	return p.Terminating && p.Node != "" && d.outcome.Now.Sub(p.Deadline) > slack
}

// blameStuck turns a "Wait" for terminating pods into "act" if any of them is stuck.
func (d *draft) blameStuck(pods []*cluster.Pod) {
	if i := slices.IndexFunc(pods, d.isStuck); i >= 0 {
		p := pods[i]
		d.Runs, d.Outlook, d.NodeDue = false, report.Act, time.Time{}
		d.Summary.Action = sentences(wontClear, p.Key+" holds the room and is stuck terminating, "+words.Duration(d.outcome.Now.Sub(p.Deadline))+" past its deletion time",
			"Check its finalizers, and the kubelet on "+p.Node)
	}
}

func hasOrHave(pods []*cluster.Pod) string {
	if len(pods) == 1 {
		return "has"
	}
	return "have"
}

// takesTurns reports whether a Job's waiting pods get the room of its running ones as those finish.
func (d *draft) takesTurns() bool {
	o, s := d.outcome, d.outcome.Subject
	if s.Kind != "Job" && s.Kind != "CronJob" || s.Waiting == nil || s.Census().Running == 0 {
		return false
	}
	trial := fit.New(o.State, s.Waiting)
	trial.Evict(s.Pods...)
	return slices.ContainsFunc(s.Live(), func(p *cluster.Pod) bool {
		i := trial.Index(p.Node)
		return p.Wait == nil && i >= 0 && trial.Fits(i)
	})
}

func (d *draft) awaitOwnPods() {
	faster := ""
	if len(d.Fixes) > 0 {
		faster = "To speed it up, try " + briefly(d.Fixes[0].WhatIf) + ": " + d.Fixes[0].Result
	}
	// An indexed Job's pods are often the ranks of one computation, none of which finishes alone.
	if _, indexed := d.outcome.Subject.Waiting.Labels.Lookup(batchv1.JobCompletionIndexAnnotation); indexed {
		d.Outlook = report.Unsure
		d.Summary.Action = sentences("Clears as its own pods finish, unless they must all run at once", d.suggestion(false))
		return
	}
	d.Runs, d.Outlook, d.Summary.Action = true, report.Wait, sentences("Wait: it clears as its own pods finish, so the Job is only slower", faster)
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
