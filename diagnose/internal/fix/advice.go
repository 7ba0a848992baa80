package fix

import (
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Refusal says why the obvious way round a blocker is never offered, or returns "".
func Refusal(b report.Blocker) string {
	switch {
	case b.Code == report.Taint && fit.IsControlPlaneTaint(b.Key):
		return "Add a worker node: tolerating the control plane's taint would put the cluster at risk."
	case b.Code == report.Taint && b.Key == fargateTaint:
		return "Add a node, or a Fargate profile that selects the pod: a Fargate node runs only the pod that it was made for."
	case b.Code == report.Taint && guardedTaint(b.Key):
		return unsafeTaint(b.Key)
	case b.Code == report.NodeAffinity && isPlatformLabel(b.Key):
		return "Add a node with " + b.Wants + ", or change the selector if the image runs on today's nodes."
	default:
		return ""
	}
}

func unsafeTaint(key string) string {
	return "Find out why the node has the taint " + key + ": it is not safe to tolerate."
}

// advice lists the ways out that the search came upon, and that no word of a what-if can say.
func (s *search) advice(found Found) []string {
	var advice []string
	if len(found.Fixes) == 0 && s.Cause == report.Taint {
		for _, key := range slices.DeleteFunc(slices.Clone(s.conditionTaints), guardedTaint) {
			advice = append(advice, unsafeTaint(key))
		}
	}
	if len(found.Fixes) == 0 && s.limitFault != "" {
		advice = append(advice, s.limitFault)
	}
	if old := previous(s.Before.Subject); old != nil && len(s.Asked) == 0 && !s.Outcome.Placed() {
		if command := change.Undo(s.Before, old, s.opts.KubeContext); command != "" {
			advice = append(advice, fmt.Sprintf("To roll back to the template that %s runs: %s", old.Name, command))
		}
	}
	return advice
}
