package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// costs says, a sentence each, what a fix gives up.
func costs(a *attempt) []string {
	var all, meant []string
	for _, r := range a.applied.Resized {
		if a.stepOf(r.Resize).slip {
			meant = append(meant, fmt.Sprintf("%s was meant where it says %s", words.Exact(r.Resource, r.Value), asWritten(r)))
		} else {
			all = append(all, resizeCost(a, r))
		}
	}
	for _, c := range a.applied.Set {
		if change.KindOf(c) != report.KindSelector || !a.stepOf(c).slip {
			all = append(all, changeCost(a.applied, c))
		} else if label, selects := c.(change.Select); selects {
			meant, all = append(meant, words.Label(label.Key, label.Value)+" was meant"), append(all, narrowing(a.applied, label))
		}
	}
	if evicted := a.outcome.Evicted(); len(evicted) > 0 {
		all = append(all, fmt.Sprintf("Evicts %s, which may then be Pending.", replay.Names(evicted)))
	}
	if a.outcome.Scales() || a.outcome.Surge != nil {
		all = append(all, "New nodes cost money, and take minutes to join.")
	}
	var distinct []string
	for _, sentence := range append(all, Disruption(a.applied, a.outcome)) {
		if sentence != "" && !slices.Contains(distinct, sentence) {
			distinct = append(distinct, sentence)
		}
	}
	switch guess := strings.Join(slices.Compact(meant), ", and "); {
	case guess == "" && len(distinct) == 0:
		return []string{"No running pod is disturbed."}
	case guess == "":
		return distinct
	case len(distinct) == 0:
		return []string{"None, if " + guess + "."}
	default:
		return append(distinct, "It assumes that "+guess+".")
	}
}

// narrowing warns that a selector has one value, where the affinity that it replaces had several.
func narrowing(a *change.Applied, c change.Select) string {
	for _, key := range change.All[change.Unselect](a.Set) {
		if values := listed(a.Before.Subject.Model.Spec.Decode(), string(key)); len(values) > 1 && (string(key) == c.Key || slices.Contains(values, c.Value)) {
			return fmt.Sprintf("It then runs only on %s: to keep the rest of its list (%s), correct the affinity in the manifest instead.",
				words.Label(c.Key, c.Value), words.List(values, 4))
		}
	}
	return ""
}

func resizeCost(a *attempt, r change.Resized) string {
	switch {
	case a.stepOf(r.Resize).revert:
		return fall(a.applied, r) + ", which is what its old pods run with."
	case r.Value > r.From:
		return ""
	case r.Resource == corev1.ResourceCPU:
		return fall(a.applied, r) + ", so it may run slower on a busy node."
	default:
		return fall(a.applied, r) + ", so it may be evicted if it uses more."
	}
}

// fall speaks of the pod's whole request, unless that hides which of its containers is cut.
func fall(a *change.Applied, r change.Resized) string {
	from, to := a.Before.Subject.Model.Spec.Requests.Get(r.Resource), a.Subject.Model.Spec.Requests.Get(r.Resource)
	whose, spec := "Its", a.Subject.Model.Spec.Decode()
	alone := !slices.ContainsFunc(a.Resized, func(other change.Resized) bool { return other != r && other.Resource == r.Resource })
	if alone && r.Container != "" && len(spec.Containers)+len(spec.InitContainers) > 1 {
		whose, from, to = "Container "+r.Container+"'s", r.From, r.Value
	}
	return fmt.Sprintf("%s %s request falls from %s to %s", whose, words.Resource(r.Resource), words.Quantity(r.Resource, from), words.Quantity(r.Resource, to))
}

func asWritten(r change.Resized) string {
	if r.Resource == corev1.ResourceCPU {
		return words.Count(int(r.From/1000), "core")
	}
	return words.Exact(r.Resource, r.From)
}

