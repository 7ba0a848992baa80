package fit

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// selectorFilter is the scheduler's NodeAffinity: spec.nodeSelector and required node affinity.
type selectorFilter struct {
	t        *Trial
	labels   nodeTerms
	affinity nodeTerms
	matches  []match
}

func newSelectorFilter(t *Trial) *selectorFilter {
	f := &selectorFilter{t: t, matches: make([]match, len(t.nodes))}
	var rules []nodeRule
	for _, key := range slices.Sorted(maps.Keys(t.spec.NodeSelector)) {
		want := t.spec.NodeSelector[key]
		rules = append(rules, nodeRule{key: key, text: key + "=" + want, onLabel: true, matches: func(n *cluster.Node) bool {
			value, found := n.Labels[key]
			return found && value == want
		}})
	}
	if len(rules) > 0 {
		f.labels = nodeTerms{rules}
	}
	if a := t.spec.Affinity; a != nil && a.NodeAffinity != nil {
		f.affinity = compileTerms(a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return f
}

func (f *selectorFilter) check(i int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	if pin := f.t.pod.Pin; pin != "" && pin != n.Name {
		return append(blockers, report.Blocker{Code: report.NodeAffinity, Key: metav1.ObjectNameField, Wants: pin})
	}
	if f.idle() || f.matches[i] == matched {
		return blockers
	}
	rule := f.try(i)
	if rule == nil {
		return blockers
	}
	return append(blockers, report.Blocker{Code: report.NodeAffinity, Key: rule.key, Value: rule.valueAt(f.t, i), Wants: rule.text})
}

// idle reports that the pod takes any node.
func (f *selectorFilter) idle() bool { return f.t.pod.Pin == "" && len(f.labels)+len(f.affinity) == 0 }

func (f *selectorFilter) admits(i int) bool {
	if f.idle() {
		return true
	}
	if pin := f.t.pod.Pin; pin != "" && pin != f.t.nodes[i].Name {
		return false
	}
	if f.matches[i] == notTried {
		f.try(i)
	}
	return f.matches[i] == matched
}

func (f *selectorFilter) try(i int) *nodeRule {
	rule := f.labels.failedAt(f.t, i)
	if rule == nil {
		rule = f.affinity.failedAt(f.t, i)
	}
	if f.matches[i] = matched; rule != nil {
		f.matches[i] = unmatched
	}
	return rule
}

// Selector spells the nodes that the pod asks for, or "" when it takes any.
func (t *Trial) Selector() string {
	var parts []string
	for _, terms := range []nodeTerms{t.selector.labels, t.selector.affinity} {
		var alternatives []string
		for _, rules := range terms {
			var texts []string
			for _, rule := range rules {
				texts = append(texts, rule.text)
			}
			alternatives = append(alternatives, strings.Join(texts, " and "))
		}
		if len(alternatives) > 0 {
			parts = append(parts, strings.Join(alternatives, " or "))
		}
	}
	return strings.Join(parts, " and ")
}
