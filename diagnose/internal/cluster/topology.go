package cluster

import (
	"maps"
	"slices"
	"sync"
)

// NoDomain stands for a node that lacks a label.
const NoDomain int32 = -1

// Topology is one label's value on every node, as numbers. Reading it is several times faster than
// reading thousands of nodes' maps, which lie all over memory. Never change one.
type Topology struct {
	// Domains has an index into Values, or NoDomain, for each of State.Nodes.
	Domains []int32
	Values  []string
	ids     map[string]int32
	// earlier numbers the values that it had, so that one more node doesn't copy them all.
	earlier *Topology
	depth   int
}

// deepestTopology bounds the chain of earlier ones in a cluster that only grows.
const deepestTopology = 4

// Domain returns the index of a value, or NoDomain.
func (t *Topology) Domain(value string) int32 {
	if id, known := t.ids[value]; known {
		return id
	}
	if t.earlier != nil {
		return t.earlier.Domain(value)
	}
	return NoDomain
}

func (t *Topology) add(n *Node, key string) {
	domain := NoDomain
	if value, labelled := n.Labels[key]; labelled {
		if domain = t.Domain(value); domain == NoDomain {
			domain = int32(len(t.Values))
			t.ids[value], t.Values = domain, append(t.Values, value)
		}
	}
	t.Domains = append(t.Domains, domain)
}

// topologies are shared by all the forks of a state, until a node comes, goes or is relabelled.
type topologies struct {
	mu    sync.Mutex
	byKey map[string]*Topology
	// earlier ones lack only the added nodes, so a what-if that adds a few needn't read the rest.
	earlier map[string]*Topology
	added   []string
}

// keptTopologies bounds the cache, whose keys come from pods, and keptAdded the nodes worth patching in.
const keptTopologies, keptAdded = 64, 256

// with returns the cache for the same nodes and one more.
func (c *topologies) with(name string) *topologies {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.byKey) > 0:
		return &topologies{earlier: maps.Clone(c.byKey), added: []string{name}}
	case c.earlier != nil && len(c.added) < keptAdded:
		return &topologies{earlier: c.earlier, added: append(slices.Clip(c.added), name)}
	default:
		return &topologies{}
	}
}

// Topology reads a label of every node.
func (s *State) Topology(key string) *Topology {
	c := s.topologies
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.byKey[key]; t != nil {
		return t
	}
	if c.byKey == nil || len(c.byKey) == keptTopologies {
		c.byKey = map[string]*Topology{}
	}
	c.byKey[key] = c.read(s.Nodes(), key)
	return c.byKey[key]
}

func (c *topologies) read(nodes []*Node, key string) *Topology {
	t := &Topology{Domains: make([]int32, 0, len(nodes)), ids: map[string]int32{}}
	earlier := c.earlier[key]
	if earlier == nil || earlier.depth == deepestTopology {
		for _, n := range nodes {
			t.add(n, key)
		}
		return t
	}
	t.Values, t.earlier, t.depth = slices.Clip(earlier.Values), earlier, earlier.depth+1
	rest := earlier.Domains
	for _, name := range slices.Sorted(slices.Values(c.added)) {
		at, _ := FindNode(nodes, name)
		before := at - len(t.Domains)
		t.Domains, rest = append(t.Domains, rest[:before]...), rest[before:]
		t.add(nodes[at], key)
	}
	t.Domains = append(t.Domains, rest...)
	return t
}
