package rollout

import (
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/quota"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Options say what may happen besides the controller's own work. Nodes that an autoscaler would
// add belong in the State.
type Options struct {
	// StopAtStall is for a caller that only wants to know whether it surely completes.
	// Uncertain, the blocker and the sentences are then not worked out.
	StopAtStall bool
	// Preempt lets the new pods evict others of lower priority, as the scheduler would.
	Preempt bool
	// ByHand has someone delete the pods that the controller never replaces: see Result.Delete.
	ByHand bool
}

// Result is where a rollout ends.
type Result struct {
	// Verdict is empty when there is nothing to roll, and when Unknown is set.
	Verdict report.Rollout
	// Unknown is set when the pods' controller is one whose rules we don't know.
	Unknown bool
	// Uncertain is set with Stalls when other choices of the controller or scheduler may complete.
	Uncertain bool
	// OutOfTime is set, with Uncertain, when the context ended the search.
	OutOfTime bool
	// Stall is set with Stalls.
	Stall *Stall
	// Available counts the ready replicas now, and MinAvailable the fewest on the way.
	Available, MinAvailable int
	// Evicted are the pods of other workloads that the new pods preempt, in one likely run.
	Evicted []*cluster.Pod
	// Delete lists the pods that the controller won't replace until someone deletes them, after the
	// template has changed. It is filled whether or not Options.ByHand is set.
	Delete []*cluster.Pod
	// Recreate is set when the template can't be edited: the Job or bare pod must be made anew.
	Recreate bool
	// Summary is the verdict in one sentence, and Lines are the sentences that follow it.
	Summary string
	Lines   []string
}

// Hold is what a stalled rollout waits for.
type Hold int

// The holds.
const (
	// NoNode means that a new pod exists and fits nowhere.
	NoNode Hold = iota
	// Quota means that a ResourceQuota refuses to let a new pod be created.
	Quota
	// Deletion means that Result.Delete must be deleted, or the workload recreated.
	Deletion
	// Paused is a Deployment's spec.paused.
	Paused
	// Unscalable is a Recreate Deployment whose replicas changed while several ReplicaSets had pods.
	Unscalable
	// Partition is a StatefulSet's, which keeps the lower ordinals on the old template.
	Partition
	// NotReady means that a pod which has a node is not ready, and the controller waits for it.
	NotReady
	// Gated means that the new pods have a scheduling gate.
	Gated
	// Rejected means that admission refuses the new pods, for another reason than quota.
	Rejected
	// Unproved means that no stall was found, and none was ruled out. The Stall's other fields are empty.
	Unproved
)

// Stall is the state in which a rollout stops.
type Stall struct {
	Hold Hold
	// Running pods have a node, and Pending ones don't.
	OldRunning, OldPending, NewRunning, NewPending int
	// Blocker stops the new pod on Node, the closest to fitting. It is set with NoNode.
	Blocker report.Blocker
	Node    string
	// Limit is set with Quota.
	Limit quota.Line
	// SelfBlocked says that the workload's own old pods hold what the new pod needs, so that a
	// strategy which removes them first may help.
	SelfBlocked bool
}
