package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// schedulerView finds the scheduler's last word on the pod, and sets our tally against it.
func (f *Finding) schedulerView() *report.SchedulerView {
	if !f.isReal() || f.opts.Hypothetical || f.Pod.Spec.Gated {
		return nil
	}
	text := f.Pod.Wait.Message
	for _, e := range f.state.PodEvents(f.Pod) {
		// The condition is never cut short and never lags, so an event only stands in for it.
		if text == "" && e.Reason == "FailedScheduling" && !strings.Contains(e.Source, "karpenter") {
			text = e.Message
		}
	}
	if text == "" && f.Pod.Wait.Reason == "" {
		return nil
	}
	view := &report.SchedulerView{Message: text}
	if view.Disagreement = disagreement(parseMessage(text), f.Verdicts, f.trial.Skips); f.Lead.Code == "" && len(f.Verdicts) > 0 {
		view.Disagreement = ""
		if _, provisioning := f.provisioning(); !provisioning && f.Pod.Nominated == "" {
			view.Disagreement = "It refused the pod, and we find that it fits on " + words.List(f.fitting(), 3) + "."
		}
	}
	return view
}

// disagreement is empty when each count in the message is ours too. A message may leave nodes out.
func disagreement(m message, verdicts [][]report.Blocker, skipped func(node int) bool) string {
	ours := map[reason]int{}
	for i, blockers := range verdicts {
		if skipped(i) {
			ours[prefiltered]++
		} else {
			countReasons(ours, blockers, m.exhaustive)
		}
	}
	var differences []string
	for _, r := range slices.SortedFunc(maps.Keys(m.tally), func(a, b reason) int { return strings.Compare(a.String(), b.String()) }) {
		if r != prefiltered && ours[r] != m.tally[r] && (r.code != report.NodeAffinity || ours[r]+ours[prefiltered] != m.tally[r]) {
			differences = append(differences, fmt.Sprintf("%d %s where we count %d", m.tally[r], r, ours[r]))
		}
	}
	switch {
	case len(differences) == 0:
		return ""
	case m.nodes != 0 && m.nodes != len(verdicts):
		return fmt.Sprintf("Its last attempt saw %s and there are now %d, so its message is out of date.", words.Count(m.nodes, "node"), len(verdicts))
	default:
		return "At its last attempt it counted " + words.List(differences, 4) + ". The cluster may have changed since; if not, trust the scheduler."
	}
}

// countReasons adds what the scheduler would print for one node: the reasons of the first filter that fails.
func countReasons(tally map[reason]int, blockers []report.Blocker, exhaustive bool) {
	var last reason
	for i := range blockers {
		b, first := &blockers[i], blockers[0].Code
		sameFilter := b.Code == first || first == report.VolumeNodeAffinity && b.Code == report.NoVolume
		if r := (reason{b.Code, string(b.Resource)}); r != last && (sameFilter || exhaustive) {
			tally[r]++
			last = r
		}
	}
}
