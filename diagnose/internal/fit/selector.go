package fit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// nodeRule is one requirement on a node, kept apart from the rest so that it can be named.
type nodeRule struct {
	key, text string
	matches   func(*cluster.Node) bool
}

// nodeTerms is a node selector: a node must pass every rule of one term.
type nodeTerms [][]nodeRule

var matchesNothing = nodeRule{text: "an empty term", matches: func(*cluster.Node) bool { return false }}

func compileTerms(selector *corev1.NodeSelector) nodeTerms {
	if selector == nil {
		return nil
	}
	var terms nodeTerms
	for _, term := range selector.NodeSelectorTerms {
		var rules []nodeRule
		for i, r := range term.MatchExpressions {
			rules = append(rules, compileRule(r, corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}))
		}
		for i, r := range term.MatchFields {
			rules = append(rules, compileRule(r, corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]}))
		}
		if len(rules) > 0 {
			terms = append(terms, rules)
		}
	}
	if len(terms) == 0 {
		return nodeTerms{{matchesNothing}}
	}
	return terms
}

func compileRule(r corev1.NodeSelectorRequirement, alone corev1.NodeSelectorTerm) nodeRule {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{alone}})
	return nodeRule{key: r.Key, text: describeRule(r), matches: func(n *cluster.Node) bool {
		matches, _ := selector.Match(n.Object) // As in the scheduler, a malformed rule matches nothing.
		return matches
	}}
}

func describeRule(r corev1.NodeSelectorRequirement) string {
	values := strings.Join(r.Values, ", ")
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		if len(r.Values) == 1 {
			return r.Key + "=" + values
		}
		return r.Key + " in (" + values + ")"
	case corev1.NodeSelectorOpNotIn:
		return r.Key + " notin (" + values + ")"
	case corev1.NodeSelectorOpExists:
		return r.Key
	case corev1.NodeSelectorOpDoesNotExist:
		return "!" + r.Key
	case corev1.NodeSelectorOpGt:
		return r.Key + ">" + values
	default:
		return r.Key + "<" + values
	}
}

// failed returns nil if the node matches, or else the first failed rule of the term that comes closest.
func (terms nodeTerms) failed(n *cluster.Node) *nodeRule {
	var closest *nodeRule
	fewest := 0
	for _, rules := range terms {
		var first *nodeRule
		failures := 0
		for i := range rules {
			if !rules[i].matches(n) {
				if failures++; first == nil {
					first = &rules[i]
				}
			}
		}
		if first == nil {
			return nil
		}
		if closest == nil || failures < fewest {
			closest, fewest = first, failures
		}
	}
	return closest
}

type match int8

const (
	notTried match = iota
	matched
	unmatched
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
		rules = append(rules, nodeRule{key: key, text: key + "=" + want, matches: func(n *cluster.Node) bool {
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
	if f.matches[i] == matched {
		return blockers
	}
	rule := f.try(i)
	if rule == nil {
		return blockers
	}
	return append(blockers, report.Blocker{Code: report.NodeAffinity, Key: rule.key, Value: n.Labels[rule.key], Wants: rule.text})
}

func (f *selectorFilter) admits(i int) bool {
	if pin := f.t.pod.Pin; pin != "" && pin != f.t.nodes[i].Name {
		return false
	}
	if f.matches[i] == notTried {
		f.try(i)
	}
	return f.matches[i] == matched
}

func (f *selectorFilter) try(i int) *nodeRule {
	rule := f.labels.failed(f.t.nodes[i])
	if rule == nil {
		rule = f.affinity.failed(f.t.nodes[i])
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
