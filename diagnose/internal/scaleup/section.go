package scaleup

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Section explains the verdicts, with the sum for the most hopeful new node.
func (p *Prediction) Section() report.Section {
	const mostGroups = 6
	if p.alone != nil {
		s := p.alone.Section()
		s.Lines = append(s.Lines, "That counts this workload alone. On a new node, "+TakesFirst(p.Ahead)+".")
		return s
	}
	s := report.Section{Title: "Autoscaler"}
	if !p.fleet.Found() {
		s.Lines = append(s.Lines, p.fleet.absence())
	}
	if p.q == nil {
		return s
	}
	shown := p.worthShowing()
	for i, v := range shown[:min(len(shown), mostGroups)] {
		s.Lines = append(s.Lines, p.line(v))
		if i == 0 && v.template != nil && p.q.pod.Pin == "" && (v.fitting > 0 || v.outcome == report.WouldNotFit) && (p.fleet.Found() || v.fitting == 0) {
			if p.fleet.Found() || len(v.template.node.Pods) > 0 { // With nothing to subtract, the line says it all.
				s.Table = p.q.sum(v)
			}
			s.Lines = append(s.Lines, p.q.sumNotes(v)...)
		}
	}
	if len(shown) > mostGroups {
		s.Lines = append(s.Lines, words.Count(len(shown)-mostGroups, "more group")+", none more hopeful than these.")
	}
	if len(shown) == 0 && len(p.fleet.loose) > 0 && p.q.pod.Pin == "" {
		s.Lines = append(s.Lines, "One more node like today's wouldn't help: the pod may use none of them.")
	}
	if len(shown) > 1 && shown[0].outcome == report.WouldScale && shown[1].outcome == report.WouldScale && len(p.chosen) == 1 {
		s.Lines = append(s.Lines, "Only one of the groups that would do is grown, most likely "+shown[0].group.name+".")
	}
	s.Lines = slices.Concat(s.Lines, p.comparison(), p.fleet.statusNotes(), guessNotes(shown[:min(len(shown), 1)]))
	return s
}

// worthShowing keeps every group, one stand-in for ungrouped nodes, and a reason to ignore the pod only once.
func (p *Prediction) worthShowing() []*verdict {
	var shown []*verdict
	for _, v := range p.verdicts {
		repeats := func(o *verdict) bool {
			return v.group.alike && o.group.alike || v.ignoresPod() && o.ignoresPod() && v.why == o.why
		}
		idle := v.group.manager == nobody && p.q.pod.Pin != "" || v.group.alike && v.fitting == 0 && len(shown) > 0
		if !idle && !slices.ContainsFunc(shown, repeats) {
			shown = append(shown, v)
		}
	}
	return shown
}

func (v *verdict) ignoresPod() bool {
	return v.outcome == report.Ignored && v.group.manager != nobody && (v.group.pool == nil || v.why != v.group.pool.unused)
}

func (p *Prediction) line(v *verdict) string {
	g, q := v.group, p.q
	like := "in " + g.name
	if g.alike {
		like = "like " + g.name
	}
	switch target, most, known := g.size(); {
	case v.ignoresPod():
		return capital(q.headline(v)) + "."
	case g.manager == nobody && v.fitting > 0 && (g.alike || !q.Found()):
		return fmt.Sprintf("%s %s would %s.", words.Count(len(v.extra), "more node"), like, q.serve(v.fitting))
	case g.manager == nobody && v.outcome == report.WouldNotFit:
		return fmt.Sprintf("One more node %s wouldn't help: %s.", like, q.misfit(v))
	case g.pool != nil:
		return fmt.Sprintf("NodePool %s: %s.", g.name, q.reason(v))
	case v.outcome == report.AtMaxSize || v.outcome == report.Backoff:
		return fmt.Sprintf("%s %s.", g.name, q.reason(v))
	case known:
		return fmt.Sprintf("%s (size %d, max %d): %s.", g.name, target, most, q.reason(v))
	default:
		return fmt.Sprintf("%s: %s.", g.name, q.reason(v))
	}
}

