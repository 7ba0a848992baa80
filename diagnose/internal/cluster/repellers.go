package cluster

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// repeller indexes a bound pod with required anti-affinity under a label that its targets must
// have, or under the empty Ref when a term needs no particular label.
type repeller struct {
	label Ref
	pod   *Pod
}

func compareRepellers(a, b repeller) int {
	return cmp.Or(compareRefs("", a.label, "", b.label), byKey(a.pod, b.pod))
}

func repellersOf(p *Pod) []repeller {
	var entries []repeller
	for _, term := range p.Spec.AntiAffinity {
		for _, label := range requiredLabels(term.Selector) {
			entries = append(entries, repeller{label, p})
		}
	}
	return entries
}

// requiredLabels lists labels of which a set must have one to match. The empty Ref stands for any set.
func requiredLabels(selector labels.Selector) []Ref {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	for _, r := range requirements {
		if op := r.Operator(); op == selection.Equals || op == selection.In {
			var required []Ref
			for _, value := range slices.Compact(slices.Sorted(slices.Values(r.ValuesUnsorted()))) {
				required = append(required, Ref{r.Key(), value})
			}
			return required
		}
	}
	return []Ref{{}}
}

// Repellers yields, once each, the bound pods with a required anti-affinity term whose selector
// matches these labels. It doesn't look at the terms' namespaces.
func (s *State) Repellers(set *Labels) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		var last *Spec
		var repels bool
		seen := map[*Pod]bool{}
		for e := range set.entries() {
			label := e.label()
			for r := range run(s.repellers, repeller{label, &Pod{}}, func(r repeller) bool { return r.label == label }) {
				if spec := r.pod.Spec; spec != last {
					last, repels = spec, slices.ContainsFunc(spec.AntiAffinity, func(t Term) bool { return t.Selector.Matches(set) })
				}
				if !repels || seen[r.pod] {
					continue
				}
				if len(last.AntiAffinity) > 1 {
					seen[r.pod] = true
				}
				if !yield(r.pod) {
					return
				}
			}
		}
	}
}
