package explain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// unchecked lists what bears on this pod and could not be evaluated.
func (f *Finding) unchecked() []string {
	var lines []string
	if name := f.spec.SchedulerName; name != "" && name != corev1.DefaultSchedulerName && !slices.Contains(f.opts.Schedulers, name) {
		lines = append(lines, fmt.Sprintf("The rules of its scheduler, %s. This analysis uses the default scheduler's.", name))
	}
	if f.spec.SchedulingGroup != nil {
		lines = append(lines, "Its pod group, which is scheduled all or nothing.")
	}
	if why := fit.DevicesUnreadable(f.state); why != "" && len(f.Pod.Devices) > 0 {
		lines = append(lines, "Its device claims: "+words.Quote(why))
	}
	need := func(matters bool, what string, kinds ...string) {
		for _, kind := range kinds {
			if why := f.state.Unreadable(kind); matters && why != "" {
				lines = append(lines, fmt.Sprintf("%s, for want of %s objects: %s", what, kind, words.Quote(why)))
				return
			}
		}
	}
	hasClaims := len(f.Pod.Claims) > 0
	need(true, "Which nodes it fits", "Node")
	need(true, "Room taken by other pods", "Pod")
	need(hasClaims, "Its volumes", string(cluster.Claims), string(cluster.Volumes), string(cluster.StorageClasses))
	need(hasClaims, "Volume attach limits", string(cluster.CSINodes), string(cluster.Attachments))
	need(hasClaims, "Storage capacity", string(cluster.CSIDrivers), string(cluster.Capacities))
	need(f.spec.Affinity != nil, "Namespace selectors in affinity terms", string(cluster.Namespaces))
	need(f.Pod.Spec.Priority > 0, "Disruption budgets in preemption", string(cluster.Budgets))
	need(!f.isReal(), "Quota and defaults for new pods", string(cluster.Quotas), string(cluster.LimitRanges))
	need(f.isReal(), "What the scheduler and autoscaler reported", string(cluster.Events))
	need(f.subject.Kind != "Pod", "Its controller's replica count and strategy", f.subject.Kind)
	return lines
}
