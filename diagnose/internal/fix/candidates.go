package fix

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/rollout"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

const (
	// maxClasses is how many differently blocked sets of nodes get candidates.
	maxClasses = 8
	// maxNodeChanges is how many nodes one fix may uncordon or label.
	maxNodeChanges = 20
)

// scene is some replicas that find no node, and why not.
type scene struct {
	*search
	outcome *replay.Outcome
	trial   *fit.Trial
	waiting []*cluster.Pod
	spec    *corev1.PodSpec
	// verdicts are about the first waiting replica.
	verdicts [][]report.Blocker
	// crowded is set when the replicas fit in the end, and lack room only during the rollout.
	crowded bool
}

func single(c change.Change, h harm) step { return step{changes: change.Set{c}, harm: h} }

// candidates lists the steps that may take an attempt further, least harmful first.
func (s *search) candidates(a *attempt) []step {
	o := a.outcome
	var steps []step
	switch stall := o.Rollout.Stall; {
	case o.Admission.Admitted < o.Layout.Desired:
		steps = withinQuota(o)
	case o.Short > 0 || s.replay.Unaided && len(o.Waiting) > 0:
		sc := s.sceneOf(o, o.Layout.Trial, o.Waiting)
		if len(a.steps) == 0 {
			steps = sc.steps(s.Largest)
		} else {
			steps = sc.steps(Largest(o))
		}
	case stall != nil && stall.Hold == rollout.NoNode:
		steps = strategies(o)
		if trial, waiting := o.Crowded(); len(waiting) > 0 {
			sc := s.sceneOf(o, trial, waiting[:1])
			sc.crowded = true
			steps = append(steps, sc.steps(nil)...)
		}
	default:
		steps = strategies(o)
	}
	steps = s.allowed(steps)
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.harm, b.harm) })
	return steps
}

func (s *search) sceneOf(o *replay.Outcome, trial *fit.Trial, waiting []*cluster.Pod) *scene {
	defer trial.Use(trial.Pod())
	trial.Use(waiting[0])
	return &scene{search: s, outcome: o, trial: trial, waiting: waiting, spec: waiting[0].Spec.Decode(), verdicts: trial.Verdicts()}
}

func (sc *scene) steps(largest *Size) []step {
	var steps []step
	for _, nodes := range sc.classes() {
		steps = append(steps, sc.opening(sc.verdicts[nodes[0]], nodes)...)
	}
	return slices.Concat(steps, sc.resizes(largest), sc.moves(), sc.priorities(), sc.groups())
}

func isShortage(b report.Blocker) bool { return b.Code == report.InsufficientResource }

// onlyShort reports whether room is all that a node lacks.
func onlyShort(blockers []report.Blocker) bool {
	return !slices.ContainsFunc(blockers, func(b report.Blocker) bool { return !isShortage(b) })
}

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
			if !n.Cordoned {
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
		if key, near, found := explain.NearMiss(sc.outcome.State, b.Key, value); found {
			corrected := step{changes: change.Set{change.Select{Key: key, Value: near}}, harm: harmSlip, slip: true}
			if _, plain := sc.spec.NodeSelector[b.Key]; key != b.Key || !plain {
				corrected.changes = slices.Insert(corrected.changes, 0, change.Change(change.Unselect(b.Key)))
			}
			return []step{corrected}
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

// priorities offers the lowest classes that outrank a pod in the way.
func (sc *scene) priorities() []step {
	const tried = 3
	own, lowest, evictable := sc.waiting[0].Spec.Priority, int32(0), false
	for i, blockers := range sc.verdicts {
		if n := sc.trial.Nodes()[i]; !slices.ContainsFunc(blockers, func(b report.Blocker) bool { return !fit.Evictable(b) }) && (!evictable || n.LowestPriority < lowest) {
			lowest, evictable = n.LowestPriority, true
		}
	}
	if !evictable || sc.replay.Unaided {
		return nil
	}
	var classes []change.Priority
	for class := range cluster.PriorityClasses.All(sc.outcome.State) {
		preempts := class.PreemptionPolicy == nil || *class.PreemptionPolicy != corev1.PreemptNever
		if preempts && class.Value > lowest && (class.Value > own || class.Value == own && !sc.trial.MayPreempt()) && !isSystemClass(class.Name) {
			classes = append(classes, change.Priority{Class: class.Name, Value: class.Value})
		}
	}
	slices.SortStableFunc(classes, func(a, b change.Priority) int { return cmp.Compare(a.Value, b.Value) })
	var steps []step
	for _, class := range classes[:min(len(classes), tried)] {
		steps = append(steps, single(change.Priority{Class: class.Class}, harmPriority))
	}
	return steps
}

// groups offers more nodes where the pod would fit one, and lifts what keeps it off a new node.
func (sc *scene) groups() []step {
	if sc.replay.Unaided || sc.waiting[0].Pin != "" {
		return nil
	}
	var prediction *scaleup.Prediction
	if sc.crowded {
		prediction = sc.outcome.Fleet.Predict(sc.trial, sc.waiting, nil)
	} else {
		prediction = sc.outcome.Prediction()
	}
	var steps []step
	remedies := prediction.Remedies()
	for _, r := range remedies[:min(len(remedies), maxOfKind)] {
		if r.Kind == report.KindMaxSize {
			steps = append(steps, single(change.MaxSize{Group: r.Group, Size: r.Count}, harmMaxSize))
		} else {
			steps = append(steps, single(change.AddNodes{Group: r.Group, Count: r.Count + sc.added(r.Group)}, harmAddNodes))
		}
	}
	if !sc.outcome.Fleet.Found() {
		return steps
	}
	for _, verdict := range prediction.ScaleUps() {
		if verdict.Outcome == report.WouldNotFit && !slices.ContainsFunc(verdict.Blockers, hopeless) {
			steps = append(steps, sc.opening(verdict.Blockers, nil)...)
		}
	}
	return steps
}

// added counts the nodes that the what-if already adds to a group.
func (sc *scene) added(group string) int {
	for _, c := range change.All[change.AddNodes](sc.Asked) {
		if c.Group == group {
			return c.Count
		}
	}
	return 0
}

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
