package rollout_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestDeploymentPace(t *testing.T) {
	oneShort := []objects{nodes("cpu=6", "cpu=2"), deployment(web("cpu=1500m"), "aaaab-", "")}
	full := func(on, strategy string) []objects {
		return []objects{nodes("cpu=" + string(rune('0'+len(on)))), deployment(web("cpu=1"), on, strategy)}
	}
	check(t, []example{
		{name: "nothing to roll", cluster: oneShort, whatIf: "replicas=5", want: nothing},
		{name: "the request that fits deadlocks", cluster: oneShort, whatIf: "cpu=1200m", want: stalls,
			says: says("5 old pods running and 3 new Pending", "its old pods hold the CPU", "maxUnavailable is 25% of 6, which comes to 1")},
		{name: "and finishes if two may be unavailable", cluster: oneShort, whatIf: "cpu=1200m maxUnavailable=2", want: completes,
			says: says("at least 4 of 6")},
		{name: "too big for any strategy", cluster: oneShort, whatIf: "cpu=1400m", want: stalls,
			says: says("Even with every old pod gone, only 5 of 6")},
		{name: "unavailable rounds down", cluster: full("aaa", ""), whatIf: "cpu=900m", want: stalls, says: says("25% of 3, which comes to 0")},
		{name: "a quarter of four is one", cluster: full("aaaa", ""), whatIf: "cpu=900m", want: completes},
		{name: "surge rounds up", cluster: full("aaa", rolling("34%", "0")), whatIf: "cpu=900m", want: stalls, says: says("2 new Pending")},
		{name: "both at none lets one go", cluster: full("aaa", rolling("0", "10%")), whatIf: "cpu=900m", want: completes, says: says("at least 2 of 3")},
		{name: "Recreate", cluster: full("aaa", ""), whatIf: "cpu=900m strategy=Recreate", want: completes, says: says("no replica is available")},
		{name: "paused", cluster: full("aaaa", "paused: true"), whatIf: "cpu=900m", want: stalls, says: says("paused")},
		{name: "room to surge", cluster: []objects{nodes("cpu=4"), deployment(web("cpu=1"), "aaa", "")}, whatIf: "cpu=900m", want: completes,
			says: says("never drops")},
		{name: "fewer replicas make room", cluster: full("aaa", ""), whatIf: "cpu=900m replicas=2", want: completes},
		{name: "more replicas go to the old set first", cluster: []objects{nodes("cpu=3"), deployment(web("cpu=1"), "aa", "")},
			whatIf: "cpu=900m replicas=3", want: stalls, says: says("3 old pods running")},
	})
}

func TestDeploymentChoosesOldPods(t *testing.T) {
	// The new pods fit only on b, and the first of them needs the old pod there to go.
	sizes := nodes("cpu=2 memory=1Gi", "cpu=2")
	two := func() objects { return deployment(web("cpu=2"), "ab", rolling("0", "1")) }
	const bigger = "cpu=1 memory=2Gi"
	cheap := func(p *corev1.Pod) { p.Annotations = build.Pairs(corev1.PodDeletionCost + "=-5") }
	check(t, []example{
		{name: "it hangs on the choice", cluster: []objects{sizes, two()}, whatIf: bigger, want: mayStall, says: says("can stall", "other choices finish")},
		{name: "the unready pod goes first", cluster: []objects{sizes, edited(two(), 1, unready)}, whatIf: bigger, want: completes},
		{name: "and may be the wrong one", cluster: []objects{sizes, edited(two(), 0, unready)}, whatIf: bigger, want: stalls},
		{name: "the cheaper pod goes first", cluster: []objects{sizes, edited(two(), 1, cheap)}, whatIf: bigger, want: completes},
		{name: "a rival can take the freed room",
			cluster: []objects{sizes, two(), {build.Pod("rival", "cpu=2", refused)}}, whatIf: "cpu=1900m", want: mayStall,
			says: says("shop/rival is Pending too")},
	})
}

