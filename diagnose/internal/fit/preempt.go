package fit

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// MaxCandidates is where the search stops. The scheduler too looks only at a sample of a large cluster.
const MaxCandidates = 100

// Eviction is a way to make room on one node.
type Eviction struct {
	Node int
	// Victims come most important first.
	Victims []*cluster.Pod
	// Violations counts the victims that a PodDisruptionBudget would rather keep.
	Violations int
}

// MayPreempt reports whether the pod's policy lets it evict others.
func (t *Trial) MayPreempt() bool {
	return ptr.Deref(t.spec.PreemptionPolicy, "") != corev1.PreemptNever
}

// MayFindVictims is false only when no node has a pod of lower priority.
func (t *Trial) MayFindVictims() bool {
	if t.victims == notTried {
		t.victims = unmatched
		if slices.ContainsFunc(t.nodes, t.outranksSome) {
			t.victims = matched
		}
	}
	return t.victims == matched
}

func (t *Trial) noteVictims(changed *cluster.Node) {
	if t.outranksSome(changed) {
		t.victims = matched
	}
}

func (t *Trial) outranksSome(n *cluster.Node) bool { return n.LowestPriority < t.pod.Spec.Priority }

// Preempt finds up to most nodes that evicting lower-priority pods would clear, the scheduler's
// choice among them first. It leaves the trial as it was.
func (t *Trial) Preempt(most int) []Eviction {
	if !t.MayPreempt() || !t.MayFindVictims() {
		return nil
	}
	var evictions []Eviction
	budgets := budgetBook{state: t.state}
	for i := 0; i < len(t.nodes) && len(evictions) < most; i++ {
		if !t.outranksSome(t.nodes[i]) || !t.Open(i) {
			continue
		}
		if t.scratch = t.judge(i, t.scratch[:0], false); len(t.scratch) > 0 && Evictable(t.scratch[0]) {
			if e := t.evictOn(i, &budgets); len(e.Victims) > 0 {
				evictions = append(evictions, e)
			}
		}
	}
	slices.SortStableFunc(evictions, compareEvictions)
	return evictions
}

// Evictable reports whether removing other pods from a node could lift a blocker.
func Evictable(b report.Blocker) bool {
	switch b.Code {
	case report.InsufficientResource:
		return b.Requested <= b.Capacity
	case report.TopologySpread:
		return b.Capacity > 0
	case report.HostPort, report.VolumeInUse, report.VolumeLimit, report.PodAntiAffinity, report.ExistingAntiAffinity:
		return true
	default:
		return false
	}
}

// evictOn removes every lower-priority pod, then puts back as many as it can: first those that a
// budget protects, and within each group the more important first. Devices stay allocated meanwhile.
func (t *Trial) evictOn(i int, budgets *budgetBook) Eviction {
	e := Eviction{Node: i}
	lower := slices.DeleteFunc(slices.Clone(t.nodes[i].Pods), func(p *cluster.Pod) bool { return p.Spec.Priority >= t.pod.Spec.Priority })
	before := t.nodes[i]
	defer func() { t.nodes[i] = before }()
	if t.suppose(i, -1, lower...); !t.Fits(i) {
		t.suppose(i, +1, lower...)
		return e
	}
	slices.SortFunc(lower, moreImportant)
	protected, rest := budgets.split(lower)
	for j, p := range slices.Concat(protected, rest) {
		if t.suppose(i, +1, p); t.Fits(i) {
			continue
		}
		t.suppose(i, -1, p)
		if e.Victims = append(e.Victims, p); j < len(protected) {
			e.Violations++
		}
	}
	t.suppose(i, +1, e.Victims...)
	slices.SortFunc(e.Victims, moreImportant)
	return e
}

func moreImportant(a, b *cluster.Pod) int {
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), startOf(a).Compare(startOf(b)), cmp.Compare(a.Key, b.Key))
}

// startOf treats a pod that has not started as the newest of all.
func startOf(p *cluster.Pod) time.Time { return cmp.Or(p.Started, time.Unix(math.MaxUint32, 0)) }

func compareEvictions(a, b Eviction) int {
	return cmp.Or(
		cmp.Compare(a.Violations, b.Violations),
		cmp.Compare(a.Victims[0].Spec.Priority, b.Victims[0].Spec.Priority),
		cmp.Compare(a.weight(), b.weight()),
		cmp.Compare(len(a.Victims), len(b.Victims)),
		startOf(b.Victims[0]).Compare(startOf(a.Victims[0])),
	)
}

// weight sums the victims' priorities, shifted so that one more victim never weighs less.
func (e Eviction) weight() int64 {
	var sum int64
	for _, p := range e.Victims {
		sum += int64(p.Spec.Priority) - math.MinInt32
	}
	return sum
}

// budgetBook compiles each namespace's PodDisruptionBudgets once.
type budgetBook struct {
	state       *cluster.State
	byNamespace map[string][]budget
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func (book *budgetBook) in(namespace string) []budget {
	budgets, known := book.byNamespace[namespace]
	if known {
		return budgets
	}
	for b := range cluster.Budgets.In(book.state, namespace) {
		if selector := cluster.Selector(b.Spec.Selector); !selector.Empty() {
			budgets = append(budgets, budget{b, selector})
		}
	}
	if book.byNamespace == nil {
		book.byNamespace = map[string][]budget{}
	}
	book.byNamespace[namespace] = budgets
	return budgets
}

// split finds the pods whose eviction, after those before them, would break a budget.
func (book *budgetBook) split(pods []*cluster.Pod) (protected, rest []*cluster.Pod) {
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	for _, p := range pods {
		breaks := false
		for _, b := range book.in(p.Namespace) {
			if _, counted := b.Status.DisruptedPods[p.Name]; !counted && p.Labels.Len() > 0 && b.selector.Matches(p.Labels) {
				spent[b.PodDisruptionBudget]++
				breaks = breaks || spent[b.PodDisruptionBudget] > b.Status.DisruptionsAllowed
			}
		}
		if breaks {
			protected = append(protected, p)
		} else {
			rest = append(rest, p)
		}
	}
	return protected, rest
}
