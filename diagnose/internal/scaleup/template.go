package scaleup

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

const (
	// maxTemplates bounds the kinds of node that are tried for one unit.
	maxTemplates   = 12
	defaultMaxPods = 110
	// nodeCritical is the priority of system-node-critical.
	nodeCritical = 2_000_001_000
)

// template is a node that doesn't exist yet, with the pods that it starts with.
type template struct {
	node *cluster.Node
	// origin follows "a new node is", as in "copied from node-a".
	origin string
	// peers are the real nodes that look like it. The first is the one that was copied.
	peers []*cluster.Node
	// late are DaemonSet pods that would come too, and that Cluster Autoscaler leaves out of its sum.
	late []*cluster.Pod
}

// daemon is the pod of a DaemonSet.
type daemon struct {
	pod         *cluster.Pod
	selector    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

func daemonsOf(state *cluster.State) []daemon {
	var daemons []daemon
	for set := range cluster.DaemonSets.All(state) {
		pod := workload.Admit(state, set.Template)
		spec := pod.Spec.Decode()
		daemons = append(daemons, daemon{pod, nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}), spec.Tolerations})
	}
	return daemons
}

// daemonsFor lists the pods that DaemonSets would add to a node.
func (f *Fleet) daemonsFor(n *cluster.Node) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, d := range f.daemons() {
		if slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Owner == d.pod.Owner && p.Namespace == d.pod.Namespace }) ||
			slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return fit.Repels(t, d.tolerations) }) {
			continue
		}
		if selected, _ := d.selector.Match(n.Object); selected { // A malformed selector matches nothing.
			pods = append(pods, d.pod)
		}
	}
	return pods
}

// templatesOf takes a unit's new node from the best source that there is.
func (f *Fleet) templatesOf(g *group, u *unit) []*template {
	if templates := f.copies(g, lookalikes(f.samples(u.members))); len(templates) > 0 {
		return templates
	}
	if siblings := f.samples(g.members); len(siblings) > 0 {
		return []*template{f.inZone(f.copyOf(g, siblings[:1]), u.zone)}
	}
	for _, source := range []struct {
		shape  *Shape
		origin string
	}{
		{cmp.Or(shapeNamed(f.settings.Groups, g.name), shapeNamed(f.settings.Groups, u.name)), "as the settings describe it"},
		{f.annotatedShape(u.name), "as its Cluster API annotations describe it, with nothing reserved for the system"},
		{shapeNamed(f.settings.Remembered, g.name), "like one that the group had earlier"},
	} {
		if source.shape != nil {
			return []*template{f.inZone(f.fromShape(g, source.shape, source.origin), u.zone)}
		}
	}
	if len(u.members) == 0 {
		return nil
	}
	// The autoscaler would now ask the cloud, which knows of no cordon.
	return []*template{f.copyOf(g, u.members[:1])}
}

func shapeNamed(shapes []Shape, name string) *Shape {
	if i := slices.IndexFunc(shapes, func(s Shape) bool { return s.Group == name }); i >= 0 {
		return &shapes[i]
	}
	return nil
}

func (f *Fleet) copies(g *group, classes [][]*cluster.Node) []*template {
	var templates []*template
	for _, peers := range classes[:min(len(classes), maxTemplates)] {
		templates = append(templates, f.copyOf(g, peers))
	}
	return templates
}

// copyOf makes a new node of the first of some peers, as Cluster Autoscaler does.
func (f *Fleet) copyOf(g *group, peers []*cluster.Node) *template {
	sample := peers[0]
	object := &corev1.Node{Status: corev1.NodeStatus{Capacity: sample.Object.Status.Capacity, Allocatable: sample.Object.Status.Allocatable}}
	object.Name, object.Labels = sample.Name, sample.Labels
	object.Spec.Taints = slices.DeleteFunc(slices.Clone(sample.Taints), isTransient)
	if g.pool != nil {
		object.Labels, object.Spec.Taints = g.pool.relabel(sample.Labels), g.pool.Spec.Template.Spec.Taints
	}
	t := &template{origin: "copied from " + sample.Name, peers: peers}
	t.node = cluster.NewNode(object).With(slices.DeleteFunc(slices.Clone(sample.Pods), func(p *cluster.Pod) bool {
		return p.Terminating || !p.Mirror && p.Owner.Kind != "DaemonSet"
	})...)
	for _, p := range f.daemonsFor(t.node) {
		if g.manager == clusterAutoscaler && p.Spec.Priority < nodeCritical && isReady(sample) {
			t.late = append(t.late, p)
		} else {
			t.node = t.node.With(p)
		}
	}
	return t
}

