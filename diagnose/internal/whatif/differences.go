package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/fix"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

func (c *comparison) differences(ctx context.Context, headroom int) []string {
	a, o := c.applied, c.outcome
	var lines []string
	for _, r := range a.Resized {
		text := r.String()
		lines = append(lines, strings.ToUpper(text[:1])+text[1:]+".")
	}
	if c.was != nil && tally(*c.was) != tally(o.Layout) {
		lines = append(lines, "Before: "+tally(*c.was), "After: "+tally(o.Layout))
	}
	if headroom == 0 && c.Replicas.Desired > 0 && o.Subject.Kind != "Pod" {
		lines = append(lines, "No headroom"+c.fullNodes()+": one more replica, or a lost node, would leave a pod waiting.")
	}
	if evicted := o.Evicted(); len(evicted) > 0 {
		lines = append(lines, "Preemption would evict "+replay.Names(evicted)+".")
	}
	if limit := o.Admission.Limit; limit.Quota != "" && o.Placed() {
		lines = append(lines, fmt.Sprintf("Quota %s would have %s of %s %s in use.", limit.Quota, limit.Quantity(limit.Used), limit.Quantity(limit.Hard), limit.Key))
	}
	return slices.Concat(lines, c.nextRollout(ctx), displacement(a), a.Notes, fix.Cautions(a, o))
}

// nextRollout tries out a new strategy, which by itself starts no rollout.
func (c *comparison) nextRollout(ctx context.Context) []string {
	s := c.outcome.Subject
	if !c.applied.Set.Has(report.KindStrategy) || s.Changed || c.Rollout != "" || c.Cause != "" {
		return nil
	}
	w := c.applied.World
	w.Subject = s.Retemplated(s.Model)
	next := replay.Play(context.WithoutCancel(ctx), w, w.Subject.Settle(w.State), replay.Options{Thorough: true}).Rollout
	if next.Verdict == "" {
		return nil
	}
	return []string{"No pod restarts now. At the next deploy, " + strings.ToLower(next.Summary[:1]) + next.Summary[1:]}
}

func tally(l workload.Layout) string {
	if l.Desired == 0 {
		return "no replicas."
	}
	if l.Fit == 0 {
		return fmt.Sprintf("0 of %d fit.", l.Desired)
	}
	return fmt.Sprintf("%d of %d fit, %s.", l.Fit, l.Desired, where(l))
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
