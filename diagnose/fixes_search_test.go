package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/whypending/whypending/diagnose/internal/build"
)

// fixCase is a cluster, all the fixes that shop/web is offered in it, and some of the answer's text.
type fixCase struct {
	cluster []objects
	avoid   string
	fixes   string
	says    []string
}

func checkFixes(t *testing.T, cases map[string]fixCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			opts := later
			opts.Avoid = strings.Fields(c.avoid)
			r, text := webReport(t, opts, c.cluster...)
			if got := offered(r); got != c.fixes {
				t.Fatalf("got %q, want %q:\n%s", got, c.fixes, text)
			}
			for _, f := range r.Fixes {
				text += strings.Join(f.Commands, "\n")
			}
			mustSay(t, text, c.says...)
			for _, f := range r.Fixes {
				if fault := replayFault(t.Context(), snapshotOf(slices.Concat(c.cluster...)...), f); fault != "" {
					t.Errorf("the fix %v %s", f.WhatIf, fault)
				}
			}
		})
	}
}

func TestANodesFaultIsNotTolerated(t *testing.T) {
	tainted := func(key string, conditions ...corev1.NodeCondition) []objects {
		node := build.Node("a", "cpu=4", "", key+"=true:NoSchedule")
		node.Status.Conditions = append(node.Status.Conditions, conditions...)
		return []objects{{node}, deployed("web", "cpu=1", "-")}
	}
	unsafe := []string{"not safe to tolerate"}
	checkFixes(t, map[string]fixCase{
		"node-problem-detector": {cluster: tainted("KernelDeadlock"), says: unsafe},
		"spelt as a label":      {cluster: tainted("example.com/readonly-filesystem"), says: unsafe},
		"a true condition":      {cluster: tainted("example.com/FanBroken", corev1.NodeCondition{Type: "FanBroken", Status: "True"}), says: unsafe},
		"a false condition":     {cluster: tainted("Spare", corev1.NodeCondition{Type: "Spare", Status: "False"}), fixes: "tolerate=Spare=true:NoSchedule"},
		"Fargate":               {cluster: tainted("eks.amazonaws.com/compute-type"), says: []string{"Fargate profile"}},
	})
}

// rollingOut has revision 3 running on a and b, and one pod of revision 5 waiting.
func rollingOut(was, now string, options ...build.Option) objects {
	old, next := deployed("web", was, "a b"), deployed("web", now, "- -", options...)
	withMeta(old[1:], "annotations: {deployment.kubernetes.io/revision: '3'}")
	withMeta(next[1:], "name: web-new, annotations: {deployment.kubernetes.io/revision: '5'}")
	surge := build.Pod("web-new-0", now, append(options, build.Refused(""), build.OwnedBy("apps/v1", "ReplicaSet", "web-new"))...)
	return slices.Concat(next[:2], old[1:], objects{surge})
}

func TestABadRolloutIsTakenBack(t *testing.T) {
	among := func(values string) build.Option {
		return build.Spec("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: tier, operator: In, values: [" + values + "]}]}]}}}")
	}
	labelled := slices.Concat(smallNode("a", "tier=frontend"), smallNode("b", "tier=frontend"))
	checkFixes(t, map[string]fixCase{
		"the old requests come first": {
			cluster: []objects{nodesAB, rollingOut("memory=6Gi", "memory=64Gi")}, fixes: "memory=6Gi | memory=14Gi maxUnavailable=1",
			says: []string{"what its old pods run with", "kubectl -n shop rollout undo deployment/web --to-revision=3"},
		},
		"a new size that fits is kept": {
			cluster: []objects{nodesAB, rollingOut("memory=6Gi", "memory=12Gi")}, avoid: "add-nodes,move", fixes: "maxUnavailable=1 | memory=6Gi | memory=10Gi",
		},
		"a slip in a list": {
			cluster: []objects{labelled, rollingOut("cpu=1", "cpu=1", among("batch, frontnd"))}, fixes: "selector=-tier selector=tier=frontend",
			says: []string{"rest of its list (batch and frontnd)", "It assumes that tier=frontend was meant."},
		},
		"a list with no slip": {cluster: []objects{labelled, rollingOut("cpu=1", "cpu=1", among("batch, gpu"))}, fixes: "selector=-tier"},
	})
}

// groupsAtOne is Cluster Autoscaler's status for groups of one node, each with its maximum.
func groupsAtOne(maxima map[string]int) objects {
	status := autoscaled(0)
	var groups strings.Builder
	for name, most := range maxima {
		fmt.Fprintf(&groups, "- name: %s\n  health: {status: Healthy, nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: %d}\n  scaleUp: {status: NoActivity}\n", name, most)
	}
	status[0].(*corev1.ConfigMap).Data["status"] = "autoscalerStatus: Running\nnodeGroups:\n" + groups.String()
	return status
}

