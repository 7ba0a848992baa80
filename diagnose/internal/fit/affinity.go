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

// occupancy lists the pods that a term is about, by their node's value of its topology key.
type occupancy struct {
	*cluster.Term
	text string
	pods map[string][]*cluster.Pod
}

func newOccupancy(term *cluster.Term) *occupancy {
	return &occupancy{Term: term, text: selectorText(term), pods: map[string][]*cluster.Pod{}}
}

func selectorText(term *cluster.Term) string { return cmp.Or(term.Selector.String(), "any labels") }

func (o *occupancy) note(p *cluster.Pod, n *cluster.Node, delta int) {
	value, labelled := n.Labels[o.TopologyKey]
	if !labelled {
		return
	}
	pods := o.pods[value]
	if delta > 0 {
		o.pods[value] = append(pods, p)
	} else if i := slices.Index(pods, p); i >= 0 {
		if o.pods[value] = slices.Delete(pods, i, i+1); len(pods) == 1 {
			delete(o.pods, value)
		}
	}
}

// at returns the node's domain, and one of the pods in it.
func (o *occupancy) at(n *cluster.Node) (value string, occupant *cluster.Pod, labelled bool) {
	value, labelled = n.Labels[o.TopologyKey]
	if pods := o.pods[value]; labelled && len(pods) > 0 {
		occupant = pods[0]
	}
	return value, occupant, labelled
}

func newAffinityFilter(t *Trial) *affinityFilter {
	f := &affinityFilter{t: t}
	if a := t.spec.Affinity; a != nil && a.PodAffinity != nil {
		for _, term := range cluster.Terms(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) {
			f.attract = append(f.attract, newOccupancy(&term))
		}
	}
	if len(f.attract) > 0 {
		f.attractsSelf = f.attracts(t.pod)
		for p, n := range f.matching(f.attract[0].Term) {
			f.noteAttraction(p, n, +1)
		}
	}
	for i := range t.pod.Spec.AntiAffinity {
		o := newOccupancy(&t.pod.Spec.AntiAffinity[i])
		for p, n := range f.matching(o.Term) {
			o.note(p, n, +1)
		}
		f.avoid = append(f.avoid, o)
	}
	for p := range t.state.Repellers(f.repels) {
		if i := t.Index(p.Node); i >= 0 {
			f.noteRepulsion(p, t.nodes[i], +1)
		}
	}
	return f
}

// idle reports that the pod has no terms, and that no pod holds one against it.
func (f *affinityFilter) idle() bool {
	return len(f.attract)+len(f.avoid) == 0 && !slices.ContainsFunc(f.repelled, func(o *occupancy) bool { return len(o.pods) > 0 })
}

func (f *affinityFilter) matching(term *cluster.Term) iter.Seq2[*cluster.Pod, *cluster.Node] {
	return func(yield func(*cluster.Pod, *cluster.Node) bool) {
		for _, namespace := range term.Scope(f.t.state, f.t.pod.Namespace) {
			for p := range f.t.state.Matching(namespace, term.Selector) {
				if i := f.t.Index(p.Node); i >= 0 && !yield(p, f.t.nodes[i]) {
					return
				}
			}
		}
	}
}

func (f *affinityFilter) attracts(p *cluster.Pod) bool {
	return !slices.ContainsFunc(f.attract, func(o *occupancy) bool { return !o.Matches(f.t.state, f.t.pod.Namespace, p) })
}

func (f *affinityFilter) repels(spec *cluster.Spec) bool {
	return slices.ContainsFunc(spec.AntiAffinity, func(term cluster.Term) bool { return term.Selector.Matches(f.t.pod.Labels) })
}

func (f *affinityFilter) noteAttraction(p *cluster.Pod, n *cluster.Node, delta int) {
	if f.attracts(p) {
		for _, o := range f.attract {
			o.note(p, n, delta)
		}
	}
}

func (f *affinityFilter) noteRepulsion(p *cluster.Pod, n *cluster.Node, delta int) {
	for i := range p.Spec.AntiAffinity {
		if term := &p.Spec.AntiAffinity[i]; term.Matches(f.t.state, p.Namespace, f.t.pod) {
			f.repulsionBy(term).note(p, n, delta)
		}
	}
}

func (f *affinityFilter) repulsionBy(term *cluster.Term) *occupancy {
	for _, o := range f.repelled {
		if o.Term == term || o.TopologyKey == term.TopologyKey && o.text == selectorText(term) {
			return o
		}
	}
	o := newOccupancy(term)
	f.repelled = append(f.repelled, o)
	return o
}

func (f *affinityFilter) count(p *cluster.Pod, i, delta int) {
	n := f.t.nodes[i]
	f.noteAttraction(p, n, delta)
	for _, o := range f.avoid {
		if o.Matches(f.t.state, f.t.pod.Namespace, p) {
			o.note(p, n, delta)
		}
	}
	f.noteRepulsion(p, n, delta)
}

func (f *affinityFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	for _, o := range f.attract {
		if value, occupant, labelled := o.at(n); !labelled || occupant == nil && !f.isFirst() {
			blockers = append(blockers, report.Blocker{Code: report.PodAffinity, Key: o.TopologyKey, Value: value, Wants: o.text})
		}
	}
	blockers = appendOccupied(blockers, report.PodAntiAffinity, f.avoid, n)
	return appendOccupied(blockers, report.ExistingAntiAffinity, f.repelled, n)
}

// isFirst is the exception that lets the first of a set of pods that want each other go anywhere.
func (f *affinityFilter) isFirst() bool {
	return f.attractsSelf && !slices.ContainsFunc(f.attract, func(o *occupancy) bool { return len(o.pods) > 0 })
}

func appendOccupied(blockers []report.Blocker, code report.Code, terms []*occupancy, n *cluster.Node) []report.Blocker {
	for _, o := range terms {
		if len(o.pods) == 0 {
			continue
		}
		if value, occupant, _ := o.at(n); occupant != nil {
			blockers = append(blockers, report.Blocker{Code: code, Key: o.TopologyKey, Value: value, Wants: o.text, Pod: occupant.Key})
		}
	}
	return blockers
}

// selfRepelling lists the topology keys over which replicas keep away from each other.
func (f *affinityFilter) selfRepelling() []string {
	var keys []string
	for _, o := range f.avoid {
		if o.Matches(f.t.state, f.t.pod.Namespace, f.t.pod) {
			keys = append(keys, o.TopologyKey)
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
	for value, pods := range t.affinity.attract[0].pods {
		names = append(names, pods[0].Key+" ("+value+")")
	}
	slices.Sort(names)
	return names
}
