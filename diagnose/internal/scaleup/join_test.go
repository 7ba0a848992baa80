package scaleup

import (
	"slices"
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/report"
)

const id = "7ac51e02-93b4-4d1f-8e60-2b9f04c7a315"

func TestProvidersNaming(t *testing.T) {
	const scaleSet = "azure:///subscriptions/0/resourceGroups/MC_shop_prod_westeurope/providers/Microsoft.Compute/virtualMachineScaleSets/"
	const mig = "https://content.googleapis.com/compute/v1/projects/p/zones/a/instanceGroups/"
	for _, c := range []struct {
		name, status, node, labels, providerID, annotations, poolLabel string
		group, guess, command                                          string
	}{
		{name: "EKS", status: "eks-web-a-" + id, labels: eksLabel + "=web-a", group: "web-a", guess: guessByName, command: `aws eks update-nodegroup-config --cluster-name "${CLUSTER:?}" --nodegroup-name web-a --scaling-config maxSize=2`},
		{name: "old EKS", status: "eks-" + id, labels: eksLabel + "=web", group: "web", guess: guessByCount},
		{name: "eksctl", status: "eksctl-my-prod-nodegroup-ng-1-NodeGroup-1AB2C", labels: eksctlLabel + "=ng-1 alpha.eksctl.io/cluster-name=my-prod", group: "ng-1", guess: guessByName, command: "eksctl scale nodegroup --cluster my-prod --name ng-1 --nodes-max 2"},
		{name: "GKE", status: mig + "gke-my-shop-high-mem-5d1e77ab-grp", node: "gke-my-shop-high-mem-5d1e77ab-x7k0", labels: gkeLabel + "=high-mem", group: "high-mem", command: "--min-nodes 0 --max-nodes 2"},
		{name: "GKE, cut short", status: mig + "gk3-my-long-clus-a-long-po-5d1e77ab-grp", node: "gk3-my-long-clus-a-long-po-5d1e77ab-x7k0", labels: gkeLabel + "=a-long-pool-name", group: "a-long-pool-name"},
		{name: "GKE, other node names", status: mig + "gke-my-shop-high-mem-5d1e77ab-grp", labels: gkeLabel + "=high-mem", group: "high-mem", guess: guessByName},
		{name: "AKS", status: "aks-Apps-20417733-vmss", labels: aksLabel + "=apps", providerID: scaleSet + "aks-apps-20417733-vmss/virtualMachines/0", group: "apps", command: "--resource-group shop --cluster-name prod --name apps"},
		{name: "AKS on Windows", status: "akswin1", labels: oldAKSLabel + "=win1", providerID: scaleSet + "akswin1/virtualMachines/0", group: "win1"},
		{name: "a scale set with no label", status: "workers", providerID: scaleSet + "workers/virtualMachines/0", group: "workers"},
		{name: "kOps", status: "nodes-eu-1a.prod.example.com", labels: kopsLabel + "=nodes-eu-1a", providerID: "aws:///a/i-1", group: "nodes-eu-1a", command: "--auto-scaling-group-name nodes-eu-1a.prod.example.com --max-size 2"},
		{name: "Cluster API", status: "MachineDeployment/fleet/md-0", annotations: "cluster.x-k8s.io/owner-kind=MachineSet cluster.x-k8s.io/owner-name=md-0-x8k2p", group: "md-0", command: "annotate -n fleet machinedeployment.cluster.x-k8s.io/md-0 --overwrite"},
		{name: "a configured label", status: "prod_web_asg", labels: "pool=web", poolLabel: "pool", group: "web", guess: guessByName},
		{name: "no label", status: "asg-17", group: "asg-17", guess: guessByCount},
	} {
		t.Run(c.name, func(t *testing.T) {
			node := build.Node(c.node+"0", "cpu=4 memory=16Gi", c.labels)
			node.Spec.ProviderID, node.Annotations = c.providerID, build.Pairs(c.annotations)
			state := build.State(slices.Concat(full(node), statusAt(0, entry(c.status, 1, 1, 1, "")), web(1, "cpu=1"))...)
			fleet := Survey(state, Settings{PoolLabel: c.poolLabel}, at(0))
			p := predict(fleet, state)
			if got := outcomes(p); got != c.group+":AtMaxSize" {
				t.Fatalf("outcomes = %q", got)
			}
			if strings.Contains(prose(p), "guess") != (c.guess != "") || !strings.Contains(prose(p), c.guess) {
				t.Errorf("want a guess from %q in:\n%s", c.guess, prose(p))
			}
			if got := fleet.Command(Remedy{report.KindMaxSize, c.group, 2}, ""); !strings.Contains(got, c.command) {
				t.Errorf("command = %s", got)
			}
		})
	}
}

func TestSimilarNamesStayApart(t *testing.T) {
	eks := func(name, pool string) objects { return full(build.Node(name, "cpu=4 memory=8Gi", eksLabel+"="+pool)) }
	gke := full(build.Node("gke-my-shop-web-aaaaaaaa-x", "cpu=4 memory=8Gi", gkeLabel+"=web"))
	tell(t, []story{
		{
			name:    "EKS",
			cluster: []objects{eks("n1", "web"), eks("n2", "web-big"), statusAt(0, entry("eks-web-big-"+id, 1, 1, 1, ""), entry("eks-web-"+id, 1, 1, 2, ""), entry("eks-web-gpu-"+id, 0, 0, 2, "")), web(1, "cpu=1")},
			want:    "web:WouldScale+1 web-big:AtMaxSize web-gpu:Unknown", outlook: report.Wait, helped: 1, due: 3, remedies: "max-size=web-big:2",
		},
		{
			name:    "GKE",
			cluster: []objects{gke, statusAt(0, entry("gke-my-shop-gpu-web-bbbbbbbb-grp", 0, 0, 2, ""), entry("gke-my-shop-web-aaaaaaaa-grp", 1, 1, 1, "")), web(1, "cpu=1")},
			want:    "web:AtMaxSize gpu-web:Unknown", outlook: report.Unsure, remedies: "max-size=web:2",
		},
		{
			name:    "names that tell nothing",
			cluster: []objects{eks("n1", "web"), eks("n2", "api"), statusAt(0, entry("asg-1", 1, 1, 1, ""), entry("asg-2", 1, 1, 1, "")), web(1, "cpu=1")},
			want:    "api:WouldScale+1 web:WouldScale+1 asg-1:Unknown asg-2:Unknown", outlook: report.Unsure, remedies: "add-nodes=api:1 add-nodes=web:1",
		},
	})
}
