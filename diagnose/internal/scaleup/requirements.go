package scaleup

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// values is the set that some requirements leave for one label.
type values struct {
	// only lists the set when it is finite.
	only, except []string
	finite       bool
	// least and most bound a number.
	least, most int64
	// needed is set when a node must have the label.
	needed bool
}

var anyValue = values{least: math.MinInt64, most: math.MaxInt64}

// and narrows the set by a requirement.
func (v values) and(r corev1.NodeSelectorRequirement) values {
	var bound int64
	if len(r.Values) == 1 {
		bound, _ = strconv.ParseInt(r.Values[0], 10, 32) // The API server admits only numbers where one is read.
	}
	v.needed = v.needed || r.Operator != corev1.NodeSelectorOpNotIn && r.Operator != corev1.NodeSelectorOpDoesNotExist
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		v.only, v.finite = slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool { return !v.has(value) }), true
	case corev1.NodeSelectorOpNotIn:
		v.except = slices.Concat(v.except, r.Values)
	case corev1.NodeSelectorOpDoesNotExist:
		v.only, v.finite = nil, true
	case corev1.NodeSelectorOpGt:
		v.least = max(v.least, bound+1)
	case corev1.NodeSelectorOpLt:
		v.most = min(v.most, bound-1)
	case "Gte":
		v.least = max(v.least, bound)
	case "Lte":
		v.most = min(v.most, bound)
	default:
	}
	v.only = slices.DeleteFunc(slices.Clone(v.only), func(value string) bool { return !v.has(value) })
	return v
}

func (v values) has(value string) bool {
	if v.finite && !slices.Contains(v.only, value) || slices.Contains(v.except, value) {
		return false
	}
	if v.least == anyValue.least && v.most == anyValue.most {
		return true
	}
	n, err := strconv.ParseInt(value, 10, 64)
	return err == nil && v.least <= n && n <= v.most
}

func (v values) impossible() bool {
	return v.needed && (v.finite && len(v.only) == 0 || v.least > v.most)
}

// largest is the greatest number in the set, if it has one.
func (v values) largest() (int64, bool) {
	if !v.finite {
		return v.most, v.most != anyValue.most
	}
	var largest int64
	for _, value := range v.only {
		n, _ := strconv.ParseInt(value, 10, 32) // What is no number is no size.
		largest = max(largest, n)
	}
	return largest, largest > 0
}

// requirements are what a node's labels must be, by key.
type requirements map[string]values

func (rs requirements) add(r corev1.NodeSelectorRequirement) {
	key := canonical(r.Key)
	rs[key] = rs.get(key).and(r)
}

func (rs requirements) get(key string) values {
	if v, found := rs[key]; found {
		return v
	}
	return anyValue
}

// with narrows a copy by a term. Failing that, it returns the requirement that can't be met.
func (rs requirements) with(term []corev1.NodeSelectorRequirement) (requirements, *corev1.NodeSelectorRequirement) {
	next := maps.Clone(rs)
	for i, r := range term {
		key := canonical(r.Key)
		_, defined := rs[key]
		if !defined && !isWellKnown(key) {
			next[key] = values{finite: true} // No node of the pool has the label.
		}
		if next.add(r); next[key].impossible() {
			return nil, &term[i]
		}
	}
	return next, nil
}

// admits reports whether a node's labels are within the requirements, so far as it has them.
func (rs requirements) admits(labels map[string]string) bool {
	for key, v := range rs {
		if value, found := labels[key]; found && !v.has(value) {
			return false
		}
	}
	return true
}

// fixed gives the labels that can have only one value.
func (rs requirements) fixed() map[string]string {
	labels := map[string]string{}
	for key, v := range rs {
		if len(v.only) == 1 {
			labels[key] = v.only[0]
		}
	}
	return labels
}

var aliases = map[string]string{
	corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	"beta.kubernetes.io/arch": corev1.LabelArchStable, "beta.kubernetes.io/os": corev1.LabelOSStable,
	corev1.LabelInstanceType: corev1.LabelInstanceTypeStable, "topology.ebs.csi.aws.com/zone": corev1.LabelTopologyZone,
	"topology.disk.csi.azure.com/zone": corev1.LabelTopologyZone, "topology.gke.io/zone": corev1.LabelTopologyZone,
}

func canonical(key string) string { return cmp.Or(aliases[key], key) }

// isWellKnown reports whether the cloud's catalogue may supply a label. Providers add their own, so
// whole domains count: to call one undefined by mistake would be a false proof.
func isWellKnown(key string) bool {
	domain, _, found := strings.Cut(key, "/")
	return found && (strings.HasPrefix(domain, "karpenter.") || strings.HasPrefix(domain, "topology.") ||
		slices.Contains([]string{"eks.amazonaws.com", "kubernetes.azure.com"}, domain) && key != eksLabel && key != aksLabel ||
		slices.Contains([]string{corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelInstanceTypeStable, corev1.LabelWindowsBuild}, key))
}

func oneOf(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// podTerms gives the ways in which a node can match a pod: its selector with each term of its affinity.
func podTerms(spec *corev1.PodSpec) [][]corev1.NodeSelectorRequirement {
	var selector []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		selector = append(selector, oneOf(key, spec.NodeSelector[key]))
	}
	terms := termsOf(requiredAffinity(spec))
	for i := range terms {
		terms[i] = slices.Concat(selector, terms[i])
	}
	return terms
}

func requiredAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// termsOf returns at least one term; an empty one admits any node.
func termsOf(selector *corev1.NodeSelector) [][]corev1.NodeSelectorRequirement {
	if selector == nil || len(selector.NodeSelectorTerms) == 0 {
		return make([][]corev1.NodeSelectorRequirement, 1)
	}
	var terms [][]corev1.NodeSelectorRequirement
	for _, term := range selector.NodeSelectorTerms {
		terms = append(terms, term.MatchExpressions)
	}
	return terms
}
