package scaleup

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/report"
)

// Remedy is max-size=Group:Count or add-nodes=Group:Count.
type Remedy struct {
	Kind  report.ChangeKind
	Group string
	Count int
}

// Remedies lists the changes to groups that would give waiting replicas a node, best first.
func (p *Prediction) Remedies() []Remedy {
	var raises, additions []Remedy
	for _, v := range p.verdicts {
		needed := slices.Concat(v.nodes, v.extra)
		switch g := v.group; {
		case len(needed) == 0 || v.outcome == report.Backoff || v.outcome == report.Unknown:
		case v.outcome != report.Ignored && (v.obstacle.kind == groupMaximum || v.obstacle.kind == totalLimit && g.pool != nil):
			if len(g.units) > 1 && g.pool == nil {
				if even := p.q.spreadOver(v.sources); even != nil {
					needed = even
				}
			}
			if size, known := g.sizeFor(needed); known {
				raises = append(raises, Remedy{report.KindMaxSize, g.name, size})
			}
		case g.pool == nil && v.obstacle.kind == none && !v.isSure() && v.due.IsZero():
			additions = append(additions, Remedy{report.KindAddNodes, nameFor(needed), len(needed)})
		}
	}
	return append(raises, additions...)
}

// sizeFor is the maximum at which a group could add these nodes.
func (g *group) sizeFor(needed []newNode) (size int, known bool) {
	if g.pool != nil {
		return g.pool.nodes + countOf(needed, g.units[0]), true
	}
	for _, u := range g.units {
		size = max(size, u.target+countOf(needed, u))
	}
	_, _, known = g.size()
	return size * len(g.units), known // A pool's zones share one maximum.
}

// nameFor names the group or, where not every node of it would do, the node to copy.
func nameFor(needed []newNode) string {
	n := needed[0]
	if picky := n.refusal != nil || n.template != n.source.group.likeliest(); picky && n.template.sample() != "" && len(n.source.members) > 0 {
		return n.template.sample()
	}
	return n.source.group.name
}

// JointRemedies lists changes to several groups that together give every waiting replica a node, where
// no group can alone, as with a group for each zone and a spread. Otherwise it is empty.
func (p *Prediction) JointRemedies() []Remedy {
	var sources []*source
	var groups []*group
	for _, v := range p.verdicts {
		if v.fitting == len(p.q.waiting) {
			return nil
		}
		byHand := v.group.manager == nobody && !p.fleet.Found()
		if v.group.pool == nil && v.template != nil && (byHand || v.outcome != report.Ignored && v.group.manager != nobody) {
			sources, groups = append(sources, v.sources...), append(groups, v.group)
		}
	}
	if len(groups) < 2 {
		return nil
	}
	var remedies []Remedy
	all := p.q.spreadOver(sources)
	for _, g := range groups {
		needed := slices.DeleteFunc(slices.Clone(all), func(n newNode) bool { return n.source.group != g })
		switch size, known := g.sizeFor(needed); {
		case len(needed) > 0 && g.manager == nobody:
			remedies = append(remedies, Remedy{report.KindAddNodes, nameFor(needed), len(needed)})
		case known && slices.ContainsFunc(g.units, func(u *unit) bool { return u.target+countOf(needed, u) > u.max }):
			remedies = append(remedies, Remedy{report.KindMaxSize, g.name, size})
		}
	}
	return remedies
}

// countOf counts the nodes that a unit has yet to be asked for.
func countOf(nodes []newNode, u *unit) int {
	count := 0
	for _, n := range nodes {
		if !n.coming && n.source.unit == u {
			count++
		}
	}
	return count
}

// spreadOver finds new nodes for all the waiting replicas, or returns nil. It passes a maximum only when
// it must, by one node at a time, and the lowest first.
func (q *question) spreadOver(sources []*source) []newNode {
	const mostRaises = 200
	defer q.trial.Use(q.trial.Pod())
	raisable, original := make([]*source, len(sources)), map[*source]*source{}
	for i, s := range sources {
		raisable[i] = new(*s)
		raisable[i].unit, original[raisable[i]] = new(*s.unit), s
	}
	p := q.newPacker()
	defer p.undo()
	p.pack(raisable, alreadyComing)
	p.pack(raisable, withinLimits)
	helps := func(s *source) bool {
		was := s.max
		if s.max = max(was, s.target+p.taken[s.unit]-s.coming) + 1; p.pack(raisable, withinLimits) > 0 {
			return true
		}
		s.max = was
		return false
	}
	for raises := 0; len(p.left) > 0; raises++ {
		lowestFirst := slices.SortedStableFunc(slices.Values(raisable), func(a, b *source) int { return cmp.Compare(a.max, b.max) })
		if raises == mostRaises || !slices.ContainsFunc(lowestFirst, helps) {
			return nil
		}
	}
	for i, n := range p.added {
		p.added[i].source = original[n.source]
	}
	return p.added
}
