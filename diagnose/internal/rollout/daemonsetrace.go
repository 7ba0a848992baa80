package rollout

import "slices"

// race notes a rival that could take a freed node, or close its domain, before the new pod is there.
func (g *daemonSet) race(i int) {
	if len(g.rivals) == 0 || g.outrun != nil || !g.fits(g.sc.Model, i) {
		return
	}
	defer g.rewind(g.mark())
	for _, r := range g.rivals {
		for k := range r.waiting {
			spot := g.spotNear(r, i)
			if spot < 0 {
				break
			}
			if g.add(r.sibling(k), spot); !g.fits(g.sc.Model, i) {
				g.outrun = r.pod
				g.blame(&g.stall, g.sc.Model, []int{i})
				return
			}
		}
	}
}

// spotNear finds a node with room for a rival, from which it would bear on node i, or returns -1.
func (g *daemonSet) spotNear(r *rival, i int) int {
	nodes, keys := g.trial.Nodes(), wideRepulsion(g.sc.state, g.sc.Model, r.pod)
	at := slices.IndexFunc(r.nodes, func(j int) bool {
		near := j == i || slices.ContainsFunc(keys, func(key string) bool {
			value, labelled := nodes[i].Labels[key]
			return labelled && nodes[j].Labels[key] == value
		})
		return near && holds(nodes[j], r.pod, nil) > 0
	})
	if at < 0 {
		return -1
	}
	return r.nodes[at]
}