func (f *Fleet) fromShape(g *group, shape *Shape, origin string) *template {
	object := &corev1.Node{Spec: corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(shape.Taints), isTransient)}}
	object.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if label := cmp.Or(f.settings.PoolLabel, g.label); label != "" && g.pool == nil {
		object.Labels[label] = g.name
	}
	maps.Copy(object.Labels, shape.Labels)
	object.Status.Capacity = shape.Capacity
	object.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	maps.Copy(object.Status.Allocatable, shape.Capacity)
	maps.Copy(object.Status.Allocatable, shape.Allocatable)
	node := cluster.NewNode(object)
	return &template{node: node.With(f.daemonsFor(node)...), origin: origin}
}

// inZone moves a new template to a zone, under each label that names one.
func (f *Fleet) inZone(t *template, zone string) *template {
	if from := cluster.ZoneOf(t.node.Labels); zone != "" && zone != from {
		t.node = relabelled(t.node, t.node.Name, func(value string) bool { return value == from }, corev1.LabelTopologyZone, zone)
	}
	return t
}

// stamp returns a node of its own name. Its pods keep theirs, which serve a trial well enough.
func (t *template) stamp(name string) *cluster.Node {
	hostname := t.node.Labels[corev1.LabelHostname]
	// Local storage drivers repeat the node's name in labels of their own.
	return relabelled(t.node, name, func(value string) bool { return value == t.node.Name || value == hostname }, corev1.LabelHostname, name)
}

func relabelled(n *cluster.Node, name string, outdated func(value string) bool, key, value string) *cluster.Node {
	node, object := *n, *n.Object
	labels := make(map[string]string, len(n.Labels)+1)
	for k, v := range n.Labels {
		if labels[k] = v; v != "" && outdated(v) {
			labels[k] = value
		}
	}
	labels[key] = value
	node.Name, object.Name, node.Labels, object.Labels, node.Object = name, name, labels, labels, &object
	return &node
}

// sample is the name of the node that was copied, or "".
func (t *template) sample() string {
	if len(t.peers) == 0 {
		return ""
	}
	return t.peers[0].Name
}

// left is what the node has for other pods.
func (t *template) left() cluster.Resources { return t.node.Allocatable.Plus(&t.node.Requested, -1) }

// capacity is what limits count.
func (t *template) capacity() cluster.Resources {
	if capacity := t.node.Object.Status.Capacity; len(capacity) > 0 {
		return cluster.ResourcesOf(capacity)
	}
	return t.node.Allocatable
}

// variants adds, to a unit's templates, copies of nodes that differ from them in a label that the pod selects.
func (f *Fleet) variants(g *group, u *unit, keys []string) []*template {
	const mostPeers = 64
	templates := slices.Clip(u.templates)
	for _, t := range u.templates {
		if len(keys) == 0 || len(t.peers) == 0 {
			continue
		}
		seen := []*cluster.Node{t.peers[0]}
		for i, peer := range t.peers[:min(len(t.peers), mostPeers)] {
			same := func(n *cluster.Node) bool {
				return !slices.ContainsFunc(keys, func(key string) bool { return n.Labels[key] != peer.Labels[key] })
			}
			if len(templates) < 2*maxTemplates && !slices.ContainsFunc(seen, same) {
				seen, templates = append(seen, peer), append(templates, f.copyOf(g, t.peers[i:i+1]))
			}
		}
	}
	return templates
}
