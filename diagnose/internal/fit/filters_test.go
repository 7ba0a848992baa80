package fit_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

type objects = []runtime.Object

func gpus(node string, devices string) objects {
	return objects{
		build.From(&resourcev1.DeviceClass{}, `metadata: {name: gpu}`),
		build.From(&resourcev1.ResourceSlice{}, `{metadata: {name: s}, spec: {driver: gpu.example, nodeName: `+node+`, pool: {name: p, resourceSliceCount: 1}, devices: `+devices+`}}`),
		build.From(&resourcev1.ResourceClaimTemplate{}, `{metadata: {namespace: shop, name: one}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1}}]}}}}`),
	}
}

var wantsGPU = build.Spec(`resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]`)

// Each case judges node a, of 4 cores in zone z1. Node b is in z2.
func TestBlockersCarryTheirEvidence(t *testing.T) {
	port := func(ip string) build.Option {
		return build.Spec(`containers: [{name: app, ports: [{containerPort: 80, hostPort: 80, hostIP: "` + ip + `"}]}]`)
	}
	web := build.Labelled("app=web")
	oncePod := build.From(build.Claim("data", "", "pv"), `spec: {accessModes: [ReadWriteOncePod]}`)
	cases := map[string]struct {
		pod    *corev1.Pod
		others objects
		want   []report.Blocker
	}{
		"an exact fit": {pod: build.Pod("p", "cpu=3"), others: objects{build.Pod("x", "cpu=1", build.On("a"))}},
		"every shortage, and a terminating pod counts": {
			build.Pod("p", "cpu=3001m example.com/gpu=1"), objects{build.Pod("x", "cpu=1", build.On("a"), build.Terminating)},
			[]report.Blocker{
				{Code: report.InsufficientResource, Resource: "cpu", Requested: 3001, Used: 1000, Capacity: 4000},
				{Code: report.InsufficientResource, Resource: "example.com/gpu", Requested: 1},
			},
		},
		"a finished pod doesn't count": {pod: build.Pod("p", "cpu=4"), others: objects{build.Pod("x", "cpu=4", build.On("a"), build.Status("phase: Succeeded"))}},
		"a nominated pod of equal priority counts": {
			build.Pod("p", "cpu=3"), objects{build.Pod("x", "cpu=2", build.Status("nominatedNodeName: a"))},
			[]report.Blocker{{Code: report.InsufficientResource, Resource: "cpu", Requested: 3000, Used: 2000, Capacity: 4000}},
		},
		"a nominated pod of lower priority doesn't": {pod: build.Pod("p", "cpu=3", build.Priority(1)), others: objects{build.Pod("x", "cpu=2", build.Status("nominatedNodeName: a"))}},
		"a nominated pod can't satisfy affinity": {
			build.Pod("p", "", build.Joins("web", "zone")), objects{build.Pod("x", "", web, build.Status("nominatedNodeName: a"))},
			[]report.Blocker{{Code: report.PodAffinity, Key: "zone", Value: "z1", Wants: "app=web"}},
		},
		"later filters still run behind a taint": {
			build.Pod("p", "", build.Spec("nodeSelector: {zone: z2}")), objects{build.Node("a", "", "zone=z1", "ml=yes:NoSchedule", "soft:PreferNoSchedule")},
			[]report.Blocker{
				{Code: report.Taint, Key: "ml", Value: "yes", Wants: "NoSchedule"},
				{Code: report.NodeAffinity, Key: "zone", Value: "z1", Wants: "zone=z2"},
			},
		},
		"a port on all addresses collides with one": {
			build.Pod("p", "", port("")), objects{build.Pod("ops/x", "", port("10.0.0.1"), build.On("a"))},
			[]report.Blocker{{Code: report.HostPort, Key: "80/TCP", Pod: "ops/x"}},
		},
		"ports on two addresses don't":        {pod: build.Pod("p", "", port("10.0.0.2")), others: objects{build.Pod("x", "", port("10.0.0.1"), build.On("a"))}},
		"the first pod may want its own kind": {pod: build.Pod("p", "", web, build.Joins("web", "zone"))},
		"anti-affinity names the pod, in both directions": {
			build.Pod("p", "", web, build.Avoids("web", "zone")), objects{build.Pod("x", "", web, build.Avoids("web", "zone"), build.On("a"))},
			[]report.Blocker{
				{Code: report.PodAntiAffinity, Key: "zone", Value: "z1", Wants: "app=web", Pod: "shop/x"},
				{Code: report.ExistingAntiAffinity, Key: "zone", Value: "z1", Wants: "app=web", Pod: "shop/x"},
			},
		},
		"spread gives the count and what is allowed": {
			build.Pod("p", "", web, build.Spreads("web", "zone", "")), objects{build.Pod("x", "", web, build.On("a"))},
			[]report.Blocker{{Code: report.TopologySpread, Key: "zone", Value: "z1", Requested: 1, Used: 1, Capacity: 1}},
		},
		"a volume in another zone": {
			build.Pod("p", "", build.Mounts("data")), objects{build.Claim("data", "", "pv"), build.Volume("pv", "", "zone=z2")},
			[]report.Blocker{{Code: report.VolumeNodeAffinity, Key: "data", Value: "z1", Wants: "zone=z2"}},
		},
		"two claims can't share the one free volume": {
			build.Pod("p", "", build.Mounts("one"), build.Mounts("two")),
			objects{build.Class("local", "kubernetes.io/no-provisioner"), build.Claim("one", "local", ""), build.Claim("two", "local", ""), build.Volume("pv", "local", "zone=z1")},
			[]report.Blocker{{Code: report.NoVolume, Key: "two", Wants: "finds no free volume of 10Gi in StorageClass local, which can't provision one"}},
		},
		"a driver short of capacity": {
			build.Pod("p", "", build.Mounts("data")),
			objects{
				build.Class("fast", "disk.example"), build.Claim("data", "fast", ""),
				build.From(&storagev1.CSIDriver{}, `{metadata: {name: disk.example}, spec: {storageCapacity: true}}`),
				build.From(&storagev1.CSIStorageCapacity{}, `{metadata: {name: c}, storageClassName: fast, capacity: 9Gi, nodeTopology: {matchLabels: {zone: z1}}}`),
			},
			[]report.Blocker{{Code: report.NoVolume, Key: "data", Wants: "needs 10Gi, more than disk.example reports free"}},
		},
		"the attach limit": {
			build.Pod("p", "", build.Mounts("new")),
			objects{
				build.Class("fast", "disk.example"), build.Claim("new", "fast", ""), build.Claim("old", "", "pv"), build.Volume("pv", "", ""),
				build.Pod("x", "", build.Mounts("old"), build.On("a")),
				build.From(&storagev1.CSINode{}, `{metadata: {name: a}, spec: {drivers: [{name: disk.example, nodeID: a, allocatable: {count: 1}}]}}`),
			},
			[]report.Blocker{{Code: report.VolumeLimit, Key: "disk.example", Requested: 1, Used: 1, Capacity: 1}},
		},
		"ReadWriteOncePod, used on another node": {
			build.Pod("p", "", build.Mounts("data")), objects{oncePod, build.Volume("pv", "", ""), build.Pod("x", "", build.Mounts("data"), build.On("b"))},
			[]report.Blocker{{Code: report.VolumeInUse, Key: "data", Wants: "ReadWriteOncePod claim", Pod: "shop/x"}},
		},
		"a free device": {pod: build.Pod("p", "", wantsGPU), others: gpus("a", "[{name: g0}]")},
		"devices only elsewhere": {
			build.Pod("p", "", wantsGPU), gpus("b", "[{name: g0}]"),
			[]report.Blocker{{Code: report.Device, Key: "p-one-0", Wants: "needs gpu, and no driver publishes a device for this node"}},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			trial := fit.New(twoZones(c.others...), cluster.NewPod(c.pod))
			if diff := cmp.Diff(c.want, trial.Blockers(0), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("blockers (-want +got):\n%s", diff)
			}
			if fits := trial.Fits(0); fits != (len(c.want) == 0) {
				t.Errorf("Fits = %v, against the blockers", fits)
			}
		})
	}
}

