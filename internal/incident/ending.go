package incident

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

// podsRemoved is the ending when nothing better is known.
const podsRemoved layout.Ending = "the waiting pods were deleted"

// outcomeOf gives the ending that has been proved while the workload settles, if any. It is kept,
// because a short pod finishes and a finished Job is cleaned away.
func outcomeOf(in incident, o observation) layout.Ending {
	switch {
	case in.Outcome == layout.Scheduled, o.Running > in.Placed:
		return layout.Scheduled
	case o.JobEnded.IsZero(), o.JobEnded.Before(in.Since):
		return in.Outcome
	case o.JobFailure == "":
		return layout.Scheduled
	case o.JobFailure != batchv1.JobReasonDeadlineExceeded && (boundAtTheEnd(in, o) || in.Finding.Cause == diagnose.NotStarted):
		return layout.Scheduled // The pods ran, and crashed.
	}
	return layout.JobFailed
}

func endingOf(in incident, o observation) layout.Ending {
	return cmp.Or(in.Outcome, likelyEnding(in, o))
}

func likelyEnding(in incident, o observation) layout.Ending {
	// A Job also wants fewer pods as they finish, and a CronJob as its runs do.
	kind, bound := in.Workload.Kind, boundAtTheEnd(in, o)
	finishing := kind == "CronJob" || kind == "Job" && bound
	switch {
	case !o.Exists:
		return layout.Deleted
	case o.PodKept:
		return layout.Scheduled
	case o.Desired < in.Wanted && !finishing:
		return layout.ScaledAway
	case bound:
		return layout.Scheduled
	}
	return podsRemoved
}

// boundAtTheEnd allows a minute: a binding's signal and the cache's news of it come by different roads.
func boundAtTheEnd(in incident, o observation) bool {
	return o.BoundAt.After(in.HealthySince.Add(-time.Minute))
}
