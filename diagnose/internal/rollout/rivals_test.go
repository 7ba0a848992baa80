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

func TestARivalCanCloseNodesThatItNeverUses(t *testing.T) {
	var roomyZones objects
	for i, name := range places("abcdefghijkl") {
		roomyZones = append(roomyZones, build.Node(name, "cpu=8 memory=8Gi", "zone="+places("xyz")[i%3]))
	}
	zoned := func(second string) []objects {
		return []objects{
			{build.Node("a", "cpu=2 memory=8Gi", "zone=x pool=big"), build.Node("b", "cpu=1 memory=8Gi", "zone="+second)},
			deployment(web("cpu=1500m"), "a", "strategy: {type: Recreate}"),
			{build.Pod("rival", "cpu=1500m", refused, build.Avoids("web", "zone"))},
		}
	}
	check(t, []example{
		{name: "in its zone", cluster: zoned("x"), whatIf: "cpu=500m", want: mayStall, says: says("shop/rival repels")},
		{name: "but not in another", cluster: zoned("y"), whatIf: "cpu=500m", want: completes},
		{name: "against a DaemonSet", whatIf: "cpu=400m", want: mayStall, says: says("shop/rival repels"), cluster: []objects{
			{build.Node("a", "cpu=1 memory=8Gi", "zone=x pool=web"), build.Node("b", "cpu=4 memory=8Gi", "zone=x")},
			daemonSet(web("cpu=500m", func(p *corev1.Pod) { p.Spec.NodeSelector = build.Pairs("pool=web") }), "a", ""),
			{build.Pod("rival", "cpu=2", refused, build.Avoids("web", "zone"))},
		}},
		{name: "once the old pods no longer repel it", whatIf: "drop=podAntiAffinity cpu=1500m", want: mayStall, cluster: []objects{
			{build.Node("a", "cpu=1 memory=8Gi", "zone=x"), build.Node("b", "cpu=2 memory=8Gi", "zone=x")},
			deployment(web("cpu=1", build.Avoids("rival", "zone")), "a", "strategy: {type: Recreate}"),
			{build.Pod("rival", "cpu=2", refused, build.Labelled("app=rival"))},
		}},
		{name: "but only one zone for each pod", whatIf: "cpu=400m", want: completes, cluster: []objects{
			roomyZones, deployment(web("cpu=500m"), "abcdef", ""), {build.Pod("rival", "cpu=1", refused, build.Avoids("web", "zone"))},
		}},
		{name: "from a node that had no old pod", whatIf: "cpu=500m", want: mayStall, says: says("shop/rival repels"), cluster: []objects{
			{build.Node("a", "cpu=1 memory=8Gi", "zone=x"), build.Node("b", "cpu=2 memory=8Gi", "zone=x")},
			deployment(web("cpu=1"), "a", "strategy: {type: Recreate}"), {build.Pod("rival", "cpu=1500m", refused, build.Avoids("web", "zone"))},
		}},
	})
}

func TestARivalTakesNoMoreThanItsNodesHold(t *testing.T) {
	// So many nodes leave too many orders to try, so only a count can tell.
	crowded := func(strategy, rival string, options ...build.Option) []objects {
		list := objects{build.Node("a", "cpu=4 memory=64Gi", "pool=big")}
		for _, name := range places("bcdefghijklm") {
			list = append(list, build.Node(name, "cpu=500m memory=1Gi", ""))
		}
		return []objects{
			list, deployment(web("cpu=100m memory=16Mi"), "aabbccddeeffgghhiijjkkllmm", strategy),
			{build.Pod("rival", rival, append(options, refused)...)},
		}
	}
	const recreate = "strategy: {type: Recreate}"
	apart := build.Avoids("web", corev1.LabelHostname)
	check(t, []example{
		{name: "however large, Recreate", cluster: crowded(recreate, "memory=64Gi"), whatIf: "cpu=120m", want: completes},
		{name: "however large, rolling", cluster: crowded(rolling("0", "1"), "memory=64Gi"), whatIf: "cpu=120m", want: completes},
		{name: "or if it repels", cluster: crowded(recreate, "cpu=1", apart), whatIf: "cpu=120m", want: completes},
		{name: "but it does take that", cluster: crowded(recreate, "memory=64Gi"), whatIf: "cpu=170m", want: mayStall},
	})
}
