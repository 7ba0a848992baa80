package rollout_test

import (
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestPreemptionMayFreeAQuota(t *testing.T) {
	preempt, urgent := rollout.Options{Preempt: true}, web("cpu=1", build.Priority(10))
	batch := func(name string, options ...build.Option) objects {
		return objects{build.Pod(name, "cpu=1", append(options, build.On("a"))...)}
	}
	oldWaits := func(hard string, neighbour objects) []objects {
		return []objects{nodes("cpu=2"), quota(hard), deployment(urgent, "a-", rolling("1", "0")), neighbour}
	}
	newEvicts := func(hard string, neighbour objects) []objects {
		return []objects{nodes("cpu=2"), quota(hard), deployment(urgent, "a", rolling("2", "0")), neighbour}
	}
	frees := says("can stall", "It may finish if preemption evicts shop/batch")
	check(t, []example{
		{name: "an old pod's victim", cluster: oldWaits("requests.cpu=3", batch("batch")), whatIf: "cpu=300m", opts: preempt, want: mayStall, says: frees},
		{name: "not without preemption", cluster: oldWaits("requests.cpu=3", batch("batch")), whatIf: "cpu=300m", want: stalls},
		{name: "nor an equal", cluster: oldWaits("requests.cpu=3", batch("batch", build.Priority(10))), whatIf: "cpu=300m", opts: preempt, want: stalls},
		{name: "nor another namespace's", cluster: oldWaits("requests.cpu=2", batch("other/batch")), whatIf: "cpu=300m", opts: preempt, want: stalls},
		{name: "nor if it frees too little", cluster: oldWaits("requests.cpu=3", batch("batch")), whatIf: "cpu=1100m", opts: preempt, want: stalls},
		{name: "nor one whose room is too little", whatIf: "cpu=300m", opts: preempt, want: stalls, cluster: []objects{
			nodes("cpu=1", "cpu=500m"), quota("requests.cpu=2500m"), deployment(urgent, "a-", rolling("1", "0")), {build.Pod("batch", "cpu=500m", build.On("b"))},
		}},
		{name: "a new pod's victim", cluster: newEvicts("requests.cpu=2500m", batch("batch")), whatIf: "replicas=2 cpu=400m", opts: preempt, want: mayStall, says: frees},
		{name: "on a node that a DaemonSet may come to first", whatIf: "cpu=1500m", opts: preempt, want: mayStall, says: frees, cluster: []objects{
			nodes("cpu=2", "cpu=2"), quota("requests.cpu=3500m"), daemonSet(urgent, "ab", ""), {build.Pod("batch", "cpu=1", build.On("b"))},
		}},
		{name: "but not in another namespace", cluster: newEvicts("requests.cpu=1500m", batch("other/batch")), whatIf: "replicas=2 cpu=400m", opts: preempt, want: stalls},
	})
}

func TestAGrowingOldSetRacesForTheQuota(t *testing.T) {
	under := func(hard string) []objects {
		return []objects{nodes("cpu=8"), quota(hard), deployment(web("cpu=1"), "aa", rolling("1", "0"))}
	}
	check(t, []example{
		{name: "and may lose", cluster: under("requests.cpu=3"), whatIf: "replicas=3 cpu=500m", want: mayStall, says: says("before the old ReplicaSet")},
		{name: "but not where there is none to win", cluster: under("requests.cpu=2"), whatIf: "replicas=3 cpu=500m", want: stalls},
		{name: "nor where the end is too large", cluster: under("requests.cpu=3"), whatIf: "replicas=7 cpu=500m", want: stalls},
	})
}
