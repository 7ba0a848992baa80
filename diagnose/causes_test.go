package diagnose_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

type objects = []runtime.Object

var later = diagnose.Options{Now: build.Start.Add(12 * time.Minute)}

func clusterOf(objects ...runtime.Object) *diagnose.Cluster {
	c := diagnose.NewCluster()
	for _, obj := range objects {
		c.Upsert(obj)
	}
	return c
}

func snapshotOf(objects ...runtime.Object) *diagnose.Snapshot {
	return clusterOf(objects...).Snapshot()
}

// onlyReport asks about a target, and returns the report with all its text.
func onlyReport(t *testing.T, s *diagnose.Snapshot, target string, opts diagnose.Options) (*diagnose.Report, string) {
	t.Helper()
	answer, err := s.Ask(t.Context(), diagnose.Question{Target: target}, opts)
	if err != nil || len(answer.Reports) != 1 {
		t.Fatalf("got %+v, %v; want one report", answer, err)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(answer); err != nil {
		t.Fatal(err)
	}
	return answer.Reports[0], text.String()
}

func TestEachCauseIsNamedWithItsEvidence(t *testing.T) {
	a, b := build.Node("a", "cpu=4 memory=8Gi", "zone=z1"), build.Node("b", "cpu=4 memory=8Gi", "zone=z2")
	selected := build.From(build.Claim("data", "fast", ""), `metadata: {annotations: {volume.kubernetes.io/selected-node: a}}`)
	withProxy := build.Deployment(build.Pod("web", "cpu=4"), "")
	build.Spec(`containers: [{name: app, resources: {requests: {cpu: 4}}}, {name: envoy, resources: {requests: {cpu: 100m}}}]`)(withProxy[2].(*corev1.Pod))
	cases := map[string]struct {
		objects objects
		cause   diagnose.Code
		says    []string
	}{
		"no nodes": {objects{build.Pod("p", "")}, "NoNodes", []string{"0 of 1 running, 1 Pending for 12m"}},
		"fragmented, with usage": {
			objects{
				a, b, build.Pod("p", "cpu=3"), build.Pod("ops/x", "cpu=2", build.On("a")), build.Pod("ops/y", "cpu=2500m", build.On("b")),
				build.From(&metricsv1beta1.NodeMetrics{}, `{metadata: {name: a}, usage: {cpu: 240m}}`),
			},
			"InsufficientResource", []string{"is 2000m (a)", "Fragmented: 3500m CPU", "ops/x 2000m", "6% used, 50% requested"},
		},
		"no node has both": {
			objects{a, b, build.Pod("p", "cpu=2 memory=4Gi"), build.Pod("x", "cpu=3", build.On("a")), build.Pod("y", "memory=7Gi", build.On("b"))},
			"InsufficientResource", []string{"Needs 2000m CPU and 4Gi memory on one node; the closest, a, has only 1000m CPU"},
		},
		"no device plugin": {objects{a, build.Pod("p", "nvidia.com/gpu=1")}, "InsufficientResource", []string{"no node it may use has any", "device plugin"}},
		"the only devices are behind a taint": {
			objects{a, build.Node("gpu-1", "nvidia.com/gpu=1", "", "gpu=yes:NoSchedule"), build.Pod("p", "nvidia.com/gpu=1")},
			"InsufficientResource", []string{"gpu-1 has, but refuses it (taint gpu=yes:NoSchedule)"},
		},
		"an injected sidecar": {append(withProxy, a), "InsufficientResource", []string{"Bigger than any node", "100m CPU from injected sidecar envoy"}},
		"room matters only where the volume is": {
			objects{a, b, build.Pod("p", "cpu=3", build.Mounts("data")), build.Pod("x", "cpu=2", build.On("b")), build.Claim("data", "", "pv"), build.Volume("pv", "", "zone=z2")},
			"InsufficientResource", []string{"is 2000m (b)"},
		},
		"a volume in a lost zone, beside busy nodes": {
			objects{a, build.Pod("p", "cpu=3", build.Mounts("data")), build.Pod("x", "cpu=2", build.On("a")), build.Claim("data", "", "pv"), build.Volume("pv", "", "zone=z2")},
			"VolumeNodeAffinity", []string{"tied to zone=z2, and no node is there"},
		},
		"replicas that wait for different reasons": {
			objects{
				a, build.Pod("x", "cpu=2", build.On("a")),
				build.Pod("db-0", "cpu=3", build.Mounts("d0"), build.OwnedBy("apps/v1", "StatefulSet", "db")), build.Claim("d0", "", "pv0"), build.Volume("pv0", "", "zone=z1"),
				build.Pod("db-1", "cpu=3", build.Mounts("d1"), build.OwnedBy("apps/v1", "StatefulSet", "db")), build.Claim("d1", "", "pv1"), build.Volume("pv1", "", "zone=z2"),
			},
			"InsufficientResource", []string{"db-1 waits for another reason (a: the volume of claim d1 needs zone=z2)"},
		},
		"decimal memory":          {objects{a, build.Pod("p", "memory=18G")}, "InsufficientResource", []string{"Needs 18G memory"}},
		"a misspelt topology key": {objects{a, build.Pod("p", "", build.Spreads("p", "zones", ""))}, "TopologySpread", []string{"nodes do have zone"}},
		"a spread held back by a sick node": {
			append(build.Deployment(build.Pod("web", "", build.Spreads("web", "zone", "")), "a", ""), a, build.Node("b", "", "zone=z2", "node.kubernetes.io/not-ready:NoSchedule")),
			"TopologySpread", []string{"b is unhealthy", `not-ready:NoSchedule"`},
		},
		"a misspelt value": {
			objects{build.Node("a", "", "tier=backend"), build.Pod("p", "", build.Spec("nodeSelector: {tier: bakend}"))},
			"NodeAffinity", []string{"nodes do have tier=backend"},
		},
		"an unhealthy node": {objects{build.Node("a", "", "", "node.kubernetes.io/disk-pressure:NoSchedule"), build.Pod("p", "")}, "Taint", []string{"don't tolerate it"}},
		"too few domains": {
			append(build.Deployment(build.Pod("web", "", build.Spreads("web", "zone", "minDomains: 3")), "a", "b", ""), a, b),
			"TopologySpread", []string{"wants 3 domains of zone and finds 2", "z1 has 1 and z2 has 1"},
		},
		"nobody to join":     {objects{a, build.Pod("p", "", build.Joins("db", "zone"))}, "PodAffinity", []string{"app=db", "No pod on any node matches"}},
		"a misspelt claim":   {objects{a, build.Pod("p", "", build.Mounts("dataa")), build.Claim("data", "", "")}, "MissingClaim", []string{"dataa doesn't exist", "a claim named data"}},
		"an unknown class":   {objects{a, build.Pod("p", "", build.Mounts("data")), build.Claim("data", "fsat", ""), build.Class("fast", "x")}, "UnboundClaim", []string{"fsat doesn't exist", "Its classes: fast"}},
		"no device claim":    {objects{a, build.Pod("p", "", build.Spec("resourceClaims: [{name: g, resourceClaimName: gpu}]"))}, "MissingClaim", []string{"ResourceClaim gpu"}},
		"a custom scheduler": {objects{a, build.Pod("p", "", build.Spec("schedulerName: volcano"))}, "NotAttempted", []string{"The rules of its scheduler, volcano", "spec.schedulerName"}},
		"a silent provisioner": {
			objects{a, b, build.Pod("p", "", build.Mounts("data")), selected, build.Class("fast", "disk.example"), build.Event("PersistentVolumeClaim", "data", "ExternalProvisioning", "Waiting for a volume")},
			"UnboundClaim", []string{"disk.example (StorageClass fast) has not provisioned", "Waiting for a volume"},
		},
		"preempting": {
			objects{a, build.Pod("p", "cpu=4", build.Priority(9), build.Status("nominatedNodeName: a")), build.Pod("x", "cpu=4", build.On("a"), build.Terminating)},
			"Preempting", []string{"waiting for shop/x to exit"},
		},
		"an image": {
			objects{a, build.Pod("p", "", build.On("a"), build.Status("phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff, message: no such tag}}}]"))},
			"NotStarted", []string{"p is on a but has not started: ImagePullBackOff: no such tag"},
		},
		"a mount": {
			objects{a, build.Pod("p", "", build.On("a"), build.Status("phase: Pending")), build.Event("Pod", "p", "FailedMount", "secret tls not found")},
			"NotStarted", []string{"FailedMount: secret tls not found"},
		},
		"we say it fits": {
			objects{a, build.Pod("p", "", build.Refused("0/1 nodes are available: 1 no enough nodes."))},
			"Unexplained", []string{"no enough nodes", "we find that it fits on a"},
		},
		"admission refuses a StatefulSet's pod": {
			objects{
				a, build.From(&appsv1.StatefulSet{}, `{metadata: {namespace: shop, name: db}, spec: {template: {spec: {containers: [{name: app}]}}}}`),
				build.Event("StatefulSet", "db", "FailedCreate", `pods "db-0" is forbidden: violates PodSecurity`),
			},
			"CreateRejected", []string{"1 not created for 12m", "refuses to create the pod: violates PodSecurity"},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			report, text := onlyReport(t, snapshotOf(c.objects...), "", later)
			if report.Cause != c.cause {
				t.Errorf("cause %s, want %s", report.Cause, c.cause)
			}
			for _, phrase := range c.says {
				if !strings.Contains(text, phrase) {
					t.Errorf("%q is not in %s", phrase, text)
				}
			}
		})
	}
}

