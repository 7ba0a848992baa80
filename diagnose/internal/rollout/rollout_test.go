package rollout_test

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestWorkloadsThatDoNotRoll(t *testing.T) {
	big, node := web("cpu=4"), nodes("cpu=2")
	job := []objects{node, owned(&batchv1.Job{Spec: batchv1.JobSpec{Template: template(big)}}, "Job", big, "-", "")}
	set := []objects{node, owned(&appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: template(big)}}, "ReplicaSet", big, "-", "")}
	custom := objects{build.Pod("web-0", "cpu=4", build.OwnedBy("example.com/v1", "Widget", "web"))}
	check(t, []example{
		{name: "a Job's template is immutable", cluster: job, whatIf: "cpu=1", want: stalls, says: says("A Job's spec can't be changed")},
		{name: "a Job made anew", cluster: job, whatIf: "cpu=1", opts: byHand, want: completes, says: says("Once recreated")},
		{name: "a Job made anew, still too big", cluster: job, whatIf: "cpu=3", opts: byHand, want: stalls},
		{name: "a bare pod", cluster: []objects{node, {big}}, whatIf: "cpu=1", want: stalls, says: says("A pod's spec can't be changed")},
		{name: "a ReplicaSet keeps its pods", cluster: set, whatIf: "cpu=1", want: stalls, says: says("until web-0 is deleted")},
		{name: "until they are deleted", cluster: set, whatIf: "cpu=1", opts: byHand, want: completes},
		{name: "an unknown controller", cluster: []objects{node, custom}, whatIf: "cpu=1", want: nothing, says: says("how a Widget replaces")},
		{name: "a scheduling gate", whatIf: "cpu=1", want: mayStall, says: says("scheduling gate"),
			cluster: []objects{node, deployment(web("cpu=4", build.Spec("schedulingGates: [{name: wait}]")), "-", "")}},
	})
}

func TestNoPromiseOnceTimeIsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for kind, workload := range map[string]func() objects{
		"Deployment":  func() objects { return deployment(web("cpu=1"), "ab", "") },
		"StatefulSet": func() objects { return statefulSet(web("cpu=1"), "ab", "") },
		"DaemonSet":   func() objects { return daemonSet(web("cpu=1"), "ab", "") },
	} {
		w := example{cluster: []objects{nodes("cpu=4", "cpu=4"), workload()}, whatIf: "cpu=2"}.world(t)
		if r := rollout.Simulate(ctx, w.State, w.Subject, rollout.Options{}); r.Verdict != report.Stalls || !r.Uncertain || !r.OutOfTime {
			t.Errorf("%s: %+v", kind, r)
		}
	}
}
