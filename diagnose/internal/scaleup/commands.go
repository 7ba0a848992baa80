package scaleup

import (
	"fmt"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Command gives the shell line that carries a remedy out, or "" where none is known. What the
// cluster doesn't tell, such as its own name, is a variable that stops the line while it is unset.
func (f *Fleet) Command(r Remedy, kubeContext string) string {
	g, err := f.find(r.Group)
	if err != nil {
		return ""
	}
	c := command{group: g, kubectl: "kubectl", raise: r.Kind == report.KindMaxSize, size: r.Count}
	if kubeContext != "" {
		c.kubectl += " --context " + shellescape.Quote(kubeContext)
	}
	if target, _, _ := g.size(); !c.raise {
		c.size += target
	}
	if t := g.likeliest(); t != nil {
		if c.labels = t.node.Labels; len(t.peers) > 0 {
			c.providerID = t.peers[0].Object.Spec.ProviderID
		}
	}
	return c.line()
}

type command struct {
	*group
	kubectl, providerID string
	labels              map[string]string
	// size is the new maximum if raise is set, and else the new number of nodes.
	raise bool
	size  int
}

func (c command) line() string {
	pool, cloudGroup := shellescape.Quote(c.name), c.units[0].name
	switch {
	case c.alike:
		return ""
	case c.pool != nil:
		return c.karpenter()
	case strings.HasPrefix(cloudGroup, "Machine") && strings.Count(cloudGroup, "/") == 2:
		return c.clusterAPI(strings.Split(cloudGroup, "/"))
	case c.label == gkeLabel:
		return c.gke()
	case c.label == aksLabel || c.label == oldAKSLabel:
		return c.aks()
	case c.label == eksLabel:
		return fmt.Sprintf("aws eks update-nodegroup-config --cluster-name %s --nodegroup-name %s --scaling-config %s%s",
			orVariable(c.labels["alpha.eksctl.io/cluster-name"], "CLUSTER"), pool, c.either("maxSize=", "desiredSize="), c.region())
	case c.label == eksctlLabel:
		return fmt.Sprintf("eksctl scale nodegroup --cluster %s --name %s %s%s",
			orVariable(c.labels["alpha.eksctl.io/cluster-name"], "CLUSTER"), pool, c.either("--nodes-max ", "--nodes "), c.region())
	case cloudGroup != "" && len(c.units) == 1 && strings.HasPrefix(c.providerID, "aws:"):
		return fmt.Sprintf("aws autoscaling update-auto-scaling-group --auto-scaling-group-name %s %s%s",
			shellescape.Quote(cloudGroup), c.either("--max-size ", "--desired-capacity "), c.region())
	default:
		return ""
	}
}

func (c command) either(maximum, size string) string {
	if c.raise {
		return fmt.Sprint(maximum, c.size)
	}
	return fmt.Sprint(size, c.size)
}

func (c command) region() string {
	if region := c.labels[corev1.LabelTopologyRegion]; region != "" {
		return " --region " + shellescape.Quote(region)
	}
	return ""
}

func orVariable(value, variable string) string {
	if value == "" {
		return `"${` + variable + `:?}"`
	}
	return shellescape.Quote(value)
}

func (c command) gke() string {
	zones := map[string]bool{}
	for _, n := range c.members {
		zones[n.Zone] = true
	}
	shares := max(len(zones), len(c.units))
	perZone, pool := (c.size+shares-1)/shares, shellescape.Quote(c.name)
	if c.raise {
		return fmt.Sprintf(`gcloud container node-pools update %s --cluster "${CLUSTER:?}" --location "${LOCATION:?}" --enable-autoscaling --min-nodes %d --max-nodes %d`,
			pool, c.units[0].min, perZone)
	}
	return fmt.Sprintf(`gcloud container clusters resize "${CLUSTER:?}" --location "${LOCATION:?}" --node-pool %s --num-nodes %d`, pool, perZone)
}

// aksGroup is the default name of the nodes' resource group, where neither part holds an underscore.
var aksGroup = regexp.MustCompile(`(?i)/resourceGroups/mc_([^_/]+)_([^_/]+)_[^_/]+/`)

func (c command) aks() string {
	var resourceGroup, clusterName string
	if m := aksGroup.FindStringSubmatch(c.providerID); m != nil {
		resourceGroup, clusterName = m[1], m[2]
	}
	pool := fmt.Sprintf("--resource-group %s --cluster-name %s --name %s",
		orVariable(resourceGroup, "RESOURCE_GROUP"), orVariable(clusterName, "CLUSTER"), shellescape.Quote(c.name))
	_, most, known := c.group.size()
	switch {
	case c.raise:
		return fmt.Sprintf("az aks nodepool update %s --update-cluster-autoscaler --min-count %d --max-count %d", pool, c.units[0].min, c.size)
	case known: // AKS refuses to scale an autoscaled pool by hand.
		return fmt.Sprintf("az aks nodepool update %s --update-cluster-autoscaler --min-count %d --max-count %d", pool, c.size, max(most, c.size))
	default:
		return fmt.Sprintf("az aks nodepool scale %s --node-count %d", pool, c.size)
	}
}

func (c command) clusterAPI(path []string) string {
	object := fmt.Sprintf("-n %s %s", shellescape.Quote(path[1]), shellescape.Quote(strings.ToLower(path[0])+".cluster.x-k8s.io/"+path[2]))
	kubectl := `kubectl --context "${MANAGEMENT_CONTEXT:?}"`
	if c.raise {
		return fmt.Sprintf("%s annotate %s --overwrite %s=%d", kubectl, object, maxSizeAnnotation, c.size)
	}
	return fmt.Sprintf("%s scale %s --replicas %d", kubectl, object, c.size)
}

func (c command) karpenter() string {
	if !c.raise || c.likeliest() == nil {
		return ""
	}
	var limits []string
	for _, l := range c.limitsFor(c.size).limits {
		most := cluster.QuantityOf(l.name, l.most)
		limits = append(limits, fmt.Sprintf("%q:%q", l.name, most.String()))
	}
	patch := `{"spec":{"limits":{` + strings.Join(limits, ",") + `}}}`
	return fmt.Sprintf("%s patch nodepools.karpenter.sh %s --type merge -p %s", c.kubectl, shellescape.Quote(c.name), shellescape.Quote(patch))
}
