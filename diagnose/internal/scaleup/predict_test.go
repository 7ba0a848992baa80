package scaleup

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const autoscaler = "cluster-autoscaler"

var (
	apps  = full(poolNode("a-0", "apps", ""))
	batch = full(build.Node("b-0", "cpu=16 memory=64Gi", aksLabel+"=batch"))
	roomy = statusAt(0, entry(vmss("apps"), 1, 1, 10, ""))
)

func TestOutcomes(t *testing.T) {
	booting := poolNode("a-1", "apps", "", corev1.TaintNodeNotReady+":NoSchedule")
	booting.CreationTimestamp, booting.Status.Conditions[0].Status = metav1.NewTime(at(1)), corev1.ConditionFalse
	tell(t, []story{
		{
			name: "packs around DaemonSets", cluster: []objects{apps, daemonPod("agent", "cpu=1100m", "a-0"), roomy, web(5, "cpu=1")},
			want: "apps:WouldScale+3", outlook: report.Wait, helped: 5, due: 3, says: []string{"Wait: the autoscaler should add 3 nodes to apps", "kube-system/agent", "2900m"},
		},
		{
			name: "a node each for anti-affinity", cluster: []objects{apps, roomy, web(4, "cpu=1", build.Avoids("web", corev1.LabelHostname))},
			want: "apps:WouldScale+4", outlook: report.Wait, helped: 4, due: 3,
		},
		{
			name: "too big", cluster: []objects{apps, roomy, web(1, "cpu=5")},
			want: "apps:WouldNotFit(InsufficientResource)", outlook: report.Act, says: []string{"needs 5000m CPU, and it has only 4000m"},
		},
		{
			name: "affinity alone", cluster: []objects{apps, roomy, web(1, "cpu=450m memory=768Mi", build.Joins("db", corev1.LabelHostname))},
			want: "apps:WouldNotFit(PodAffinity)", outlook: report.Act, says: []string{"450m CPU and 768Mi memory would fit a new node", "affinity to app=db"},
		},
		{
			name:    "transient taints are dropped and others kept",
			cluster: []objects{full(poolNode("a-0", "apps", "", "DeletionCandidateOfClusterAutoscaler=1:NoSchedule", corev1.TaintNodeMemoryPressure+":NoSchedule"), poolNode("m-0", "ml", "", "team=ml:NoSchedule")), statusAt(0, entry(vmss("apps"), 1, 1, 3, ""), entry(vmss("ml"), 1, 1, 3, "")), web(1, "cpu=1")},
			want:    "apps:WouldScale+1 ml:WouldNotFit(Taint)", outlook: report.Wait, helped: 1, due: 3, says: []string{"team=ml:NoSchedule"},
		},
		{
			name: "the group with the device leads",
			cluster: []objects{
				apps, {build.Node("g-0", "cpu=4 nvidia.com/gpu=1", aksLabel+"=gpu", "nvidia.com/gpu=1:NoSchedule")},
				statusAt(0, entry(vmss("apps"), 1, 1, 5, ""), entry(vmss("gpu"), 1, 1, 5, "")), web(1, "nvidia.com/gpu=1"),
			},
			want: "gpu:WouldNotFit(Taint) apps:WouldNotFit(InsufficientResource)", outlook: report.Act, says: []string{"A new gpu node wouldn't help: it has taint"},
		},
		{
			name: "at its maximum", cluster: []objects{apps, statusAt(0, entry(vmss("apps"), 1, 1, 1, "")), web(3, "cpu=2")},
			want: "apps:AtMaxSize", outlook: report.Act, remedies: "max-size=apps:3", says: []string{"apps is at its maximum of 1 node"},
		},
		{
			name: "reaches its maximum", cluster: []objects{apps, statusAt(0, entry(vmss("apps"), 1, 1, 2, "")), web(3, "cpu=2")},
			want: "apps:WouldScale+1", outlook: report.Act, helped: 2, remedies: "max-size=apps:3", says: []string{"only 2 of the 3"},
		},
		{
			name: "two groups share the work", cluster: []objects{apps, batch, statusAt(0, entry(vmss("apps"), 1, 1, 2, ""), entry(vmss("batch"), 1, 1, 2, "")), web(5, "cpu=4")},
			want: "apps:WouldScale+1 batch:WouldScale+1", outlook: report.Wait, helped: 5, due: 3, remedies: "max-size=apps:6 max-size=batch:3", says: []string{"1 node to apps and 1 node to batch"},
		},
		{
			name: "least waste", cluster: []objects{apps, batch, statusAt(0, entry(vmss("apps"), 1, 1, 5, ""), entry(vmss("batch"), 1, 1, 5, "")), web(1, "cpu=1")},
			want: "apps:WouldScale+1 batch:WouldScale+1", outlook: report.Wait, helped: 1, due: 3, says: []string{"should add 1 node to apps\n"},
		},
		{
			name:    "the priority expander",
			cluster: []objects{apps, batch, statusAt(0, entry(vmss("apps"), 1, 1, 5, ""), entry(vmss("batch"), 1, 1, 5, "")), configMap("cluster-autoscaler-priority-expander", "priorities", "10: ['.*']\n50: ['.*batch.*']"), web(1, "cpu=1")},
			want:    "batch:WouldScale+1 apps:WouldScale+1", outlook: report.Wait, helped: 1, due: 3,
		},
		{
			name: "backoff", cluster: []objects{apps, statusAt(0, entry(vmss("apps"), 1, 1, 5, "Backoff, backoffInfo: {errorCode: QUOTA_EXCEEDED, errorMessage: no cores left}")), web(1, "cpu=1")},
			want: "apps:Backoff", outlook: report.Act, says: []string{"QUOTA_EXCEEDED: no cores left"},
		},
		{
			name: "under way, up to the maximum", cluster: []objects{apps, statusAt(4, entry(vmss("apps"), 1, 3, 3, "InProgress")), web(3, "cpu=2")}, now: 4,
			want: "apps:InProgress+2", outlook: report.Wait, helped: 3, due: 15, says: []string{"is adding 2 nodes to apps (asked 4m ago)"},
		},
		{
			name: "registered and still booting", cluster: []objects{apps, {booting}, statusAt(2, entry(vmss("apps"), 2, 2, 2, "InProgress")), web(1, "cpu=2")}, now: 2,
			want: "apps:InProgress+1", outlook: report.Wait, helped: 1, due: 15,
		},
		{
			name: "overdue", cluster: []objects{apps, statusAt(16, entry(vmss("apps"), 1, 2, 3, "InProgress")), web(1, "cpu=2")}, now: 16,
			want: "apps:InProgress+1", outlook: report.Act, says: []string{"(asked 16m ago), but that is overdue"},
		},
		{
			name: "never asks", cluster: []objects{apps, statusAt(9, entry(vmss("apps"), 1, 1, 3, "")), web(1, "cpu=2")}, now: 9,
			want: "apps:WouldScale+1", outlook: report.Act, remedies: "add-nodes=apps:1", says: []string{"has asked for no node in 9m"},
		},
		{
			name: "stale", cluster: []objects{apps, statusAt(-60, entry(vmss("apps"), 1, 1, 3, "")), web(1, "cpu=2")},
			want: "apps:WouldScale+1", outlook: report.Unsure, remedies: "add-nodes=apps:1", says: []string{"stale", "may be down"},
		},
		{
			name: "below the cutoff", cluster: []objects{apps, roomy, web(1, "cpu=2", build.Priority(-11))},
			want: "apps:Ignored", outlook: report.Act, remedies: "add-nodes=apps:1", says: []string{"-11, is below the cutoff of -10"},
		},
		{
			name: "at the cutoff", cluster: []objects{apps, roomy, web(1, "cpu=2", build.Priority(-10))},
			want: "apps:WouldScale+1", outlook: report.Wait, helped: 1, due: 3,
		},
		{
			name: "not yet judged", cluster: []objects{apps, roomy, web(1, "cpu=2", build.Status("conditions: []"))},
			want: "apps:Ignored", outlook: report.Act, remedies: "add-nodes=apps:1",
		},
		{
			name: "cluster-wide cores", cluster: []objects{apps, roomy, web(1, "cpu=2")}, settings: Settings{MaxResources: build.Resources("cpu=7")},
			want: "apps:AtMaxSize", outlook: report.Act, says: []string{"cluster's limit of 7000m CPU (4000m in use)"},
		},
		{
			name: "cluster-wide nodes", cluster: []objects{apps, roomy, web(3, "cpu=4")}, settings: Settings{MaxNodes: 3},
			want: "apps:WouldScale+2", outlook: report.Act, helped: 2, says: []string{"limit of 3 nodes"},
		},
		{
			name: "a pool that is not autoscaled", cluster: []objects{apps, batch, roomy, web(1, "cpu=8")},
			want: "batch:Ignored apps:WouldNotFit(InsufficientResource)", outlook: report.Act, remedies: "add-nodes=batch:1",
		},
		{
			name: "a DaemonSet that the sample lacks", cluster: []objects{apps, roomy, daemonSet("agent", "cpu=1"), web(1, "cpu=3500m")},
			want: "apps:WouldScale+1", outlook: report.Unsure, remedies: "add-nodes=apps:1", says: []string{"overlooks DaemonSet kube-system/agent"},
		},
	})
}

