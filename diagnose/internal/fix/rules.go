package fix

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const (
	// maxClasses is how many differently blocked sets of nodes get candidates.
	maxClasses = 8
	// maxNodeChanges is how many nodes one fix may uncordon or label.
	maxNodeChanges = 20
)

// classes groups the nodes that the same rules close to the pod, nearest first.
func (sc *scene) classes() [][]int {
	// There are few classes, and each is told from the others by its first node.
	const mostCompared = 64
	sameRule := func(a, b report.Blocker) bool {
		return a.Code == b.Code && a.Key == b.Key && a.Resource == b.Resource && (a.Code != report.Taint || a.Value == b.Value)
	}
	var classes [][]int
	for i, blockers := range sc.verdicts {
		if onlyShort(blockers) || slices.ContainsFunc(blockers, hopeless) {
			continue
		}
		c := slices.IndexFunc(classes, func(nodes []int) bool { return slices.EqualFunc(sc.verdicts[nodes[0]], blockers, sameRule) })
		if c >= 0 {
			classes[c] = append(classes[c], i)
		} else if len(classes) < mostCompared {
			classes = append(classes, []int{i})
		}
	}
	slices.SortStableFunc(classes, func(a, b []int) int {
		return cmp.Compare(fit.Distance(sc.verdicts[a[0]]), fit.Distance(sc.verdicts[b[0]]))
	})
	return classes[:min(len(classes), maxClasses)]
}

// hopeless reports whether no change that may be offered lifts a blocker.
func hopeless(b report.Blocker) bool {
	switch b.Code {
	case report.InsufficientResource:
		return b.Capacity == 0
	case report.Taint:
		return b.Key != corev1.TaintNodeUnschedulable && guardedTaint(b.Key)
	case report.NodeAffinity:
		return b.Key == metav1.ObjectNameField || b.Key == ""
	case report.VolumeInUse, report.VolumeLimit, report.VolumeNodeAffinity, report.NoVolume, report.VolumeZone, report.Device:
		return true
	default:
		return false
	}
}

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

func (sc *scene) selectors(b report.Blocker, nodes []int) []step {
	var steps []step
	value, simple := strings.CutPrefix(b.Wants, b.Key+"=")
	if simple && !slices.ContainsFunc(sc.trial.Nodes(), func(n *cluster.Node) bool { return n.Labels[b.Key] == value }) {
		// The name of a group at zero is on no node, and is no slip.
		if key, near, found := explain.NearMiss(sc.outcome.State, b.Key, value); found && (near == value || !slices.Contains(sc.outcome.Fleet.Names(), value)) {
			corrected := step{changes: change.Set{change.Select{Key: key, Value: near}}, harm: harmSlip, slip: true}
			if _, plain := sc.spec.NodeSelector[b.Key]; key != b.Key || !plain {
				corrected.changes = slices.Insert(corrected.changes, 0, change.Change(change.Unselect(b.Key)))
			}
			steps, simple = []step{corrected}, false // Nobody wants a node labelled with the slip.
		}
	}
	if !isPlatformLabel(b.Key) {
		steps = append(steps, single(change.Unselect(b.Key), harmUnselect))
	}
	if simple {
		steps = append(steps, sc.onNodes(nodes, harmLabel, func(n *cluster.Node) change.Change {
			if _, labelled := n.Labels[b.Key]; labelled {
				return nil // Its value may be what keeps other pods there.
			}
			return change.Label{Node: n.Name, Key: b.Key, Value: value}
		})...)
	}
	return steps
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
