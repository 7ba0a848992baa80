package rollout_test

import (
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestDaemonSet(t *testing.T) {
	uneven := []objects{nodes("cpu=4", "cpu=1500m"), daemonSet(web("cpu=1"), "ab", "")}
	ported := []objects{nodes("cpu=4", "cpu=4"), daemonSet(web("cpu=1", hostPort), "ab", "")}
	check(t, []example{
		{name: "replaces in place", cluster: uneven, whatIf: "cpu=1500m", want: completes, says: says("at least 1 of 2")},
		{name: "one node is too small", cluster: uneven, whatIf: "cpu=2", want: stalls, says: says("doesn't fit b")},
		{name: "a surge needs room for both", cluster: uneven, whatIf: "cpu=900m maxSurge=1", want: stalls, says: says("It blocks itself")},
		{name: "a surge with room", cluster: uneven, whatIf: "cpu=500m maxSurge=1", want: completes, says: says("never drops")},
		{name: "a surge meets its own port", cluster: ported, whatIf: "cpu=500m maxSurge=1", want: stalls, says: says("host port 80")},
		{name: "a surge meets its quota", cluster: append(uneven, quota("pods=2")), whatIf: "cpu=500m maxSurge=1", want: stalls, says: says("quota team")},
		{name: "a rival can take the freed room", whatIf: "cpu=900m", want: mayStall, says: says("shop/rival"),
			cluster: []objects{nodes("cpu=1", "cpu=1"), daemonSet(web("cpu=1"), "ab", ""), {build.Pod("rival", "cpu=1", refused)}}},
		{name: "preemption", whatIf: "cpu=2", opts: rollout.Options{Preempt: true}, want: completes, says: says("evict shop/batch"),
			cluster: []objects{nodes("cpu=2"), daemonSet(web("cpu=1", build.Priority(10)), "a", ""), {build.Pod("batch", "cpu=1", build.On("a"))}}},
		{name: "OnDelete", whatIf: "cpu=500m", want: stalls, says: says("only when someone deletes it"),
			cluster: []objects{nodes("cpu=4"), daemonSet(web("cpu=1"), "a", "updateStrategy: {type: OnDelete}")}},
	})
}
