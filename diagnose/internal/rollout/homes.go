package rollout

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// home is where the volumes of some of a StatefulSet's replicas let them go: the same nodes for each.
type home struct {
	// key and value are a label that those nodes all have. They are empty if there is none.
	key, value string
	// nodes holds at least those nodes.
	nodes []int
	// member is one of the replicas. It is nil when their claims have no volumes yet.
	member *cluster.Pod
}

// overlaps reports whether two homes may share a node.
func (h *home) overlaps(other *home) bool { return h.key != other.key || h.value == other.value }

// homes finds each replica's home when it is first asked for.
type homes struct {
	sc      *scene
	bySlot  map[int]*home
	byRules map[string]*home
	byLabel map[string]map[string][]int
	anyNode *home
	// domain, when set, is a topology key: it is proved that only the choice of its value can matter.
	domain string
}

func newHomes(sc *scene) *homes {
	all := make([]int, len(sc.state.Nodes()))
	for i := range all {
		all[i] = i
	}
	return &homes{
		sc: sc, anyNode: &home{nodes: all},
		bySlot: map[int]*home{}, byRules: map[string]*home{}, byLabel: map[string]map[string][]int{},
	}
}

func (hs *homes) of(slot int) *home {
	if len(hs.sc.Owner.ClaimTemplates) == 0 {
		return hs.anyNode
	}
	if hs.bySlot[slot] == nil {
		hs.bySlot[slot] = hs.find(hs.sc.replica(slot))
	}
	return hs.bySlot[slot]
}

func (hs *homes) find(replica *cluster.Pod) *home {
	if !slices.ContainsFunc(replica.Claims, func(c cluster.Claim) bool {
		return c.Template != nil && cluster.Claims.Get(hs.sc.state, replica.Namespace, c.Name) != nil
	}) {
		return hs.anyNode
	}
	h := &home{nodes: hs.anyNode.nodes}
	var rules strings.Builder
	for _, c := range fit.ClaimsOf(hs.sc.state, replica) {
		fmt.Fprint(&rules, c.State, c.Fault)
		if c.Fault != "" || c.State != fit.Late && c.State != fit.Future {
			h.member = replica
		}
		if c.Object != nil && c.State == fit.Late {
			if node := c.Object.Annotations[volumehelpers.AnnSelectedNode]; node != "" {
				h.member = replica
				rules.WriteString(node)
			}
		}
		if v := c.Volume; v != nil {
			fmt.Fprint(&rules, v.Spec.NodeAffinity, v.Labels[corev1.LabelTopologyZone], v.Labels[corev1.LabelFailureDomainBetaZone])
			hs.narrow(h, v)
		}
	}
	if h.member == nil {
		return hs.anyNode
	}
	if hs.byRules[rules.String()] == nil {
		hs.byRules[rules.String()] = h
	}
	return hs.byRules[rules.String()]
}

// narrow keeps a home to the nodes with a label that a volume requires.
func (hs *homes) narrow(h *home, v *corev1.PersistentVolume) {
	if _, translated := v.Labels[corev1.LabelFailureDomainBetaZone]; translated {
		return // The scheduler may read its keys under other names.
	}
	if a := v.Spec.NodeAffinity; a == nil || a.Required == nil || len(a.Required.NodeSelectorTerms) != 1 {
		return
	}
	for _, r := range v.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions {
		if r.Operator != corev1.NodeSelectorOpIn || len(r.Values) != 1 {
			continue
		}
		if nodes := hs.labelled(r.Key)[r.Values[0]]; len(nodes) > 0 && (h.key == "" || len(nodes) < len(h.nodes)) {
			h.key, h.value, h.nodes = r.Key, r.Values[0], nodes
		}
	}
}

// labelled lists the nodes by their value of a label.
func (hs *homes) labelled(key string) map[string][]int {
	if hs.byLabel[key] == nil {
		hs.byLabel[key] = map[string][]int{}
		for i, n := range hs.sc.state.Nodes() {
			if value, found := n.Labels[key]; found {
				hs.byLabel[key][value] = append(hs.byLabel[key][value], i)
			}
		}
	}
	return hs.byLabel[key]
}

// repeats reports whether a node as good as this one has been tried, and notes it.
func (hs *homes) repeats(tried map[string]bool, n *cluster.Node) bool {
	if hs.domain == "" {
		return false
	}
	value := n.Labels[hs.domain]
	defer func() { tried[value] = true }()
	return tried[value]
}
