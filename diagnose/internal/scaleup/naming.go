package scaleup

import (
	"regexp"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// The labels that name a node's group.
const (
	karpenterLabel  = "karpenter.sh/nodepool"
	eksLabel        = "eks.amazonaws.com/nodegroup"
	eksctlLabel     = "alpha.eksctl.io/nodegroup-name"
	gkeLabel        = "cloud.google.com/gke-nodepool"
	aksLabel        = "kubernetes.azure.com/agentpool"
	oldAKSLabel     = "agentpool"
	kopsLabel       = "kops.k8s.io/instancegroup"
	clusterAPILabel = "cluster.x-k8s.io/deployment-name"
)

var poolLabels = []string{karpenterLabel, eksLabel, gkeLabel, aksLabel, eksctlLabel, oldAKSLabel, kopsLabel, clusterAPILabel}

// cloudName is what the autoscaler's name for a group gives away.
type cloudName struct {
	// pool is the name that the group's nodes would carry under label.
	pool, label string
	// zone and nodePrefix are a GKE instance group's. Its pool still begins with the cluster's name.
	zone, nodePrefix string
	// guessed is set where the naming is a habit of the provider's rather than a rule.
	guessed bool
}

const uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	gkeName   = regexp.MustCompile(`^(?:.*/zones/([^/]+)/instanceGroups/|.*/)?(gk[e3]-(.+)-[0-9a-f]{8}-)grp$`)
	migName   = regexp.MustCompile(`/zones/([^/]+)/instanceGroups/([^/]+)$`)
	poolNames = []struct {
		pattern *regexp.Regexp
		label   string
		guessed bool
	}{
		{regexp.MustCompile(`^eks-(.+)-` + uuid + `$`), eksLabel, true},
		{regexp.MustCompile(`^eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+$`), eksctlLabel, true},
		{regexp.MustCompile(`(?i)^aks-([a-z0-9]+)-\d+-vmss$`), aksLabel, false},
		{regexp.MustCompile(`^Machine(?:Deployment|Set|Pool)/[^/]+/([^/]+)$`), clusterAPILabel, false},
		{regexp.MustCompile(`^([^./]+)\.[^/]+$`), kopsLabel, false},
	}
)

func parseCloudName(name string) cloudName {
	if m := gkeName.FindStringSubmatch(name); m != nil {
		return cloudName{pool: m[3], label: gkeLabel, zone: m[1], nodePrefix: m[2]}
	}
	if m := migName.FindStringSubmatch(name); m != nil {
		return cloudName{pool: m[2], zone: m[1], nodePrefix: strings.TrimSuffix(m[2], "-grp") + "-"}
	}
	for _, form := range poolNames {
		if m := form.pattern.FindStringSubmatch(name); m != nil {
			return cloudName{pool: m[1], label: form.label, guessed: form.guessed}
		}
	}
	return cloudName{pool: name}
}

// scaleSetOf returns the Azure scale set in a node's provider ID, in lower case, or "".
func scaleSetOf(n *cluster.Node) string {
	if !strings.HasPrefix(n.Object.Spec.ProviderID, "azure:") {
		return ""
	}
	_, rest, _ := strings.Cut(strings.ToLower(n.Object.Spec.ProviderID), "/virtualmachinescalesets/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// mentions reports whether a name holds another as whole words, as "prod-web-asg" holds "web".
func mentions(name, part string) bool {
	return strings.Contains("-"+separators.Replace(name)+"-", "-"+separators.Replace(part)+"-")
}

var separators = strings.NewReplacer("_", "-", ".", "-", "/", "-")
