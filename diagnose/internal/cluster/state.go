// Package cluster is a compact model of what scheduling reads.
//
// Everything that a State holds is immutable and its trees are copy-on-write, so one Fork serves
// both as a reader's snapshot and as a hypothetical world that costs only what it touches.
package cluster

import (
	"cmp"
	"iter"
	"maps"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

// State is a cluster. Any number of goroutines may read or Fork it while nobody writes to it.
type State struct {
	// mu covers the two things that readers change: the trees' sharing marks and nodeList.
	mu       sync.Mutex
	nodeList nodeList

	topologies *topologies

	nodes     *btree.Map[string, *Node]
	pods      *btree.BTreeG[*Pod]
	byOwner   *btree.BTreeG[*Pod]
	byLabels  *btree.BTreeG[*Pod]
	pending   *btree.BTreeG[*Pod]
	nominated *btree.BTreeG[*Pod]
	leaving   *btree.BTreeG[*Pod]
	repellers *btree.BTreeG[repeller]
	labelSets *btree.BTreeG[labelEntry]
	objects   *btree.BTreeG[entry]
	children  *btree.BTreeG[*Owner]
	events    *btree.BTreeG[*Event]

	unreadable map[string]string
}

// New returns an empty cluster.
func New() *State {
	return &State{
		topologies: &topologies{},
		nodes:      &btree.Map[string, *Node]{},
		pods:       newTree(byKey),
		pending:    newTree(byKey),
		nominated:  newTree(byKey),
		leaving:    newTree(byKey),
		byOwner: newTree(func(a, b *Pod) int {
			if c := compareRefs(a.Namespace, a.Owner, b.Namespace, b.Owner); c != 0 {
				return c
			}
			return byKey(a, b)
		}),
		byLabels: newTree(func(a, b *Pod) int {
			if c := cmp.Compare(a.Labels.id, b.Labels.id); c != 0 {
				return c
			}
			return byKey(a, b)
		}),
		repellers: newTree(compareRepellers),
		labelSets: newTree(compareLabelEntries),
		objects:   newTree(compareEntries),
		children: newTree(func(a, b *Owner) int {
			return cmp.Or(compareRefs(a.Namespace, a.Controller, b.Namespace, b.Controller), compareRefs("", a.Ref, "", b.Ref))
		}),
		events: newTree(func(a, b *Event) int {
			return cmp.Or(compareRefs(a.Namespace, a.About, b.Namespace, b.About), strings.Compare(a.name, b.name))
		}),
	}
}

// Fork returns a copy that can change without touching s. It takes constant time, unless a node has
// come or gone since the last.
func (s *State) Fork() *State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &State{
		nodeList:   s.shareNodes(),
		topologies: s.topologies,
		nodes:      s.nodes.Copy(),
		pods:       s.pods.Copy(),
		byOwner:    s.byOwner.Copy(),
		byLabels:   s.byLabels.Copy(),
		pending:    s.pending.Copy(),
		nominated:  s.nominated.Copy(),
		leaving:    s.leaving.Copy(),
		repellers:  s.repellers.Copy(),
		labelSets:  s.labelSets.Copy(),
		objects:    s.objects.Copy(),
		children:   s.children.Copy(),
		events:     s.events.Copy(),
		unreadable: s.unreadable,
	}
}

// SetUnreadable records why a kind could not be listed. An empty reason clears the record.
func (s *State) SetUnreadable(kind, reason string) {
	next := map[string]string{}
	maps.Copy(next, s.unreadable)
	next[kind] = reason
	s.unreadable = next
}

// Unreadable says why a kind could not be listed, or "" when it could.
func (s *State) Unreadable(kind string) string { return s.unreadable[kind] }

// Ref names an object within a namespace that is known from context.
type Ref struct{ Kind, Name string }

func compareRefs(aNamespace string, a Ref, bNamespace string, b Ref) int {
	if aNamespace != bNamespace {
		return strings.Compare(aNamespace, bNamespace)
	}
	if a.Kind != b.Kind {
		return strings.Compare(a.Kind, b.Kind)
	}
	return strings.Compare(a.Name, b.Name)
}

func byKey(a, b *Pod) int { return strings.Compare(a.Key, b.Key) }

func newTree[T any](compare func(a, b T) int) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(func(a, b T) bool { return compare(a, b) < 0 }, btree.Options{NoLocks: true})
}

// run yields a tree's items from a starting point for as long as they belong together.
func run[T any](tree *btree.BTreeG[T], from T, belongs func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		tree.Ascend(from, func(item T) bool { return belongs(item) && yield(item) })
	}
}

// first returns a tree's first item from a starting point on.
func first[T any](tree *btree.BTreeG[T], from T) (item T, found bool) {
	tree.Ascend(from, func(next T) bool {
		item, found = next, true
		return false
	})
	return item, found
}