func TestWithoutAnAutoscaler(t *testing.T) {
	bare := full(build.Node("node-a", "cpu=4 memory=8Gi", ""), build.Node("node-b", "cpu=8 memory=8Gi", "", "team=ml:NoSchedule"))
	tell(t, []story{
		{name: "a pool", cluster: []objects{apps, web(3, "cpu=2")}, want: "apps:Ignored", outlook: report.Act, remedies: "add-nodes=apps:2", says: []string{"None found", "2 more nodes in apps would run all 3"}},
		{name: "no pools", cluster: []objects{bare, web(1, "cpu=2")}, outlook: report.Act, remedies: "add-nodes=node-a:1", says: []string{"1 more node like node-a would run the pod"}},
		{name: "no use", cluster: []objects{bare, web(1, "cpu=6")}, outlook: report.Act, says: []string{"One more node like node-a wouldn't help"}},
		{
			name: "only an unreachable node", cluster: []objects{{build.Node("node-a", "cpu=4", "", corev1.TaintNodeUnreachable+":NoExecute")}, web(1, "cpu=2")},
			outlook: report.Act, remedies: "add-nodes=node-a:1", says: []string{"1 more node like node-a would run the pod"},
		},
		{name: "no node selected", cluster: []objects{bare, web(1, "cpu=1", build.Spec("nodeSelector: {disk: ssd}"))}, outlook: report.Act, says: []string{"may use none"}},
	})
}

