package fit_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

func TestPreemptionChoosesAsTheSchedulerDoes(t *testing.T) {
	running := func(name, node string, priority int32) *corev1.Pod {
		return build.Pod(name, "cpu=2", build.On(node), build.Priority(priority), build.Labelled("app="+name))
	}
	full := objects{running("low", "a", 1), running("mid", "a", 5), running("other", "b", 3), running("equal", "b", 10)}
	protect := func(app string) objects {
		return objects{build.From(&policyv1.PodDisruptionBudget{}, `{metadata: {namespace: shop, name: b}, spec: {selector: {matchLabels: {app: `+app+`}}}}`)}
	}
	cases := map[string]struct {
		pod    *corev1.Pod
		others objects
		want   [][]string
	}{
		"the least important victim first": {build.Pod("p", "cpu=2", build.Priority(10)), nil, [][]string{{"a", "low"}, {"b", "other"}}},
		"never an equal":                   {build.Pod("p", "cpu=3", build.Priority(10)), nil, [][]string{{"a", "mid", "low"}}},
		"a budget spares its pod":          {build.Pod("p", "cpu=2", build.Priority(10)), protect("low"), [][]string{{"b", "other"}, {"a", "mid"}}},
		"a budget gives way at last":       {build.Pod("p", "cpu=2", build.Priority(2)), protect("low"), [][]string{{"a", "low"}}},
		"policy Never":                     {pod: build.Pod("p", "cpu=2", build.Priority(10), build.Spec("preemptionPolicy: Never"))},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			trial := fit.New(twoZones(append(c.others, full...)...), cluster.NewPod(c.pod))
			before := trial.Verdicts()
			var got [][]string
			for _, e := range trial.Preempt(fit.MaxCandidates) {
				names := []string{trial.Nodes()[e.Node].Name}
				for _, victim := range e.Victims {
					names = append(names, victim.Name)
				}
				got = append(got, names)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("node and victims (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(before, trial.Verdicts()); diff != "" {
				t.Errorf("the search changed the trial:\n%s", diff)
			}
		})
	}
}

func TestAPodAddedToATrialCanBeItsFirstVictim(t *testing.T) {
	state := build.State(build.Node("a", "cpu=4", ""), build.Pod("waiting", "cpu=3", build.Priority(10)))
	trial := fit.New(state, state.Pod("shop", "waiting"))
	if trial.MayFindVictims() {
		t.Error("an empty node has victims")
	}
	trial.Add(cluster.NewPod(build.Pod("low", "cpu=2")), 0)
	if evictions := trial.Preempt(1); len(evictions) != 1 || evictions[0].Victims[0].Name != "low" {
		t.Errorf("got %+v, want low evicted", evictions)
	}
}
