package fix

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// maxNodeChanges is how many nodes one fix may uncordon or label.
const maxNodeChanges = 20

// opening lists ways to lift all the rules that close some nodes, or with no nodes a group's new one:
// the gentlest for each rule, and then each alternative in turn. Room is left to a later step.
func (sc *scene) opening(blockers []report.Blocker, nodes []int) []step {
	var choices [][]step
	var extra harm
	for _, b := range blockers {
		if isShortage(b) {
			extra = harmUnfinished
			continue
		}
		ways := sc.allowed(sc.lifts(b, nodes))
		if len(ways) == 0 {
			return nil
		}
		choices = append(choices, ways)
	}
	var steps []step
	for varied, ways := range choices {
		for way := min(varied, 1); way < len(ways); way++ {
			joined := step{harm: extra}
			for i, options := range choices {
				if i == varied {
					joined.add(options[way])
				} else {
					joined.add(options[0])
				}
			}
			steps = append(steps, joined)
		}
	}
	return steps
}

func (st *step) add(other step) {
	if !slices.Contains(st.changes, other.changes[0]) {
		st.changes, st.harm, st.slip = append(st.changes, other.changes...), st.harm+other.harm, st.slip || other.slip
	}
}

// lifts lists the ways to lift one blocker, gentlest first.
func (sc *scene) lifts(b report.Blocker, nodes []int) []step {
	switch {
	case b.Code == report.Cordoned || b.Key == corev1.TaintNodeUnschedulable:
		return sc.onNodes(nodes, harmUncordon, func(n *cluster.Node) change.Change {
			if !n.Cordoned || sc.never(change.Uncordon(n.Name)) {
				return nil
			}
			return change.Uncordon(n.Name)
		})
	case b.Code == report.Taint:
		return []step{sc.toleration(b, nodes)}
	case b.Code == report.NodeAffinity:
		return sc.selectors(b, nodes)
	case b.Code == report.HostPort:
		return append(sc.moveHolder(b), single(change.HostPort, harmHostPort))
	case b.Code == report.TopologySpread:
		return sc.spreads(b)
	case b.Code == report.PodAffinity:
		return []step{single(change.PodAffinity, harmAffinity)}
	case b.Code == report.PodAntiAffinity || b.Code == report.ExistingAntiAffinity && sc.owns(b.Pod):
		return append(sc.moveHolder(b), single(change.PodAntiAffinity, harmAntiAffinity))
	case b.Code == report.ExistingAntiAffinity:
		return sc.moveHolder(b)
	default:
		return nil
	}
}

func (sc *scene) owns(key string) bool {
	return strings.Contains(key, cluster.Planned) || slices.ContainsFunc(sc.outcome.Subject.Pods, func(p *cluster.Pod) bool { return p.Key == key })
}

// onNodes changes as few of the nodes as have room for the waiting replicas, the roomiest first.
func (sc *scene) onNodes(nodes []int, h harm, of func(*cluster.Node) change.Change) []step {
	pod := sc.waiting[0]
	apart := len(pod.Spec.Ports)+len(pod.Spec.AntiAffinity) > 0
	st, room := step{harm: h}, 0
	for _, i := range slices.SortedStableFunc(slices.Values(nodes), func(a, b int) int { return sc.trial.Room(b) - sc.trial.Room(a) }) {
		if room >= len(sc.waiting) || len(st.changes) == maxNodeChanges {
			break
		}
		if c := of(sc.trial.Nodes()[i]); c != nil {
			st.changes = append(st.changes, c)
			if room++; !apart {
				room += max(sc.trial.Room(i)-1, 0)
			}
		}
	}
	if len(st.changes) == 0 {
		return nil
	}
	return []step{st}
}

func (sc *scene) toleration(b report.Blocker, nodes []int) step {
	c := change.Tolerate{Key: b.Key, Value: b.Value, Effect: corev1.TaintEffect(b.Wants)}
	if sc.opts.HideTaintValues {
		c.Value = ""
	}
	if sc.meantFor(b, nodes) {
		return single(c, harmOversight)
	}
	return single(c, harmTolerate)
}

// meantFor reports whether the pod already asks for what a taint guards: its pool, or its devices.
func (sc *scene) meantFor(taint report.Blocker, nodes []int) bool {
	if sc.waiting[0].Spec.Requests.Get(corev1.ResourceName(taint.Key)) > 0 {
		return true
	}
	selects := len(sc.spec.NodeSelector)+len(change.NodeTerms(sc.spec)) > 0
	return selects && len(nodes) > 0 && fit.TierOf(sc.verdicts[nodes[0]]) == fit.Fenced &&
		!slices.ContainsFunc(sc.verdicts, func(blockers []report.Blocker) bool { return fit.TierOf(blockers) == fit.Usable }) &&
		slices.ContainsFunc(sc.verdicts, func(blockers []report.Blocker) bool { return fit.TierOf(blockers) == fit.Unwanted })
}

func (sc *scene) spreads(b report.Blocker) []step {
	// Past this, a wider skew is no spread at all.
	const mostSkewAdded = 3
	var steps []step
	fenced := func(blockers []report.Blocker) bool { return fit.TierOf(blockers) == fit.Fenced }
	if b.Capacity > 0 && slices.ContainsFunc(sc.verdicts, fenced) {
		steps = append(steps, single(change.TaintsPolicy(corev1.NodeInclusionPolicyHonor), harmOversight))
	}
	skew := 0
	for _, spread := range sc.trial.Spreads() {
		if skew = max(skew, spread.MaxSkew); spread.Key == b.Key && len(spread.Domains) > 0 && spread.MinDomains > len(spread.Domains) {
			steps = append(steps, single(change.MinDomains(len(spread.Domains)), harmLoosen))
		}
	}
	if added := int(b.Used-b.Capacity) + len(sc.waiting); b.Capacity > 0 && added <= mostSkewAdded {
		steps = append(steps, single(change.MaxSkew(skew+added), harmLoosen))
	}
	return append(steps, single(change.Spread, harmSpread))
}
