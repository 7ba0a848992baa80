package explain

import (
	"fmt"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// otherReplicas has a line for each further reason for which replicas wait. They can differ only
// where each has a node or volumes of its own.
func (f *Finding) otherReplicas() []string {
	// Each replica costs a pass over the nodes.
	const mostLines, mostPasses = 3, 6
	if !f.isReal() || f.Pod.Pin == "" && len(f.Pod.Claims) == 0 {
		return nil
	}
	var lines []string
	_, first := fit.Lead(f.Verdicts)
	told, passes := map[report.Blocker]bool{gist(f.Lead): true, gist(first): true}, 0
	for _, p := range f.subject.Live() {
		if p == f.Pod || p.Node != "" || !f.subject.IsCurrent(p) || len(lines) == mostLines || passes == mostPasses {
			continue
		}
		passes++
		if node, lead := f.leadOf(p); lead.Code != "" && !told[gist(lead)] {
			told[gist(lead)] = true
			lines = append(lines, fmt.Sprintf("%s waits for another reason (%s: %s).", p.Name, f.nodeName(node), words.Blocker(lead)))
		}
	}
	return lines
}

func (f *Finding) leadOf(p *cluster.Pod) (node int, lead report.Blocker) {
	trial := fit.New(f.state, p)
	if node = trial.Index(p.Pin); node < 0 {
		return fit.Lead(trial.Verdicts())
	}
	_, lead = fit.Lead([][]report.Blocker{trial.Blockers(node)})
	return node, lead
}

// gist strips a blocker of what is particular to one node or one claim.
func gist(b report.Blocker) report.Blocker {
	return report.Blocker{Code: b.Code, Resource: b.Resource, Wants: b.Wants}
}
