package diagnose_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

const (
	zoneLabel = corev1.LabelTopologyZone
	poolLabel = "kubernetes.azure.com/agentpool"
)

// smallNode has 4 cores.
func smallNode(name, labels string, taints ...string) objects {
	return objects{build.Node(name, "cpu=4 memory=16Gi", labels, taints...)}
}

func cordonedNode(name, labels string, taints ...string) objects {
	n := smallNode(name, labels, append(taints, corev1.TaintNodeUnschedulable+":NoSchedule")...)
	n[0].(*corev1.Node).Spec.Unschedulable = true
	return n
}

var nodesAB = slices.Concat(smallNode("a", ""), smallNode("b", ""))

// deployed is a Deployment with a replica on each of the nodes, in which "-" is one that waits.
func deployed(name, requests, nodes string, options ...build.Option) objects {
	homes := strings.Split(strings.ReplaceAll(nodes, "-", ""), " ")
	return build.Deployment(build.Pod(name, requests, append(options, build.Refused(""))...), homes...)
}

// controlledBy is like deployed, for a StatefulSet or Job named web.
func controlledBy(kind, requests, nodes string) objects {
	homes, like := strings.Fields(nodes), build.Pod("web", requests)
	count, template := new(int32(len(homes))), corev1.PodTemplateSpec{Spec: like.Spec}
	all, apiVersion := objects{&appsv1.StatefulSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: count, Template: template}}}, "apps/v1"
	if kind == "Job" {
		all, apiVersion = objects{&batchv1.Job{ObjectMeta: like.ObjectMeta, Spec: batchv1.JobSpec{Parallelism: count, Completions: count, Template: template}}}, "batch/v1"
	}
	for i, home := range homes {
		place := build.On(home)
		if home == "-" {
			place = build.Refused("")
		}
		all = append(all, build.Pod(fmt.Sprint("web-", i), requests, place, build.OwnedBy(apiVersion, kind, "web")))
	}
	return all
}

// withMeta overlays YAML on the metadata of the first object.
func withMeta(all objects, text string) objects {
	build.From(all[0], "metadata: {"+text+"}")
	return all
}

func priorityClass(name string, value int32) objects {
	return objects{&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value}}
}

func budgetFor(app string) objects {
	return objects{build.From(&policyv1.PodDisruptionBudget{}, "{metadata: {namespace: shop, name: keep}, spec: {selector: {matchLabels: {app: "+app+"}}}}")}
}

func cpuQuota(hard, used string) objects {
	return objects{build.From(&corev1.ResourceQuota{}, fmt.Sprintf(
		"{metadata: {namespace: shop, name: compute}, spec: {hard: {requests.cpu: %s}}, status: {hard: {requests.cpu: %[1]s}, used: {requests.cpu: %s}}}", hard, used))}
}

