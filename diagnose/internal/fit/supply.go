package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// supply is what one StorageClass can offer a late-binding claim: free volumes, or provisioning.
type supply struct {
	class      *storagev1.StorageClass
	free       byLabel[*corev1.PersistentVolume]
	reserved   map[claimName][]*corev1.PersistentVolume
	topologies nodeTerms
	// pools matter only when the driver reports its capacity.
	pools         byLabel[pool]
	checkCapacity bool
}

type claimName struct{ namespace, name string }

type pool struct {
	nodes   labels.Selector
	largest resource.Quantity
}

// byLabel files things under a label that a node must have to use them. Local volumes and their
// capacities exist for each node, and without it a pass would cost nodes × nodes.
type byLabel[T any] struct {
	keyed map[string]map[string][]T
	other []T
}

func (b *byLabel[T]) add(item T, key string, values ...string) {
	if key == "" {
		b.other = append(b.other, item)
		return
	}
	if b.keyed == nil {
		b.keyed = map[string]map[string][]T{}
	}
	if b.keyed[key] == nil {
		b.keyed[key] = map[string][]T{}
	}
	for _, value := range values {
		b.keyed[key][value] = append(b.keyed[key][value], item)
	}
}

func (b *byLabel[T]) near(n *cluster.Node) []T {
	items := slices.Clip(b.other)
	for key, byValue := range b.keyed {
		items = append(items, byValue[n.Labels[key]]...)
	}
	return items
}

func newSupply(state *cluster.State, class *storagev1.StorageClass) *supply {
	s := &supply{class: class, topologies: allowedTopologies(class), reserved: map[claimName][]*corev1.PersistentVolume{}}
	for volume := range cluster.Volumes.All(state) {
		if volumehelpers.GetPersistentVolumeClass(volume) != class.Name {
			continue
		}
		if ref := volume.Spec.ClaimRef; ref != nil {
			claim := claimName{ref.Namespace, ref.Name}
			s.reserved[claim] = append(s.reserved[claim], volume)
			continue
		}
		key, values := requiredLabel(volume)
		s.free.add(volume, key, values...)
	}
	driver := cluster.CSIDrivers.Get(state, "", class.Provisioner)
	s.checkCapacity = driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false) && state.Unreadable(string(cluster.Capacities)) == ""
	for c := range cluster.Capacities.All(state) {
		largest := c.MaximumVolumeSize
		if largest == nil {
			largest = c.Capacity
		}
		if c.StorageClassName != class.Name || largest == nil || c.NodeTopology == nil {
			continue
		}
		var key, value string
		for k, v := range c.NodeTopology.MatchLabels {
			key, value = k, v // Any one of them will do.
		}
		s.pools.add(pool{cluster.Selector(c.NodeTopology), largest.DeepCopy()}, key, value)
	}
	return s
}

func requiredLabel(volume *corev1.PersistentVolume) (key string, values []string) {
	if a := volume.Spec.NodeAffinity; a != nil && a.Required != nil && len(a.Required.NodeSelectorTerms) == 1 {
		for _, r := range a.Required.NodeSelectorTerms[0].MatchExpressions {
			if r.Operator == corev1.NodeSelectorOpIn {
				return r.Key, r.Values
			}
		}
	}
	return "", nil
}

func allowedTopologies(class *storagev1.StorageClass) nodeTerms {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	var selector corev1.NodeSelector
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, r := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpIn, Values: r.Values})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return compileTerms(&selector)
}

// serve returns the volume that the claim would bind on a node, nil for a new one, or why it gets neither.
func (s *supply) serve(c *Claim, n *cluster.Node, taken map[string]*corev1.PersistentVolume) (*corev1.PersistentVolume, string) {
	selected, provisioning := c.Object.Annotations[volumehelpers.AnnSelectedNode]
	if provisioning && selected != n.Name {
		return nil, "is being provisioned for node " + selected
	}
	if candidates := append(s.free.near(n), s.reserved[claimName{c.Object.Namespace, c.Name}]...); !provisioning && len(candidates) > 0 {
		// An error is a malformed selector on the claim, which then matches no volume.
		if volume, _ := volumehelpers.FindMatchingVolume(c.Object, candidates, n.Object, taken, true, true); volume != nil {
			return volume, ""
		}
	}
	size := c.Object.Spec.Resources.Requests.Storage()
	if !canProvision(s.class) {
		return nil, "finds no free volume of " + size.String() + " in StorageClass " + s.class.Name + ", which can't provision one"
	}
	if rule := s.topologies.failed(n); rule != nil {
		return nil, "has StorageClass " + s.class.Name + ", which provisions only for " + rule.text
	}
	hasRoom := func(p pool) bool { return p.largest.Cmp(*size) >= 0 && p.nodes.Matches(labels.Set(n.Labels)) }
	if s.checkCapacity && !size.IsZero() && !slices.ContainsFunc(s.pools.near(n), hasRoom) {
		return nil, "needs " + size.String() + ", more than " + s.class.Provisioner + " reports free"
	}
	return nil, ""
}
