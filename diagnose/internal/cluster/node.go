package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is a node with its pods and their totals. Never change one: copy it, as the methods here do.
// The fields that every filter reads come first and need no further pointer.
type Node struct {
	Taints   []corev1.Taint
	Cordoned bool
	// LowestPriority is the lowest among its pods.
	LowestPriority         int32
	Allocatable, Requested Resources
	// HostPorts and Volumes count those of all its pods, so that filters can skip the pods.
	HostPorts, Volumes int
	Name               string
	Labels             map[string]string
	Pods               []*Pod
	// Zone is its zone label, under the present or the older key.
	Zone string
	// Object keeps the metadata, the spec, capacity, allocatable and conditions.
	// It is nil for a node that pods name and that has not arrived.
	Object *corev1.Node
}

// NewNode returns a node with no pods.
func NewNode(full *corev1.Node) *Node {
	return emptyNode(full.Name).described(reduceNode(full))
}

func emptyNode(name string) *Node { return &Node{Name: name, LowestPriority: math.MaxInt32} }

func reduceNode(full *corev1.Node) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: reduceMeta(full),
		Spec:       corev1.NodeSpec{ProviderID: full.Spec.ProviderID, Unschedulable: full.Spec.Unschedulable, Taints: slices.Clone(full.Spec.Taints)},
		Status:     corev1.NodeStatus{Capacity: maps.Clone(full.Status.Capacity), Allocatable: maps.Clone(full.Status.Allocatable)},
	}
	if len(node.Status.Allocatable) == 0 {
		node.Status.Allocatable = node.Status.Capacity // As the API server defaults it.
	}
	for _, c := range full.Status.Conditions {
		if c.Type == corev1.NodeReady || c.Status == corev1.ConditionTrue {
			node.Status.Conditions = append(node.Status.Conditions,
				corev1.NodeCondition{Type: shared(c.Type), Status: shared(c.Status), LastTransitionTime: c.LastTransitionTime})
		}
	}
	return node
}

func (n *Node) described(object *corev1.Node) *Node {
	next := *n
	next.Object, next.Labels, next.Taints = object, object.Labels, object.Spec.Taints
	next.Cordoned, next.Allocatable = object.Spec.Unschedulable, ResourcesOf(object.Status.Allocatable)
	next.Zone = ZoneOf(object.Labels)
	return &next
}

// ZoneOf reads the zone from a node's labels.
func ZoneOf(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone])
}

// Free is the allocatable amount that no pod has requested. It is negative on an overcommitted node.
func (n *Node) Free(name corev1.ResourceName) int64 {
	return n.Allocatable.Get(name) - n.Requested.Get(name)
}

// With returns a copy that also has these pods.
func (n *Node) With(pods ...*Pod) *Node {
	next := *n
	next.Pods = slices.Concat(n.Pods, pods)
	for _, p := range pods {
		next.count(p, 1)
		next.LowestPriority = min(next.LowestPriority, p.Spec.Priority)
	}
	return &next
}

// Without returns a copy that lacks these pods.
func (n *Node) Without(pods ...*Pod) *Node {
	next := *n
	next.Pods, next.LowestPriority = make([]*Pod, 0, len(n.Pods)), math.MaxInt32
	for _, p := range n.Pods {
		if slices.Contains(pods, p) {
			next.count(p, -1)
			continue
		}
		next.Pods = append(next.Pods, p)
		if next.LowestPriority != n.LowestPriority { // It can't go lower, so spare the look.
			next.LowestPriority = min(next.LowestPriority, p.Spec.Priority)
		}
	}
	return &next
}

func (n *Node) count(p *Pod, times int) {
	n.Requested = n.Requested.Plus(p.Requests, int64(times))
	n.HostPorts += times * len(p.Spec.Ports)
	n.Volumes += times * (len(p.Claims) + len(p.Spec.Disks))
}
