package cluster_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// view is what the totals and indexes say, to set against a plain count.
type view struct {
	CPU map[string]int64
	Web []string
}

func indexed(state *cluster.State) view {
	v := view{CPU: map[string]int64{}}
	for _, n := range state.Nodes() {
		v.CPU[n.Name] = n.Requested.CPU
	}
	for p := range state.Matching("shop", labels.SelectorFromSet(labels.Set{"app": "web"})) {
		v.Web = append(v.Web, p.Name)
	}
	slices.Sort(v.Web)
	return v
}

func counted(nodes map[string]bool, pods map[string]*corev1.Pod) view {
	v := view{CPU: map[string]int64{}}
	for name := range nodes {
		v.CPU[name] = 0
	}
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		p := pods[name]
		if nodes[p.Spec.NodeName] {
			v.CPU[p.Spec.NodeName] += p.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		}
		if p.Labels["app"] == "web" {
			v.Web = append(v.Web, name)
		}
	}
	return v
}

func TestIndexesFollowAnyOrderOfChangesAndForksKeepTheirPast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	state, nodes, pods := cluster.New(), map[string]bool{}, map[string]*corev1.Pod{}
	past := map[*cluster.State]view{}
	for step := range 3000 {
		node, name := fmt.Sprint("n", random.IntN(4)), fmt.Sprint("p", random.IntN(150))
		switch random.IntN(8) {
		case 0:
			nodes[node] = true
			state.Upsert(build.Node(node, "cpu=4", ""))
		case 1:
			delete(nodes, node)
			state.Delete(build.Node(node, "", ""))
		case 2, 3:
			delete(pods, name)
			state.Delete(build.Pod(name, ""))
		default:
			label := fmt.Sprintf("app=%s rev=%d", []string{"web", "db"}[random.IntN(2)], random.IntN(40))
			pods[name] = build.Pod(name, fmt.Sprintf("cpu=%dm", random.IntN(9)), build.On(node), build.Labelled(label))
			state.Upsert(pods[name])
		}
		if step%25 == 0 {
			past[state.Fork()] = counted(nodes, pods)
		}
	}
	for fork, want := range past {
		if diff := cmp.Diff(want, indexed(fork)); diff != "" {
			t.Fatalf("(-counted +indexed):\n%s", diff)
		}
	}
}

func TestRetainDropsWhatARelistLacks(t *testing.T) {
	state := build.State(
		build.Node("a", "cpu=4", ""), build.Pod("kept", "cpu=1", build.On("a")), build.Pod("gone", "cpu=2", build.On("a")),
		build.Event("Pod", "kept", "FailedScheduling", ""), build.Claim("data", "", ""),
	)
	state.Retain("Pod", func(_, name string) bool { return name == "kept" })
	state.Retain("Event", func(string, string) bool { return false })
	if got := state.Node("a").Requested.CPU; got != 1000 {
		t.Errorf("requested %dm, want 1000m", got)
	}
	if events := state.PodEvents(state.Pod("shop", "kept")); len(events) != 0 {
		t.Errorf("%d events are left", len(events))
	}
	if cluster.Claims.Get(state, "shop", "data") == nil {
		t.Error("another kind's object went too")
	}
}

func TestReplicasShareASpecThatHoldsNoSecrets(t *testing.T) {
	secret := build.Spec(`containers: [{name: app, command: [hunter2], args: [hunter2], env: [{name: A, value: hunter2}]}]`)
	full := build.Pod("a", "cpu=1", secret, build.Mounts("data-a"))
	full.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}
	a, b := cluster.NewPod(full), cluster.NewPod(build.Pod("b", "cpu=1", secret, build.Mounts("data-b")))
	if a.Spec != b.Spec || a.Labels != b.Labels {
		t.Error("replicas hold copies of their own")
	}
	if kept := fmt.Sprint(a.Spec.Decode(), a.Annotations.Map()); strings.Contains(kept, "hunter2") {
		t.Errorf("the model keeps %s", kept)
	}
}

func TestAnAbsurdRequestDoesNotWrapAround(t *testing.T) {
	huge := "cpu=9E memory=9E"
	n := build.State(build.Node("a", "cpu=4 memory=1Gi", ""), build.Pod("x", huge, build.On("a")), build.Pod("y", huge, build.On("a"))).Node("a")
	if n.Free(corev1.ResourceCPU) >= 0 || n.Free(corev1.ResourceMemory) >= 0 {
		t.Errorf("the node seems to have room: %+v requested", n.Requested)
	}
}
