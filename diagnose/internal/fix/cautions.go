package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Cautions are what someone should know before they carry changes out.
func Cautions(a *change.Applied, o *replay.Outcome) []string {
	var notes []string
	for _, r := range a.Resized {
		if note := againstUsage(a.Before, r); note != "" {
			notes = append(notes, note)
		}
	}
	if o.Scales() {
		notes = append(notes, o.Prediction().Caveats()...)
	}
	if o.Rollout.Unknown && a.Subject.Changed {
		notes = append(notes, "Rollout not checked: its controller is out of sight, or one whose rules we don't know.")
	}
	notes = append(notes, lastingStrategy(a)...)
	if keeper := keeperOf(a); keeper != "" && !a.Set.OnNodes() {
		notes = append(notes, keeper)
	}
	return append(notes, autoscaledNotes(a)...)
}

// lastingStrategy warns of a strategy that sees one change through, and would then endanger every deploy.
func lastingStrategy(a *change.Applied) []string {
	was, now := a.Before.Subject.Strategy, a.Subject.Strategy
	down, _ := intstr.GetScaledValueFromIntOrPercent(&now.MaxUnavailable, a.Subject.Desired, false) // A malformed one counts as 0.
	if !a.Subject.Changed || now == was || now.Type != cluster.Recreate && 2*down <= a.Subject.Desired {
		return nil
	}
	return []string{"The new strategy applies to later rollouts too: once this one is done, consider putting the old one back."}
}

func againstUsage(w change.World, r change.Resized) string {
	used, known := peakUsage(w, r)
	if !known {
		return ""
	}
	verdict := "within"
	if used > r.Value {
		verdict = "MORE than"
	}
	return fmt.Sprintf("Its busiest pod uses %s right now, %s the new request of %s; peaks may be higher.",
		words.Amount(r.Resource, used), verdict, words.Exact(r.Resource, r.Value))
}

// keeperOf says what would undo a live edit of the workload, or returns "".
func keeperOf(a *change.Applied) string {
	labels, annotations := a.Subject.Model.Labels, a.Subject.Model.Annotations
	if owner := a.Subject.Owner; owner != nil {
		if labels, annotations = owner.Labels, owner.Annotations; owner.Kind != a.Subject.Kind {
			return fmt.Sprintf("%s %s owns this %s and may undo a live edit: make the change there too.", a.Subject.Kind, a.Subject.Name, owner.Kind)
		}
	}
	app, _, _ := strings.Cut(annotations.Get("argocd.argoproj.io/tracking-id"), ":")
	if app = cmp.Or(app, labels.Get("argocd.argoproj.io/instance")); app != "" {
		return "Argo CD (application " + app + ") will undo a live edit at its next sync: make the change in Git."
	}
	if name := cmp.Or(labels.Get("kustomize.toolkit.fluxcd.io/name"), labels.Get("helm.toolkit.fluxcd.io/name")); name != "" {
		return "Flux (" + name + ") will undo a live edit when it reconciles: make the change in Git."
	}
	if release := annotations.Get("meta.helm.sh/release-name"); release != "" {
		return "Helm (release " + release + ") will undo a live edit at its next upgrade: change the chart's values too."
	}
	if labels.Get("app.kubernetes.io/managed-by") == "Helm" {
		return "It comes from a Helm chart, whose next upgrade or sync will undo a live edit: change the values too."
	}
	return ""
}

func autoscaledNotes(a *change.Applied) []string {
	var notes []string
	for hpa := range cluster.PodAutoscalers.In(a.State, a.Subject.Namespace) {
		if target := hpa.Spec.ScaleTargetRef; target.Kind != a.Subject.Kind || target.Name != a.Subject.Name {
			continue
		}
		if a.Subject.Desired != a.Before.Subject.Desired {
			notes = append(notes, fmt.Sprintf("HPA %s sets the replicas, from %d to %d, and will undo a live edit.", hpa.Name, ptr.Deref(hpa.Spec.MinReplicas, 1), hpa.Spec.MaxReplicas))
		}
		for _, r := range a.Resized {
			if r.Value < r.From && slices.ContainsFunc(hpa.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return tracksShare(m, r) }) {
				notes = append(notes, fmt.Sprintf("HPA %s scales on %s as a share of the request, so a smaller one can make it add replicas, up to %d.",
					hpa.Name, words.Resource(r.Resource), hpa.Spec.MaxReplicas))
			}
		}
	}
	return slices.Compact(notes)
}

func tracksShare(m autoscalingv2.MetricSpec, r change.Resized) bool {
	if c := m.ContainerResource; c != nil {
		return c.Name == r.Resource && c.Container == r.Container && c.Target.AverageUtilization != nil
	}
	return m.Resource != nil && m.Resource.Name == r.Resource && m.Resource.Target.AverageUtilization != nil
}
