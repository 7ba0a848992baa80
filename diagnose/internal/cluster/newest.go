package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Newest is the latest creation, condition or event time.
func (s *State) Newest() time.Time {
	var newest time.Time
	see := func(times ...time.Time) {
		for _, t := range times {
			if t.After(newest) {
				newest = t
			}
		}
	}
	for p := range s.Pods() {
		see(p.Created, p.Started)
		if p.Wait != nil {
			see(p.Wait.Since)
		}
	}
	for _, n := range s.Nodes() {
		see(n.Object.CreationTimestamp.Time)
		for _, c := range n.Object.Status.Conditions {
			see(c.LastTransitionTime.Time)
		}
	}
	for e := range s.objects.Scan {
		switch value := e.value.(type) {
		case *Owner:
			see(value.Created, value.FailedSince)
		case *Event:
			see(value.Last)
		case metav1.Object:
			see(value.GetCreationTimestamp().Time)
		}
	}
	return newest
}
