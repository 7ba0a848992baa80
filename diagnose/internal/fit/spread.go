package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// spreadFilter is the scheduler's PodTopologySpread.
type spreadFilter struct {
	t           *Trial
	constraints []*constraint
}

// constraint is one DoNotSchedule spread constraint, with its count of pods in each domain.
type constraint struct {
	*topology
	selector                  labels.Selector
	maxSkew, minDomains, self int
	honorAffinity, honorTaint bool

	// counts says, for each node, whether its domain and its pods count.
	counts  []bool
	domains []domain
	// domainsWith[c] is how many counted domains hold c pods; it keeps the minimum cheap to find.
	domainsWith []int
	counted     int
	// supposed is added to the domain of the node being judged.
	supposed int
}

type domain struct {
	pods    int
	counted bool
	// first is the node that made it count.
	first int32
}

func newSpreadFilter(t *Trial) *spreadFilter {
	f := &spreadFilter{t: t}
	for _, c := range t.spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.ScheduleAnyway {
			f.constraints = append(f.constraints, newConstraint(&c, t))
		}
	}
	f.enrol(0)
	for _, c := range f.constraints {
		if c.selector.Empty() {
			continue // The scheduler counts no pods for an empty selector.
		}
		for p := range t.state.Matching(t.pod.Namespace, c.selector) {
			if i := t.Index(p.Node); i >= 0 && !p.Terminating {
				c.add(i, +1)
			}
		}
	}
	return f
}

func newConstraint(spec *corev1.TopologySpreadConstraint, t *Trial) *constraint {
	pod := t.pod
	c := &constraint{
		topology: t.topology(spec.TopologyKey), selector: cluster.Selector(spec.LabelSelector),
		maxSkew: int(spec.MaxSkew), minDomains: int(ptr.Deref(spec.MinDomains, 1)),
		honorAffinity: ptr.Deref(spec.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore,
		honorTaint:    ptr.Deref(spec.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor,
		domainsWith:   []int{0},
	}
	for _, key := range spec.MatchLabelKeys {
		if value, found := pod.Labels.Lookup(key); found {
			if r, err := labels.NewRequirement(key, selection.Equals, []string{value}); err == nil {
				c.selector = c.selector.Add(*r)
			}
		}
	}
	if c.selector.Matches(pod.Labels) {
		c.self = 1
	}
	return c
}

// enrol takes in the nodes from an index on. A node counts only if it has the label of every constraint.
func (f *spreadFilter) enrol(from int) {
	t := f.t
	for _, c := range f.constraints {
		c.counts = append(c.counts, slices.Repeat([]bool{true}, len(t.nodes)-from)...)
		for _, other := range f.constraints {
			for i := from; i < len(c.counts); i++ {
				c.counts[i] = other.domain(i) != cluster.NoDomain && c.counts[i]
			}
		}
		c.domains = append(c.domains, make([]domain, len(c.values)-len(c.domains))...)
		selects := c.honorAffinity && !t.selector.idle()
		for i := from; i < len(c.counts); i++ {
			if !c.counts[i] || selects && !t.selector.admits(i) || c.honorTaint && !t.taints.toleratesAll(t.nodes[i]) {
				c.counts[i] = false
			} else if d := &c.domains[c.domain(i)]; !d.counted {
				d.counted, d.first = true, int32(i)
				c.counted++
				c.domainsWith[0]++
			}
		}
	}
}

// drop undoes the enrolment of the last node, which has no pods left.
func (f *spreadFilter) drop() {
	for _, c := range f.constraints {
		last := len(c.counts) - 1
		if c.counts[last] && int(c.domains[c.domain(last)].first) == last {
			c.domains[c.domain(last)].counted = false
			c.counted--
			c.domainsWith[0]--
		}
		c.counts = c.counts[:last]
	}
}

func (f *spreadFilter) count(p *cluster.Pod, i, delta int) {
	for _, c := range f.constraints {
		if !p.Terminating && p.Namespace == f.t.pod.Namespace && !c.selector.Empty() && c.selector.Matches(p.Labels) {
			c.add(i, delta)
		}
	}
}

// suppose follows the scheduler in making neither of count's exceptions, so a domain can go below 0.
func (f *spreadFilter) suppose(p *cluster.Pod, i, delta int) {
	for _, c := range f.constraints {
		if c.counts[i] && p.Namespace == f.t.pod.Namespace && c.selector.Matches(p.Labels) {
			c.supposed += delta
		}
	}
}

func (c *constraint) add(i, delta int) {
	if !c.counts[i] {
		return
	}
	d := &c.domains[c.domain(i)]
	c.domainsWith[d.pods]--
	if d.pods += delta; d.pods == len(c.domainsWith) {
		c.domainsWith = append(c.domainsWith, 0)
	}
	c.domainsWith[d.pods]++
}

// minimum is the count of the emptiest domain, while a node of domain d is being judged.
func (c *constraint) minimum(d *domain) int {
	if c.counted < c.minDomains {
		return 0
	}
	for pods, domains := range c.domainsWith {
		if d.counted && pods == d.pods {
			domains--
		}
		if domains > 0 && (!d.counted || pods < d.pods+c.supposed) {
			return pods
		}
	}
	return d.pods + c.supposed
}

func (f *spreadFilter) check(i int, _ *cluster.Node, blockers []report.Blocker) []report.Blocker {
	for _, c := range f.constraints {
		id := c.domain(i)
		if id == cluster.NoDomain {
			blockers = append(blockers, report.Blocker{Code: report.TopologySpread, Key: c.key})
			continue
		}
		d := &c.domains[id]
		if pods, allowed := d.pods+c.supposed, c.minimum(d)+c.maxSkew; pods+c.self > allowed {
			blockers = append(blockers, report.Blocker{
				Code: report.TopologySpread, Key: c.key, Value: c.value(id),
				Requested: int64(c.self), Used: int64(pods), Capacity: int64(allowed),
			})
		}
	}
	return blockers
}

// limit lowers each node's room to what the spread allows once every domain is as full as it can get.
func (f *spreadFilter) limit(room []int) {
	for _, c := range f.constraints {
		if c.self == 0 || c.selector.Empty() {
			continue
		}
		fullest := make([]int, len(c.domains))
		for i, counts := range c.counts {
			if counts {
				fullest[c.domain(i)] += room[i]
			}
		}
		floor := math.MaxInt32
		for id, d := range c.domains {
			if d.counted {
				floor = min(floor, d.pods+fullest[id])
			}
		}
		if c.counted < c.minDomains {
			floor = 0
		}
		for i := range room {
			if id := c.domain(i); id != cluster.NoDomain {
				room[i] = max(min(room[i], floor+c.maxSkew-c.domains[id].pods), 0)
			}
		}
	}
}
