// Package replay decides whether every replica of a workload ends up running: admission, today's
// nodes, preemption, the autoscaler and the rollout, in the order in which a pod meets them.
// Plain questions, what-ifs and fixes are all judged by it.
package replay

import (
	"context"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/rollout"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Options say what a replay may count on.
type Options struct {
	// Unaided leaves out preemption and the autoscaler.
	Unaided bool
	// ByHand has someone delete the pods that the controller won't replace, as a fix's commands do.
	ByHand bool
	// Thorough simulates the rollout even when the replicas are known not to fit, and asks whether a stall is certain.
	Thorough bool

	// yielding serves other Pending pods of the same priority first too.
	yielding bool
}

// Outcome is how a workload ends up.
type Outcome struct {
	change.World
	// Layout's Trial also has the replicas that preempt, and lacks their Victims.
	Layout    workload.Layout
	Admission Admission
	Victims   []*cluster.Pod
	// Violations counts the Victims that a disruption budget would rather keep.
	Violations int
	// Waiting are the replicas that today's nodes can't take, even by preemption.
	Waiting []*cluster.Pod
	// Short counts those of Waiting that no autoscaler would surely help.
	Short   int
	Rollout rollout.Result
	// Surge is set when the rollout needs a node from the autoscaler for a while.
	Surge *scaleup.Prediction

	prediction *scaleup.Prediction
	grown      []*cluster.Node
	opts       Options
	// ahead took room from the replicas, and untried might have, past mostRivals.
	ahead, untried []*cluster.Pod
}

// Play goes on from the subject's layout, whose trial it takes over.
func Play(ctx context.Context, w change.World, layout workload.Layout, opts Options) *Outcome {
	o := place(ctx, w, layout, opts)
	o.Admission = admit(w.State, w.Subject, layout.Desired)
	if opts.Thorough || o.Placed() {
		o.roll(ctx, opts)
		o.tryDeleting(ctx, opts)
	}
	return o
}

func place(ctx context.Context, w change.World, layout workload.Layout, opts Options) *Outcome {
	o := &Outcome{World: w, Layout: layout, opts: opts}
	o.giveWay()
	o.Waiting = o.Layout.Unplaced
	if !opts.Unaided {
		o.preempt(ctx)
	}
	if o.Short = len(o.Waiting); o.Short > 0 && !opts.Unaided && w.Fleet.Found() {
		o.Short -= o.Prediction().Helped
		o.grown = o.Prediction().Nodes
	}
	return o
}

// Placed reports whether every replica is admitted and gets a node, rollout aside.
func (o *Outcome) Placed() bool { return o.Short == 0 && o.Admission.Admitted >= o.Layout.Desired }

// Runs reports whether every replica ends up running.
func (o *Outcome) Runs() bool {
	return o.Placed() && o.Rollout.Verdict != report.Stalls && !o.Subject.Model.Spec.Gated
}

// Scales reports whether the outcome counts on nodes that an autoscaler has yet to add.
func (o *Outcome) Scales() bool { return o.Short < len(o.Waiting) }

// Prediction is what the autoscalers would do for Waiting.
func (o *Outcome) Prediction() *scaleup.Prediction {
	if o.prediction == nil {
		o.prediction = o.predict(o.Layout.Trial, o.Waiting)
		if len(o.Waiting) > 0 && len(o.Victims) > 0 {
			o.prediction.AfterPreemption()
		}
	}
	return o.prediction
}

// Evicted lists the pods of other workloads that the replicas preempt.
func (o *Outcome) Evicted() []*cluster.Pod {
	if len(o.Rollout.Evicted) > len(o.Victims) {
		return o.Rollout.Evicted
	}
	return o.Victims
}

func (o *Outcome) preempt(ctx context.Context) {
	// The scheduler compares up to a hundred nodes. A few are enough to know that one will do.
	const compared = 8
	trial := o.Layout.Trial
	defer trial.Use(trial.Pod())
	var waiting []*cluster.Pod
	cleared := -1
	for r, replica := range o.Waiting {
		if trial.Use(replica); cleared >= 0 && trial.Fits(cleared) {
			trial.Add(replica, cleared)
			continue
		}
		evictions := trial.Preempt(compared)
		if len(evictions) == 0 {
			if waiting = append(waiting, replica); ctx.Err() != nil || replica.Pin == "" && len(replica.Claims) == 0 {
				waiting = append(waiting, o.Waiting[r+1:]...)
				break
			}
			continue
		}
		best := evictions[0]
		trial.Evict(best.Victims...)
		trial.Add(replica, best.Node)
		o.Victims, o.Violations, cleared = append(o.Victims, best.Victims...), o.Violations+best.Violations, best.Node
	}
	o.Waiting = waiting
}

func (o *Outcome) roll(ctx context.Context, opts Options) {
	simulate := func(nodes []*cluster.Node) rollout.Result {
		return rollout.Simulate(ctx, withNodes(o.State, nodes), o.Subject, rollout.Options{Preempt: !opts.Unaided, ByHand: opts.ByHand, StopAtStall: !opts.Thorough})
	}
	o.Rollout = simulate(o.grown)
	if stall := o.Rollout.Stall; stall == nil || stall.Hold != rollout.NoNode || opts.Unaided || !o.Fleet.Found() || o.Short > 0 {
		return
	}
	// New pods that wait beside the old ones call up nodes that the final layout doesn't need.
	trial, waiting := o.Crowded()
	surge := o.predict(trial, waiting[:min(len(waiting), len(o.Waiting)+max(o.Rollout.Stall.NewPending, 1))])
	if len(surge.Nodes) == 0 {
		return
	}
	if helped := simulate(surge.Nodes); helped.Verdict == report.Completes {
		o.Rollout, o.Surge = helped, surge
	}
}

// tryDeleting checks that deleting the pods which a rollout waits for would let it finish.
func (o *Outcome) tryDeleting(ctx context.Context, opts Options) {
	if r := o.Rollout; opts.ByHand || r.Stall == nil || r.Stall.Hold != rollout.Deletion || r.Recreate || len(r.Delete) == 0 {
		return
	}
	deleted := *o
	opts.ByHand = true
	deleted.roll(ctx, opts)
	o.Rollout = o.Rollout.Then(deleted.Rollout)
}

// Crowded is the cluster as a rollout meets it: the old pods in place, and as many new ones beside
// them as fit. It also returns the new pods that don't.
func (o *Outcome) Crowded() (*fit.Trial, []*cluster.Pod) {
	trial, replicas := fit.New(o.State, o.Subject.Model), o.Subject.Replicas(o.State)
	var waiting []*cluster.Pod
	for r, node := range trial.Place(replicas) {
		if node < 0 {
			waiting = append(waiting, replicas[r])
		}
	}
	return trial, waiting
}

func withNodes(state *cluster.State, nodes []*cluster.Node) *cluster.State {
	if len(nodes) == 0 {
		return state
	}
	fork := state.Fork()
	for _, n := range nodes {
		fork.SetNode(n.Object)
		for _, p := range n.Pods {
			fork.SetPod(p.On(n.Name))
		}
	}
	return fork
}

// MostHeadroom is where the count of spare room stops.
const MostHeadroom = 50

// Headroom counts the further replicas that today's nodes and the quota would take, up to MostHeadroom.
func (o *Outcome) Headroom() int {
	trial := o.Layout.Trial
	extra := make([]*cluster.Pod, min(MostHeadroom, o.Admission.Spare))
	for i := range extra {
		extra[i] = o.Subject.Replica(o.Layout.Desired + i)
	}
	room := 0
	for r, node := range slices.Backward(trial.Place(extra)) {
		if node >= 0 {
			room++
			trial.Remove(extra[r], node)
		}
	}
	return room
}
