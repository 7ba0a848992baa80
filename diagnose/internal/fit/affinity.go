package fit

import (
	"cmp"
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// affinityFilter is the scheduler's InterPodAffinity.
type affinityFilter struct {
	t *Trial
	// A pod satisfies the attracting terms only if it matches all of them.
	attract, avoid []*occupancy
	// repelled has an entry for each topology key and selector that other pods hold against this one.
	repelled     []*occupancy
	attractsSelf bool
}

// occupancy lists the pods that a term is about, by their node's domain. Each list starts with
// the least key, so that the pod a report names doesn't depend on the order of loading.
type occupancy struct {
	*cluster.Term
	*topology
	text string
	pods map[int32][]*cluster.Pod
}

func (f *affinityFilter) newOccupancy(term *cluster.Term) *occupancy {
	return &occupancy{Term: term, topology: f.t.topology(term.TopologyKey), text: selectorText(term), pods: map[int32][]*cluster.Pod{}}
}

func selectorText(term *cluster.Term) string { return cmp.Or(term.Selector.String(), "any labels") }

func (o *occupancy) note(p *cluster.Pod, node, delta int) {
	domain := o.domain(node)
	if domain == cluster.NoDomain {
		return
	}
	pods := o.pods[domain]
	if delta > 0 {
		o.pods[domain] = append(pods, p)
		leadWithLeast(o.pods[domain], len(pods))
		return
	}
	switch i := slices.Index(pods, p); {
	case i < 0:
	case len(pods) == 1:
		delete(o.pods, domain)
	default:
		if o.pods[domain] = slices.Delete(pods, i, i+1); i == 0 {
			leadWithLeast(o.pods[domain], 1)
		}
	}
}

// leadWithLeast swaps the first pod with any lesser one from an index on.
func leadWithLeast(pods []*cluster.Pod, from int) {
	for i := from; i < len(pods); i++ {
		if pods[i].Key < pods[0].Key {
			pods[0], pods[i] = pods[i], pods[0]
		}
	}
}

func newAffinityFilter(t *Trial) *affinityFilter {
	f := &affinityFilter{t: t}
	if a := t.spec.Affinity; a != nil && a.PodAffinity != nil {
		for _, term := range cluster.Terms(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) {
			f.attract = append(f.attract, f.newOccupancy(&term))
		}
	}
	if len(f.attract) > 0 {
		f.attractsSelf = f.attracts(t.pod)
		for p, node := range f.matching(f.attract[0].Term) {
			f.noteAttraction(p, node, +1)
		}
	}
	for i := range t.pod.Spec.AntiAffinity {
		o := f.newOccupancy(&t.pod.Spec.AntiAffinity[i])
		for p, node := range f.matching(o.Term) {
			o.note(p, node, +1)
		}
		f.avoid = append(f.avoid, o)
	}
	for p := range t.state.Repellers(t.pod.Labels) {
		if i := t.Index(p.Node); i >= 0 {
			f.noteRepulsion(p, i, +1)
		}
	}
	return f
}

// idle reports that the pod has no terms, and that no pod holds one against it.
func (f *affinityFilter) idle() bool {
	return len(f.attract)+len(f.avoid) == 0 && !slices.ContainsFunc(f.repelled, func(o *occupancy) bool { return len(o.pods) > 0 })
}

func (f *affinityFilter) matching(term *cluster.Term) iter.Seq2[*cluster.Pod, int] {
	return func(yield func(*cluster.Pod, int) bool) {
		for _, namespace := range term.Scope(f.t.state, f.t.pod.Namespace) {
			for p := range f.t.state.Matching(namespace, term.Selector) {
				if i := f.t.Index(p.Node); i >= 0 && !yield(p, i) {
					return
				}
			}
		}
	}
}

func (f *affinityFilter) attracts(p *cluster.Pod) bool {
	return !slices.ContainsFunc(f.attract, func(o *occupancy) bool { return !o.Matches(f.t.state, f.t.pod.Namespace, p) })
}

func (f *affinityFilter) noteAttraction(p *cluster.Pod, node, delta int) {
	if f.attracts(p) {
		for _, o := range f.attract {
			o.note(p, node, delta)
		}
	}
}

func (f *affinityFilter) noteRepulsion(p *cluster.Pod, node, delta int) {
	for i := range p.Spec.AntiAffinity {
		if term := &p.Spec.AntiAffinity[i]; term.Matches(f.t.state, p.Namespace, f.t.pod) {
			f.repulsionBy(term).note(p, node, delta)
		}
	}
}

func (f *affinityFilter) repulsionBy(term *cluster.Term) *occupancy {
	for _, o := range f.repelled {
		if o.Term == term || o.TopologyKey == term.TopologyKey && o.text == selectorText(term) {
			return o
		}
	}
	o := f.newOccupancy(term)
	f.repelled = append(f.repelled, o)
	return o
}

func (f *affinityFilter) count(p *cluster.Pod, node, delta int) {
	f.noteAttraction(p, node, delta)
	for _, o := range f.avoid {
		if o.Matches(f.t.state, f.t.pod.Namespace, p) {
			o.note(p, node, delta)
		}
	}
	f.noteRepulsion(p, node, delta)
}

func (f *affinityFilter) check(i int, _ *cluster.Node, blockers []report.Blocker) []report.Blocker {
	for _, o := range f.attract {
		if domain := o.domain(i); domain == cluster.NoDomain || len(o.pods[domain]) == 0 && !f.isFirst() {
			blockers = append(blockers, report.Blocker{Code: report.PodAffinity, Key: o.TopologyKey, Value: o.value(domain), Wants: o.text})
		}
	}
	blockers = appendOccupied(blockers, report.PodAntiAffinity, f.avoid, i)
	return appendOccupied(blockers, report.ExistingAntiAffinity, f.repelled, i)
}

// isFirst is the exception that lets the first of a set of pods that want each other go anywhere.
func (f *affinityFilter) isFirst() bool {
	return f.attractsSelf && !slices.ContainsFunc(f.attract, func(o *occupancy) bool { return len(o.pods) > 0 })
}

func appendOccupied(blockers []report.Blocker, code report.Code, terms []*occupancy, node int) []report.Blocker {
	for _, o := range terms {
		if len(o.pods) == 0 {
			continue
		}
		if domain := o.domain(node); len(o.pods[domain]) > 0 {
			blockers = append(blockers, report.Blocker{Code: code, Key: o.TopologyKey, Value: o.value(domain), Wants: o.text, Pod: o.pods[domain][0].Key})
		}
	}
	return blockers
}

// selfRepelling lists the topology keys over which replicas keep away from each other.
func (f *affinityFilter) selfRepelling() []*topology {
	var keys []*topology
	for _, o := range f.avoid {
		if o.Matches(f.t.state, f.t.pod.Namespace, f.t.pod) {
			keys = append(keys, o.topology)
		}
	}
	return keys
}

// Company names the pods that satisfy the pod's affinity terms, each with its topology domain.
func (t *Trial) Company() []string {
	if len(t.affinity.attract) == 0 {
		return nil
	}
	var names []string
	first := t.affinity.attract[0]
	for domain, pods := range first.pods {
		names = append(names, pods[0].Key+" ("+first.value(domain)+")")
	}
	slices.Sort(names)
	return names
}
