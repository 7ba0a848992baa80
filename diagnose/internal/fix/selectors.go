package fix

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/report"
)

func (sc *scene) selectors(b report.Blocker, nodes []int) []step {
	var steps []step
	value, simple := strings.CutPrefix(b.Wants, b.Key+"=")
	values := []string{value}
	if !simple {
		values = listed(sc.spec, b.Key)
	}
	if corrected, found := sc.correction(b.Key, values); found {
		steps, simple = []step{corrected}, false // Nobody wants a node labelled with the slip.
	}
	if !isPlatformLabel(b.Key) {
		steps = append(steps, single(change.Unselect(b.Key), harmUnselect))
	}
	if simple {
		steps = append(steps, sc.onNodes(nodes, harmLabel, func(n *cluster.Node) change.Change {
			if _, labelled := n.Labels[b.Key]; labelled {
				return nil // Its value may be what keeps other pods there.
			}
			return change.Label{Node: n.Name, Key: b.Key, Value: value}
		})...)
	}
	return steps
}

// listed gives the values that required node affinity allows a label.
func listed(spec *corev1.PodSpec, key string) []string {
	var values []string
	for _, term := range change.NodeTerms(spec) {
		for _, r := range term.MatchExpressions {
			if r.Key == key && r.Operator == corev1.NodeSelectorOpIn {
				values = append(values, r.Values...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// correction selects the label that one of the wanted values nearly is, if no node has any of them.
func (sc *scene) correction(wanted string, values []string) (step, bool) {
	if slices.ContainsFunc(sc.trial.Nodes(), func(n *cluster.Node) bool { return slices.Contains(values, n.Labels[wanted]) }) {
		return step{}, false
	}
	for _, value := range values {
		// The name of a group at zero is on no node, and is no slip.
		if key, near, found := explain.NearMiss(sc.outcome.State, wanted, value); found && (near == value || !slices.Contains(sc.outcome.Fleet.Names(), value)) {
			corrected := step{changes: change.Set{change.Select{Key: key, Value: near}}, harm: harmSlip, slip: true}
			if _, plain := sc.spec.NodeSelector[wanted]; key != wanted || !plain {
				corrected.changes = slices.Insert(corrected.changes, 0, change.Change(change.Unselect(wanted)))
			}
			return corrected, true
		}
	}
	return step{}, false
}
