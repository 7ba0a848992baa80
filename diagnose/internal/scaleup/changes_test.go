package scaleup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

func TestChangesLeaveTheOriginalAlone(t *testing.T) {
	state := build.State(slices.Concat(apps, daemonPod("agent", "cpu=1", "a-0"), daemonSet("late", "cpu=500m"), statusAt(0, entry(vmss("apps"), 1, 1, 1, "")), web(3, "cpu=2"))...)
	fleet, fork := Survey(state, Settings{}, at(0)), state.Fork()
	raised, err := fleet.WithMaxSize("apps", 4)
	if err != nil {
		t.Fatal(err)
	}
	grown, err := raised.AddNodes(fork, "apps", 2)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{outcomes(predict(fleet, state)), outcomes(predict(raised, state)), outcomes(predict(grown, fork))}
	if want := []string{"apps:AtMaxSize", "apps:WouldScale+3", "apps:WouldScale+1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if n := fork.Node("new-apps-2"); n == nil || n.Free(corev1.ResourceCPU) != 2500 || n.Labels[corev1.LabelHostname] != n.Name || len(state.Nodes()) != 1 {
		t.Errorf("new node: %+v", n)
	}
	if rooms := fleet.Rooms(); len(rooms) != 1 || rooms[0].Free.CPU != 2500 {
		t.Errorf("rooms = %+v", rooms)
	}
}

func TestChangesThatMakeNoSense(t *testing.T) {
	state := build.State(slices.Concat(apps, batch, statusAt(0, entry(vmss("apps"), 1, 1, 1, ""), entry(vmss("gpu"), 0, 0, 1, "")))...)
	fleet := Survey(state, Settings{}, at(0))
	errorOf := func(_ *Fleet, err error) string { return fmt.Sprint(err) }
	for want, got := range map[string]string{
		"did you mean apps":     errorOf(fleet.WithMaxSize("aps", 2)),
		"apps, batch and gpu":   errorOf(fleet.WithMaxSize("workers", 2)),
		"try add-nodes=batch:1": errorOf(fleet.WithMaxSize("batch", 2)),
		"no node to copy":       errorOf(fleet.AddNodes(state.Fork(), "gpu", 1)),
		"at most 5000":          errorOf(fleet.AddNodes(state.Fork(), "apps", 1e6)),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestPredictLeavesTheTrialAsItWas(t *testing.T) {
	nodes := append(full(poolNode("a-0", "apps", zone+"=a")), build.Node("big", "cpu=64 memory=64Gi", zone+"=b"))
	for _, rule := range []build.Option{build.Spreads("web", zone, ""), build.Spreads("web", corev1.LabelHostname, ""), build.Avoids("web", zone)} {
		state := build.State(slices.Concat(nodes, roomy, web(8, "cpu=1", rule))...)
		layout := workload.Find(state, report.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}).Settle(state)
		view := func() string {
			return fmt.Sprint(layout.Trial.Verdicts(), layout.Trial.Holds(), layout.Trial.Spreads(), layout.Trial.Pod().Name)
		}
		before := view()
		if p := Survey(state, Settings{}, at(0)).Predict(layout.Trial, layout.Unplaced, nil); p.Helped == 0 {
			t.Error("no replica was placed")
		}
		if diff := cmp.Diff(before, view()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestARememberedShapeStandsForTheNode(t *testing.T) {
	member := poolNode("a-0", "apps", "disk=ssd local.example/node=a-0", "team=ml:NoSchedule", corev1.TaintNodeMemoryPressure+":NoSchedule")
	got := Survey(build.State(member), Settings{}, at(0)).Shapes()
	want := []Shape{{Group: "apps", Labels: build.Pairs("disk=ssd " + aksLabel + "=apps"), Taints: member.Spec.Taints[:1], Allocatable: member.Status.Allocatable}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDescribe(t *testing.T) {
	got := Survey(build.State(slices.Concat(apps, batch, roomy)...), Settings{}, at(0)).Describe()
	want := []string{
		"Cluster Autoscaler, with 1 node group.",
		"apps: 1 node, max 10; a new node has 4000m CPU and 16Gi memory for pods.",
		"batch: 1 node, not autoscaled; a new node has 16000m CPU and 64Gi memory for pods.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkLargeCluster(b *testing.B) {
	state := build.State(statusAt(0, entry("eks-pool-16-"+id, 4985, 4985, 5000, ""), entry("eks-pool-22-"+id, 15, 15, 20, ""))...)
	for obj := range build.Large(5000) {
		state.Upsert(obj)
	}
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			Survey(state, Settings{}, at(0))
		}
	})
	fleet := Survey(state, Settings{}, at(0))
	for _, name := range build.Probes {
		subject := workload.Find(state, report.Workload{Kind: "Deployment", Namespace: "team-0", Name: name})
		layout := subject.Settle(state)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if fleet.Predict(layout.Trial, layout.Unplaced, subject.Waiting).verdicts == nil {
					b.Fatal("nothing waits")
				}
			}
		})
	}
}