// autoscaled is Cluster Autoscaler's status for the pool apps, which has one node.
func autoscaled(most int) objects {
	status := fmt.Sprintf("autoscalerStatus: Running\nnodeGroups:\n- name: aks-apps-12345678-vmss\n"+
		"  health: {status: Healthy, nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, minSize: 0, maxSize: %d}\n  scaleUp: {status: NoActivity}\n", most)
	return objects{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status"}, Data: map[string]string{"status": status}}}
}

func webReport(t *testing.T, opts diagnose.Options, parts ...objects) (*diagnose.Report, string) {
	t.Helper()
	return onlyReport(t, snapshotOf(slices.Concat(parts...)...), "shop/web", opts)
}

// offered reads like "cpu=1000m maxUnavailable=2 | add-nodes=a:1".
func offered(r *diagnose.Report) string {
	var fixes []string
	for _, f := range r.Fixes {
		fixes = append(fixes, strings.Join(f.WhatIf, " "))
	}
	return strings.Join(fixes, " | ")
}

func mustSay(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// oneShort has room for web's sixth replica only on the tainted node b.
func oneShort(web objects) []objects {
	return []objects{
		{build.Node("a", "cpu=6", ""), build.Node("b", "cpu=6", "", "workload=ml:NoSchedule"), build.Node("c", "cpu=2", "")}, web,
	}
}

func sixReplicas() objects { return deployed("web", "cpu=1500m", "a a a a c -") }

func TestFixesComeLeastHarmfulFirst(t *testing.T) {
	usage := build.From(&metricsv1beta1.PodMetrics{}, "{metadata: {namespace: shop, name: web-abc-0}, containers: [{name: app, usage: {cpu: 1400m}}]}")
	sidecars := build.Spec(`containers: [{name: app, resources: {requests: {cpu: 3, memory: 10Gi}}}, {name: proxy, resources: {requests: {cpu: 3, memory: 10Gi}}}]`)
	for name, c := range map[string]struct {
		cluster     []objects
		kind, fixes string
		says        []string
	}{
		"a smaller request, then money, then isolation": {
			oneShort(sixReplicas()), "resize", "cpu=1000m maxUnavailable=2 | add-nodes=c:1 | tolerate=workload=ml:NoSchedule",
			[]string{"At 1200m CPU a pod, all 6 fit", "with room for 2 more", "falls from 1500m to 1000m", "as few as 4 available", "Add 1 node like c", "You pay for 1 more node."},
		},
		"a request below usage comes last": {
			append(oneShort(sixReplicas()), objects{usage}), "add-nodes", "add-nodes=c:1 | tolerate=workload=ml:NoSchedule | cpu=1000m maxUnavailable=2",
			[]string{"uses 1400m CPU right now, MORE than the new request"},
		},
		"a unit slip":                {[]objects{nodesAB, deployed("web", "cpu=500", "-")}, "resize", "cpu=500m", []string{"if 500m was meant"}},
		"a unit slip on large nodes": {[]objects{{build.Node("a", "cpu=64", "")}, deployed("web", "cpu=100", "-")}, "resize", "cpu=100m", nil},
		"far larger than any node":   {[]objects{nodesAB, deployed("web", "cpu=48", "-")}, "resize", "cpu=3500m", []string{"from 48000m to 3500m"}},
		"each container is named once": {
			[]objects{nodesAB, deployed("web", "", "-", sidecars)}, "resize", "container=app cpu=1750m memory=7Gi container=proxy cpu=1750m memory=7Gi", []string{"from 6000m to 3500m"},
		},
		"a mistyped label": {
			[]objects{smallNode("a", "disk=ssd"), deployed("web", "cpu=1", "-", build.Spec("nodeSelector: {disk: sdd}"))}, "selector", "selector=disk=ssd", nil,
		},
		"a mistyped label on a closed node": {
			[]objects{smallNode("a", "disk=ssd", "node.kubernetes.io/disk-pressure:NoSchedule"), smallNode("b", ""), deployed("web", "cpu=1", "-", build.Spec("nodeSelector: {disk: sdd}"))},
			"selector", "selector=disk=ssd add-nodes=a:1 | selector=-disk", nil,
		},
		"a label under another prefix": {
			[]objects{smallNode("a", "example.com/disk=ssd"), deployed("web", "cpu=1", "-", build.Spec("nodeSelector: {disk: ssd}"))},
			"selector", "selector=-disk selector=example.com/disk=ssd", nil,
		},
		"a label that only looks like another": {
			[]objects{smallNode("a", "tier=cpu"), deployed("web", "cpu=1", "-", build.Spec("nodeSelector: {tier: gpu}"))}, "selector", "selector=-tier", nil,
		},
		"two blockers on one node": {
			[]objects{cordonedNode("a", "", "team=ml:NoSchedule"), deployed("web", "cpu=1", "-")}, "uncordon", "uncordon=a tolerate=team=ml:NoSchedule", nil,
		},
		"a new node in place of a cordoned one": {[]objects{cordonedNode("a", ""), deployed("web", "cpu=1", "-")}, "uncordon", "uncordon=a | add-nodes=a:1", nil},
		"one blocker uncovers the next": {
			[]objects{smallNode("a", "", "team=ml:NoSchedule"), deployed("web", "cpu=5", "-")}, "tolerate", "tolerate=team=ml:NoSchedule cpu=3500m", nil,
		},
		"fragmented room": {
			[]objects{nodesAB, deployed("api", "cpu=1", "a a b b"), deployed("web", "cpu=3", "-")}, "resize", "cpu=1750m | move=shop/api-abc-0 | add-nodes=a:1", nil,
		},
		"anti-affinity is given up last": {
			[]objects{nodesAB, deployed("web", "cpu=1", "a b -", build.Avoids("web", corev1.LabelHostname))}, "add-nodes", "add-nodes=a:1 | drop=podAntiAffinity maxUnavailable=2",
			[]string{"one failure may take down", "applies to later rollouts too"},
		},
		"a pool at its maximum": {
			[]objects{smallNode("a", poolLabel+"=apps"), autoscaled(1), deployed("web", "cpu=3", "a -")}, "max-size", "max-size=apps:2 | cpu=1750m maxUnavailable=2",
			[]string{"once the autoscaler adds 1 node to apps", "Downtime"},
		},
		"a Job's work is kept": {
			[]objects{nodesAB, controlledBy("Job", "cpu=3", "a b -")}, "add-nodes", "add-nodes=a:1 | cpu=1750m",
			[]string{"clears as its own pods finish", "lose their work"},
		},
		"eviction comes last": {
			[]objects{nodesAB, priorityClass("high", 10), deployed("api", "cpu=3900m", "a b"), deployed("web", "cpu=2", "-")}, "add-nodes", "add-nodes=a:1 | priority=high",
			[]string{"Evicts shop/api-abc-0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, text := webReport(t, later, c.cluster...)
			if got := offered(r); got != c.fixes || string(r.Fixes[0].Kind) != c.kind {
				t.Fatalf("got %q, want %q led by %s:\n%s", got, c.fixes, c.kind, text)
			}
			mustSay(t, text, c.says...)
		})
	}
}

// Each case has a twin that differs only in what makes the fix unsafe, and in which it is offered.
func TestNeverOffered(t *testing.T) {
	web := func(options ...build.Option) objects { return deployed("web", "cpu=3", "-", options...) }
	tainted := func(taint string) []objects { return []objects{smallNode("a", "", taint), web()} }
	selecting := func(pair string) []objects {
		return []objects{nodesAB, web(build.Spec("nodeSelector: {" + pair + "}"))}
	}
	crowded := func(others ...objects) []objects { return append(others, nodesAB, web()) }
	api := func(options ...build.Option) objects { return deployed("api", "cpu=2", "a b", options...) }
	unready := cordonedNode("a", "")
	unready[0].(*corev1.Node).Status.Conditions[0].Status = corev1.ConditionFalse
	for name, c := range map[string]struct {
		word         string
		safe, unsafe []objects
	}{
		"the control plane's taint": {"tolerate=", tainted("team=ml:NoSchedule"), tainted("node-role.kubernetes.io/control-plane:NoSchedule")},
		"a health taint":            {"tolerate=", tainted("team=ml:NoSchedule"), tainted("node.kubernetes.io/disk-pressure:NoSchedule")},
		"a driver's startup taint":  {"tolerate=", tainted("team=ml:NoSchedule"), tainted("node.cilium.io/agent-not-ready:NoSchedule")},
		"a node that is down":       {"uncordon=", []objects{cordonedNode("a", ""), web()}, []objects{unready, web()}},
		"a node's zone":             {"label=", selecting("team: x"), selecting(zoneLabel + ": x")},
		"a node's OS":               {"label=", selecting("team: x"), selecting("kubernetes.io/os: windows")},
		"a node's architecture":     {"label=", selecting("team: x"), selecting("kubernetes.io/arch: arm64")},
		"a node's pool":             {"label=", selecting("team: x"), selecting(poolLabel + ": x")},
		"another architecture": {
			"selector=", append(selecting("kubernetes.io/arch: AMD64"), smallNode("c", "kubernetes.io/arch=amd64")),
			append(selecting("kubernetes.io/arch: arm64"), smallNode("c", "kubernetes.io/arch=amd64")),
		},
		"a node that it wouldn't fit": {"add-nodes=", crowded(api()), []objects{nodesAB, deployed("web", "cpu=5", "-")}},
		"a system priority":           {"priority=", crowded(api(), priorityClass("high", 10)), crowded(api(), priorityClass("system-node-critical", 2000001000))},
		"preempting under a budget":   {"priority=", crowded(api(), priorityClass("high", 10)), crowded(api(), priorityClass("high", 10), budgetFor("api"))},
		"moving a bare pod":           {"move=", crowded(api()), crowded(objects{build.Pod("x", "cpu=2", build.On("a")), build.Pod("y", "cpu=2", build.On("b"))})},
		"moving local data":           {"move=", crowded(api()), crowded(api(build.Spec("volumes: [{name: v, emptyDir: {}}]")))},
		"moving under a budget":       {"move=", crowded(api()), crowded(api(), budgetFor("api"))},
		"moving against its wish":     {"move=", crowded(api()), crowded(withMeta(api(), "annotations: {whypending.io/avoid: move}"))},
		"a move that may come back":   {"move=", crowded(api()), crowded(api(build.Spec("tolerations: [{operator: Exists}]")))},
		"a move with nowhere to go":   {"move=", crowded(api()), crowded(api(build.Avoids("api", corev1.LabelHostname)))},
	} {
		t.Run(name, func(t *testing.T) {
			if r, _ := webReport(t, later, c.safe...); !strings.Contains(offered(r), c.word) {
				t.Errorf("the safe twin has only %q", offered(r))
			}
			if r, _ := webReport(t, later, c.unsafe...); strings.Contains(offered(r), c.word) {
				t.Errorf("offered %q", offered(r))
			}
		})
	}
}

// Fewer devices, fewer replicas, nodeName or a new claim would each get these running.
func TestNoFixGivesUpWhatTheWorkloadIsFor(t *testing.T) {
	gpuNode := objects{build.Node("a", "cpu=4 nvidia.com/gpu=1", "")}
	for name, cluster := range map[string][]objects{
		"a device": {gpuNode, deployed("web", "nvidia.com/gpu=2", "-")},
		"replicas": {gpuNode, deployed("web", "nvidia.com/gpu=1", "a -")},
		"nodeName": {smallNode("a", "", "node-role.kubernetes.io/master:NoSchedule"), deployed("web", "cpu=1", "-")},
		"a volume": {
			smallNode("a", zoneLabel+"=z1"), deployed("web", "cpu=1", "-", build.Mounts("data")),
			{build.Class("disk", "disk.example"), build.Volume("pv", "disk", zoneLabel+"=z2"), build.Claim("data", "disk", "pv")},
		},
	} {
		opts := later
		opts.Avoid = []string{"add-nodes"}
		if r, _ := webReport(t, opts, cluster...); len(r.Fixes) > 0 || r.Outlook != diagnose.Act {
			t.Errorf("%s: %s, and offered %q", name, r.Outlook, offered(r))
		}
	}
}

func TestAvoiding(t *testing.T) {
	const (
		resize   = "cpu=1000m maxUnavailable=2"
		tolerate = "tolerate=workload=ml:NoSchedule"
	)
	namespace := build.From(&corev1.Namespace{}, "metadata: {name: shop, annotations: {whypending.io/avoid: add-nodes}}")
	annotated := func(list string) objects {
		return withMeta(sixReplicas(), "annotations: {whypending.io/avoid: '"+list+"'}")
	}
	for name, c := range map[string]struct {
		avoid      []string
		web        objects
		want, says string
	}{
		"kinds":              {[]string{"tolerate,add-nodes"}, sixReplicas(), resize, "Left out, as asked: add-nodes, tolerate"},
		"one taint":          {[]string{"tolerate=workload"}, sixReplicas(), resize + " | add-nodes=c:1", "tolerate=workload fixes"},
		"another taint":      {[]string{"tolerate=spot", "add-nodes"}, sixReplicas(), resize + " | " + tolerate, "asked: add-nodes fixes"},
		"any part of a fix":  {[]string{"strategy", "add-nodes", "tolerate"}, sixReplicas(), "cpu=500m", "strategy"},
		"on the workload":    {nil, annotated("resize, add-nodes"), tolerate, "add-nodes, resize"},
		"on the namespace":   {nil, append(sixReplicas(), namespace), resize + " | " + tolerate, "asked: add-nodes"},
		"all of them add up": {[]string{"tolerate"}, append(annotated("resize"), namespace), "", "No safe change was found"},
		"misspelt":           {nil, annotated("tolerat,add-nodes"), resize + " | " + tolerate, "did you mean tolerate?"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := later
			opts.Avoid = c.avoid
			r, text := webReport(t, opts, oneShort(c.web)...)
			if got := offered(r); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			mustSay(t, text, c.says)
		})
	}
}

func TestAFixSaysWhatWouldUndoIt(t *testing.T) {
	hpa := build.From(&autoscalingv2.HorizontalPodAutoscaler{}, `{metadata: {namespace: shop, name: web}, spec: {maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web},
	  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}}`)
	for want, web := range map[string]objects{
		"Helm (release shop)":         withMeta(sixReplicas(), "annotations: {meta.helm.sh/release-name: shop}"),
		"Argo CD (application store)": withMeta(sixReplicas(), "annotations: {argocd.argoproj.io/tracking-id: 'store:apps/Deployment:shop/web'}"),
		"Flux (apps)":                 withMeta(sixReplicas(), "labels: {kustomize.toolkit.fluxcd.io/name: apps}"),
		"HPA web scales on CPU":       append(sixReplicas(), hpa),
	} {
		r, _ := webReport(t, later, oneShort(web)...)
		mustSay(t, strings.Join(r.Fixes[0].Notes, "\n"), want)
		if notes := strings.Join(r.Fixes[1].Notes, "\n"); strings.Contains(notes, want) {
			t.Errorf("%v doesn't edit the workload, and says %s", r.Fixes[1].WhatIf, notes)
		}
	}
	mustSay(t, textOf(askWhatIf(t, snapshotOf(slices.Concat(oneShort(append(sixReplicas(), hpa))...)...), "web", "replicas=5")), "HPA web sets the replicas, from 1 to 9")
}

func TestANewTemplateThatCannotFitCanBeRolledBack(t *testing.T) {
	old, next := deployed("web", "cpu=1", "a b"), deployed("web", "cpu=5", "- -")
	withMeta(next[1:], "name: web-new, annotations: {deployment.kubernetes.io/revision: '2'}")
	surge := build.Pod("web-new-0", "cpu=5", build.Refused(""), build.OwnedBy("apps/v1", "ReplicaSet", "web-new"))
	r, _ := webReport(t, later, nodesAB, old, next[:2], objects{surge})
	mustSay(t, strings.Join(r.Advice, "\n"), "rollout undo")
}

func TestASearchOutOfTimeSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r, err := snapshotOf(slices.Concat(oneShort(sixReplicas())...)...).Explain(ctx, diagnose.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}, later)
	if err != nil {
		t.Fatal(err)
	}
	mustSay(t, strings.Join(r.Advice, "\n"), "ran out of time")
	if r.Cause != "InsufficientResource" || r.Replicas.Fit != 5 || r.Summary.Action != "Won't clear by itself" {
		t.Errorf("got %s, %+v, %q", r.Cause, r.Replicas, r.Summary.Action)
	}
}
