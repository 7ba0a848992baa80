package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Target is one reading of what a person typed. An empty Kind or Namespace matches any.
type Target struct{ Namespace, Kind, Name string }

var shortNames = map[string]string{
	"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet", "cj": "CronJob",
	"rs": "ReplicaSet", "rc": "ReplicationController", "po": "Pod",
}

// builtInKind reads any of kubectl's spellings, such as "deploy" or "deployments.v1.apps".
func builtInKind(word string) (string, bool) {
	name, group, _ := strings.Cut(word, ".")
	if !slices.Contains([]string{"", "v1", "v1.", "apps", "v1.apps", "batch", "v1.batch"}, group) {
		return "", false
	}
	for _, kind := range append([]string{"Pod"}, cluster.OwnerKinds...) {
		if shortNames[name] == kind || spells(name, kind) {
			return kind, true
		}
	}
	return "", false
}

func spells(word, kind string) bool {
	return strings.EqualFold(word, kind) || strings.EqualFold(word, kind+"s")
}

// ReadTarget gives the readings of a target, likeliest first: "a/b" is a kind or a namespace, and a name.
func ReadTarget(text, namespace string) ([]Target, error) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(text)), "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return nil, fmt.Errorf("%q is not a workload: write deploy/NAME, NAMESPACE/NAME or just NAME", text)
	}
	name := parts[len(parts)-1]
	if len(parts) == 1 {
		return []Target{{Namespace: namespace, Name: name}}, nil
	}
	word := parts[len(parts)-2]
	kind, builtIn := builtInKind(word)
	byKind, byNamespace := Target{namespace, cmp.Or(kind, word), name}, Target{Namespace: word, Name: name}
	switch {
	case len(parts) == 3:
		return []Target{{parts[0], byKind.Kind, name}}, nil
	case builtIn:
		return []Target{byKind, byNamespace}, nil
	default:
		return []Target{byNamespace, byKind}, nil
	}
}

// Match is a workload that a target names, with the pod if it named one.
type Match struct {
	report.Workload
	pod *cluster.Pod
}

// Subject gathers the workload. A waiting pod that was named is the one to explain.
func (m Match) Subject(state *cluster.State) *Subject {
	s := Count(state, m.Workload)
	if m.pod != nil && m.pod.Node == "" && !m.pod.Terminating {
		s.Waiting = m.pod
	}
	s.Model = s.model(state)
	return s
}

// Matches finds the top owners with the target's name or, failing that, those of the objects with it.
func (t Target) Matches(state *cluster.State) []Match {
	var matches []Match
	add := func(w report.Workload, pod *cluster.Pod) {
		if !slices.ContainsFunc(matches, func(m Match) bool { return m.Workload == w }) {
			matches = append(matches, Match{w, pod})
		}
	}
	if state.Owner(t.Namespace, cluster.Ref{Kind: t.Kind, Name: t.Name}) == nil && t.Kind != "Pod" {
		for _, w := range listed(state, t.Namespace, func(w report.Workload) bool { return w.Name == t.Name && t.allows(w.Kind) }) {
			add(w, nil)
		}
	}
	if len(matches) > 0 {
		return matches
	}
	for _, namespace := range t.namespaces(state) {
		for _, kind := range cluster.OwnerKinds {
			w := report.Workload{Kind: kind, Namespace: namespace, Name: t.Name}
			if !t.allows(kind) {
				continue
			}
			if f := familyOf(state, w); f.exists() {
				add(Top(state, namespace, RefOf(w)), nil)
			}
		}
		if pod := state.Pod(namespace, t.Name); pod != nil && t.allows("Pod") {
			add(Of(state, pod), pod)
		}
	}
	return matches
}

func (t Target) allows(kind string) bool {
	if custom, _, _ := strings.Cut(t.Kind, "."); !strings.Contains(kind, ".") && !slices.Contains(cluster.OwnerKinds, kind) && spells(custom, kind) {
		return true
	}
	return t.Kind == "" || spells(t.Kind, kind)
}

func (t Target) namespaces(state *cluster.State) []string {
	if t.Namespace != "" {
		return []string{t.Namespace}
	}
	return state.Inhabited()
}