var dropCosts = map[change.Drop]string{
	change.PodAffinity:     "The affinity becomes a preference, so it may run away from the pods that it wants to be near.",
	change.PodAntiAffinity: "The anti-affinity becomes a preference, so one failure may take down pods that were kept apart.",
	change.NodeAffinity:    "It may run on nodes that its affinity ruled out.",
	change.Spread:          "The spread becomes a preference, so replicas may bunch where one failure takes them all.",
	change.HostPort:        "Whatever reaches it by the node's port loses it: put a Service in front first.",
}

func changeCost(a *change.Applied, c change.Change) string {
	switch c := c.(type) {
	case change.Tolerate:
		return "It takes room on nodes set aside for " + words.List(tolerated(a.Set), 3) + "."
	case change.Unselect:
		return fmt.Sprintf("It may run on a node with any %s label, or none.", string(c))
	case change.Drop:
		return dropCosts[c]
	case change.TaintsPolicy:
		return "Nodes that it can't use no longer count towards the spread, so replicas may share those that it can."
	case change.MinDomains, change.MaxSkew:
		return "Replicas may be spread less evenly, so one failure takes more of them."
	case change.Uncordon:
		return "Someone cordoned " + words.List(uncordoned(a.Set), 3) + ": check that the work there is over."
	case change.Label:
		return fmt.Sprintf("It must be true that the node is %s=%s; the label draws other pods too, and goes when the node is replaced.", c.Key, c.Value)
	case change.Move:
		return moveCost(a, c)
	case change.AddNodes:
		return fmt.Sprintf("You pay for %s.", words.Count(c.Count, "more node"))
	case change.MaxSize:
		return fmt.Sprintf("Lets %s grow to %s.", a.Before.Fleet.Title(c.Group), words.Count(c.Size, "node"))
	case change.Priority:
		return "It outranks other workloads from now on."
	default:
		return ""
	}
}

func tolerated(set change.Set) []string {
	var taints []string
	for _, c := range change.All[change.Tolerate](set) {
		taints = append(taints, words.Label(c.Key, c.Value))
	}
	return taints
}

func uncordoned(set change.Set) []string {
	var nodes []string
	for _, c := range change.All[change.Uncordon](set) {
		nodes = append(nodes, string(c))
	}
	return nodes
}

func moveCost(a *change.Applied, c change.Move) string {
	for _, d := range a.Displaced {
		if d.Pod.Namespace != c.Namespace || d.Pod.Name != c.Name {
			continue
		}
		cost := fmt.Sprintf("Restarts %s on another node (%s has room).", d.Pod.Key, d.To)
		if owner := workload.Count(a.Before.State, workload.Of(a.Before.State, d.Pod)); owner.Desired == 1 {
			cost += fmt.Sprintf(" It is the only replica, so %s is down meanwhile.", owner.Workload)
		}
		return cost
	}
	return ""
}

// Disruption says what carrying changes out does to the workload's running pods, or returns "".
func Disruption(a *change.Applied, o *replay.Outcome) string {
	switch r := o.Rollout; {
	case a.Remakes() && r.Available+a.Subject.Census().Running > 0:
		return "It is deleted and created again, so its running pods lose their work."
	case a.Remakes() && len(a.Subject.Pods) == 0 && a.Before.Subject.Rejection == nil:
		return "" // It has yet to be created.
	case a.Remakes():
		return fmt.Sprintf("The %s is deleted and created again.", strings.TrimPrefix(change.Controller(a.Subject).Kind, "Cron"))
	case r.Verdict != report.Completes || r.Available == 0:
		return ""
	case r.MinAvailable == 0:
		return "Downtime: for a while no replica is available."
	case r.MinAvailable < r.Available && !a.Subject.Changed:
		return fmt.Sprintf("Available replicas drop from %d to %d on the way.", r.Available, r.MinAvailable)
	case !a.Subject.Changed:
		return ""
	case r.MinAvailable < r.Available:
		return fmt.Sprintf("Pods restart, with as few as %d available meanwhile (%d now).", r.MinAvailable, r.Available)
	default:
		return "Pods restart, with no fewer available than now."
	}
}
