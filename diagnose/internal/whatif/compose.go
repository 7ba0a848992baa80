// Package whatif composes whole reports: of a workload as it is, as some changes would leave it,
// and as a manifest would make it.
package whatif

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/fix"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Options are the asker's circumstances.
type Options struct {
	Fix        fix.Options
	SkipFixes  bool
	Schedulers []string
	// sizeOnly states the largest request that fits, and looks for no fix.
	sizeOnly bool
}

// draft is a report in the making.
type draft struct {
	*report.Report
	finding *explain.Finding
	outcome *replay.Outcome
	// prediction is nil when no replica waits for a node.
	prediction *scaleup.Prediction
	opts       Options
	// fallback is the advice to lead with when no fix is found.
	fallback string
}

// analyse describes a world, and adds what the autoscaler and the rollout would do.
func analyse(ctx context.Context, w change.World, hypothetical bool, opts Options) *draft {
	finding := explain.Describe(w.State, w.Subject, explain.Options{Now: w.Now, Schedulers: opts.Schedulers, Hypothetical: hypothetical})
	// The deadline is the fix search's. The answer itself is always worked out whole.
	outcome := replay.Play(context.WithoutCancel(ctx), w, finding.Layout, replay.Options{Thorough: true})
	d := &draft{Report: finding.Report, finding: finding, outcome: outcome, opts: opts}
	d.Runs, d.Rollout, d.RolloutUncertain = outcome.Runs(), outcome.Rollout.Verdict, outcome.Rollout.Uncertain
	d.addAutoscaler()
	// A what-if's summary tells of a rollout that simply completes.
	plain := hypothetical && d.Rollout == report.Completes && outcome.Surge == nil && len(outcome.Rollout.Lines) == 0
	if r := outcome.Rollout; r.Verdict != "" && !plain {
		d.addSection("Rollout", slices.Concat([]string{r.Summary}, r.Lines, d.surgeLines())...)
	}
	return d
}

// lacksNode reports whether the cause is one that another node could lift.
func (d *draft) lacksNode() bool {
	return d.Cause == report.NoNodes || d.Cause != "" && d.Cause == d.finding.Lead.Code
}

func (d *draft) addAutoscaler() {
	o := d.outcome
	switch {
	case o.Surge != nil:
		d.prediction = o.Surge
	case !d.lacksNode() && len(o.Outrun()) == 0:
		return
	case len(o.Waiting) > 0:
		d.prediction = o.Prediction()
	case len(o.Layout.Unplaced) > 0:
		return // Preemption comes first, and the autoscaler leaves such pods alone.
	default:
		trial, _ := o.Crowded()
		d.prediction = o.Fleet.Predict(trial, []*cluster.Pod{o.Subject.Replica(o.Layout.Desired)}, o.Subject.Waiting)
	}
	d.ScaleUp = d.prediction.ScaleUps()
	if section := d.prediction.Section(); len(section.Lines)+len(section.Table) > 0 {
		d.Sections = append(d.Sections, section)
	}
}

func (d *draft) surgeLines() []string {
	if d.outcome.Surge == nil {
		return nil
	}
	return []string{"That counts on the autoscaler, which would add " + d.outcome.Surge.Additions() + " for the new pods."}
}

func (d *draft) addSection(title string, lines ...string) {
	if lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" }); len(lines) > 0 {
		d.Sections = append(d.Sections, report.Section{Title: title, Lines: lines})
	}
}

// addFixes states the largest request that fits, and searches. It reports whether the search was whole.
func (d *draft) addFixes(ctx context.Context, before change.World, asked change.Set) bool {
	if d.opts.SkipFixes {
		return false
	}
	problem := fix.Problem{Before: before, Asked: asked, Outcome: d.outcome, Cause: d.Cause}
	if d.lacksNode() {
		problem.Largest = fix.Largest(d.outcome)
	}
	if size := problem.Largest; size != nil {
		d.addSection("Largest request that fits", d.largest(size))
	}
	if d.opts.sizeOnly {
		return false
	}
	found := fix.Search(ctx, problem, d.opts.Fix)
	if refusal := fix.Refusal(d.finding.Lead); refusal != "" && len(found.Fixes) == 0 && len(d.Advice) == 0 {
		d.Advice = []string{refusal}
	}
	if len(d.Advice) > 0 {
		d.fallback = d.Advice[0]
	}
	d.Fixes, d.Advice = found.Fixes, append(d.Advice, found.Notes...)
	return !found.OutOfTime
}

func (d *draft) largest(size *fix.Size) string {
	text := fmt.Sprintf("At %s a pod, %s on today's nodes", words.Requests(&size.Requests), replay.Everyone(d.Replicas.Desired, "fit"))
	switch s := d.outcome.Subject; {
	case len(s.Live()) == 0:
		return text + "."
	case s.OwnerKind() == "Job" || s.Kind == "Pod":
		return text + ", though it must be created again to get that size."
	case s.OwnerKind() == "CronJob":
		return text + ", though only later runs get that size."
	case s.Census().Running == 0 && (s.OwnerKind() == "Deployment" || s.OwnerKind() == "DaemonSet") && !s.Strategy.Paused && s.Strategy.Type != cluster.OnDelete:
		return text + "." // The controller replaces Pending pods at once.
	default:
		return text + ", though the rollout to that size may stall."
	}
}

// suggestion reads like "Try cpu=1000m maxUnavailable=2: all 6 run, with room for 2 more".
func (d *draft) suggestion(searched bool) string {
	switch {
	case len(d.Fixes) > 0 && slices.Equal(d.Fixes[0].WhatIf, d.Changes):
		return d.byHand() + ": then " + d.Fixes[0].Result
	case len(d.Fixes) > 0:
		return "Try " + briefly(d.Fixes[0].WhatIf) + ": " + d.Fixes[0].Result
	case searched && d.fallback != "":
		return d.fallback
	case searched:
		return "No safe change was found that gets every replica running"
	default:
		return ""
	}
}

// briefly keeps an alert's line short: a fix of many words is only pointed to.
func briefly(changes []string) string {
	const mostWords = 4
	if len(changes) <= mostWords {
		return strings.Join(changes, " ")
	}
	if slices.ContainsFunc(changes, func(word string) bool { return strings.HasPrefix(word, "container=") }) {
		return "the smaller requests of fix 1"
	}
	return fmt.Sprintf("fix 1 (%s and %d more changes)", strings.Join(changes[:2], " "), len(changes)-2)
}

// byHand names the step that the controller won't take.
func (d *draft) byHand() string {
	if r := d.outcome.Rollout; !r.Recreate && len(r.Delete) > 0 {
		return "Delete " + replay.Names(r.Delete)
	}
	return "Delete it and create it again"
}

// sentences joins the parts that are not empty, and leaves the last without a stop.
func sentences(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for i := range parts {
		parts[i] = strings.TrimSuffix(parts[i], ".")
	}
	return strings.Join(parts, ". ")
}
