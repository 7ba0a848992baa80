package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

func (f *Finding) gated() diagnosis {
	var gates []string
	for _, gate := range f.spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	cause := "Held by the scheduling gate " + words.List(gates, 3)
	return diagnosis{
		code: report.SchedulingGated, key: strings.Join(gates, ","), cause: cause, shared: cause, offNode: true,
		outlook: report.Wait, action: "It is meant to wait until the gate's controller releases it",
		evidence: []string{"The scheduler doesn't look at a gated pod. " + f.onceReleased()},
		advice:   []string{"If the wait is too long, ask the controller that owns " + gates[0] + ", such as a job queue."},
	}
}

func (f *Finding) onceReleased() string {
	switch {
	case f.Lead.Code != "":
		return fmt.Sprintf("Once released it would not fit today (%s: %s).", f.nodeName(f.LeadNode), words.Blocker(f.Lead))
	case f.LeadNode < 0:
		return "The cluster has no nodes for it."
	default:
		return "Once released it would fit on " + words.List(f.fitting(), 3) + "."
	}
}

func (f *Finding) noNodes() (diagnosis, bool) {
	d := diagnosis{
		code: report.NoNodes, cause: "The cluster has no nodes", shared: "The cluster has no nodes", offNode: true,
		outlook: report.Act, action: "Won't clear until a node joins",
		advice: []string{"Check that nodes can start and register. If this came from a file, it may lack the Nodes."},
	}
	if why := f.state.Unreadable("Node"); why != "" {
		d.code, d.key, d.outlook, d.advice = report.Unexplained, "nodes unreadable", report.Unsure, nil
		d.cause, d.action = "Nodes can't be read: "+why, "Can't tell without permission to list nodes"
		d.shared = d.cause
	}
	return d, len(f.Verdicts) == 0
}

var quotaMessage = regexp.MustCompile(`(exceeded|failed) quota: ([a-z0-9.-]+)(?:, requested: (\S+), used: (\S+), limited: (\S+)|: (.*))`)

func (f *Finding) rejected() diagnosis {
	message := f.subject.Rejection.Message
	_, reason, _ := strings.Cut(message, " is forbidden: ")
	reason = words.Quote(cmp.Or(reason, message))
	d := diagnosis{
		code: report.CreateRejected, key: f.subject.String(), offNode: true,
		cause: "The API server refuses to create the pod: " + reason, shared: "The API server refuses to create pods",
		outlook: report.Act, action: "Won't clear by itself: no pod exists, so no node or autoscaler can help",
		advice: []string{"Change the template to satisfy the admission rule, or ask that rule's owner."},
	}
	m := quotaMessage.FindStringSubmatch(message)
	if m == nil {
		return d
	}
	quota := f.subject.Namespace + "/" + m[2]
	d.key, d.shared = quota, "ResourceQuota "+quota+" refuses new pods"
	if d.cause = fmt.Sprintf("ResourceQuota %s refuses the pod: %s", m[2], words.Quote(m[6])); m[1] == "exceeded" && m[3] != "" {
		d.cause = fmt.Sprintf("ResourceQuota %s refuses the pod: it asks for %s, with %s used of %s", m[2], m[3], m[4], m[5])
		d.advice = []string{"Raise ResourceQuota " + quota + ", or free some of it in that namespace."}
	}
	d.evidence = []string{"No pod exists, so the scheduler has nothing to place. The controller was told: " + reason}
	return d
}

func (f *Finding) preempting() (diagnosis, bool) {
	i := f.trial.Index(f.Pod.Nominated)
	if !f.isReal() || i < 0 || f.opts.Hypothetical {
		return diagnosis{}, false
	}
	var leaving []string
	for _, p := range f.trial.Nodes()[i].Pods {
		if p.Terminating && p.Spec.Priority < f.Pod.Spec.Priority {
			leaving = append(leaving, p.Key)
		}
	}
	blockers := f.Verdicts[i]
	if len(blockers) > 0 && (len(leaving) == 0 || !fit.Evictable(blockers[0])) {
		return diagnosis{}, false // The nomination no longer holds.
	}
	d := diagnosis{
		code: report.Preempting, key: f.Pod.Nominated, shared: "The scheduler is clearing " + f.Pod.Nominated + " by preemption",
		outlook: report.Wait, action: "Wait: it starts once the evicted pods have shut down", offNode: true,
		advice: []string{"If they don't leave, look at their termination grace period and finalizers."},
	}
	if d.cause = d.shared + ": waiting for " + words.List(leaving, 3) + " to exit"; len(leaving) == 0 {
		d.cause, d.action, d.advice = "The scheduler has picked "+f.Pod.Nominated+", which now has room", "Wait: it should be bound at the next attempt", nil
	}
	return d, true
}

