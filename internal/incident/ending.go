package incident

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/whypending/whypending/chat"
)

// podsRemoved is the ending when nothing better is known.
const podsRemoved chat.Ending = "the waiting pods were deleted"

// outcomeOf gives the ending that has been proved while the workload settles, if any. It is kept,
// because a short pod finishes and a finished Job is cleaned away.
func outcomeOf(in incident, o observation) chat.Ending {
	switch {
	case in.Outcome == chat.Scheduled, o.Running > in.Placed:
		return chat.Scheduled
	case o.JobEnded.IsZero(), o.JobEnded.Before(in.Since):
		return in.Outcome
	case o.JobFailure == "":
		return chat.Scheduled
	case o.JobFailure != batchv1.JobReasonDeadlineExceeded && (boundAtTheEnd(in, o) || in.Finding.Cause == notStarted):
		return chat.Scheduled // The pods ran, and crashed.
	}
	return chat.JobFailed
}

func endingOf(in incident, o observation) chat.Ending {
	return cmp.Or(in.Outcome, likelyEnding(in, o))
}

func likelyEnding(in incident, o observation) chat.Ending {
	// A Job also wants fewer pods as they finish, and a CronJob as its runs do.
	kind, bound := in.Workload.Kind, boundAtTheEnd(in, o)
	finishing := kind == "CronJob" || kind == "Job" && bound
	switch {
	case !o.Exists:
		return chat.Deleted
	case o.PodKept:
		return chat.Scheduled
	case o.Desired < in.Wanted && !finishing:
		return chat.ScaledAway
	case bound:
		return chat.Scheduled
	}
	return podsRemoved
}

// boundAtTheEnd allows a minute: a binding's signal and the cache's news of it come by different roads.
func boundAtTheEnd(in incident, o observation) bool {
	return o.BoundAt.After(in.HealthySince.Add(-time.Minute))
}
