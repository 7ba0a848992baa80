package scaleup

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// maxAddedNodes is as many nodes as Kubernetes supports.
const maxAddedNodes = 5000

func (f *Fleet) find(name string) (*group, error) {
	for _, g := range f.groups {
		if g.name == name || name != "" && slices.ContainsFunc(g.units, func(u *unit) bool { return u.name == name }) {
			return g, nil
		}
	}
	if n := f.state.Node(name); n != nil {
		return f.standIn(n), nil
	}
	if near := words.Nearest(name, f.Names()); near != "" {
		return nil, fmt.Errorf("there is no node group %q; did you mean %s?", name, near)
	}
	if len(f.groups) > 0 {
		return nil, fmt.Errorf("there is no node group %q; there are %s", name, words.List(f.Names(), 10))
	}
	return nil, fmt.Errorf("there is no node group %q, and no node has a pool label; name a node to copy, or set autoscaler.pool_label", name)
}

// StandsIn reports whether a name is no group's but a node's, and so stands for nodes like it.
func (f *Fleet) StandsIn(name string) bool {
	return f.state.Node(name) != nil && !slices.Contains(f.Names(), name)
}

// Title is a group's name as it stands in a sentence.
func (f *Fleet) Title(name string) string {
	if g, err := f.find(name); err == nil && g.name == name {
		return g.title()
	}
	return name
}

// title says that a NodePool is one, since the usual name, "default", reads as an adjective.
func (g *group) title() string {
	if g.pool != nil {
		return "NodePool " + g.name
	}
	return g.name
}

// editing returns a copy of the fleet, and of one group in it, to change.
func (f *Fleet) editing(g *group) (*Fleet, *group) {
	fleet, edited := *f, *g
	fleet.changed, fleet.groups, edited.units = true, slices.Clone(f.groups), nil
	for _, u := range g.units {
		edited.units = append(edited.units, new(*u))
	}
	if i := slices.Index(fleet.groups, g); i >= 0 {
		fleet.groups[i] = &edited
	}
	return &fleet, &edited
}

// WithMaxSize returns a copy in which a group may have this many nodes.
func (f *Fleet) WithMaxSize(name string, size int) (*Fleet, error) {
	g, err := f.find(name)
	switch {
	case err != nil:
		return nil, err
	case g.manager == nobody:
		return nil, fmt.Errorf("no autoscaler in sight manages %s, so it has no maximum; try add-nodes=%s:1", name, name)
	case g.pool != nil && g.likeliest() == nil:
		return nil, fmt.Errorf("NodePool %s has launched no node, so a number of nodes can't be turned into its limits", name)
	}
	fleet, g := f.editing(g)
	if g.raised = true; g.pool != nil {
		g.units[0].budget = g.limitsFor(size)
		return fleet, nil
	}
	for i, u := range g.units {
		if !u.sized {
			u.sized, u.target = true, len(u.members)
		}
		u.max = (size + len(g.units) - 1 - i) / len(g.units)
	}
	return fleet, nil
}

// limitsFor gives a NodePool's limits with room for a total of nodes, the new ones like its largest.
func (g *group) limitsFor(size int) *budget {
	b, capacity := g.units[0].budget.clone(), g.likeliest().capacity()
	if b == nil {
		return &budget{[]limit{{nodeCount, int64(g.pool.nodes), int64(size)}}}
	}
	for i, l := range b.limits {
		needed := l.used + int64(size-g.pool.nodes)*l.share(&capacity)
		if b.limits[i].most = needed; size > g.pool.nodes {
			b.limits[i].most = max(l.most, needed)
		}
	}
	return b
}

// AddNodes puts new nodes of a group, with their DaemonSet pods, into a forked state, and returns
// the fleet that has them. A node's name stands for nodes like it.
func (f *Fleet) AddNodes(fork *cluster.State, name string, count int) (*Fleet, error) {
	g, err := f.find(name)
	switch {
	case err != nil:
		return nil, err
	case count > maxAddedNodes:
		return nil, fmt.Errorf("add-nodes takes at most %d nodes", maxAddedNodes)
	case g.likeliest() == nil:
		return nil, fmt.Errorf("%s has no node to copy; describe one under autoscaler.groups", name)
	}
	fleet, g := f.editing(g)
	var kinds []newNode
	for _, u := range g.units {
		for _, t := range u.templates {
			// Clouds spread a group over its zones, and add its usual machine in each.
			if !slices.ContainsFunc(kinds, func(k newNode) bool { return cluster.ZoneOf(k.template.node.Labels) == cluster.ZoneOf(t.node.Labels) }) {
				kinds = append(kinds, newNode{source: &source{unit: u}, template: t})
			}
		}
	}
	for added, serial := 0, 1; added < count; serial++ {
		if nodeName := "new-" + g.name + "-" + strconv.Itoa(serial); fork.Node(nodeName) == nil {
			kind := kinds[added%len(kinds)]
			kind.template.install(fork, nodeName)
			kind.source.target++
			added++
		}
	}
	return fleet, nil
}

// install puts a node into a state, with all that its system pods and drivers would bring.
func (t *template) install(state *cluster.State, name string) {
	object := t.stamp(name).Object
	object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	state.SetNode(object)
	for _, p := range slices.Concat(t.node.Pods, t.late) {
		pod := p.Sibling(p.Name + "-" + name).On(name)
		if pod.Ready = true; p.Owner.Kind == "DaemonSet" {
			pod.Pin = name
		}
		state.SetPod(pod)
	}
	if t.sample() == "" {
		return
	}
	if drivers := cluster.CSINodes.Get(state, "", t.sample()); drivers != nil {
		twin := *drivers
		twin.ObjectMeta = metav1.ObjectMeta{Name: name}
		state.Upsert(&twin)
	}
	for _, slice := range slices.Collect(cluster.DeviceSlices.All(state)) {
		if ptr.Deref(slice.Spec.NodeName, "") == t.sample() {
			state.Upsert(fit.SliceFor(slice, name))
		}
	}
}
