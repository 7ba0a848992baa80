package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Skips reports whether the scheduler passes over node i without running a filter, and so gives no
// reason for it. It does when every term of the pod's node affinity names another node.
func (t *Trial) Skips(i int) bool {
	name := t.nodes[i].Name
	if t.pod.Pin != "" {
		return t.pod.Pin != name
	}
	affinity := t.spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	namesAnother := func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn && !slices.Contains(r.Values, name)
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchFields, namesAnother)
	})
}
