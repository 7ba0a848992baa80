package fit

import (
	"cmp"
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

	places  []place
	domains []domain
	// domainsWith[c] is how many counted domains hold c pods; it keeps the minimum cheap to find.
	domainsWith []int
	counted     int
	// supposed is added to the domain of the node being judged.
	supposed int
}

// place is where a node stands under a constraint. Its domain is -1 if it lacks the label.
type place struct {
	domain  int32
	counted bool
	// first is set on the node that made its domain count.
	first bool
}

type domain struct {
	pods    int
	counted bool
}

func newSpreadFilter(t *Trial) *spreadFilter {
	f := &spreadFilter{t: t}
	for _, c := range t.spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.ScheduleAnyway {
			f.constraints = append(f.constraints, newConstraint(&c, t))
		}
	}
	for i := 0; len(f.constraints) > 0 && i < len(t.nodes); i++ {
		f.enrol(i)
	}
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
		places:        make([]place, 0, len(t.nodes)+1), domainsWith: []int{0},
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

// enrol gives node i its place. A node counts only if it has the label of every constraint.
func (f *spreadFilter) enrol(i int) {
	labelled := true
	for _, c := range f.constraints {
		id := c.domain(i)
		labelled, c.places = labelled && id != cluster.NoDomain, append(c.places, place{domain: id})
		if more := len(c.values) - len(c.domains); more > 0 {
			c.domains = append(c.domains, make([]domain, more)...)
		}
	}
	for _, c := range f.constraints {
		if !labelled || c.honorAffinity && !f.t.selector.admits(i) || c.honorTaint && !f.t.taints.toleratesAll(f.t.nodes[i]) {
			continue
		}
		c.places[i].counted = true
		if d := &c.domains[c.places[i].domain]; !d.counted {
			d.counted, c.places[i].first = true, true
			c.counted++
			c.domainsWith[0]++
		}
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
		if c.places[i].counted && p.Namespace == f.t.pod.Namespace && c.selector.Matches(p.Labels) {
			c.supposed += delta
		}
	}
}

func (c *constraint) add(i, delta int) {
	if !c.places[i].counted {
		return
	}
	d := &c.domains[c.places[i].domain]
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
		if c.places[i].domain < 0 {
			blockers = append(blockers, report.Blocker{Code: report.TopologySpread, Key: c.key})
			continue
		}
		d := &c.domains[c.places[i].domain]
		if pods, allowed := d.pods+c.supposed, c.minimum(d)+c.maxSkew; pods+c.self > allowed {
			blockers = append(blockers, report.Blocker{
				Code: report.TopologySpread, Key: c.key, Value: c.value(c.places[i].domain),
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
		for i, p := range c.places {
			if p.counted {
				fullest[p.domain] += room[i]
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
		for i, p := range c.places {
			if p.domain >= 0 {
				room[i] = max(min(room[i], floor+c.maxSkew-c.domains[p.domain].pods), 0)
			}
		}
	}
}

// Spread is the state of one spread constraint.
type Spread struct {
	Key, Selector       string
	MaxSkew, MinDomains int
	// Domains come emptiest first.
	Domains []Domain
}

// Domain is one value of a topology key that a constraint counts.
type Domain struct {
	Value string
	Pods  int
	// Nodes are indexes into the trial.
	Nodes []int
}

// Spreads describes each constraint that can refuse a node.
func (t *Trial) Spreads() []Spread {
	var spreads []Spread
	for _, c := range t.spread.constraints {
		domains := make([]Domain, len(c.domains))
		for i, p := range c.places {
			if p.counted {
				d := c.domains[p.domain]
				domains[p.domain] = Domain{c.value(p.domain), d.pods, append(domains[p.domain].Nodes, i)}
			}
		}
		domains = slices.DeleteFunc(domains, func(d Domain) bool { return d.Nodes == nil })
		slices.SortFunc(domains, func(a, b Domain) int { return cmp.Or(a.Pods-b.Pods, cmp.Compare(a.Value, b.Value)) })
		spreads = append(spreads, Spread{c.key, c.selector.String(), c.maxSkew, c.minDomains, domains})
	}
	return spreads
}
