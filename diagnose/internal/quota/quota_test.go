package quota_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/quota"
)

// team has a status unless used is empty.
func team(hard, used, spec string) *corev1.ResourceQuota {
	q := build.From(&corev1.ResourceQuota{}, "metadata: {namespace: shop, name: team}\nspec: {"+spec+"}")
	q.Spec.Hard, q.Status.Used = build.Resources(hard), build.Resources(used)
	return q
}

func limited(limits string) build.Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = build.Resources(limits) }
}

func TestRoom(t *testing.T) {
	pod := func(options ...build.Option) *corev1.Pod { return build.Pod("web", "cpu=1 memory=1Gi", options...) }
	gpu := build.Pod("web", "nvidia.com/gpu=2", limited("nvidia.com/gpu=2"))
	class := func(operator string) *corev1.ResourceQuota {
		return team("pods=2", "", "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: "+operator+"}]}")
	}
	high := pod(build.Spec("priorityClassName: high"))
	scoped := func(scope string) *corev1.ResourceQuota { return team("pods=2", "", "scopes: ["+scope+"]") }
	elsewhere := build.Spec("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaces: [other]}]}}")
	for _, c := range []struct {
		name  string
		quota *corev1.ResourceQuota
		pod   *corev1.Pod
		room  int
		// says is the tightest limit, where the case is about its words.
		says string
	}{
		{"requests", team("requests.cpu=4", "requests.cpu=1500m", ""), pod(), 2, "quota team has 1500m of 4000m requests.cpu in use, and a pod needs 1000m"},
		{"a bare name means requests", team("cpu=4", "cpu=1", ""), pod(limited("cpu=3")), 3, ""},
		{"limits", team("limits.cpu=7", "", ""), pod(limited("cpu=3")), 2, ""},
		{"the tightest wins", team("cpu=9 memory=2Gi pods=5", "", ""), pod(), 2, ""},
		{"already over", team("pods=2", "pods=5", ""), pod(), 0, ""},
		{"an object count", team("count/pods=3", "count/pods=1", ""), pod(), 2, ""},
		{"other objects", team("count/secrets=0 services=0", "", ""), pod(), quota.Unlimited, ""},
		{"a limit that must be set", team("limits.memory=9Gi", "", ""), pod(), 0, "quota team requires limits.memory, which container app doesn't set"},
		{"an init container must set it too", team("cpu=9", "", ""), pod(build.Spec("initContainers: [{name: setup}]")), 0, ""},
		{"pod-level resources excuse containers", team("cpu=4", "", ""), build.Pod("web", "", build.Spec("resources: {requests: {cpu: 2}}")), 2, ""},
		{"ephemeral storage need not be set", team("requests.ephemeral-storage=1Gi", "", ""), pod(), quota.Unlimited, ""},
		{"a large init container", team("cpu=6", "", ""), pod(build.Spec("initContainers: [{name: setup, resources: {requests: {cpu: 3}}}]")), 2, ""},
		{"overhead", team("cpu=6", "", ""), pod(build.Spec("overhead: {cpu: 500m}")), 4, ""},
		{"an extended resource", team("requests.nvidia.com/gpu=5", "", ""), gpu, 2, ""},
		{"counts only as a request", team("nvidia.com/gpu=0 limits.nvidia.com/gpu=0", "", ""), gpu, quota.Unlimited, ""},
		{"BestEffort", scoped("BestEffort"), build.Pod("web", ""), 2, ""},
		{"BestEffort passes over requests", scoped("BestEffort"), pod(), quota.Unlimited, ""},
		{"NotBestEffort", scoped("NotBestEffort"), pod(), 2, ""},
		{"Terminating", scoped("Terminating"), pod(build.Spec("activeDeadlineSeconds: 60")), 2, ""},
		{"all scopes must match", scoped("NotBestEffort, Terminating"), pod(), quota.Unlimited, ""},
		{"NotTerminating", scoped("NotTerminating"), pod(), 2, ""},
		{"affinity across namespaces", scoped("CrossNamespacePodAffinity"), pod(elsewhere), 2, ""},
		{"affinity within one", scoped("CrossNamespacePodAffinity"), pod(build.Joins("db", "zone")), quota.Unlimited, ""},
		{"class In", class("In, values: [high]"), high, 2, ""},
		{"class NotIn", class("NotIn, values: [high]"), high, quota.Unlimited, ""},
		{"class Exists", class("Exists"), pod(), quota.Unlimited, ""},
		{"class DoesNotExist", class("DoesNotExist"), pod(), 2, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			room, tightest := quota.Open(build.State(c.quota), "shop").Room(cluster.NewPod(c.pod))
			if room != c.room || c.says != "" && tightest.String() != c.says {
				t.Errorf("room for %d, want %d: %s", room, c.room, tightest)
			}
		})
	}
}

func TestLedger(t *testing.T) {
	running := build.Pod("db", "cpu=2", build.On("a"))
	state := build.State(team("cpu=5", "", ""), build.Node("a", "cpu=8", ""), running, build.Pod("other/db", "cpu=2", build.On("a")))
	ledger, pod := quota.Open(state, "shop"), cluster.NewPod(build.Pod("web", "cpu=1"))
	for _, step := range []struct {
		name string
		do   func()
		room int
	}{
		{"with no status, the namespace's pods are charged", func() {}, 3},
		{"a pod is added", func() { ledger.Add(pod) }, 2},
		{"a real pod is released", func() { ledger.Remove(state.Pod("shop", "db")) }, 4},
	} {
		step.do()
		if room, _ := ledger.Room(pod); room != step.room {
			t.Errorf("%s: room for %d, want %d", step.name, room, step.room)
		}
	}
	if lines := quota.Open(state, "other").Lines(pod); len(lines) > 0 {
		t.Errorf("another namespace is held to %v", lines)
	}
}

func TestClaimsToBeMade(t *testing.T) {
	pod := cluster.NewPod(build.Pod("db", "cpu=1")).Sibling("db-0")
	pod.Claims = []cluster.Claim{{Name: "data-db-0", Template: build.Claim("data", "fast", "")}}
	for _, c := range []struct {
		hard     string
		existing []runtime.Object
		room     int
	}{
		{"requests.storage=25Gi", nil, 2},
		{"persistentvolumeclaims=3", nil, 3},
		{"count/persistentvolumeclaims=3", nil, 3},
		{"fast.storageclass.storage.k8s.io/requests.storage=10Gi", nil, 1},
		{"slow.storageclass.storage.k8s.io/persistentvolumeclaims=0", nil, quota.Unlimited},
		{"requests.storage=0", []runtime.Object{build.Claim("data-db-0", "fast", "")}, quota.Unlimited},
	} {
		state := build.State(append(c.existing, team(c.hard, "", ""), build.Class("fast", "disk.example"))...)
		if room, _ := quota.Open(state, "shop").Room(pod); room != c.room {
			t.Errorf("%s: room for %d, want %d", c.hard, room, c.room)
		}
	}
}
