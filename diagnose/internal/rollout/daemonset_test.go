package rollout_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/rollout"
)

func TestDaemonSet(t *testing.T) {
	uneven := []objects{nodes("cpu=4", "cpu=1500m"), daemonSet(web("cpu=1"), "ab", "")}
	ported := []objects{nodes("cpu=4", "cpu=4"), daemonSet(web("cpu=1", hostPort), "ab", "")}
	shortOfQuota := func(options ...build.Option) []objects {
		return []objects{nodes("cpu=2", "cpu=2", "cpu=2"), quota("requests.cpu=2700m"), edited(daemonSet(web("cpu=1"), "ab", ""), 0, options...)}
	}
	check(t, []example{
		{name: "replaces in place", cluster: uneven, whatIf: "cpu=1500m", want: completes, says: says("at least 1 of 2")},
		{name: "one node is too small", cluster: uneven, whatIf: "cpu=2", want: stalls, says: says("doesn't fit b")},
		{name: "a surge needs room for both", cluster: uneven, whatIf: "cpu=900m maxSurge=1", want: stalls, says: says("It blocks itself")},
		{name: "a surge with room", cluster: uneven, whatIf: "cpu=500m maxSurge=1", want: completes, says: says("never drops")},
		{name: "a surge meets its own port", cluster: ported, whatIf: "cpu=500m maxSurge=1", want: stalls, says: says("host port 80")},
		{name: "a surge's leftover goes at once", whatIf: "cpu=500m", want: completes,
			cluster: []objects{nodes("cpu=4"), edited(daemonSet(web("cpu=1", hostPort), "aa", ""), 1, unready)}},
		{name: "a surge meets its quota", cluster: append(uneven, quota("pods=2")), whatIf: "cpu=500m maxSurge=1", want: stalls, says: says("quota team")},
		{name: "a refused pod stops the update", cluster: shortOfQuota(), whatIf: "cpu=800m maxUnavailable=2", want: stalls,
			says: says("2 old pods running", "replaces no old pod")},
		{name: "even of pods that are not ready", cluster: shortOfQuota(unready), whatIf: "cpu=800m", want: stalls},
		{name: "unless it fits the quota at once", cluster: shortOfQuota(), whatIf: "cpu=700m", want: completes},
		{name: "a rival can take the freed room", whatIf: "cpu=900m", want: mayStall, says: says("shop/rival"),
			cluster: []objects{nodes("cpu=1", "cpu=1"), daemonSet(web("cpu=1"), "ab", ""), {build.Pod("rival", "cpu=1", refused)}}},
		{name: "preemption", whatIf: "cpu=2", opts: rollout.Options{Preempt: true}, want: completes, says: says("evict shop/batch"),
			cluster: []objects{nodes("cpu=2"), daemonSet(web("cpu=1", build.Priority(10)), "a", ""), {build.Pod("batch", "cpu=1", build.On("a"))}}},
		{name: "OnDelete", whatIf: "cpu=500m", want: stalls, says: says("only when someone deletes it"),
			cluster: []objects{nodes("cpu=4"), daemonSet(web("cpu=1"), "a", "updateStrategy: {type: OnDelete}")}},
	})
}

// made labels a DaemonSet's pod with its revision.
func made(generation, hash string) build.Option {
	return build.Labelled("app=web pod-template-generation=" + generation + " controller-revision-hash=" + hash)
}

func TestDaemonSetRolledBack(t *testing.T) {
	third := func(status string, first, second build.Option) []objects {
		list := edited(edited(daemonSet(web("cpu=1"), "ab", ""), 0, first), 1, second)
		build.From(list[0], `{metadata: {generation: 3, annotations: {deprecated.daemonset.template.generation: "3"}}, status: {`+status+"}}")
		return []objects{nodes("cpu=1", "cpu=1"), list}
	}
	kept := made("1", "x")
	mirrored := func(p *corev1.Pod) { kept(p); p.Spec.Containers[0].Image = "mirror.example/web" }
	check(t, []example{
		{name: "the status vouches for the pods", cluster: third("observedGeneration: 3, updatedNumberScheduled: 2", kept, kept), want: nothing},
		{name: "though a webhook changed them", cluster: third("observedGeneration: 3, updatedNumberScheduled: 2", mirrored, mirrored), want: nothing},
		{name: "a new pod has their hash", cluster: third("", kept, made("3", "x")), want: nothing},
		{name: "a new pod has another", cluster: third("", kept, made("3", "y")), want: completes},
		{name: "the status lags", cluster: third("observedGeneration: 2, updatedNumberScheduled: 2", kept, kept), want: completes},
		{name: "the status counts none", cluster: third("observedGeneration: 3", kept, kept), want: completes},
	})
}