func TestAntiAffinityNamesTheLeastPod(t *testing.T) {
	var others objects
	for _, name := range []string{"z", "x", "w", "y"} {
		others = append(others, build.Pod(name, "", build.Labelled("app=web name="+name), build.On("a")))
	}
	state := twoZones(others...)
	trial := fit.New(state, cluster.NewPod(build.Pod("p", "", build.Avoids("web", "zone"))))
	for _, name := range []string{"w", "x", "y", "z"} {
		if got := trial.Blockers(0)[0].Pod; got != "shop/"+name {
			t.Fatalf("it names %s, want %s", got, name)
		}
		trial.Evict(state.Pod("shop", name))
	}
}

func twoZones(others ...runtime.Object) *cluster.State {
	return build.State(append(objects{build.Node("a", "cpu=4", "zone=z1"), build.Node("b", "cpu=4", "zone=z2")}, others...)...)
}

func TestHoldsFollowTheRuleThatBindsFirst(t *testing.T) {
	web := build.Labelled("app=web")
	cases := map[string]struct {
		pod    *corev1.Pod
		others objects
		want   []int
	}{
		"room":          {build.Pod("p", "cpu=1"), objects{build.Pod("x", "cpu=1500m", build.On("b"))}, []int{4, 2}},
		"anti-affinity": {build.Pod("p", "cpu=1", web, build.Avoids("web", corev1.LabelHostname)), nil, []int{1, 1}},
		"spread":        {build.Pod("p", "cpu=1", web, build.Spreads("web", "zone", "")), objects{build.Pod("x", "cpu=3", build.On("b"))}, []int{2, 1}},
		"minDomains":    {build.Pod("p", "cpu=1", web, build.Spreads("web", "zone", "minDomains: 3")), nil, []int{1, 1}},
		"devices":       {build.Pod("p", "cpu=1", wantsGPU), gpus("a", "[{name: g0}, {name: g1}]"), []int{2, 0}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			pod := cluster.NewPod(c.pod)
			trial := fit.New(twoZones(c.others...), pod)
			if diff := cmp.Diff(c.want, trial.Holds()); diff != "" {
				t.Errorf("holds (-want +got):\n%s", diff)
			}
			var replicas []*cluster.Pod
			for _, name := range "0123456789" {
				replicas = append(replicas, pod.Sibling(string(name)))
			}
			placed := []int{0, 0}
			for _, i := range trial.Place(replicas) {
				if i >= 0 {
					placed[i]++
				}
			}
			if diff := cmp.Diff(c.want, placed); diff != "" {
				t.Errorf("placed (-want +got):\n%s", diff)
			}
		})
	}
}
