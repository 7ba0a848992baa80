package workload

import (
	"cmp"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// Census counts a workload's pods by what they are doing.
type Census struct {
	Running, Unbound, Gated, Starting int
	// Outdated counts the running pods of an earlier template.
	Outdated int
	// Priority is the highest among the unbound pods.
	Priority int32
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
			if c.Unbound++; c.Unbound == 1 || p.Spec.Priority > c.Priority {
				c.Priority = p.Spec.Priority
			}
			c.UnboundSince = Earliest(c.UnboundSince, p.Wait.Since)
		}
		c.PendingSince = Earliest(c.PendingSince, p.Wait.Since)
	}
	return c
}

// LastBound is about when one of its pods last got a node, or zero if none has one.
func (s *Subject) LastBound() time.Time {
	var last time.Time
	for _, p := range s.Pods {
		if p.Node == "" {
			continue
		}
		at := cmp.Or(p.Started, p.Created)
		if p.Wait != nil {
			at = p.Wait.Since
		}
		if at.After(last) {
			last = at
		}
	}
	return last
}

// Typical returns a pod whose labels stand for the workload's, or nil.
func (s *Subject) Typical() *cluster.Pod {
	switch {
	case s.Waiting != nil:
		return s.Waiting
	case len(s.Pods) > 0:
		return s.Pods[0]
	case s.Owner != nil:
		return s.Owner.Template
	default:
		return nil
	}
}

// Earliest returns the earlier of two times, where zero means none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
