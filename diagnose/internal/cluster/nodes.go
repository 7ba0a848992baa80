package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// nodeList is the nodes that have arrived, by name. It is made when first asked for, and kept up to
// date from then on, because making it reads every node.
type nodeList struct {
	nodes []*Node
	// shared is set once a reader or a fork holds the slice.
	shared bool
}

func (l *nodeList) put(n *Node) {
	if l.nodes == nil {
		return
	}
	if l.shared {
		l.nodes, l.shared = slices.Clone(l.nodes), false
	}
	switch i, listed := FindNode(l.nodes, n.Name); {
	case listed && n.Object != nil:
		l.nodes[i] = n
	case listed || n.Object != nil:
		l.nodes = nil // Thousands can come or go in a row, and each would shift the rest.
	}
}

// FindNode searches nodes that are sorted by name.
func FindNode(nodes []*Node, name string) (i int, found bool) {
	return slices.BinarySearchFunc(nodes, name, func(n *Node, name string) int { return strings.Compare(n.Name, name) })
}

// Node returns a node, or nil.
func (s *State) Node(name string) *Node {
	if n, _ := s.nodes.Get(name); n != nil && n.Object != nil {
		return n
	}
	return nil
}

// Nodes lists the nodes by name. The slice is shared: don't change it.
func (s *State) Nodes() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shareNodes().nodes
}

func (s *State) shareNodes() nodeList {
	if s.nodeList.nodes == nil {
		s.nodeList.nodes = slices.DeleteFunc(s.nodes.Values(), func(n *Node) bool { return n.Object == nil })
	}
	s.nodeList.shared = true
	return s.nodeList
}

// SetNode adds a node or changes one; its pods stay. To change one, pass a DeepCopy of its Object.
func (s *State) SetNode(full *corev1.Node) {
	was := s.nodeOrPlaceholder(full.Name)
	n := was.described(reduceNode(full))
	if was.Object == nil {
		s.topologies = s.topologies.with(n.Name)
	} else if !maps.Equal(was.Labels, n.Labels) {
		s.topologies = &topologies{}
	}
	s.putNode(n)
}

// DeleteNode removes a node. Its pods stay until they are deleted too, and count for nothing.
func (s *State) DeleteNode(name string) {
	gone := *s.nodeOrPlaceholder(name)
	gone.Object, s.topologies = nil, &topologies{}
	s.putNode(&gone)
}

func (s *State) nodeOrPlaceholder(name string) *Node {
	if n, found := s.nodes.Get(name); found {
		return n
	}
	return emptyNode(name)
}

func (s *State) putNode(n *Node) {
	s.nodeList.put(n)
	if n.Object == nil && len(n.Pods) == 0 {
		s.nodes.Delete(n.Name)
		return
	}
	s.nodes.Set(n.Name, n)
}
