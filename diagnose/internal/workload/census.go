package workload

import "time"

// Census counts a workload's pods by what they are doing.
type Census struct {
	Running, Unbound, Gated, Starting int
	// Outdated counts the running pods of an earlier template.
	Outdated int
	// PendingSince is when the longest wait of any kind began; UnboundSince, the longest for a node.
	PendingSince, UnboundSince time.Time
}

// Census counts the pods that are not being deleted.
func (s *Subject) Census() Census {
	var c Census
	for _, p := range s.Live() {
		switch {
		case p.Wait == nil:
			if c.Running++; !s.current(p) {
				c.Outdated++
			}
			continue
		case p.Node != "":
			c.Starting++
		case p.Spec.Gated:
			c.Gated++
		default:
			c.Unbound++
			c.UnboundSince = Earliest(c.UnboundSince, p.Wait.Since)
		}
		c.PendingSince = Earliest(c.PendingSince, p.Wait.Since)
	}
	return c
}

// Earliest returns the earlier of two times, where zero means none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
