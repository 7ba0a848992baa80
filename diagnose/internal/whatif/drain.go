package whatif

import (
	"context"
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// maxCasualties is how many of the workloads that a drain strands get a report of their own.
const maxCasualties = 20

// Drain reports on the workloads that would be left Pending if some nodes went. With a namespace it
// reports on that one's, and only counts the others.
func Drain(ctx context.Context, before change.World, set change.Set, namespace string, opts Options) (reports []*report.Report, notes []string, err error) {
	applied, err := apply(before, set, opts)
	if err != nil {
		return nil, nil, err
	}
	casualties := casualtiesOf(applied)
	notes = displacement(applied)
	if len(casualties) == 0 {
		return nil, slices.Insert(notes, 0, "No workload would be left Pending."), nil
	}
	headline := words.Count(len(casualties), "workload") + " would be left Pending on today's nodes."
	shown := slices.DeleteFunc(slices.Clone(casualties), func(w report.Workload) bool {
		return namespace != "" && w.Namespace != namespace || opts.Fix.Visible != nil && !opts.Fix.Visible(w.Namespace)
	})
	if elsewhere := len(casualties) - len(shown); elsewhere > 0 {
		if headline += fmt.Sprintf(" Other namespaces hold %d of them.", elsewhere); namespace != "" {
			headline += " -A shows those that you may see."
		}
	}
	if len(shown) > maxCasualties {
		headline += fmt.Sprintf(" These are the %d that lose most pods.", maxCasualties)
	}
	// Each fix would have to replay the whole drain, and would help one workload at the others' expense.
	opts.SkipFixes = true
	for _, w := range shown[:min(len(shown), maxCasualties)] {
		reports = append(reports, casualty(ctx, applied, w, opts))
	}
	if helped := len(slices.DeleteFunc(slices.Clone(reports), func(r *report.Report) bool { return r.Outlook != report.Wait })); helped > 0 {
		headline += fmt.Sprintf(" New nodes from the autoscaler would run %d of them, each taken alone.", helped)
	}
	return reports, slices.Insert(notes, 0, headline), nil
}

// casualtiesOf lists the workloads with a pod whose replacement finds no node, those that lose most first.
func casualtiesOf(a *change.Applied) []report.Workload {
	lost := map[report.Workload]int{}
	var casualties []report.Workload
	for _, p := range homeless(a) {
		w := workload.Of(a.Before.State, p)
		if lost[w]++; lost[w] == 1 {
			casualties = append(casualties, w)
		}
	}
	slices.SortStableFunc(casualties, func(x, y report.Workload) int { return lost[y] - lost[x] })
	return casualties
}

func homeless(a *change.Applied) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, d := range a.Displaced {
		if d.To == "" && !change.Bare(d.Pod) {
			pods = append(pods, d.Pod)
		}
	}
	return pods
}

func casualty(ctx context.Context, drained *change.Applied, w report.Workload, opts Options) *report.Report {
	own := change.Applied{World: drained.World, Before: drained.Before, Set: drained.Set}
	own.Before.Subject = workload.Find(own.Before.State, w)
	subject := *own.Before.Subject
	subject.Pods = nil
	for _, p := range own.Before.Subject.Pods {
		if now := own.State.Pod(p.Namespace, p.Name); now != nil {
			subject.Pods = append(subject.Pods, now)
		}
	}
	own.Subject = &subject
	was := own.Before.Subject.Settle(own.Before.State)
	c := compare(ctx, &own, &was, opts)
	c.conclude(ctx, own.Before, own.Set)
	return c.Report
}

// regrown names a drained zone or pool in which the outcome counts on new nodes, or returns "".
func (c *comparison) regrown() string {
	for _, d := range change.All[change.Drain](c.applied.Set) {
		inside := func(n *cluster.Node) bool { return n.Labels[d.Key] == d.Value }
		if d.Node == "" && c.outcome.Scales() && slices.ContainsFunc(c.outcome.Prediction().Nodes, inside) {
			return words.Label(d.Key, d.Value)
		}
	}
	return ""
}

// damage says the worst that the changes do to other workloads' pods, or returns "".
func damage(a *change.Applied) string {
	if pods := homeless(a); len(pods) > 0 {
		return "But it leaves " + replay.Names(pods) + " without a node"
	}
	if i := slices.IndexFunc(a.Displaced, func(d change.Displaced) bool { return change.Bare(d.Pod) }); i >= 0 {
		return "But " + a.Displaced[i].Pod.Key + " has no controller, and would be gone for good"
	}
	return ""
}

// displacement says what becomes of the other workloads' pods that a drain or a move evicts.
func displacement(a *change.Applied) []string {
	var lines []string
	var bare, local, budgeted, moved []*cluster.Pod
	spent := map[cluster.Ref]int{}
	for _, d := range a.Displaced {
		switch {
		case change.Bare(d.Pod):
			bare = append(bare, d.Pod)
		case d.To != "":
			moved = append(moved, d.Pod)
		}
		if d.Pod.Spec.LocalData {
			local = append(local, d.Pod)
		}
		// A budget gets an eviction back each time that a replacement becomes ready.
		if name, allowed := change.Budget(a.Before.State, d.Pod); name != "" {
			budget := cluster.Ref{Kind: d.Pod.Namespace, Name: name}
			if spent[budget] >= allowed {
				budgeted = append(budgeted, d.Pod)
			} else if d.To == "" {
				spent[budget]++
			}
		}
	}
	switch {
	case len(a.Drained) > 0:
		lines = append(lines, evictions(a, len(moved)))
	default:
		for _, d := range a.Displaced {
			if d.To != "" {
				lines = append(lines, fmt.Sprintf("%s would move from %s, likely to %s.", d.Pod.Key, d.Pod.Node, d.To))
			}
		}
	}
	for _, group := range []struct {
		text string
		pods []*cluster.Pod
	}{
		{"Left without a node: %s.", homeless(a)},
		{"Gone for good, for want of a controller: %s.", bare},
		{"Local data stays behind with %s.", local},
		{"A disruption budget would refuse to evict %s.", budgeted},
	} {
		if len(group.pods) > 0 {
			lines = append(lines, fmt.Sprintf(group.text, replay.Names(group.pods)))
		}
	}
	return lines
}

func evictions(a *change.Applied, rehomed int) string {
	text, pod := "Draining "+words.List(a.Drained, 3)+" evicts ", "pod"
	if a.Subject != nil {
		pod = "other pod"
	}
	switch evicted := len(a.Displaced); {
	case evicted == 0:
		return text + "no " + pod + "."
	case rehomed == evicted:
		return text + words.Count(evicted, pod) + ", and there is room elsewhere."
	case rehomed == 0:
		return text + words.Count(evicted, pod) + "."
	default:
		return fmt.Sprintf("%s%s, of which %d would find another node.", text, words.Count(evicted, pod), rehomed)
	}
}
