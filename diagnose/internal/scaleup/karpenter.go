package scaleup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Karpenter gives a NodeClaim up after these times.
const launchTime, registrationTime = 5 * time.Minute, 15 * time.Minute

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func conditionOf(conditions []condition, name string) condition {
	if i := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == name }); i >= 0 {
		return conditions[i]
	}
	return condition{}
}

type claimSpec struct {
	Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
	Taints       []corev1.Taint                   `json:"taints"`
	Resources    struct {
		Requests corev1.ResourceList `json:"requests"`
	} `json:"resources"`
}

// nodePool is a karpenter.sh/v1 NodePool.
type nodePool struct {
	Spec struct {
		Weight   int                 `json:"weight"`
		Replicas *int                `json:"replicas"`
		Limits   corev1.ResourceList `json:"limits"`
		Template struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     claimSpec         `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []condition         `json:"conditions"`
	} `json:"status"`
}

// poolFacts is what is worked out from a NodePool.
type poolFacts struct {
	nodePool
	requirements requirements
	// unused says why Karpenter launches nothing from it for any pod.
	unused string
	// nodes counts those in flight too.
	nodes int
}

type nodeClaim struct {
	Spec   claimSpec `json:"spec"`
	Status struct {
		Capacity    corev1.ResourceList `json:"capacity"`
		Allocatable corev1.ResourceList `json:"allocatable"`
		Conditions  []condition         `json:"conditions"`
	} `json:"status"`
}

// addNodePools makes a group of each NodePool. Its first unit is the pool, and each other a NodeClaim in flight.
func (f *Fleet) addNodePools(c *census) {
	for obj := range cluster.NodePools.All(f.state) {
		f.hasKarpenter = true
		g := c.group(obj.GetName(), karpenterLabel)
		g.manager, g.pool = karpenter, readNodePool(obj)
		g.pool.nodes = len(g.members)
		// A member that the pool's requirements no longer allow proves nothing.
		launched := lookalikes(slices.DeleteFunc(f.samples(g.members), func(n *cluster.Node) bool { return !g.pool.requirements.admits(n.Labels) }))
		slices.SortStableFunc(launched, func(a, b []*cluster.Node) int {
			return cmp.Or(cmp.Compare(b[0].Allocatable.CPU, a[0].Allocatable.CPU), cmp.Compare(b[0].Allocatable.Memory, a[0].Allocatable.Memory))
		})
		failed := f.activity.launchFailures[g.name]
		g.units = []*unit{{members: g.members, templates: f.copies(g, launched), groupStatus: groupStatus{failure: failed.cause}, failed: failed.at}}
	}
	for obj := range cluster.NodeClaims.All(f.state) {
		g := c.groups[text(obj, "metadata", "labels", karpenterLabel)]
		if node := f.state.Node(text(obj, "status", "nodeName")); g != nil && g.pool != nil && obj.GetDeletionTimestamp() == nil && !isInitialized(node) {
			f.addClaim(g, obj, node)
		}
	}
	for _, g := range c.groups {
		if g.pool != nil {
			g.units[0].budget = g.pool.budget(g.members)
		}
	}
}

func isInitialized(n *cluster.Node) bool {
	return n != nil && n.Labels["karpenter.sh/initialized"] == "true"
}

func readNodePool(obj *unstructured.Unstructured) *poolFacts {
	pool := &poolFacts{requirements: requirements{}}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pool.nodePool)
	pool.requirements.add(oneOf(karpenterLabel, obj.GetName()))
	for key, value := range pool.Spec.Template.Metadata.Labels {
		pool.requirements.add(oneOf(key, value))
	}
	for _, r := range pool.Spec.Template.Spec.Requirements {
		pool.requirements.add(r)
	}
	switch ready := conditionOf(pool.Status.Conditions, "Ready"); {
	case err != nil:
		pool.unused = "the NodePool could not be read (" + words.Quote(err.Error()) + ")"
	case obj.GetDeletionTimestamp() != nil:
		pool.unused = "the NodePool is being deleted"
	case pool.Spec.Replicas != nil:
		pool.unused = "the NodePool is static (it sets spec.replicas)"
	case ready.Status != "" && ready.Status != "True":
		pool.unused = "the NodePool is not Ready (" + words.Quote(cmp.Or(ready.Message, ready.Reason, "no reason given")) + ")"
	}
	return pool
}

func (p *poolFacts) budget(members []*cluster.Node) *budget {
	b := newBudget(p.Spec.Limits, p.Status.Resources)
	if b == nil {
		return nil
	}
	if len(p.Status.Resources) == 0 {
		for _, n := range members {
			b.spend((&template{node: n}).capacity(), 1)
		}
	}
	for i, l := range b.limits {
		if l.name == nodeCount {
			b.limits[i].used = max(l.used, int64(p.nodes))
		}
	}
	return b
}

// addClaim adds a NodeClaim that has yet to bring a usable node.
func (f *Fleet) addClaim(g *group, obj *unstructured.Unstructured, node *cluster.Node) {
	var claim nodeClaim
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &claim) != nil ||
		conditionOf(claim.Status.Conditions, "Initialized").Status == "True" {
		return
	}
	if node == nil {
		g.pool.nodes++
	}
	u := &unit{groupStatus: groupStatus{name: obj.GetName(), changed: obj.GetCreationTimestamp().Time}, coming: 1, patience: registrationTime}
	launched := conditionOf(claim.Status.Conditions, "Launched")
	if launched.Status != "True" && len(claim.Status.Allocatable) == 0 {
		u.patience = launchTime
	}
	if launched.Status == "False" || launched.Status == "Unknown" && launched.Reason != "AwaitingReconciliation" && launched.Message != "" {
		g.units[0].backoff, g.units[0].failure = true, cmp.Or(launched.Message, launched.Reason)
		return
	}
	wanted := requirements{}
	for _, r := range claim.Spec.Requirements {
		wanted.add(r)
	}
	shape := &Shape{Labels: wanted.fixed(), Taints: claim.Spec.Taints, Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable}
	maps.Copy(shape.Labels, obj.GetLabels())
	for alias, key := range aliases {
		if value, found := shape.Labels[key]; found {
			shape.Labels[alias] = value // The kubelet and the volume driver add these later.
		}
	}
	if len(shape.Allocatable) == 0 {
		shape.Allocatable = claim.Spec.Resources.Requests // It will be no smaller.
	}
	u.templates = []*template{f.fromShape(g, shape, "that of NodeClaim "+u.name)}
	g.units = append(g.units, u)
}

// relabel gives a member's labels as the pool would set them today.
func (p *poolFacts) relabel(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	maps.Copy(labels, p.Spec.Template.Metadata.Labels)
	return labels
}
