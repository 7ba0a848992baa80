package scaleup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/report"
)

func poolObject(name, spec, status string) objects {
	return custom(fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {%s}, status: {%s}}", name, spec, status))
}

func requiring(requirements string) objects {
	return poolObject("main", "template: {spec: {requirements: ["+requirements+"]}}", "")
}

func claimObject(status string) objects {
	return custom(fmt.Sprintf(`{apiVersion: karpenter.sh/v1, kind: NodeClaim, spec: {resources: {requests: {cpu: "6"}}}, status: {%s},
	  metadata: {name: main-x7k2p, creationTimestamp: "%s", labels: {karpenter.sh/nodepool: main}}}`, status, build.Start.Format(time.RFC3339)))
}

var launched = full(build.Node("k-0", "cpu=4 memory=16Gi", karpenterLabel+"=main "+zone+"=a "+corev1.LabelInstanceTypeStable+"=m5.xlarge"))

func TestKarpenter(t *testing.T) {
	open, small, big := poolObject("main", "", ""), web(1, "cpu=2"), web(1, "cpu=6")
	selecting := func(selector string) objects { return web(1, "cpu=2", build.Spec("nodeSelector: {"+selector+"}")) }
	limited := func(cpu string) objects { return poolObject("main", "limits: {cpu: "+cpu+"}", `resources: {cpu: "4"}`) }
	inFlight := claimObject(`allocatable: {cpu: "8", memory: 8Gi, pods: "50"}, conditions: [{type: Launched, status: "True"}]`)
	tell(t, []story{
		{name: "a launched node would fit", cluster: []objects{open, launched, web(3, "cpu=2", build.Priority(-99))}, want: "main:WouldScale+2", outlook: report.Wait, helped: 3, due: 3, says: []string{"like k-0"}},
		{name: "nothing launched", cluster: []objects{open, small}, want: "main:Unknown", outlook: report.Unsure, says: []string{"nothing in it rules the pod out"}},
		{name: "bigger than what was launched", cluster: []objects{open, launched, big}, want: "main:Unknown", outlook: report.Unsure},
		{name: "the only type is too small", cluster: []objects{requiring("{key: node.kubernetes.io/instance-type, operator: In, values: [m5.xlarge]}"), launched, big}, want: "main:WouldNotFit(InsufficientResource)", outlook: report.Act},
		{name: "a drifted member proves nothing", cluster: []objects{requiring("{key: node.kubernetes.io/instance-type, operator: In, values: [t3.small]}"), launched, small}, want: "main:Unknown", outlook: report.Unsure},
		{name: "cores are bounded", cluster: []objects{requiring(`{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["7"]}`), daemonSet("agent", "cpu=100m"), big}, want: "main:WouldNotFit(InsufficientResource)", outlook: report.Act},
		{name: "not ready", cluster: []objects{poolObject("main", "", `conditions: [{type: Ready, status: "False", message: NodeClassReady=False}]`), launched, small}, want: "main:Ignored", outlook: report.Act, says: []string{"not Ready (NodeClassReady=False)"}},
		{name: "static", cluster: []objects{poolObject("main", "replicas: 1", ""), launched, small}, want: "main:Ignored", outlook: report.Act},
		{name: "malformed", cluster: []objects{poolObject("main", "limits: 7", ""), small}, want: "main:Ignored", outlook: report.Act, says: []string{"could not be read"}},
		{name: "taint", cluster: []objects{poolObject("main", "template: {spec: {taints: [{key: team, value: ml, effect: NoSchedule}]}}", ""), launched, small}, want: "main:WouldNotFit(Taint)", outlook: report.Act, says: []string{"team=ml:NoSchedule"}},
		{name: "startup taint", cluster: []objects{poolObject("main", "template: {spec: {startupTaints: [{key: cni, effect: NoSchedule}]}}", ""), launched, small}, want: "main:WouldScale+1", outlook: report.Wait, helped: 1, due: 3},
		{name: "undefined custom label", cluster: []objects{open, launched, selecting("workload: api")}, want: "main:WouldNotFit(NodeAffinity)", outlook: report.Act, says: []string{"doesn't define that label"}},
		{name: "a label added by hand", cluster: []objects{open, full(build.Node("k-0", "cpu=4 memory=1Gi", karpenterLabel+"=main workload=api")), selecting("workload: api")}, want: "main:WouldNotFit(NodeAffinity)", outlook: report.Act},
		{name: "silent for too long", cluster: []objects{open, small}, now: 9, want: "main:Unknown", outlook: report.Act, says: []string{"asked for no node in 9m"}},
		{name: "defined custom label", cluster: []objects{poolObject("main", "template: {metadata: {labels: {workload: api}}}", ""), launched, selecting("workload: api")}, want: "main:WouldScale+1", outlook: report.Wait, helped: 1, due: 3},
		{name: "well-known label", cluster: []objects{open, launched, selecting("kubernetes.io/arch: arm64")}, want: "main:Unknown", outlook: report.Unsure},
		{name: "disjoint, under an alias", cluster: []objects{requiring("{key: kubernetes.io/arch, operator: In, values: [amd64]}"), selecting("beta.kubernetes.io/arch: arm64")}, want: "main:WouldNotFit(NodeAffinity)", outlook: report.Act},
		{
			name:    "a second term, which only avoids a label",
			cluster: []objects{open, web(1, "cpu=1", build.Spec("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: x, operator: Exists}]}, {matchExpressions: [{key: x, operator: NotIn, values: [a]}]}]}}}"))},
			want:    "main:Unknown", outlook: report.Unsure,
		},
		{name: "volume zone", cluster: []objects{requiring("{key: " + zone + ", operator: In, values: [a, b]}"), launched, volumeIn("topology.ebs.csi.aws.com/zone=c"), web(1, "cpu=1", build.Mounts("data"))}, want: "main:WouldNotFit(VolumeNodeAffinity)", outlook: report.Act},
		{name: "affinity to a host", cluster: []objects{open, web(1, "cpu=1", build.Joins("db", corev1.LabelHostname))}, want: "main:WouldNotFit(PodAffinity)", outlook: report.Act},
		{name: "a spread over zones it may reach", cluster: []objects{open, web(1, "cpu=1", build.Spreads("web", zone, ""))}, want: "main:Unknown", outlook: report.Unsure},
		{name: "limit", cluster: []objects{limited("5"), launched, small}, want: "main:AtMaxSize", outlook: report.Act, remedies: "max-size=main:2", says: []string{"limit of 5000m CPU (4000m in use)"}},
		{name: "limit, with DaemonSets", cluster: []objects{limited("6"), daemonSet("agent", "cpu=100m"), small}, want: "main:AtMaxSize", outlook: report.Act},
		{name: "a smaller type may pass the limit", cluster: []objects{limited("7"), launched, small}, want: "main:Unknown", outlook: report.Unsure},
		{name: "node limit", cluster: []objects{poolObject("main", "limits: {nodes: 1}", ""), launched, small}, want: "main:AtMaxSize", outlook: report.Act, remedies: "max-size=main:2"},
		{name: "in flight", cluster: []objects{limited("4"), launched, inFlight, big}, now: 2, want: "main:InProgress+1", outlook: report.Wait, helped: 1, due: 15, says: []string{"Karpenter is adding 1 node to main"}},
		{name: "in flight comes before a new one", cluster: []objects{open, launched, inFlight, small}, now: 2, want: "main:InProgress+1", outlook: report.Wait, helped: 1, due: 15},
		{name: "not launched yet", cluster: []objects{open, claimObject(""), big}, now: 1, want: "main:InProgress+1", outlook: report.Wait, helped: 1, due: 5},
		{name: "nominated", cluster: []objects{open, claimObject(""), selecting("kubernetes.io/arch: arm64"), said("karpenter", 0, "Nominated", "Pod should schedule on: nodeclaim/main-x7k2p")}, want: "main:Unknown", outlook: report.Wait, helped: 1, due: 5},
		{name: "overdue", cluster: []objects{open, inFlight, big}, now: 16, want: "main:InProgress+1", outlook: report.Act, says: []string{"overdue"}},
		{name: "launch fails", cluster: []objects{open, launched, claimObject(`conditions: [{type: Launched, status: "False", message: UnauthorizedOperation}]`), small}, want: "main:Backoff", outlook: report.Act, says: []string{"UnauthorizedOperation"}},
		{name: "no capacity", cluster: []objects{open, launched, small, saidOf("NodeClaim", "main-x7k2p", "karpenter", 0, "InsufficientCapacityError", "NodeClaim main-x7k2p event: no spot left")}, want: "main:Backoff", outlook: report.Act, says: []string{"no spot left"}},
		{name: "it refuses", cluster: []objects{open, big, said("karpenter", 0, "FailedScheduling", "Failed to schedule pod, no instance type has enough resources, requirements=x")}, want: "main:Unknown", outlook: report.Act, says: []string{"no allowed instance type is big enough"}},
		{name: "it disagrees", cluster: []objects{open, launched, small, said("karpenter", 0, "FailedScheduling", "Failed to schedule pod, no instance type has the required offering")}, want: "main:WouldScale+1", outlook: report.Act, says: []string{"We disagree with Karpenter"}},
		{name: "the scheduler's event is not its", cluster: []objects{open, launched, small, said("default-scheduler", 0, "FailedScheduling", "0/1 nodes are available")}, want: "main:WouldScale+1", outlook: report.Wait, helped: 1, due: 3},
		{
			name: "weight", cluster: []objects{open, launched, poolObject("spot", "weight: 10", ""), full(build.Node("s-0", "cpu=8 memory=32Gi", karpenterLabel+"=spot")), small},
			want: "spot:WouldScale+1 main:WouldScale+1", outlook: report.Wait, helped: 1, due: 3,
		},
	})
}

func TestRaisingANodePoolsLimits(t *testing.T) {
	state := build.State(slices.Concat(poolObject("main", "limits: {cpu: 5, memory: 1Ti}", `resources: {cpu: "4", memory: 16Gi}`), launched, web(3, "cpu=2"))...)
	fleet := Survey(state, Settings{}, at(0))
	remedy := predict(fleet, state).Remedies()[0]
	raised, err := fleet.WithMaxSize(remedy.Group, remedy.Count)
	if err != nil {
		t.Fatal(err)
	}
	if got := outcomes(predict(raised, state)); got != "main:WouldScale+2" {
		t.Errorf("after %v: %s", remedy, got)
	}
	const want = `kubectl --context prod patch nodepools.karpenter.sh main --type merge -p '{"spec":{"limits":{"cpu":"12","memory":"1Ti"}}}'`
	if got := fleet.Command(remedy, "prod"); got != want {
		t.Errorf("command = %s", got)
	}
}