func TestWhatCannotBeReadIsUncheckedAndNotBlamed(t *testing.T) {
	c := clusterOf(build.Node("a", "cpu=1", ""), build.Pod("p", "cpu=2", build.Mounts("data")))
	c.SetUnreadable("PersistentVolumeClaim", "forbidden")
	c.SetUnreadable("ResourceSlice", "no such API")
	report, _ := onlyReport(t, c.Snapshot(), "", later)
	if report.Cause != "InsufficientResource" || len(report.Unchecked) != 1 || !strings.Contains(report.Unchecked[0], "Its volumes") {
		t.Errorf("cause %s, unchecked %q", report.Cause, report.Unchecked)
	}
}

func TestThousandsOfNodesReadAsAFewLines(t *testing.T) {
	all := objects{build.Pod("p", "cpu=8")}
	for i := range 1000 {
		all = append(all, build.Node(fmt.Sprint("small-", i), "cpu=4", ""), build.Node(fmt.Sprint("team-", i), "cpu=16", "", fmt.Sprintf("team-%d:NoSchedule", i%20)))
	}
	report, _ := onlyReport(t, snapshotOf(all...), "", later)
	if table := report.Sections[0].Table; len(table) != 7 || !strings.Contains(table[1], "+999 alike") || !strings.Contains(table[6], "800 others") {
		t.Errorf("the table is\n%s", strings.Join(table, "\n"))
	}
	if rows := len(diagnose.AllNodes(report).Table); rows != 2001 {
		t.Errorf("all nodes take %d rows, want a header and 2000", rows)
	}
}

