package rollout_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestARivalCanTakeTheRoomOfPodsThatGoFirst(t *testing.T) {
	byHand, like := rollout.Options{ByHand: true}, web("cpu=1")
	var examples []example
	for name, e := range map[string]example{
		"Recreate":                     {cluster: []objects{deployment(like, "a", "strategy: {type: Recreate}")}},
		"a terminating pod":            {cluster: []objects{edited(deployment(like, "a", ""), 0, build.Terminating)}},
		"a StatefulSet's deleted pod":  {cluster: []objects{edited(statefulSet(like, "a", "updateStrategy: {type: OnDelete}"), 0, unready)}, opts: byHand},
		"a DaemonSet's deleted pod":    {cluster: []objects{edited(daemonSet(like, "a", "updateStrategy: {type: OnDelete}"), 0, unready)}, opts: byHand},
		"a DaemonSet's pod, not ready": {cluster: []objects{edited(daemonSet(like, "a", ""), 0, unready)}},
	} {
		against := func(rival string, want verdict, parts ...string) example {
			cluster := append([]objects{nodes("cpu=2"), {build.Pod("rival", rival, refused)}}, e.cluster...)
			return example{name: name + " against " + rival, cluster: cluster, whatIf: "cpu=600m", opts: e.opts, want: want, says: parts}
		}
		examples = append(examples, against("cpu=1500m", mayStall, "shop/rival is Pending too"), against("cpu=1400m", completes), against("cpu=3", completes))
	}
	check(t, examples)
}

func TestSpareRoomIsNoProofAgainstARivalThatTakesItAll(t *testing.T) {
	oneAtATime := deployment(web("cpu=1"), "a", rolling("0", "1"))
	against := func(cluster objects, rival string, options ...build.Option) []objects {
		return []objects{cluster, oneAtATime, {build.Pod("rival", rival, append(options, refused)...)}}
	}
	check(t, []example{
		{name: "by its size", cluster: against(nodes("cpu=4"), "cpu=4"), whatIf: "cpu=500m", want: mayStall},
		{name: "by its anti-affinity", cluster: against(nodes("cpu=4"), "cpu=1", build.Avoids("web", corev1.LabelHostname)), whatIf: "cpu=500m", want: mayStall},
		{name: "in the whole zone", cluster: against(nodes("cpu=4"), "cpu=1", build.Avoids("web", "zone")), whatIf: "cpu=500m", want: mayStall},
		{name: "unless there is another node", cluster: against(nodes("cpu=4", "cpu=1"), "cpu=4"), whatIf: "cpu=500m", want: completes},
	})
}
