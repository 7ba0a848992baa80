package diagnose_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

func tryWhatIf(ctx context.Context, s *diagnose.Snapshot, target string, words []string) (*diagnose.Answer, error) {
	changes, err := diagnose.ParseChanges(words)
	if err != nil {
		return nil, err
	}
	return s.Ask(ctx, diagnose.Question{Target: target, Namespace: "shop", Changes: changes}, later)
}

func askWhatIf(t *testing.T, s *diagnose.Snapshot, target, words string) *diagnose.Answer {
	t.Helper()
	answer, err := tryWhatIf(t.Context(), s, target, strings.Fields(words))
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// textOf gives an answer's sentences, a line each.
func textOf(a *diagnose.Answer) string {
	lines := slices.Clone(a.Notes)
	for _, r := range a.Reports {
		lines = append(lines, r.Workload.Name+": "+r.Summary.Impact, r.Summary.Cause, r.Summary.Action)
		for _, s := range r.Sections {
			lines = slices.Concat(lines, []string{s.Title}, s.Table, s.Lines)
		}
		for _, f := range r.Fixes {
			lines = slices.Concat(lines, []string{string(f.Kind) + " " + strings.Join(f.WhatIf, " "), f.Cost}, f.Commands, f.Notes)
		}
	}
	return strings.Join(lines, "\n")
}

// healthyShop has 1900m free on a and 500m on b. Node c is tainted, and d cordoned.
func healthyShop(more ...objects) *diagnose.Snapshot {
	guaranteed := build.Spec("containers: [{name: app, resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}}]")
	return snapshotOf(slices.Concat(append(more,
		smallNode("a", zoneLabel+"=z1 disk=ssd"), smallNode("b", zoneLabel+"=z2"), smallNode("c", zoneLabel+"=z2", "team=ml:NoSchedule"), cordonedNode("d", zoneLabel+"=z3"),
		deployed("web", "", "a a b", guaranteed), deployed("db", "cpu=2500m", "b"), budgetFor("db"),
		objects{build.Pod("debug", "cpu=100m", build.On("a"))}, priorityClass("high", 1000),
	)...)...)
}

func TestWhatIfOnAHealthyWorkload(t *testing.T) {
	s := healthyShop()
	for words, c := range map[string]struct {
		fit  int
		runs bool
		says []string
	}{
		"cpu=500m":                 {3, true, []string{"Container app: CPU request 1000m → 500m", "from Guaranteed to Burstable", "the rollout completes", "To apply it"}},
		"cpu=1":                    {3, true, []string{"changes nothing"}},
		"cpu=1200m":                {3, true, []string{"The CPU limit rises from 1000m too", `"limits":{"cpu":"1200m"}`}},
		"cpu=2":                    {1, false, []string{"1 of 3 fit (today 3 of 3)", "2 would be Pending", "\nuncordon cpu=2000m uncordon=d"}},
		"nvidia.com/gpu=1":         {0, false, []string{"no node it may use has any"}},
		"replicas=4":               {4, true, []string{"Before: 3 of 3 fit, 2 on a and 1 on b", "After: 4 of 4 fit, 3 on a and 1 on b", "No headroom"}},
		"replicas=0":               {0, true, []string{"Nothing would run"}},
		"strategy=Recreate":        {3, true, []string{"No pod restarts now", "no replica is available"}},
		"tolerate=team replicas=8": {8, true, []string{"4 on c"}},
		"tolerate=taem":            {3, true, []string{"did you mean team?"}},
		"selector=disk=ssd":        {3, true, []string{"Placed 3 on a; one more would not fit"}},
		"selector=disk=ssd label=c:disk=ssd tolerate=team replicas=7": {7, true, []string{"kubectl label node c disk=ssd"}},
		"drop=spread":                {3, true, []string{"changes nothing"}},
		"priority=high replicas=5":   {4, true, []string{"all 5 fit by preemption", "only by evicting"}},
		"uncordon=d replicas=8":      {8, true, []string{"kubectl uncordon d"}},
		"add-nodes=a:2 replicas=12":  {12, true, []string{"4 on new-a-1", "Add 2 nodes like a"}},
		"move=shop/debug":            {3, true, []string{"But shop/debug has no controller"}},
		"drain=b":                    {3, true, []string{"But it leaves shop/db-abc-0 without a node", "A disruption budget would refuse"}},
		"drain=a":                    {1, false, []string{"Try drain=a uncordon=d"}},
		"drain=" + zoneLabel + "=z1": {1, false, []string{"=z1 uncordon=d"}},
	} {
		t.Run(words, func(t *testing.T) {
			answer := askWhatIf(t, s, "web", words)
			if r := answer.Reports[0]; r.Replicas.Fit != c.fit || r.Runs != c.runs {
				t.Errorf("%d fit and runs is %t:\n%s", r.Replicas.Fit, r.Runs, textOf(answer))
			}
			mustSay(t, textOf(answer), c.says...)
		})
	}
}

func TestOnlyAWhatIfsCommandsAreAScript(t *testing.T) {
	for _, s := range askWhatIf(t, healthyShop(), "web", "cpu=500m").Reports[0].Sections {
		if commands := len(s.Table) > 0 && strings.HasPrefix(s.Table[0], "kubectl "); s.Script != commands {
			t.Errorf("Script is %t for %q: %q", s.Script, s.Title, s.Table)
		}
	}
}

func TestWhatIfOnAStuckWorkload(t *testing.T) {
	injected := deployed("web", "cpu=1500m", "a b -")
	for _, pod := range injected[2:] {
		build.Spec("containers: [{name: app, resources: {requests: {cpu: 1500m}}}, {name: istio-proxy, resources: {requests: {cpu: 600m}}}]")(pod.(*corev1.Pod))
	}
	migrates := build.Spec("initContainers: [{name: migrate, resources: {requests: {cpu: 5}}}]")
	pool := []objects{smallNode("a", poolLabel+"=apps"), autoscaled(1), deployed("web", "cpu=3", "a -")}
	for _, c := range []struct {
		cluster []objects
		words   string
		runs    bool
		says    string
	}{
		{oneShort(sixReplicas()), "cpu=1200m", false, "Don't apply it as it is. Try cpu=1200m maxUnavailable=2"},
		{oneShort(sixReplicas()), "cpu=1200m maxUnavailable=2", true, "No headroom (a has no CPU left)"},
		{oneShort(sixReplicas()), "cpu=1201m", false, "5 of 6 fit (as today)"},
		{[]objects{nodesAB, injected}, "container=istio-proxy cpu=100m", true, `"sidecar.istio.io/proxyCPU":"100m"`},
		{[]objects{nodesAB, deployed("web", "cpu=1", "-", migrates)}, "cpu=2", true, "Container migrate: CPU request 5000m → 2000m"},
		{[]objects{nodesAB, controlledBy("StatefulSet", "cpu=5", "-")}, "cpu=2", false, "Delete shop/web-0: then it runs"},
		{[]objects{nodesAB, controlledBy("Job", "cpu=5", "-")}, "cpu=2", false, "Delete it and create it again"},
		{pool, "max-size=apps:2", true, "both fit with new nodes (today 1 of 2)"},
		{pool, "max-size=apps:2 replicas=3", false, "Try max-size=apps:3 replicas=3"},
		{[]objects{nodesAB, cpuQuota("3", "2"), deployed("web", "cpu=1", "a b")}, "replicas=4", false, "Only 3 of 4 could be created"},
	} {
		t.Run(c.words, func(t *testing.T) {
			answer := askWhatIf(t, snapshotOf(slices.Concat(c.cluster...)...), "web", c.words)
			if answer.Reports[0].Runs != c.runs {
				t.Errorf("runs is not %t:\n%s", c.runs, textOf(answer))
			}
			mustSay(t, textOf(answer), c.says)
		})
	}
}

func TestWhatIfLeavesOutABeforeAndAfterThatAreTheSame(t *testing.T) {
	if text := textOf(askWhatIf(t, healthyShop(), "web", "maxSurge=1")); strings.Contains(text, "Before") || !strings.Contains(text, "all 3 fit (as today)") {
		t.Error(text)
	}
}

func TestWhatIfRefusesWhatCannotBeDone(t *testing.T) {
	s := healthyShop()
	for words, want := range map[string]string{
		"container=ap cpu=1":           "no container ap: did you mean app?",
		"priority=hihg":                "did you mean high?",
		"uncordon=nowhere":             "there is no node nowhere",
		"drain=zone=z1":                "did you mean " + zoneLabel + "=z1?",
		"move=shop/gone":               "there is no pod gone",
		"max-size=a:5":                 "no autoscaler in sight",
		"add-nodes=general:1":          "there is no node group",
		"maxSurge=0 maxUnavailable=0":  "can't both be 0",
		"strategy=Recreate maxSurge=1": "takes no maxSurge",
	} {
		if _, err := tryWhatIf(t.Context(), s, "web", strings.Fields(words)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %q", words, err, want)
		}
	}
}

func TestWhatIfWithNoTarget(t *testing.T) {
	s := healthyShop()
	for words, c := range map[string]struct {
		reports string
		says    []string
	}{
		"drain=a":                    {"web", []string{"1 workload would be left Pending", "Gone for good, for want of a controller: shop/debug"}},
		"drain=" + zoneLabel + "=z2": {"db", []string{"Draining b and c evicts 2 pods, of which 1 would find", "A disruption budget would refuse to evict shop/db-abc-0"}},
		"drain=a drain=b":            {"web db", []string{"2 workloads would be left Pending"}},
		"drain=b uncordon=d":         {"", []string{"No workload would be left Pending", "there is room elsewhere"}},
		"drain=c":                    {"", []string{"evicts no pod"}},
		"cpu=1 memory=1Gi":           {"new-pod", []string{"a new pod of that size", "Placed 1 on a"}},
		"cpu=4 memory=8Gi":           {"new-pod", []string{"It would be Pending", "At 1900m CPU a pod, it fits"}},
		"cpu=4 tolerate=team":        {"new-pod", []string{"Placed 1 on c"}},
		"cpu=500m replicas=5":        {"new-pod", []string{"4 of 5 fit"}},
	} {
		t.Run(words, func(t *testing.T) {
			answer := askWhatIf(t, s, "", words)
			var names []string
			for _, r := range answer.Reports {
				names = append(names, r.Workload.Name)
			}
			if got := strings.Join(names, " "); got != c.reports {
				t.Errorf("reports on %q, want %q", got, c.reports)
			}
			mustSay(t, textOf(answer), c.says...)
		})
	}
}

func TestADrainCountsOnNewNodesUnlessTheyAreWhatWent(t *testing.T) {
	s := snapshotOf(slices.Concat(smallNode("a", poolLabel+"=apps"), autoscaled(5), deployed("web", "cpu=3", "a"))...)
	mustSay(t, textOf(askWhatIf(t, s, "", "drain=a")), "New nodes from the autoscaler would run 1 of them")
	answer := askWhatIf(t, s, "", "drain="+poolLabel+"=apps")
	if r := answer.Reports[0]; r.Outlook != diagnose.Unsure || !strings.Contains(r.Summary.Action, "won't come if it is down") {
		t.Errorf("%s: %s", r.Outlook, textOf(answer))
	}
}

func TestPreview(t *testing.T) {
	manifest := func(name, requests string, replicas int, options ...build.Option) objects {
		return build.Deployment(build.Pod(name, requests, options...), make([]string, replicas)...)[:1]
	}
	s := snapshotOf(slices.Concat(nodesAB, deployed("web", "cpu=3", "a b"), objects{build.Class("disk", "disk.example")})...)
	for name, c := range map[string]struct {
		manifest objects
		says     []string
	}{
		"a new workload":         {manifest("api", "cpu=500m", 3), []string{"api: all 3 fit, with room for 1 more"}},
		"each takes its room":    {slices.Concat(manifest("api", "cpu=1", 2), manifest("cart", "cpu=1", 1)), []string{"api: both fit", "cart: it doesn't fit"}},
		"no change":              {manifest("web", "cpu=3", 2), []string{"web: both fit (as today)", "match the live ones"}},
		"more replicas":          {manifest("web", "cpu=3", 3), []string{"web: 2 of 3 fit (today 2 of 2)", "Make the change in the manifest"}},
		"a rollout that stalls":  {manifest("web", "cpu=2", 2), []string{"but the rollout stalls", "Try maxUnavailable=1", "2000m CPU, in place of 3000m CPU"}},
		"a bare pod":             {objects{build.Pod("debug", "cpu=2")}, []string{"debug: it doesn't fit"}},
		"a claim that it brings": {append(manifest("api", "cpu=1", 1, build.Mounts("data")), build.Claim("data", "disk", "")), []string{"api: it fits"}},
		"a claim that it lacks":  {manifest("api", "cpu=1", 1, build.Mounts("data")), []string{"Claim data"}},
		"no workload":            {objects{&corev1.Service{}}, []string{"has no workload"}},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := s.Preview(t.Context(), c.manifest, later)
			if err != nil {
				t.Fatal(err)
			}
			mustSay(t, textOf(answer), c.says...)
			if strings.Contains(textOf(answer), "kubectl -n shop patch") {
				t.Error("a command edits the live object")
			}
		})
	}
}