func TestDeploymentBlocksItself(t *testing.T) {
	gpu := func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = build.Resources("nvidia.com/gpu=1") }
	two := nodes("cpu=8 nvidia.com/gpu=1", "cpu=8 nvidia.com/gpu=1")
	var examples []example
	for held, like := range map[string]*corev1.Pod{
		"hold the nvidia.com/gpu": web("cpu=1 nvidia.com/gpu=1", gpu),
		"hold host port 80":       web("cpu=1", hostPort),
		"anti-affinity keeps":     web("cpu=1", build.Avoids("web", corev1.LabelHostname)),
		"keeps a new pod away":    web("cpu=1", build.Avoids("web", "zone")),
	} {
		cluster := []objects{two, deployment(like, "ab", "")}
		examples = append(examples,
			example{name: held, cluster: cluster, whatIf: "cpu=2", want: stalls, says: says("It blocks itself", held)},
			example{name: held + ", one at a time", cluster: cluster, whatIf: "cpu=2 maxUnavailable=1", want: completes})
	}
	disk := objects{build.Class("fast", "disk.example"), build.Claim("data", "fast", "pv"), build.Volume("pv", "fast", "")}
	withDisk := []objects{two, disk, deployment(web("cpu=1", build.Mounts("data")), "a", "")}
	check(t, append(examples,
		example{name: "quota", cluster: []objects{two, quota("requests.cpu=2"), deployment(web("cpu=1"), "ab", "")}, whatIf: "cpu=900m", want: stalls,
			says: says("quota team has 2000m of 2000m", "its old pods use the quota")},
		example{name: "quota, one at a time", cluster: []objects{two, quota("pods=2"), deployment(web("cpu=1"), "ab", rolling("1", "1"))},
			whatIf: "cpu=900m", want: completes},
		example{name: "a ReadWriteOnce volume", cluster: withDisk, whatIf: "cpu=2", want: mayStall, says: says("data is ReadWriteOnce")},
		example{name: "a ReadWriteOnce volume, recreated", cluster: withDisk, whatIf: "cpu=2 strategy=Recreate", want: completes},
	))
}

func TestDeploymentAcrossNodes(t *testing.T) {
	spread := func(on string) objects { return deployment(web("cpu=1", build.Spreads("web", "zone", "")), on, "") }
	urgent := []objects{nodes("cpu=3"), deployment(web("cpu=1", build.Priority(10)), "aa", ""), {build.Pod("batch", "cpu=1", build.On("a"))}}
	check(t, []example{
		{name: "spread with room", cluster: []objects{nodes("cpu=4", "cpu=4"), spread("aabb")}, whatIf: "cpu=900m", want: completes},
		{name: "a full zone caps the others", cluster: []objects{nodes("cpu=8", "cpu=1"), spread("aab")}, whatIf: "cpu=900m", want: stalls},
		{name: "replicas that want each other", whatIf: "cpu=900m", want: stalls,
			cluster: []objects{nodes("cpu=2", "cpu=8"), deployment(web("cpu=1", build.Joins("web", "zone")), "aa", "")}},
		{name: "preemption makes room", cluster: urgent, whatIf: "cpu=900m", opts: rollout.Options{Preempt: true}, want: completes, says: says("evict shop/batch")},
		{name: "unless it is left out", cluster: urgent, whatIf: "cpu=900m", want: stalls},
	})
}

func TestDeploymentUnderWay(t *testing.T) {
	stalled := func(strategy string) []objects {
		return []objects{nodes("cpu=3"), midway(deployment(web("cpu=1"), "aaa", strategy), 3, web("cpu=900m"), "-")}
	}
	wedged := stalled("strategy: {type: Recreate}")
	build.From(wedged[1][0], "spec: {replicas: 2}")
	build.From(wedged[1][1], `metadata: {annotations: {deployment.kubernetes.io/desired-replicas: "3"}}`)
	crashing := build.Status("phase: Pending, conditions: null, containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff}}}]")
	check(t, []example{
		{name: "stalled today", cluster: stalled(""), want: stalls, says: says("3 old pods running and 1 new Pending")},
		{name: "a strategy alone frees it", cluster: stalled(""), whatIf: "maxUnavailable=1", want: completes},
		{name: "a third template", cluster: stalled(""), whatIf: "cpu=500m", want: stalls},
		{name: "going back may keep the old pods", cluster: stalled(""), whatIf: "cpu=1", want: mayStall, says: says("It finishes if this is a rollback")},
		{name: "Recreate frees it", cluster: stalled(""), whatIf: "strategy=Recreate", want: completes},
		{name: "but not with other replicas", cluster: stalled(""), whatIf: "strategy=Recreate replicas=2", want: stalls, says: says("can't change the replicas")},
		{name: "which shows in the ReplicaSets later", cluster: wedged, want: stalls, says: says("can't change the replicas")},
		{name: "and is shared out under RollingUpdate", cluster: wedged, whatIf: "maxUnavailable=1", want: completes},
		{name: "a new pod can't start", want: stalls, says: says("ImagePullBackOff"),
			cluster: []objects{nodes("cpu=9"), edited(midway(deployment(web("cpu=1"), "aa", ""), 2, web("cpu=2"), "a"), 2, crashing)}},
	})
}
