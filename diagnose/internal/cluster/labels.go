package cluster

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Labels is a set of labels in a namespace, shared by all the pods that carry it.
// It is a labels.Labels.
type Labels struct {
	id        uint64
	namespace string
	// pairs holds key, value, key, value…: a third the size of a map.
	pairs []string
}

var labelInterner interner[Labels]

// NewLabels returns the shared copy of a set.
func NewLabels(namespace string, set map[string]string) *Labels {
	key := []byte(namespace)
	for _, k := range slices.Sorted(maps.Keys(set)) {
		key = append(append(append(append(key, 0), k...), 0), strings.ReplaceAll(set[k], "\x00", "")...)
	}
	return labelInterner.get(key, func(key string, id uint64) *Labels {
		parts := strings.Split(key, "\x00")
		return &Labels{id: id, namespace: parts[0], pairs: parts[1:]}
	})
}

// Lookup returns a label's value, and whether it is there.
func (l *Labels) Lookup(key string) (string, bool) {
	for i := 0; i+1 < len(l.pairs); i += 2 {
		if l.pairs[i] == key {
			return l.pairs[i+1], true
		}
	}
	return "", false
}

// Has reports whether a label is there.
func (l *Labels) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

// Get returns a label's value, or "".
func (l *Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Len counts the labels.
func (l *Labels) Len() int { return len(l.pairs) / 2 }

// All yields each label, by key.
func (l *Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := 0; i+1 < len(l.pairs) && yield(l.pairs[i], l.pairs[i+1]); {
			i += 2
		}
	}
}

// Map returns a copy to keep or change.
func (l *Labels) Map() map[string]string { return maps.Collect(l.All()) }

// Selector compiles a label selector. A nil or malformed one matches nothing.
func Selector(selector *metav1.LabelSelector) labels.Selector {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return compiled
}

// labelEntry indexes a set under one of its labels, or under none (pair < 0) to list a namespace's sets.
type labelEntry struct {
	set  *Labels
	pair int
}

func (e labelEntry) label() Ref {
	if e.pair < 0 {
		return Ref{}
	}
	return Ref{e.set.pairs[e.pair], e.set.pairs[e.pair+1]}
}

func compareLabelEntries(a, b labelEntry) int {
	return cmp.Or(compareRefs(a.set.namespace, a.label(), b.set.namespace, b.label()), cmp.Compare(a.set.id, b.set.id))
}

func (l *Labels) entries() iter.Seq[labelEntry] {
	return func(yield func(labelEntry) bool) {
		for pair := -2; pair+1 < len(l.pairs) && yield(labelEntry{l, pair}); {
			pair += 2
		}
	}
}

// Matching yields the bound pods of a namespace that a selector picks.
// It tests each set of labels once, however many replicas carry it.
func (s *State) Matching(namespace string, selector labels.Selector) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, from := range startingPoints(namespace, selector) {
			sameLabel := func(e labelEntry) bool { return e.set.namespace == namespace && e.label() == from.label() }
			for e := range run(s.labelSets, from, sameLabel) {
				if !selector.Matches(e.set) {
					continue
				}
				for pod := range s.carrying(e.set) {
					if !yield(pod) {
						return
					}
				}
			}
		}
	}
}

// startingPoints picks the index runs that hold every set which the selector could match.
func startingPoints(namespace string, selector labels.Selector) []labelEntry {
	var points []labelEntry
	for _, label := range requiredLabels(selector) {
		if label == (Ref{}) {
			return []labelEntry{{set: &Labels{namespace: namespace}, pair: -2}}
		}
		points = append(points, labelEntry{set: &Labels{namespace: namespace, pairs: []string{label.Kind, label.Name}}})
	}
	return points
}

func (s *State) carrying(set *Labels) iter.Seq[*Pod] {
	return run(s.byLabels, &Pod{Labels: set}, func(p *Pod) bool { return p.Labels == set })
}

func (s *State) isCarried(set *Labels) bool {
	p, found := first(s.byLabels, &Pod{Labels: set})
	return found && p.Labels == set
}
