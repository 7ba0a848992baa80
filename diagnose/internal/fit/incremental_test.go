package fit_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Rollouts and scale-ups rest on this: a trial that was changed equals one built from the changed cluster.
func TestAChangedTrialEqualsAFreshOne(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		newPod := func(name string) *cluster.Pod {
			app, key := pick("web", "db"), pick("zone", corev1.LabelHostname)
			rules := []build.Option{build.Avoids(app, key), build.Joins(app, key), build.Spreads(app, key, ""), build.Priority(0)}
			return cluster.NewPod(build.Pod(name, "cpu=1", build.Labelled("app="+pick("web", "db")), rules[random.IntN(len(rules))]))
		}
		state, pod := twoZones(), newPod("p")
		trial := fit.New(state.Fork(), pod)
		for step := range 20 {
			i := random.IntN(len(trial.Nodes()))
			switch n := trial.Nodes()[i]; {
			case step%7 == 0:
				node := build.Node(fmt.Sprintf("c%02d", step), "cpu=4", pick("zone=z1", "zone=z3", ""))
				trial.AddNode(cluster.NewNode(node))
				state.SetNode(node)
			case len(n.Pods) > 0 && random.IntN(2) == 0:
				trial.Remove(n.Pods[0], i)
				state.DeletePod("shop", n.Pods[0].Name)
			default:
				added := newPod(fmt.Sprint("x", step)).On(n.Name)
				trial.Add(added, i)
				state.SetPod(added)
			}
			// Which of several pods is named, and so the order of their blockers, may differ.
			loosely := cmp.Options{cmpopts.IgnoreFields(report.Blocker{}, "Pod"), cmpopts.SortSlices(func(a, b report.Blocker) bool {
				return fmt.Sprint(a.Code, a.Key, a.Wants) < fmt.Sprint(b.Code, b.Key, b.Wants)
			})}
			if diff := cmp.Diff(fit.New(state, pod).Verdicts(), trial.Verdicts(), loosely); diff != "" {
				t.Fatalf("seed %d, step %d (-fresh +changed):\n%s", seed, step, diff)
			}
		}
	}
}
