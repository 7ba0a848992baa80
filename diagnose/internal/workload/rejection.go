package workload

import (
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// Rejection is a controller's failure to create pods.
type Rejection struct {
	Missing int
	Message string
	Since   time.Time
}

func rejectionOf(state *cluster.State, f family) *Rejection {
	var all *Rejection
	for _, o := range f.owners {
		r := RejectionBy(state, o)
		if r == nil {
			continue
		}
		if all != nil {
			r.Missing += all.Missing
		}
		all = r
	}
	return all
}

// RejectionBy says whether one controller lacks pods because creating them fails, or returns nil.
func RejectionBy(state *cluster.State, o *cluster.Owner) *Rejection {
	r := Rejection{Missing: o.Replicas, Message: o.Failure, Since: o.FailedSince}
	if r.Missing == 0 || o.Kind == "Deployment" || o.Kind == "CronJob" {
		return nil
	}
	var lastCreated time.Time
	for p := range state.PodsOf(o.Namespace, o.Ref) {
		if !p.Terminating {
			r.Missing--
		}
		if p.Created.After(lastCreated) {
			lastCreated = p.Created
		}
	}
	if r.Missing <= 0 {
		return nil
	}
	// A ReplicaSet keeps a condition. The others leave only events, which a later success outdates.
	if r.Message == "" && o.Kind != "ReplicaSet" {
		for _, e := range state.EventsAbout(o.Namespace, o.Ref, o.UID) {
			if e.Reason != "FailedCreate" || e.Last.Before(lastCreated) {
				continue
			}
			if r.Message == "" {
				r.Message = e.Message
			}
			r.Since = e.First
		}
	}
	if r.Message == "" {
		return nil
	}
	return &r
}
