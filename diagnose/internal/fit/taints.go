package fit

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// taintFilter is the scheduler's NodeUnschedulable and TaintToleration.
type taintFilter struct{ tolerations []corev1.Toleration }

func (f *taintFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	if n.Cordoned && f.repels(cordonTaint) {
		blockers = append(blockers, report.Blocker{Code: report.Cordoned})
	}
	for _, taint := range n.Taints {
		if f.repels(taint) {
			blockers = append(blockers, report.Blocker{Code: report.Taint, Key: taint.Key, Value: taint.Value, Wants: string(taint.Effect)})
		}
	}
	return blockers
}

func (f *taintFilter) admits(n *cluster.Node) bool {
	return (!n.Cordoned || !f.repels(cordonTaint)) && f.toleratesAll(n)
}

func (f *taintFilter) toleratesAll(n *cluster.Node) bool {
	return !slices.ContainsFunc(n.Taints, f.repels)
}

func (f *taintFilter) repels(taint corev1.Taint) bool { return Repels(taint, f.tolerations) }

// Repels reports whether a taint keeps away a pod with these tolerations.
func Repels(taint corev1.Taint, tolerations []corev1.Toleration) bool {
	// The API server admits the Lt and Gt operators only where the scheduler honours them.
	return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
		!corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, true)
}
