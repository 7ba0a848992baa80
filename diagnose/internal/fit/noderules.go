package fit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// nodeRule is one requirement on a node, kept apart from the rest so that it can be named.
type nodeRule struct {
	key, text string
	matches   func(*cluster.Node) bool

	// A rule on a label is tested once for each value, and remembers the result.
	onLabel bool
	label   *topology
	results []match
}

func (r *nodeRule) passes(t *Trial, i int) bool {
	if !r.onLabel || i >= t.real {
		return r.matches(t.nodes[i])
	}
	if r.label == nil {
		r.label = t.topology(r.key)
		r.results = make([]match, len(r.label.known.Values)+1)
	}
	result := &r.results[r.label.domain(i)-cluster.NoDomain]
	if *result == notTried {
		if *result = unmatched; r.matches(t.nodes[i]) {
			*result = matched
		}
	}
	return *result == matched
}

// valueAt is node i's value of the label that the rule has just been tested on.
func (r *nodeRule) valueAt(t *Trial, i int) string {
	if r.label == nil {
		return t.nodes[i].Labels[r.key]
	}
	return r.label.value(r.label.domain(i))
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
	return nodeRule{key: r.Key, text: describeRule(r), onLabel: len(alone.MatchFields) == 0, matches: func(n *cluster.Node) bool {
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
	return terms.closest(func(r *nodeRule) bool { return r.matches(n) })
}

// failedAt is failed for terms that belong to one trial, and is faster over many nodes.
func (terms nodeTerms) failedAt(t *Trial, i int) *nodeRule {
	return terms.closest(func(r *nodeRule) bool { return r.passes(t, i) })
}

func (terms nodeTerms) closest(passes func(*nodeRule) bool) *nodeRule {
	var closest *nodeRule
	fewest := 0
	for _, rules := range terms {
		var first *nodeRule
		failures := 0
		for i := range rules {
			if !passes(&rules[i]) {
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