func TestZones(t *testing.T) {
	spanning := full(poolNode("a-0", "apps", zone+"=a"), poolNode("a-1", "apps", zone+"=b"))
	spanningStatus := statusAt(0, entry(vmss("apps"), 2, 2, 9, ""))
	gkeNode := func(name, in string) *corev1.Node {
		return build.Node("gke-shop-main-"+name, "cpu=4 memory=16Gi", gkeLabel+"=main topology.gke.io/zone="+in+" "+zone+"="+in)
	}
	mig := func(in, hash string, nodes, most int) string {
		return entry("https://www.googleapis.com/compute/v1/projects/p/zones/"+in+"/instanceGroups/gke-shop-main-"+hash+"-grp", nodes, nodes, most, "")
	}
	regional := full(gkeNode("aaaaaaaa-x1", "a"), gkeNode("bbbbbbbb-x1", "b"))
	tell(t, []story{
		{
			name: "one group in two zones", cluster: []objects{spanning, spanningStatus, volumeIn(zone + "=b"), web(1, "cpu=1", build.Mounts("data"))},
			want: "apps:WouldScale+1", outlook: report.Unsure, remedies: "add-nodes=a-1:1", says: []string{"spans zones"},
		},
		{
			name: "a volume in neither", cluster: []objects{spanning, spanningStatus, volumeIn(zone + "=c"), web(1, "cpu=1", build.Mounts("data"))},
			want: "apps:WouldNotFit(VolumeNodeAffinity)", outlook: report.Act,
		},
		{
			name: "a label on one member", cluster: []objects{full(poolNode("a-0", "apps", "disk=ssd"), poolNode("a-1", "apps", "")), spanningStatus, web(1, "cpu=1", build.Spec("nodeSelector: {disk: ssd}"))},
			want: "apps:WouldScale+1", outlook: report.Unsure, remedies: "add-nodes=a-0:1", says: []string{"depends on the node it samples"},
		},
		{
			name: "an empty zone borrows its sibling's shape", cluster: []objects{regional, statusAt(0, mig("a", "aaaaaaaa", 1, 2), mig("b", "bbbbbbbb", 1, 2), mig("c", "cccccccc", 0, 2)), volumeIn("topology.gke.io/zone=c"), web(1, "cpu=1", build.Mounts("data"))},
			want: "main:WouldScale+1", outlook: report.Wait, helped: 1, due: 3,
		},
		{
			name: "only the volume's zone is full", cluster: []objects{regional, statusAt(0, mig("a", "aaaaaaaa", 1, 2), mig("b", "bbbbbbbb", 1, 1)), volumeIn(zone + "=b"), web(1, "cpu=1", build.Mounts("data"))},
			want: "main:AtMaxSize", outlook: report.Act, remedies: "max-size=main:4",
		},
		{
			name: "a spread takes a node in each zone", cluster: []objects{regional, statusAt(0, mig("a", "aaaaaaaa", 1, 5), mig("b", "bbbbbbbb", 1, 5)), web(4, "cpu=1", build.Spreads("web", zone, ""))},
			want: "main:WouldScale+2", outlook: report.Wait, helped: 4, due: 3,
		},
		{
			name:    "a new node opens today's to the rest of a spread",
			cluster: []objects{full(poolNode("a-0", "apps", zone+"=a")), {build.Node("big", "cpu=64 memory=64Gi", zone+"=b")}, roomy, web(8, "cpu=1", build.Spreads("web", zone, ""))},
			want:    "apps:WouldScale+1", outlook: report.Wait, helped: 7, due: 3,
		},
	})
}

