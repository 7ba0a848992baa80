package change

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/quota"
)

// RangeAgainst names a LimitRange that refuses a container's limit beside its request, and gives
// the highest limit that it allows. The name is empty if none refuses it.
func RangeAgainst(state *cluster.State, namespace string, name corev1.ResourceName, request, limit int64) (limitRange string, highest int64) {
	highest = limit
	for lr := range cluster.LimitRanges.In(state, namespace) {
		for _, item := range lr.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
				continue
			}
			allowed := limit
			if most, set := item.Max[name]; set {
				allowed = cluster.ValueOf(name, most)
			}
			if ratio, set := item.MaxLimitRequestRatio[name]; set {
				allowed = min(allowed, int64(ratio.AsApproximateFloat64()*float64(request)))
			}
			if allowed < highest {
				limitRange, highest = lr.Name, allowed
			}
		}
	}
	return limitRange, highest
}

// needsLowerLimit names what would refuse the pods if a limit stayed at the old request, or returns "".
func (a *Applied) needsLowerLimit(r Resized) string {
	if name, _ := RangeAgainst(a.State, a.Subject.Namespace, r.Resource, r.Value, r.From); name != "" {
		return "LimitRange " + name
	}
	ledger := quota.Open(a.State, a.Subject.Namespace)
	for _, p := range a.Subject.Pods {
		ledger.Remove(p)
	}
	for _, line := range ledger.Lines(a.Subject.Model) {
		if line.Key == "limits."+r.Resource && line.Room() < a.Subject.Desired {
			return "ResourceQuota " + line.Quota
		}
	}
	return ""
}

func pastLimit(name corev1.ResourceName) string {
	if name == corev1.ResourceCPU {
		return "The container is throttled at its limit."
	}
	return "The container is killed if it passes its limit."
}
