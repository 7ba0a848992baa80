package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Status counts a workload's pods without analysing them.
type Status struct {
	Workload Workload
	// Exists is false once neither the owner nor any of its pods is left.
	Exists           bool
	Desired, Running int
	// Unbound pods wait for a node. Gated ones are meant to wait, and are not among them.
	Unbound, Gated int
	// Starting pods have a node and are still Pending.
	Starting int
	// Rejected counts replicas that quota or admission refuses to create.
	Rejected int
	// Since is when the oldest Unbound or Rejected replica began to wait.
	Since time.Time
	// LastBound is about when one of its present pods last got a node.
	LastBound time.Time
	// JobEnded is when its newest Job ended, if it has. JobFailure is why that failed, such as
	// "DeadlineExceeded", and is empty for a success.
	JobEnded   time.Time
	JobFailure string
	// Priority is the highest among the waiting pods.
	Priority int32
	// Labels are the pods', overlaid with the owner's.
	Labels map[string]string
	// Annotations are those under whypending.io/: the namespace's, overlaid with the owner's.
	Annotations map[string]string
}

// Stuck lists each workload with a Pending or rejected replica, worst first.
func (s *Snapshot) Stuck() []Status {
	var stuck []Status
	for _, w := range workload.Stuck(s.state) {
		stuck = append(stuck, s.Status(w))
	}
	slices.SortFunc(stuck, worstFirst)
	return stuck
}

// worstFirst puts first what needs a person, then the smallest share running, then the longest wait.
func worstFirst(a, b Status) int {
	needsPerson := func(s Status) int { return min(s.Unbound+s.Rejected, 1)*2 + min(s.Starting, 1) }
	return cmp.Or(
		cmp.Compare(needsPerson(b), needsPerson(a)),
		cmp.Compare(a.Running*max(b.Desired, 1), b.Running*max(a.Desired, 1)),
		cmp.Compare(b.Priority, a.Priority),
		a.Since.Compare(b.Since),
		cmp.Compare(TargetOf(a.Workload), TargetOf(b.Workload)),
	)
}

// Status describes one workload.
func (s *Snapshot) Status(w Workload) Status {
	subject := workload.Count(s.state, w)
	if subject == nil {
		return Status{Workload: w}
	}
	c := subject.Census()
	status := Status{
		Workload: w, Exists: true, Desired: subject.Desired, Running: c.Running,
		Unbound: c.Unbound, Gated: c.Gated, Starting: c.Starting, Since: c.UnboundSince, Priority: c.Priority,
		LastBound: subject.LastBound(), JobEnded: subject.LastRun.At, JobFailure: subject.LastRun.Failure,
		Labels: map[string]string{}, Annotations: map[string]string{},
	}
	if r := subject.Rejection; r != nil {
		status.Rejected, status.Since = r.Missing, workload.Earliest(status.Since, r.Since)
	}
	if namespace := cluster.Namespaces.Get(s.state, "", w.Namespace); namespace != nil {
		maps.Copy(status.Annotations, namespace.Annotations)
	}
	if pod := subject.Typical(); pod != nil {
		maps.Insert(status.Labels, pod.Labels.All())
		maps.Insert(status.Annotations, pod.Annotations.All())
	}
	if owner := subject.Owner; owner != nil {
		maps.Insert(status.Labels, owner.Labels.All())
		maps.Insert(status.Annotations, owner.Annotations.All())
	}
	maps.DeleteFunc(status.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "whypending.io/") })
	return status
}