func TestGroupsAtZero(t *testing.T) {
	status := statusAt(0, entry(vmss("apps"), 1, 1, 3, ""), entry(vmss("gpu"), 0, 0, 3, ""))
	trainer := web(2, "cpu=1 nvidia.com/gpu=1", build.Spec("nodeSelector: {"+aksLabel+": gpu}"))
	shape := []Shape{{Group: "gpu", Allocatable: build.Resources("cpu=8 memory=32Gi nvidia.com/gpu=1")}}
	const misfit = " apps:WouldNotFit(NodeAffinity)(InsufficientResource)"
	machines := custom(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, spec: {replicas: 0}, metadata: {namespace: fleet, name: md-gpu, annotations: {
	  cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "4", capacity.cluster-autoscaler.kubernetes.io/cpu: "8", capacity.cluster-autoscaler.kubernetes.io/memory: 32G,
	  capacity.cluster-autoscaler.kubernetes.io/gpu-count: "2", capacity.cluster-autoscaler.kubernetes.io/labels: "tier=gpu", capacity.cluster-autoscaler.kubernetes.io/taints: "gpu=yes:NoSchedule"}}}`)
	tell(t, []story{
		{name: "unknown", cluster: []objects{apps, status, trainer}, want: "gpu:Unknown" + misfit, outlook: report.Unsure, says: []string{"autoscaler.groups"}},
		{
			name: "unknown, and refused", cluster: []objects{apps, status, trainer, said(autoscaler, 0, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint {gpu: secret}")},
			want: "apps:WouldNotFit(NodeAffinity)(InsufficientResource) gpu:Unknown", outlook: report.Act, says: []string{"probably about gpu"},
		},
		{
			name: "unknown, and triggered", cluster: []objects{apps, status, trainer, said(autoscaler, 1, "TriggeredScaleUp", "pod triggered scale-up: [{"+vmss("gpu")+" 0->2 (max: 3)}]")}, now: 1,
			want: "gpu:Unknown" + misfit, outlook: report.Wait, helped: 2, due: 16,
		},
		{name: "unknown, and not selected", cluster: []objects{apps, status, web(1, "cpu=5", build.Spec("nodeSelector: {"+aksLabel+": apps}"))}, want: "apps:WouldNotFit(InsufficientResource) gpu:Unknown", outlook: report.Act, says: []string{"selects another pool"}},
		{name: "configured", cluster: []objects{apps, status, trainer, daemonSet("agent", "cpu=1")}, settings: Settings{Groups: shape}, want: "gpu:WouldScale+2" + misfit, outlook: report.Wait, helped: 2, due: 3, says: []string{"kube-system/agent", "7000m"}},
		{name: "remembered", cluster: []objects{apps, status, trainer}, settings: Settings{Remembered: shape}, want: "gpu:WouldScale+2" + misfit, outlook: report.Wait, helped: 2, due: 3, says: []string{"had earlier"}},
		{name: "remembered, and since removed", cluster: []objects{apps, roomy, trainer}, settings: Settings{Remembered: shape}, want: misfit[1:], outlook: report.Act},
		{
			name: "Cluster API", cluster: []objects{machines, statusAt(0, entry("MachineDeployment/fleet/md-gpu", 0, 0, 4, "")), web(3, "nvidia.com/gpu=1", build.Spec("nodeSelector: {tier: gpu}, tolerations: [{key: gpu, operator: Exists}]"))},
			want: "md-gpu:WouldScale+2", outlook: report.Wait, helped: 3, due: 3,
		},
		{name: "Cluster API with no status", cluster: []objects{machines, web(1, "cpu=1")}, want: "md-gpu:WouldNotFit(Taint)", outlook: report.Act, says: []string{"gpu=yes:NoSchedule", "was not found"}},
	})
}

func TestEventsAgainstVerdicts(t *testing.T) {
	pod := web(1, "cpu=2")
	refusal := func(reasons string) objects {
		return said(autoscaler, 0, "NotTriggerScaleUp", "pod didn't trigger scale-up: "+reasons)
	}
	trigger := said(autoscaler, 1, "TriggeredScaleUp", "pod triggered scale-up: [{"+vmss("apps")+" 1->2 (max: 10)}]")
	growing := statusAt(3, entry(vmss("apps"), 1, 2, 10, "InProgress"))
	tell(t, []story{
		{name: "it refuses what we allow", cluster: []objects{apps, roomy, pod, refusal("1 Insufficient cpu")}, want: "apps:WouldScale+1", outlook: report.Act, remedies: "add-nodes=apps:1", says: []string{"We disagree"}},
		{name: "it allows what we refuse", cluster: []objects{apps, roomy, web(1, "cpu=5"), trigger}, now: 1, want: "apps:WouldNotFit(InsufficientResource)", outlook: report.Act, says: []string{"We disagree"}},
		{name: "a limit that only its event shows", cluster: []objects{apps, roomy, pod, refusal("1 max cluster cpu, memory limit reached")}, want: "apps:AtMaxSize", outlook: report.Act, says: []string{"max cluster cpu, memory limit reached"}},
		{name: "the node limit", cluster: []objects{apps, roomy, pod, refusal("max total nodes in cluster reached")}, want: "apps:AtMaxSize", outlook: report.Act},
		{name: "no status, and a maximum in the event", cluster: []objects{apps, pod, refusal("1 max node group size reached")}, want: "apps:AtMaxSize", outlook: report.Act, says: []string{"was not found"}},
		{name: "a trigger newer than the status", cluster: []objects{apps, roomy, pod, refusal("1 in backoff after failed scale-up"), trigger}, now: 1, want: "apps:InProgress+1", outlook: report.Wait, helped: 1, due: 16},
		{name: "a trigger and no status", cluster: []objects{apps, pod, trigger}, now: 1, want: "apps:InProgress+1", outlook: report.Wait, helped: 1, due: 16},
		{
			name: "a failure under InProgress", cluster: []objects{apps, growing, pod, trigger, said(autoscaler, 2, "FailedScaleUp", "Node scale up in zones a associated with this pod failed: GCE quota exceeded. Pod is at risk of not being scheduled.")}, now: 3,
			want: "apps:Backoff", outlook: report.Act, says: []string{"GCE quota exceeded"},
		},
		{
			name: "a retry after a failure", cluster: []objects{apps, growing, pod, trigger, saidOf("ConfigMap", "cluster-autoscaler-status", autoscaler, -6, "ScaleUpTimedOut", "Nodes added to group "+vmss("apps")+" failed to register within 15m0s")}, now: 3,
			want: "apps:InProgress+1", outlook: report.Unsure, says: []string{"its last try failed 9m ago (failed to register within 15m0s)"},
		},
		{
			name: "garbled status", cluster: []objects{apps, pod, configMap("cluster-autoscaler-status", "status", "{{{ \x01")},
			want: "apps:WouldScale+1", outlook: report.Unsure, remedies: "add-nodes=apps:1", says: []string{"could not be read", "maximum is unknown"},
		},
		{
			name: "one garbled group", cluster: []objects{apps, batch, web(1, "cpu=1"), statusAt(0, "- name: [\n  health: }\n", entry(vmss("batch"), 1, 1, 1, ""))},
			want: "apps:WouldScale+1 batch:AtMaxSize", outlook: report.Unsure, remedies: "max-size=batch:2 add-nodes=apps:1", says: []string{"only in part"},
		},
	})
}