func (f *Finding) fitsYetWaits() diagnosis {
	if d, found := f.provisioning(); found {
		return d
	}
	scheduler, fits := cmp.Or(f.spec.SchedulerName, corev1.DefaultSchedulerName), "It fits on "+words.List(f.fitting(), 2)
	if view := f.Report.Scheduler; view != nil {
		return diagnosis{
			code: report.Unexplained, key: scheduler,
			cause: fits + ", yet " + scheduler + " said: " + words.Quote(view.Message), shared: scheduler + " refuses pods that seem to fit",
			outlook: report.Unsure, action: "Unsure: if room was just made it will start within 5 minutes; if not, trust the scheduler",
			advice: []string{"Check " + scheduler + "'s logs for a plugin, extender or profile beyond the default filters."},
		}
	}
	d := diagnosis{
		code: report.NotAttempted, key: scheduler, offNode: true,
		cause:   fmt.Sprintf("%s, but no scheduler has looked at it (it asks for %s)", fits, scheduler),
		shared:  "No scheduler has looked at pods that ask for " + scheduler,
		outlook: report.Act, action: "Check that " + scheduler + " is running; more room won't help",
		evidence: []string{"The pod has no PodScheduled condition and no FailedScheduling event."},
		advice:   []string{"Check that " + scheduler + " is running, holds its leader lease and can reach the API server."},
	}
	if scheduler != corev1.DefaultSchedulerName {
		d.advice = append(d.advice, "If no scheduler has that name, correct or remove spec.schedulerName.")
	}
	return d
}

func (f *Finding) notStarted() (diagnosis, bool) {
	live := f.subject.Live()
	i := slices.IndexFunc(live, func(p *cluster.Pod) bool { return p.Wait != nil && p.Node != "" && f.subject.IsCurrent(p) })
	if i < 0 {
		return diagnosis{}, false
	}
	pod := live[i]
	d := diagnosis{code: report.NotStarted, offNode: true, outlook: report.Unsure, action: "Scheduling is done; the rest is up to the kubelet on " + pod.Node}
	reason, detail := "", "the kubelet has reported nothing yet"
	for _, c := range pod.Wait.Containers {
		d.evidence = append(d.evidence, strings.TrimSuffix(fmt.Sprintf("Container %s: %s: %s", c.Name, c.Reason, words.Quote(c.Message)), ": "))
		if detail = "its containers are still being set up"; c.Reason != "ContainerCreating" && c.Reason != "PodInitializing" {
			reason, detail = c.Reason, cmp.Or(c.Message, "container "+c.Name)
			break
		}
	}
	for _, e := range firstOf(f.state.PodEvents(pod), 3, func(e *cluster.Event) bool {
		return e.Warning && e.Reason != "FailedScheduling" && e.Reason != "FailedScaleUp"
	}) {
		if d.evidence = append(d.evidence, eventLine(e)); reason == "" {
			reason, detail = e.Reason, e.Message
		}
	}
	d.key, d.shared = f.subject.String()+" "+strings.Replace(reason, "ErrImagePull", "ImagePullBackOff", 1), "Pods have a node but have not started"
	if reason != "" {
		detail = reason + ": " + words.Quote(detail)
		d.outlook, d.action = report.Act, "More room won't help: the pod has its node, and the kubelet can't start it"
	}
	d.cause = fmt.Sprintf("%s is on %s but has not started: %s", pod.Name, pod.Node, detail)
	f.Report.Pod = pod.Name
	return d, true
}

// firstOf returns the first few events that are wanted, one for each reason.
func firstOf(events []*cluster.Event, most int, wanted func(*cluster.Event) bool) []*cluster.Event {
	var first []*cluster.Event
	for _, e := range events {
		repeat := slices.ContainsFunc(first, func(seen *cluster.Event) bool { return seen.Reason == e.Reason })
		if len(first) < most && wanted(e) && !repeat {
			first = append(first, e)
		}
	}
	return first
}

func eventLine(e *cluster.Event) string {
	return fmt.Sprintf("Event %s on %s: %s", e.Reason, e.About.Name, words.Quote(e.Message))
}

func (f *Finding) nodeName(i int) string { return f.Report.Nodes[i].Name }

func (f *Finding) fitting() []string {
	var names []string
	for _, n := range f.Report.Nodes {
		if len(n.Blockers) == 0 {
			names = append(names, n.Name)
		}
	}
	return names
}