func TestPodsAreGatheredUnderTheirTopOwner(t *testing.T) {
	job := build.From(&batchv1.Job{}, `{metadata: {namespace: shop, name: nightly-1}, spec: {parallelism: 2}}`)
	job.OwnerReferences = build.Owner("batch/v1", "CronJob", "nightly")
	set := build.From(&appsv1.ReplicaSet{}, `{metadata: {namespace: shop, name: canary-1}, spec: {replicas: 3}}`)
	set.OwnerReferences = build.Owner("argoproj.io/v1alpha1", "Rollout", "canary")
	s := snapshotOf(job, set,
		build.Pod("a", "", build.OwnedBy("batch/v1", "Job", "nightly-1")),
		build.Pod("b", "", build.OwnedBy("apps/v1", "ReplicaSet", "canary-1")),
		build.Pod("c", "", build.OwnedBy("apps/v1", "ReplicaSet", "unseen-abc"), build.Labelled("pod-template-hash=abc")),
		build.Pod("d", "", build.OwnedBy("apps.kruise.io/v1beta1", "StatefulSet", "kruise")),
		build.Pod("e", ""),
	)
	var got []string
	for _, status := range s.Stuck() {
		got = append(got, fmt.Sprint(diagnose.TargetOf(status.Workload), " ", status.Desired))
		if report, _ := onlyReport(t, s, diagnose.TargetOf(status.Workload), later); report.Workload != status.Workload {
			t.Errorf("%v is found as %v", status.Workload, report.Workload)
		}
	}
	want := "shop/CronJob/nightly 2, shop/Deployment/unseen 1, shop/Pod/e 1, shop/Rollout/canary 3, shop/StatefulSet.apps.kruise.io/kruise 1"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q\nwant %s", got, want)
	}
}
