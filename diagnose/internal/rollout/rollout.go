// Package rollout steps a workload's controller from today's pods to its template.
//
// A controller and the scheduler play a game: which old pod leaves, and which node a new one gets,
// are theirs to choose. Completes needs a proof that no choice stalls, by counting room (probe.go)
// or by trying every choice (search.go). docs/rollouts.md has the rules.
package rollout

import (
	"context"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Simulate says where a workload's rollout ends. It changes neither the state nor the subject.
func Simulate(ctx context.Context, state *cluster.State, s *workload.Subject, opts Options) Result {
	sc := newScene(ctx, state, reading{subject: s}, opts)
	others := sc.otherReadings()
	result := sc.play()
	for _, other := range others {
		result = hedged(result, newScene(ctx, state, other, opts).play(), other.condition)
	}
	return result
}

func (sc *scene) play() Result {
	if sc.Changed || len(sc.old) > 0 {
		if sc.roll(); !sc.opts.StopAtStall {
			sc.doubtQuota()
			sc.describe()
		}
	}
	return sc.result
}

func (sc *scene) roll() {
	switch kind := sc.OwnerKind(); {
	case kind == "Deployment" && sc.Strategy.Paused:
		sc.stop(Paused)
	case kind == "Deployment" && sc.unscalable():
		sc.stop(Unscalable)
	case kind == "Deployment" && sc.Strategy.Type == cluster.Recreate:
		sc.replace(sc.old)
	case kind == "Deployment":
		sc.settle(newDeployment(sc))
	case kind == "StatefulSet":
		sc.rollStatefulSet()
	case kind == "DaemonSet":
		sc.rollDaemonSet()
	case kind == "ReplicaSet", kind == "ReplicationController":
		if stuck := only(sc.old, isUnready); sc.byHand(stuck) {
			sc.replace(stuck)
		}
	case kind == "Job", kind == "CronJob", sc.Kind == "Pod":
		sc.recreate()
	default:
		sc.result.Unknown = true
	}
}

// recreate is for pods whose template can't be edited. A CronJob's next run needs no help.
func (sc *scene) recreate() {
	scheduled := sc.OwnerKind() == "CronJob"
	sc.result.Recreate = !scheduled || slices.ContainsFunc(sc.old, isUnbound)
	if sc.result.Recreate && !sc.opts.ByHand {
		sc.stop(Deletion)
		return
	}
	if sc.replace(sc.old); scheduled && !sc.result.Recreate {
		sc.result.MinAvailable = sc.result.Available
	}
}

// replace plays a rollout in which some pods go all at once, and the other old ones stay.
func (sc *scene) replace(leaving []*cluster.Pod) {
	sc.delete(leaving)
	sc.kept, sc.old = sc.old, nil
	sc.settle(newReplacement(sc))
}

// byHand is for controllers that never replace a pod. It reports whether the rollout goes on.
func (sc *scene) byHand(stuck []*cluster.Pod) bool {
	if !sc.Changed && len(stuck) == 0 {
		return false // Old pods that run are what such a workload is meant to have.
	}
	sc.result.Delete = stuck
	if !sc.opts.ByHand && len(sc.old) > 0 {
		sc.stop(Deletion)
		return false
	}
	return true
}

// stop ends the rollout where it stands today.
func (sc *scene) stop(hold Hold) {
	oldPending, newPending := len(only(sc.old, isUnbound)), len(only(sc.current, isUnbound))
	sc.result.Verdict, sc.result.Stall = report.Stalls, &Stall{
		Hold: hold, OldRunning: len(sc.old) - oldPending, OldPending: oldPending,
		NewRunning: len(sc.current) - newPending, NewPending: newPending,
	}
}