func TestGroupsAreSizedTogether(t *testing.T) {
	var zonal, regional objects
	var homes []string
	instanceGroups := map[string]int{}
	for _, zone := range []string{"a", "b", "c"} {
		zonal = append(zonal, smallNode(zone, poolLabel+"=g"+zone+" "+zoneLabel+"=zone-"+zone)...)
		instanceGroup := "gke-prod-main-" + strings.Repeat(zone, 8)
		node := build.Node(instanceGroup+"-x1", "cpu=4", "cloud.google.com/gke-nodepool=main "+zoneLabel+"=us-east1-"+zone)
		node.Spec.ProviderID = "gce://shop/us-east1-" + zone + "/" + node.Name
		regional, homes = append(regional, node), append(homes, node.Name)
		instanceGroups["https://www.googleapis.com/compute/v1/projects/shop/zones/us-east1-"+zone+"/instanceGroups/"+instanceGroup+"-grp"] = 1
	}
	maxima := func(a, b, c int) objects {
		return groupsAtOne(map[string]int{"aks-ga-12345678-vmss": a, "aks-gb-12345678-vmss": b, "aks-gc-12345678-vmss": c})
	}
	spread := deployed("web", "cpu=3", "a b c - - - - - -", build.Spreads("web", zoneLabel, ""))
	checkFixes(t, map[string]fixCase{
		"one zone holds the rest back": {cluster: []objects{zonal, maxima(5, 5, 1), spread}, avoid: "resize,relax", fixes: "max-size=gc:3"},
		"two zones do":                 {cluster: []objects{zonal, maxima(5, 2, 1), spread}, avoid: "resize,relax", fixes: "max-size=gb:3 max-size=gc:3"},
		"no autoscaler":                {cluster: []objects{zonal, spread}, avoid: "resize,relax", fixes: "add-nodes=ga:2 add-nodes=gb:2 add-nodes=gc:2"},
		"a regional pool fills every zone": {
			cluster: []objects{regional, groupsAtOne(instanceGroups), build.Deployment(build.Pod("web", "cpu=3", build.Refused("")), append(homes, "", "", "")...)}, avoid: "resize", fixes: "max-size=main:6",
		},
	})
}

func TestACordonedNodeCanBeCopied(t *testing.T) {
	volume := objects{build.Class("disk", "disk.example"), build.Volume("pv", "disk", zoneLabel+"=z2"), build.Claim("data", "disk", "pv")}
	checkFixes(t, map[string]fixCase{"the only one in its volume's zone": {
		cluster: []objects{smallNode("a", zoneLabel+"=z1"), cordonedNode("c", zoneLabel+"=z2"), volume, deployed("web", "cpu=1", "-", build.Mounts("data"))},
		fixes:   "uncordon=c | add-nodes=c:1", says: []string{"1 more node like c would run the pod"},
	}})
}

func TestWhichContainerIsCutAndByHowMuch(t *testing.T) {
	ordered := controlledBy("StatefulSet", "cpu=3", "a b -")
	ordered[0].(*appsv1.StatefulSet).Spec.Replicas = new(int32(5))
	injected := func(name string) objects {
		all := deployed("web", "cpu=500m", "a b -")
		for _, pod := range all[2:] {
			build.Spec("containers: [{name: app, resources: {requests: {cpu: 500m}}}, {name: " + name + ", resources: {requests: {cpu: 2}}}]")(pod.(*corev1.Pod))
		}
		return all
	}
	migrates := build.Spec("initContainers: [{name: migrate, resources: {requests: {cpu: 5}}}]")
	checkFixes(t, map[string]fixCase{
		"all missing replicas start beside the old": {cluster: []objects{nodesAB, ordered}, avoid: "add-nodes", fixes: "cpu=500m"},
		"a sidecar with an annotation": {
			cluster: []objects{nodesAB, injected("istio-proxy")}, avoid: "add-nodes,strategy", fixes: "container=istio-proxy cpu=1000m", says: []string{`"sidecar.istio.io/proxyCPU":"1000m"`},
		},
		"a sidecar with none": {cluster: []objects{nodesAB, injected("agent")}, avoid: "add-nodes"},
		"an init container":   {cluster: []objects{nodesAB, deployed("web", "cpu=500m", "-", migrates)}, fixes: "container=migrate cpu=3500m"},
	})
}

