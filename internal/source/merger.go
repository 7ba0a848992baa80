package source

import (
	"hash/maphash"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// merger applies a listing, and the watch that began with it, to the store. The watch is never
// older than the listing, so it wins.
type merger struct {
	feed  feed
	store Store
	seed  maphash.Seed

	mu sync.Mutex
	// seen holds a hash of each name met, a tenth of the size of the names. It is nil once the
	// listing has ended.
	seen map[uint64]struct{}
}

func newMerger(f feed, store Store) *merger {
	return &merger{feed: f, store: store, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
}

func (m *merger) listed(obj runtime.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.firstSight(obj) {
		m.store.Upsert(obj)
	}
}

func (m *merger) watched(event watch.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seen != nil {
		m.firstSight(event.Object)
	}
	if event.Type == watch.Deleted {
		m.store.Delete(event.Object)
	} else {
		m.store.Upsert(event.Object)
	}
}

// endListing drops what was deleted while nobody watched.
func (m *merger) endListing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store.Retain(m.feed.Kind, func(namespace, name string) bool {
		_, seen := m.seen[m.hash(namespace, name)]
		return seen || !m.feed.covers(namespace, name)
	})
	m.seen = nil
}

func (m *merger) complete() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen == nil
}

func (m *merger) firstSight(obj runtime.Object) bool {
	object, ok := obj.(metav1.Object)
	if !ok {
		return false
	}
	hash := m.hash(object.GetNamespace(), object.GetName())
	_, seen := m.seen[hash]
	m.seen[hash] = struct{}{}
	return !seen
}

func (m *merger) hash(namespace, name string) uint64 {
	return maphash.Comparable(m.seed, types.NamespacedName{Namespace: namespace, Name: name})
}
