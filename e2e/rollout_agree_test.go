//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/e2e/harness"
)

const (
	rolloutCasesInCI = 24
	// rolloutsAtOnce can be high, because a case mostly waits for the scheduler's next retry.
	rolloutsAtOnce = 60
	// rolloutRounds is how many what-ifs a case gets. The later ones often meet a stalled rollout.
	rolloutRounds = 3
)

// rolloutClaim is what we said of a change.
type rolloutClaim string

const (
	claimCompletes rolloutClaim = "Completes"
	claimFixes     rolloutClaim = "a fix"
	claimStalls    rolloutClaim = "Stalls"
	claimMayStall  rolloutClaim = "may stall"
	// These two are for a change that leaves nothing to roll, such as more replicas.
	claimRuns  rolloutClaim = "no rollout, all run"
	claimWaits rolloutClaim = "no rollout, some wait"
)

func (c rolloutClaim) promises() bool {
	return c == claimCompletes || c == claimFixes || c == claimRuns
}

func rolloutClaimOf(r *diagnose.Report) rolloutClaim {
	switch {
	case r.RolloutUncertain:
		return claimMayStall
	case r.Rollout != "":
		return rolloutClaim(r.Rollout)
	case r.Runs:
		return claimRuns
	default:
		return claimWaits
	}
}

type rolloutTally struct {
	sync.Mutex
	finished, stalled map[rolloutClaim]int
	kinds             map[rolloutKind]int
}

func newRolloutTally() *rolloutTally {
	return &rolloutTally{finished: map[rolloutClaim]int{}, stalled: map[rolloutClaim]int{}, kinds: map[rolloutKind]int{}}
}

func (tally *rolloutTally) add(kind rolloutKind, claim rolloutClaim, finished bool) {
	tally.Lock()
	defer tally.Unlock()
	if tally.kinds[kind]++; finished {
		tally.finished[claim]++
	} else {
		tally.stalled[claim]++
	}
}

// TestRolloutsAgreeWithControllers predicts random changes, makes them, and watches the real
// controllers and scheduler. E2E_ROLLOUT_CASES sets how many cases, and E2E_ROLLOUT_SEED the first seed.
func TestRolloutsAgreeWithControllers(t *testing.T) {
	first, cases := harness.Setting(t, "E2E_ROLLOUT_SEED", 1), harness.Setting(t, "E2E_ROLLOUT_CASES", rolloutCasesInCI)
	c := harness.Start(t, harness.Options{
		// Every waiting pod is then tried again within 30 s, not 5 minutes.
		SchedulerArgs:   []string{"--pod-max-in-unschedulable-pods-duration=1s"},
		SchedulerConfig: "podMaxBackoffSeconds: 3\npercentageOfNodesToScore: 100",
		KubeletLag:      time.Second,
		ControllerArgs:  []string{"--resource-quota-sync-period=10s"},
	})
	harness.Must(t, c.Create(t.Context(), &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: rolloutUrgent}, Value: 1000}))
	tally := newRolloutTally()
	var running sync.WaitGroup
	for name, trap := range rolloutTraps {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				trap(&rolloutRun{Cluster: c, rolloutCase: newTrapCase(name), t: t, tally: newRolloutTally()})
			})
		})
	}
	turns := make(chan struct{}, rolloutsAtOnce)
	for seed := first; seed < first+cases; seed++ {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
				(&rolloutRun{Cluster: c, rolloutCase: newRolloutCase(seed), t: t, tally: tally}).play()
			})
		})
	}
	running.Wait()

	t.Logf("%d cases; changes by kind: %v", cases, tally.kinds)
	claims := slices.Concat(slices.Collect(maps.Keys(tally.finished)), slices.Collect(maps.Keys(tally.stalled)))
	for _, claim := range slices.Compact(slices.Sorted(slices.Values(claims))) {
		t.Logf("we said %q: %d finished, %d stalled", claim, tally.finished[claim], tally.stalled[claim])
	}
	// An engine that never promised would pass, and so would cases that never stall.
	if least := cases / 4; cases >= rolloutCasesInCI && (tally.finished[claimCompletes] < least || tally.stalled[claimStalls] < least/2) {
		t.Errorf("too few verdicts were put to the test")
	}
}

func (r *rolloutRun) play() {
	r.create()
	defer r.remove()
	finished := false
	for range rolloutRounds {
		_, finished = r.try(r.change())
	}
	if !finished {
		r.fix()
	}
}

// try predicts a change, and makes it.
func (r *rolloutRun) try(change *rolloutChange) (claim rolloutClaim, finished bool) {
	objects := r.objects()
	report := r.ask(objects, change.words)
	if i := slices.IndexFunc(report.Sections, func(s diagnose.Section) bool { return s.Script }); i >= 0 {
		r.Shell(r.t, strings.Join(report.Sections[i].Table, "\n"))
	} else {
		if change.uncordon != "" {
			r.Kubectl(r.t, "uncordon", change.uncordon)
		}
		r.patch(change.patch())
	}
	claim = rolloutClaimOf(report)
	return claim, r.judge(claim, change.words, objects)
}

// fix runs the top fix's commands, and reports whether there was one and it worked.
func (r *rolloutRun) fix() bool {
	objects := r.objects()
	fixes := r.ask(objects, nil).Fixes
	if len(fixes) == 0 {
		return false
	}
	r.Shell(r.t, strings.Join(fixes[0].Commands, "\n"))
	return r.judge(claimFixes, fixes[0].WhatIf, objects)
}

func (r *rolloutRun) ask(objects []harness.Object, words []string) *diagnose.Report {
	cluster := diagnose.NewCluster()
	for _, obj := range objects {
		cluster.Upsert(obj)
	}
	question := diagnose.Question{Target: rolloutApp, Namespace: r.namespace}
	if len(words) > 0 {
		var err error
		question.Changes, err = diagnose.ParseChanges(words)
		harness.Must(r.t, err)
	}
	// A change of selector would let the pods onto the nodes of other cases.
	options := diagnose.Options{Now: time.Now(), SkipFixes: len(words) > 0, Avoid: []string{"selector", "add-nodes"}}
	answer, err := cluster.Snapshot().Ask(r.t.Context(), question, options)
	harness.Must(r.t, err)
	return answer.Reports[0]
}

// judge waits for the outcome of a change, and sets it against the claim. Objects are from before the change.
func (r *rolloutRun) judge(claim rolloutClaim, words []string, objects []harness.Object) (finished bool) {
	if finished = r.settle(1); !finished && claim.promises() {
		finished = r.settle(2)
	}
	if claim != claimMayStall && finished != claim.promises() {
		saved := fitSave(r.t, fmt.Sprintf("rollout-%s-%d.yaml", r.namespace, r.probes), objects)
		tell := r.t.Errorf
		if finished {
			tell = r.t.Logf // A needless warning is counted, and breaks no promise.
		}
		tell("%s: we said %q of %v, and finished is %v. Before, it was %s. Now:\n%s", r.workload.kind, claim, words, finished, saved, r.describe())
	}
	r.tally.add(r.workload.kind, claim, finished)
	return finished
}
