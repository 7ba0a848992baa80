package fix

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// merged joins the asked changes and the steps, a later change taking the place of an earlier one.
func (s *search) merged(steps []step) change.Set {
	var set change.Set
	all := slices.Clone(s.Asked)
	for _, st := range steps {
		all = append(all, st.changes...)
	}
	named := false
	for _, c := range all {
		if r, resizes := c.(change.Resize); resizes {
			usual := change.Contributor(s.original, r.Resource)
			r.Container = cmp.Or(r.Container, usual)
			c, named = r, named || r.Container != usual
		}
		if i := slices.IndexFunc(set, func(earlier change.Change) bool { return change.Slot(earlier) == change.Slot(c) }); i >= 0 {
			set[i] = c
			continue
		}
		if _, retypes := c.(change.Strategy); retypes || change.KindOf(c) == report.KindStrategy && len(change.All[change.Strategy](set)) > 0 {
			set = slices.DeleteFunc(set, func(earlier change.Change) bool { return change.KindOf(earlier) == report.KindStrategy })
		}
		set = append(set, c)
	}
	named = named || s.misleads(set)
	for i, c := range set {
		if r, resizes := c.(change.Resize); resizes && !named {
			r.Container = ""
			set[i] = r
		}
	}
	return set
}

// misleads reports whether a reader would take a resize that a fix adds for the first container's, and be wrong.
func (s *search) misleads(set change.Set) bool {
	resizes := change.All[change.Resize](set)
	elsewhere := func(r change.Resize) bool {
		return !slices.Contains(s.Asked, change.Change(change.Resize{Resource: r.Resource, Value: r.Value})) &&
			len(s.original.Containers) > 0 && r.Container != s.original.Containers[0].Name
	}
	// No word names the pod-level resources, so they can't stand beside a named container.
	return slices.ContainsFunc(resizes, elsewhere) && !slices.ContainsFunc(resizes, func(r change.Resize) bool { return r.Container == "" })
}
