package fix

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// previous finds a running pod of an earlier template, or returns nil. A ready one is the better witness.
func previous(subject *workload.Subject) *cluster.Pod {
	var best *cluster.Pod
	for _, p := range subject.Live() {
		if p.Node == "" || subject.IsCurrent(p) {
			continue
		}
		if best == nil || p.Ready && !best.Ready || p.Ready == best.Ready && p.Created.After(best.Created) {
			best = p
		}
	}
	return best
}

// revert takes back each request that the latest template raised. The step is empty if it raised none.
func (s *search) revert() step {
	st := step{harm: harmRevert, revert: true}
	old := previous(s.Before.Subject)
	if old == nil || s.Asked.Has(report.KindResize) {
		return st
	}
	takeBack := func(container string, was, now corev1.ResourceList) {
		for _, name := range shrinkable {
			if value := cluster.ValueOf(name, was[name]); value > 0 && value < cluster.ValueOf(name, now[name]) {
				st.changes = append(st.changes, change.Resize{Resource: name, Value: value, Container: container})
			}
		}
	}
	spec := old.Spec.Decode()
	if spec.Resources != nil && s.original.Resources != nil {
		takeBack("", spec.Resources.Requests, s.original.Resources.Requests)
	}
	for _, now := range slices.Concat(s.original.Containers, s.original.InitContainers) {
		for _, was := range slices.Concat(spec.Containers, spec.InitContainers) {
			if was.Name == now.Name {
				takeBack(now.Name, was.Resources.Requests, now.Resources.Requests)
			}
		}
	}
	return st
}
