package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

// genPool is a full node, and an autoscaler that has asked for target nodes and may have most.
func genPool(target, most int) objects {
	state := "NoActivity"
	if target > 1 {
		state = "InProgress"
	}
	status := fmt.Sprintf(`time: %s
autoscalerStatus: Running
nodeGroups:
- name: aks-gen-12345678-vmss
  health: {status: Healthy, nodeCounts: {registered: {total: 1}}, cloudProviderTarget: %d, minSize: 0, maxSize: %d}
  scaleUp: {lastTransitionTime: "%s", status: %s}
`, build.Start, target, most, build.Start.Format(time.RFC3339), state)
	return slices.Concat(smallNode("a", poolLabel+"=gen"), holder("cpu=3"), objects{
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status"}, Data: map[string]string{"status": status}},
	})
}

// holder runs on node a, and nobody can preempt it.
func holder(requests string, options ...build.Option) objects {
	return objects{build.Pod("holder", requests, append(options, build.On("a"), build.Priority(5000))...)}
}

// everyPod applies an option to the pods among the objects.
func everyPod(all objects, option build.Option) objects {
	for _, obj := range all {
		if pod, ok := obj.(*corev1.Pod); ok {
			option(pod)
		}
	}
	return all
}

type outlookCase struct {
	cluster     []objects
	whatIf      string
	age         time.Duration
	outlook     string
	says, omits []string
}

func checkOutlooks(t *testing.T, cases map[string]outlookCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			q := diagnose.Question{Target: "shop/web"}
			if c.whatIf != "" {
				var err error
				if q.Changes, err = diagnose.ParseChanges(strings.Fields(c.whatIf)); err != nil {
					t.Fatal(err)
				}
			}
			answer, err := snapshotOf(slices.Concat(c.cluster...)...).Ask(t.Context(), q, diagnose.Options{Now: build.Start.Add(c.age + 20*time.Second)})
			if err != nil {
				t.Fatal(err)
			}
			text := textOf(answer)
			if got := string(answer.Reports[0].Outlook); got != c.outlook {
				t.Errorf("outlook is %s, want %s", got, c.outlook)
			}
			for _, phrase := range c.says {
				if !strings.Contains(text, phrase) {
					t.Errorf("lacks %q", phrase)
				}
			}
			for _, phrase := range c.omits {
				if strings.Contains(text, phrase) {
					t.Errorf("says %q", phrase)
				}
			}
			if t.Failed() {
				t.Log(text)
			}
		})
	}
}

func TestTerminatingPodsFreeRoom(t *testing.T) {
	a, web := smallNode("a", ""), deployed("web", "cpu=2", "-")
	own := holder("cpu=3", build.Terminating, build.OwnedBy("apps/v1", "ReplicaSet", "web-abc"))
	checkOutlooks(t, map[string]outlookCase{
		"a long wait":    {cluster: []objects{a, web, holder("cpu=3", build.Terminating)}, age: time.Hour, outlook: "Act", says: []string{"shop/holder holds the room and is stuck terminating"}},
		"its own, stuck": {cluster: []objects{a, web, own}, age: time.Hour, outlook: "Act", says: []string{"stuck terminating"}},
		"its own":        {cluster: []objects{a, web, own}, outlook: "Wait", says: []string{"its own terminating pods"}},
		"its own, promised to another": {
			cluster: []objects{a, web, own, deployed("vip", "cpu=3", "-", build.Priority(1000))}, outlook: "Act", says: []string{"shop/vip-abc-0 has a higher priority"},
		},
		"its room": {cluster: []objects{a, web, holder("cpu=3", build.Terminating)}, outlook: "Wait", says: []string{"once shop/holder has finished terminating"}},
		"its anti-affinity": {
			cluster: []objects{a, web, holder("cpu=1", build.Terminating, build.Avoids("web", corev1.LabelHostname))}, outlook: "Wait", says: []string{"once shop/holder has"},
		},
		"too little": {cluster: []objects{a, deployed("web", "cpu=3", "- -"), holder("cpu=3", build.Terminating)}, outlook: "Act"},
		"promised to another": {
			cluster: []objects{a, web, holder("cpu=3", build.Terminating), deployed("vip", "cpu=3", "-", build.Priority(1000))}, outlook: "Act",
		},
		"wanted by another": {
			cluster: []objects{a, web, holder("cpu=3", build.Terminating), deployed("peer", "cpu=3", "-")}, outlook: "Unsure", says: []string{"shop/peer-abc-0 is Pending too"},
		},
	})
}