func TestALimitThatAdmissionRefuses(t *testing.T) {
	sized := func(request, limit string) build.Option {
		return build.Spec("containers: [{name: app, resources: {requests: {" + request + "}, limits: {" + limit + "}}}]")
	}
	limitRange := func(rule string) objects {
		return objects{build.From(&corev1.LimitRange{}, "{metadata: {namespace: shop, name: sizes}, spec: {limits: [{type: Container, "+rule+"}]}}")}
	}
	uncreated := func(message string, size build.Option) objects {
		all := deployed("web", "", "- -", size)[:2]
		all[1].(*appsv1.ReplicaSet).Status.Conditions = []appsv1.ReplicaSetCondition{
			{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: message, LastTransitionTime: metav1.NewTime(build.Start)},
		}
		return all
	}
	const tooLarge, overQuota = "maximum memory usage per Container is 2Gi, but limit is 4Gi", "exceeded quota: compute"
	quota := objects{build.From(&corev1.ResourceQuota{}, "{metadata: {namespace: shop, name: compute}, spec: {hard: {limits.cpu: 2}}}")}
	checkFixes(t, map[string]fixCase{
		"a maximum, and an equal limit": {
			cluster: []objects{nodesAB, limitRange("max: {memory: 2Gi}"), uncreated(tooLarge, sized("memory: 4Gi", "memory: 4Gi"))},
			fixes:   "memory=2Gi", says: []string{`"limits":{"memory":"2Gi"}`, "killed if it passes its limit"},
		},
		"a maximum, and a higher limit": {
			cluster: []objects{nodesAB, limitRange("max: {memory: 2Gi}"), uncreated(tooLarge, sized("memory: 1Gi", "memory: 4Gi"))},
			says:    []string{"memory limit is at fault", "from 4Gi to 2Gi"},
		},
		"a ratio, and an equal limit": {
			cluster: []objects{nodesAB, limitRange("maxLimitRequestRatio: {cpu: 1}"), deployed("web", "", "-", sized("cpu: 5", "cpu: 5"))},
			fixes:   "cpu=3500m", says: []string{`"limits":{"cpu":"3500m"}`},
		},
		"a ratio, and a higher limit": {
			cluster: []objects{nodesAB, limitRange("maxLimitRequestRatio: {cpu: 2}"), deployed("web", "", "-", sized("cpu: 5", "cpu: 10"))},
			says:    []string{"with a request of 3500m, lower container app's limit from 10000m to 7000m"},
		},
		"a quota, and an equal limit": {
			cluster: []objects{nodesAB, quota, uncreated(overQuota, sized("cpu: 3", "cpu: 3"))}, fixes: "cpu=1000m", says: []string{`"limits":{"cpu":"1000m"}`},
		},
		"a quota, and a higher limit": {
			cluster: []objects{nodesAB, quota, uncreated(overQuota, sized("cpu: 500m", "cpu: 3"))}, says: []string{"CPU limit is at fault", "from 3000m to 1000m"},
		},
		"nothing refuses it": {
			cluster: []objects{nodesAB, deployed("web", "", "-", sized("cpu: 5, memory: 1Gi", "cpu: 5, memory: 1Gi"))},
			fixes:   "cpu=3500m", says: []string{`"resources":{"requests":{"cpu":"3500m"}}`, "To stay Guaranteed"},
		},
	})
}

func TestACostReadsAsOne(t *testing.T) {
	mistyped := deployed("web", "cpu=1", "-", build.Spec("nodeSelector: {disk: SSD}"))
	r, _ := webReport(t, later, smallNode("a", "disk=ssd"), mistyped)
	mustSay(t, r.Fixes[0].Cost, "None, if disk=ssd was meant.")
	r, _ = webReport(t, later, cordonedNode("a", "disk=ssd"), mistyped)
	if cost := r.Fixes[0].Cost; strings.Contains(cost, "None") || !strings.Contains(cost, "Someone cordoned a") {
		t.Errorf("the cost of %v is %q", r.Fixes[0].WhatIf, cost)
	}
}

func TestANodePoolIsCalledOne(t *testing.T) {
	pool := func(cores string) objects {
		return objects{build.From(&unstructured.Unstructured{}, `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default},
	  spec: {limits: {cpu: `+cores+`}, template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.xlarge]}]}}},
	  status: {resources: {cpu: 4, nodes: 1}, conditions: [{type: Ready, status: "True"}]}}`)}
	}
	node := smallNode("a", "karpenter.sh/nodepool=default node.kubernetes.io/instance-type=m5.xlarge karpenter.sh/initialized=true karpenter.sh/registered=true")
	checkFixes(t, map[string]fixCase{
		"at its limit": {
			cluster: []objects{pool("4"), node, deployed("web", "cpu=3", "a -")}, avoid: "resize", fixes: "max-size=default:2",
			says: []string{"NodePool default would pass its limit", "Lets NodePool default grow"},
		},
		"too small": {cluster: []objects{pool("100"), node, deployed("web", "cpu=12", "-")}, avoid: "resize", says: []string{"A new node from NodePool default wouldn't help"}},
	})
}