// sum shows how much of a new node is left for the pod.
func (q *question) sum(v *verdict) []string {
	const mostPods = 5
	t, needs := v.template, &q.pod.Spec.Requests
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for name, want := range needs.All() {
		if !slices.Contains(names, name) && (name != corev1.ResourcePods || want > t.node.Free(name)) {
			names = append(names, name)
		}
	}
	rows := [][]string{{"new " + v.group.name + " node"}}
	if v.group.alike {
		rows[0][0] = "new node"
	}
	for _, name := range names {
		rows[0] = append(rows[0], words.Resource(name))
	}
	add := func(title string, amounts cluster.Resources) {
		row := []string{title}
		for _, name := range names {
			row = append(row, words.Quantity(name, amounts.Get(name)))
		}
		rows = append(rows, row)
	}
	if len(t.node.Object.Status.Capacity) > 0 {
		add("capacity", t.capacity())
	}
	add("allocatable", t.node.Allocatable)
	pods := slices.SortedStableFunc(slices.Values(t.node.Pods), func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(b.Requests.CPU, a.Requests.CPU), cmp.Compare(b.Requests.Memory, a.Requests.Memory))
	})
	var others cluster.Resources
	for i, pod := range pods {
		if i < mostPods {
			add("- "+pod.Namespace+"/"+cmp.Or(pod.Owner.Name, pod.Name), *pod.Requests)
		} else {
			others = others.Plus(pod.Requests, 1)
		}
	}
	if len(pods) > mostPods {
		add("- "+words.Count(len(pods)-mostPods, "other"), others)
	}
	add("left after DaemonSets", t.left())
	add("the pod needs", *needs)
	return words.Table(rows)
}

func (q *question) sumNotes(v *verdict) []string {
	var notes []string
	if v.outcome == report.WouldNotFit && holds(v.template.node, q.pod) {
		notes = append(notes, fmt.Sprintf("Size is not the problem: %s would fit a new node; only %s stops it.", words.Requests(&q.pod.Spec.Requests), ruleName(v.blockers)))
	}
	if v.template.sample() == "" {
		notes = append(notes, "The new node is "+v.template.origin+".")
	}
	return notes
}

func ruleName(blockers []report.Blocker) string {
	var names []string
	for _, b := range blockers {
		name := "its volume"
		switch b.Code {
		case report.Taint:
			name = "the taint"
		case report.NodeAffinity:
			name = "its need for " + b.Wants
		case report.HostPort:
			name = "its host port"
		case report.TopologySpread:
			name = "its spread over " + b.Key
		case report.PodAffinity:
			name = "its affinity to " + b.Wants
		case report.PodAntiAffinity, report.ExistingAntiAffinity:
			name = "anti-affinity"
		case report.Device:
			name = "its device claim"
		default:
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		return "the sum of " + words.List(names, 3)
	}
	return words.List(names, 1)
}

// Caveats are what a fix that counts on Nodes should add to its notes.
func (p *Prediction) Caveats() []string {
	var notes []string
	if slices.ContainsFunc(p.chosen, func(v *verdict) bool { return v.group.pool == nil }) {
		notes = p.fleet.statusNotes()
	}
	return append(notes, guessNotes(slices.DeleteFunc(slices.Clone(p.chosen), func(v *verdict) bool { return v.group.guess == guessByName }))...)
}

func guessNotes(verdicts []*verdict) []string {
	var notes []string
	for _, v := range verdicts {
		if g := v.group; g.guess != "" && len(g.members) > 0 {
			notes = append(notes, fmt.Sprintf("We take %s to be the autoscaler's group %s: a guess from %s.", g.name, g.units[0].name, g.guess))
		}
	}
	return notes
}
