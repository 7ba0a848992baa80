package fix

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

// strategies lists ever bolder ways for a stalled rollout to make its own room.
func strategies(o *replay.Outcome) []step {
	stall, kind, strategy := o.Rollout.Stall, o.Subject.OwnerKind(), o.Subject.Strategy
	if stall == nil || stall.Hold != rollout.NoNode && stall.Hold != rollout.Quota || strategy.Type != cluster.RollingUpdate ||
		kind != "Deployment" && kind != "DaemonSet" {
		return nil
	}
	desired := o.Layout.Desired
	now, _ := intstr.GetScaledValueFromIntOrPercent(&strategy.MaxUnavailable, desired, kind == "DaemonSet") // A malformed one counts as 0.
	// Replicas that are down already use up the allowance.
	from := max(now, min(desired-o.Rollout.Available, desired-1))
	var steps []step
	for more, last := 1, 0; last < desired && now < desired; more += max(more/2, 1) {
		last = min(from+more, desired)
		steps = append(steps, single(change.Pace{Value: intstr.FromInt(last)}, harmStrategy))
	}
	if kind == "Deployment" {
		steps = append(steps, single(change.Strategy(cluster.Recreate), harmStrategy))
	}
	return steps
}
