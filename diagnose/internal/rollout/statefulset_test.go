package rollout_test

import (
	"slices"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

var byHand = rollout.Options{ByHand: true}

func TestStatefulSet(t *testing.T) {
	on := func(places, spec string) []objects {
		return []objects{nodes("cpu=2500m"), statefulSet(web("cpu=1"), places, spec)}
	}
	const claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]"
	pinned := []objects{
		nodes("cpu=1", "cpu=8"), statefulSet(web("cpu=1"), "ab", claims),
		{build.Class("fast", "disk.example"), build.Claim("data-web-0", "fast", "pv-0"), build.Volume("pv-0", "fast", "zone=a")},
		{build.Claim("data-web-1", "fast", "pv-1"), build.Volume("pv-1", "fast", "zone=b")},
	}
	check(t, []example{
		{name: "replaces in place", cluster: on("aa", ""), whatIf: "cpu=1200m", want: completes, says: says("at least 1 of 2")},
		{name: "outgrows its node", cluster: on("aa", ""), whatIf: "cpu=1600m", want: stalls, says: says("waits for web-1")},
		{name: "a Pending pod blocks an ordered update", cluster: on("aa-", ""), whatIf: "cpu=500m", want: stalls, says: says("until web-2 is deleted")},
		{name: "until it is deleted", cluster: on("aa-", ""), whatIf: "cpu=500m", opts: byHand, want: completes, says: says("Once web-2 is deleted")},
		{name: "deleted, it still needs room", cluster: on("aa-", ""), whatIf: "cpu=800m", opts: byHand, want: stalls},
		{name: "Parallel replaces it unasked", cluster: on("aa-", "podManagementPolicy: Parallel"), whatIf: "cpu=500m", want: completes},
		{name: "without a partition it would come back old", cluster: on("aa-", "updateStrategy: {type: RollingUpdate}"), whatIf: "cpu=500m", want: stalls,
			says: says("partition to 0")},
		{name: "maxUnavailable needs its feature gate", cluster: on("aa-", "podManagementPolicy: Parallel"), whatIf: "cpu=800m maxUnavailable=2", opts: byHand,
			want: mayStall, says: says("feature gate is off")},
		{name: "which a live value shows to be on", whatIf: "cpu=800m", opts: byHand, want: completes,
			cluster: on("aa-", "podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {maxUnavailable: 2}}")},
		{name: "a refused pod ends a parallel sync", whatIf: "cpu=500m", want: stalls, says: says("quota team"),
			cluster: []objects{nodes("cpu=8"), quota("requests.cpu=2"), slices.Delete(statefulSet(web("cpu=1"), "aaa", "podManagementPolicy: Parallel"), 1, 2)}},
		{name: "fewer replicas drop it", cluster: on("aa-", ""), whatIf: "cpu=1100m replicas=2", want: completes},
		{name: "OnDelete", cluster: on("aa", "updateStrategy: {type: OnDelete}"), whatIf: "cpu=500m", want: stalls, says: says("only when someone deletes it")},
		{name: "a partition keeps some", cluster: on("aa", "updateStrategy: {rollingUpdate: {partition: 1}}"), whatIf: "cpu=1500m", want: completes,
			says: says("1 running pod keeps the old template")},
		{name: "a partition keeps all", cluster: on("aa", "updateStrategy: {rollingUpdate: {partition: 2}}"), whatIf: "cpu=500m", want: stalls,
			says: says("partition 2")},
		{name: "quota", cluster: append(on("aa", ""), quota("requests.cpu=2100m")), whatIf: "cpu=1100m", want: stalls, says: says("quota team")},
		{name: "a volume ties a replica to a full zone", cluster: pinned, whatIf: "cpu=2", want: stalls, says: says("1 new pod running")},
		{name: "each fits beside its volume", cluster: pinned, whatIf: "cpu=900m", want: completes},
	})
}