func TestDaemonSetSurgeKeepsAnUnreadyPodUntilItsSuccessorExists(t *testing.T) {
	under := func(hard string) []objects {
		return []objects{nodes("cpu=1"), quota(hard), edited(daemonSet(web("cpu=1"), "a", ""), 0, unready)}
	}
	check(t, []example{
		{name: "which a quota can forbid", cluster: under("pods=1"), whatIf: "cpu=800m maxSurge=1", want: stalls, says: says("quota team")},
		{name: "and no longer", cluster: under("pods=2"), whatIf: "cpu=800m maxSurge=1", want: completes},
		{name: "unlike an update in place", cluster: under("pods=1"), whatIf: "cpu=800m", want: completes},
	})
}

func TestDaemonSetUnderAQuotaInAnyOrder(t *testing.T) {
	var examples []example
	for small := range 3 {
		under := func(hard, whatIf string, want verdict, parts ...string) example {
			cluster := []objects{nodes("cpu=2", "cpu=2", "cpu=2"), quota(hard), edited(daemonSet(web("cpu=1"), "abc", ""), small, asks("cpu=200m"))}
			return example{name: fmt.Sprint(hard, " ", whatIf, " ", small), cluster: cluster, whatIf: whatIf, want: want, says: parts}
		}
		examples = append(examples,
			under("requests.cpu=2200m", "cpu=700m", mayStall, "larger old pods go first"),
			under("requests.cpu=2200m", "cpu=800m", stalls),
			under("requests.cpu=2700m", "cpu=700m", completes))
	}
	check(t, examples)
}

func TestDaemonSetOrderUnderEachLimit(t *testing.T) {
	var examples []example
	for first := range 2 {
		pair := func(hard, one, other string, options ...build.Option) []objects {
			list := edited(daemonSet(web("cpu=1"), "ab", ""), first, append(options, asks(one))...)
			return []objects{nodes("cpu=4", "cpu=4"), quota(hard), edited(list, 1-first, append(options, asks(other))...)}
		}
		examples = append(examples,
			example{name: fmt.Sprint("least CPU is most memory ", first), whatIf: "cpu=450m memory=600Mi", want: mayStall,
				cluster: pair("requests.cpu=1 requests.memory=1300Mi", "cpu=400m memory=1000Mi", "cpu=500m memory=200Mi")},
			example{name: fmt.Sprint("a surge past unready pods ", first), whatIf: "cpu=600m maxSurge=1", want: mayStall,
				cluster: pair("requests.cpu=1800m", "cpu=200m", "cpu=1", unready)})
	}
	check(t, examples)
}

func asks(requests string) build.Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = build.Resources(requests) }
}

func TestDaemonSetRollbackIsNotGuessedFromACountAlone(t *testing.T) {
	list := daemonSet(web("cpu=1"), "abc", "")
	edited(edited(edited(list, 0, made("1", "x")), 1, made("1", "x")), 2, made("2", "y"), asks("cpu=3"))
	build.From(list[0], `{metadata: {generation: 3, annotations: {deprecated.daemonset.template.generation: "3"}},
		status: {observedGeneration: 3, updatedNumberScheduled: 1}}`)
	s := example{cluster: []objects{nodes("cpu=4", "cpu=4", "cpu=4"), list}}.world(t).Subject
	for _, p := range s.Pods {
		if want := p.Name != "web-2"; s.IsCurrent(p) != want {
			t.Errorf("%s is current: %t, want %t", p.Name, !want, want)
		}
	}
}
