package source

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// memory is a Store that keeps objects by "Kind namespace/name".
type memory struct {
	mu         sync.Mutex
	objects    map[string]object
	unreadable map[string]string
}

func newMemory() *memory {
	return &memory{objects: map[string]object{}, unreadable: map[string]string{}}
}

func keyOf(obj runtime.Object) string {
	o := obj.(object)
	return o.GetObjectKind().GroupVersionKind().Kind + " " + o.GetNamespace() + "/" + o.GetName()
}

func (m *memory) Upsert(obj runtime.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects[keyOf(obj)] = obj.(object)
}

func (m *memory) Delete(obj runtime.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, keyOf(obj))
}

func (m *memory) Retain(kind string, keep func(namespace, name string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.objects, func(key string, o object) bool {
		return strings.HasPrefix(key, kind+" ") && !keep(o.GetNamespace(), o.GetName())
	})
}

func (m *memory) SetUnreadable(kind, reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unreadable[kind] = reason; reason == "" {
		delete(m.unreadable, kind)
	}
}

// String lists the objects, and then the unreadable kinds.
func (m *memory) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	lines := slices.Sorted(maps.Keys(m.objects))
	for _, kind := range slices.Sorted(maps.Keys(m.unreadable)) {
		lines = append(lines, kind+": "+m.unreadable[kind])
	}
	return strings.Join(lines, ", ")
}

// await waits until got gives a text that matches.
func await(t *testing.T, got func() string, matches func(string) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !matches(got()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still %q", got())
		}
	}
}

func is(want string) func(string) bool { return func(got string) bool { return got == want } }

func has(want string) func(string) bool {
	return func(got string) bool { return strings.Contains(got, want) }
}
