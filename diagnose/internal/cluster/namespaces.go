package cluster

import "slices"

// Inhabited lists the namespaces that hold a pod or a controller.
func (s *State) Inhabited() []string {
	var names []string
	// "0" sorts just after the "/" of a key, so each step skips a whole namespace.
	for p, found := first(s.pods, &Pod{}); found; p, found = first(s.pods, &Pod{Key: p.Namespace + "0"}) {
		names = append(names, p.Namespace)
	}
	for _, kind := range OwnerKinds {
		for e, found := first(s.objects, entry{kind: kind}); found && e.kind == kind; e, found = first(s.objects, entry{kind: kind, namespace: e.namespace + "\x00"}) {
			names = append(names, e.namespace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