func TestOtherPendingPodsCompeteForRoom(t *testing.T) {
	web, peer, vip := deployed("web", "cpu=3", "-"), deployed("peer", "cpu=3", "-"), deployed("vip", "cpu=3", "-", build.Priority(1000))
	closed := slices.Concat(smallNode("a", ""), holder("cpu=3"), cordonedNode("b", ""))
	const first = "shop/vip-abc-0 has a higher priority and takes the room first"
	checkOutlooks(t, map[string]outlookCase{
		"the last node is on its way":  {cluster: []objects{genPool(2, 2), web, vip}, outlook: "Act", says: []string{first, "is at its maximum", "max-size=gen:3"}},
		"the last node is yet to come": {cluster: []objects{genPool(1, 2), web, vip}, outlook: "Act", says: []string{first, "max-size=gen:3"}},
		"a node for each":              {cluster: []objects{genPool(1, 4), web, vip, peer}, outlook: "Wait", omits: []string{"vip", "peer"}},
		"one node for two equals":      {cluster: []objects{genPool(1, 2), web, peer}, outlook: "Unsure", says: []string{"should add 1 node to gen, but shop/peer-abc-0 is Pending too"}},
		"both fit one node":            {cluster: []objects{genPool(1, 2), deployed("web", "cpu=2", "-"), deployed("vip", "cpu=2", "-", build.Priority(1000))}, outlook: "Wait"},
		"a lower priority":             {cluster: []objects{genPool(1, 2), web, deployed("low", "cpu=3", "-", build.Priority(-1))}, outlook: "Wait"},
		"a rival for other nodes": {
			cluster: []objects{genPool(1, 2), web, deployed("vip", "cpu=3", "-", build.Priority(1000), build.Spec("nodeSelector: {disk: ssd}"))}, outlook: "Wait",
		},
		"a rival with no claim": {
			cluster: []objects{genPool(1, 2), web, deployed("vip", "cpu=3", "-", build.Priority(1000), build.Mounts("lost"))}, outlook: "Wait",
		},
		"fixes":              {cluster: []objects{closed, web, vip}, outlook: "Act", says: []string{"add-nodes=a:2"}, omits: []string{"uncordon uncordon=b\n", "add-nodes add-nodes=a:1\n"}},
		"fixes among equals": {cluster: []objects{closed, web, peer}, outlook: "Act", says: []string{"Try uncordon=b: it runs", "shop/peer-abc-0 is Pending too"}},
		"an uncordon":        {cluster: []objects{closed, web, vip}, whatIf: "uncordon=b", outlook: "Act", says: []string{first}, omits: []string{"Works"}},
		"among equals":       {cluster: []objects{closed, web, peer}, whatIf: "uncordon=b", outlook: "Healthy", says: []string{"Works", "shop/peer-abc-0 is Pending too"}},
		"a move": {
			cluster: []objects{nodesAB, deployed("small", "cpu=1500m", "a b", build.Priority(1000)), web, vip},
			whatIf:  "move=shop/small-abc-0", outlook: "Act", says: []string{first}, omits: []string{"Works"},
		},
	})
}

func TestDeletionIsReplayedBeforeItIsNamed(t *testing.T) {
	checkOutlooks(t, map[string]outlookCase{
		"enough": {cluster: []objects{nodesAB, controlledBy("StatefulSet", "cpu=3", "a b -")}, whatIf: "cpu=1", outlook: "Act", says: []string{"stalls until web-2 is deleted"}},
		"not enough": {
			cluster: []objects{nodesAB, controlledBy("StatefulSet", "cpu=3", "a b -")}, whatIf: "cpu=2", outlook: "Act",
			says: []string{"deleting web-2 isn't enough", "The next new pod fits nowhere"}, omits: []string{"stalls until"},
		},
		"the largest request": {cluster: []objects{nodesAB, controlledBy("StatefulSet", "cpu=3", "a b -")}, outlook: "Act", says: []string{"the rollout to that size may stall"}},
	})
}

func TestJobsAndPreemptionClearByThemselves(t *testing.T) {
	indexed := everyPod(controlledBy("Job", "cpu=3", "a b -"), build.Labelled("batch.kubernetes.io/job-completion-index=0"))
	low := slices.Concat(smallNode("a", ""), deployed("low", "cpu=1800m", "a a"))
	urgent := func(nodes string) objects {
		return everyPod(deployed("web", "cpu=2", nodes, build.Priority(1000)), build.Refused("0/1 nodes are available: 1 Insufficient cpu."))
	}
	checkOutlooks(t, map[string]outlookCase{
		"a Job under way":             {cluster: []objects{nodesAB, controlledBy("Job", "cpu=3", "a b -")}, outlook: "Wait", says: []string{"Wait: it clears as its own pods finish", "created again"}},
		"an indexed Job":              {cluster: []objects{nodesAB, indexed}, outlook: "Unsure", says: []string{"unless they must all run at once"}},
		"a Job that never starts":     {cluster: []objects{nodesAB, controlledBy("Job", "cpu=5", "- -")}, outlook: "Act"},
		"room that another Job holds": {cluster: []objects{smallNode("a", ""), deployed("web", "cpu=2", "-"), holder("cpu=3", build.OwnedBy("batch/v1", "Job", "etl"))}, outlook: "Act", says: []string{"pod finishes, such as shop/holder"}},
		"a young preemptor":           {cluster: []objects{low, urgent("-")}, outlook: "Wait", says: []string{"can make room by evicting"}},
		"an old preemptor":            {cluster: []objects{low, urgent("-")}, age: time.Hour, outlook: "Unsure", says: []string{"has not begun to. Check that"}},
		"some can preempt":            {cluster: []objects{low, urgent("- - -")}, outlook: "Act", says: []string{"would run the 1 pod that preemption leaves waiting"}},
	})
}

func BenchmarkAnswerAmongRivals(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		c := large(nodes)
		for w := range 500 {
			for _, obj := range deployed(fmt.Sprint("rival", w), "cpu=7", strings.Repeat("- ", 19)+"-", build.Priority(int32(-w%2)), build.Spec("preemptionPolicy: Never")) {
				c.Upsert(obj)
			}
		}
		s := c.Snapshot()
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Ask(b.Context(), diagnose.Question{Target: "shop/rival1"}, later); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
