package source

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/whypending/whypending/internal/version"
)

// Snapshot is a Sink that gathers objects, scrubbed of what a bug report shouldn't carry, into a
// file that Files reads.
type Snapshot struct {
	Options

	mu         sync.Mutex
	items      map[itemKey][]byte
	unreadable map[string]string
	err        error
}

type itemKey struct{ kind, namespace, name string }

// Upsert adds a scrubbed copy of the object.
func (s *Snapshot) Upsert(obj runtime.Object) {
	clean, ok := obj.DeepCopyObject().(object)
	if !ok || !wanted(clean) {
		return
	}
	key := itemKey{clean.GetObjectKind().GroupVersionKind().Kind, clean.GetNamespace(), clean.GetName()}
	if key.kind == "ConfigMap" && !slices.Contains(s.ConfigMaps(), types.NamespacedName{Namespace: key.namespace, Name: key.name}) {
		return
	}
	scrub(clean)
	text, err := json.Marshal(clean)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items == nil {
		s.items = map[itemKey][]byte{}
	}
	s.items[key], s.err = text, cmp.Or(s.err, err)
}

// SetUnreadable records why a kind is missing.
func (s *Snapshot) SetUnreadable(kind, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unreadable == nil {
		s.unreadable = map[string]string{}
	}
	s.unreadable[kind] = reason
}

// WriteJSON writes a List with an item on each line.
func (s *Snapshot) WriteJSON(w io.Writer, takenAt time.Time) error {
	items, err := s.sorted(takenAt)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	separator := `{"apiVersion":"v1","kind":"List","items":[`
	for _, item := range items {
		fmt.Fprintf(out, "%s\n%s", separator, item)
		separator = ","
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// WriteYAML writes a List as kubectl lays it out.
func (s *Snapshot) WriteYAML(w io.Writer, takenAt time.Time) error {
	items, err := s.sorted(takenAt)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "apiVersion: v1\nitems:\n")
	for batch := range slices.Chunk(items, batchSize) {
		converted, err := inParallel(batch, func(item []byte) ([]byte, error) {
			return yaml.JSONToYAML(slices.Concat([]byte("["), item, []byte("]")))
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", slices.Concat(converted...))
	}
	fmt.Fprint(out, "kind: List\n")
	return out.Flush()
}

// sorted gives the header and then the objects, in an order that makes two snapshots easy to compare.
func (s *Snapshot) sorted(takenAt time.Time) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := header{TakenAt: takenAt.UTC(), WrittenBy: version.String(), Unreadable: s.unreadable}
	h.SetGroupVersionKind(headerKind)
	first, err := json.Marshal(h)
	items := [][]byte{first}
	for _, key := range slices.SortedFunc(maps.Keys(s.items), func(a, b itemKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	}) {
		items = append(items, s.items[key])
	}
	return items, cmp.Or(s.err, err)
}
