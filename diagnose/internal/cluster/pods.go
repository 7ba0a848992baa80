package cluster

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// SetPod adds a pod, or replaces the one with its name.
func (s *State) SetPod(p *Pod) {
	s.DeletePod(p.Namespace, p.Name)
	if p.Node != "" {
		if !s.isCarried(p.Labels) {
			for e := range p.Labels.entries() {
				s.labelSets.Set(e)
			}
		}
		for _, r := range repellersOf(p) {
			s.repellers.Set(r)
		}
		s.putNode(s.nodeOrPlaceholder(p.Node).With(p))
	}
	for _, index := range s.indexesOf(p) {
		index.Set(p)
	}
}

// DeletePod removes a pod, if it is there.
func (s *State) DeletePod(namespace, name string) {
	p := s.Pod(namespace, name)
	if p == nil {
		return
	}
	for _, index := range s.indexesOf(p) {
		index.Delete(p)
	}
	if p.Node != "" {
		if !s.isCarried(p.Labels) {
			for e := range p.Labels.entries() {
				s.labelSets.Delete(e)
			}
		}
		for _, r := range repellersOf(p) {
			s.repellers.Delete(r)
		}
		s.putNode(s.nodeOrPlaceholder(p.Node).Without(p))
	}
}

func (s *State) indexesOf(p *Pod) []*btree.BTreeG[*Pod] {
	indexes := append(make([]*btree.BTreeG[*Pod], 0, 5), s.pods, s.byOwner)
	if p.Wait != nil && !p.Terminating {
		indexes = append(indexes, s.pending)
	}
	if p.Nominated != "" {
		indexes = append(indexes, s.nominated)
	}
	if p.Node != "" {
		indexes = append(indexes, s.byLabels)
		if p.Terminating {
			indexes = append(indexes, s.leaving)
		}
	}
	return indexes
}

// Pod returns a pod, or nil.
func (s *State) Pod(namespace, name string) *Pod {
	p, _ := s.pods.Get(&Pod{Key: namespace + "/" + name})
	return p
}

// Pods yields every pod.
func (s *State) Pods() iter.Seq[*Pod] { return s.pods.Scan }

// PodsIn yields a namespace's pods, by name.
func (s *State) PodsIn(namespace string) iter.Seq[*Pod] {
	return run(s.pods, &Pod{Key: namespace + "/"}, func(p *Pod) bool { return p.Namespace == namespace })
}

// PodsOf yields the pods that an object controls directly.
func (s *State) PodsOf(namespace string, owner Ref) iter.Seq[*Pod] {
	return run(s.byOwner, &Pod{Namespace: namespace, Owner: owner}, func(p *Pod) bool {
		return p.Namespace == namespace && p.Owner == owner
	})
}

// PodsOfAny yields the pods whose controller has this kind and a name with this prefix.
func (s *State) PodsOfAny(namespace, kind, prefix string) iter.Seq[*Pod] {
	return run(s.byOwner, &Pod{Namespace: namespace, Owner: Ref{kind, prefix}}, func(p *Pod) bool {
		return p.Namespace == namespace && p.Owner.Kind == kind && strings.HasPrefix(p.Owner.Name, prefix)
	})
}

// Pending yields the pods in phase Pending, bound or not, that are not being deleted.
func (s *State) Pending() iter.Seq[*Pod] { return s.pending.Scan }

// Leaving yields the bound pods that are being deleted.
func (s *State) Leaving() iter.Seq[*Pod] { return s.leaving.Scan }

// Nominated yields the unbound pods for which the scheduler is clearing a node.
func (s *State) Nominated() iter.Seq[*Pod] { return s.nominated.Scan }
