package scaleup

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// nodeCount is the resource of which each node has one.
const nodeCount corev1.ResourceName = "nodes"

// budget holds limits on the total capacity of some nodes. A nil one has none.
type budget struct{ limits []limit }

type limit struct {
	name       corev1.ResourceName
	used, most int64
}

func newBudget(limits, used corev1.ResourceList) *budget {
	if len(limits) == 0 {
		return nil
	}
	b := &budget{}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		b.limits = append(b.limits, limit{name, cluster.ValueOf(name, used[name]), cluster.ValueOf(name, limits[name])})
	}
	return b
}

func (f *Fleet) clusterBudget() *budget {
	limits := corev1.ResourceList{}
	maps.Copy(limits, f.settings.MaxResources)
	if f.settings.MaxNodes > 0 {
		limits[nodeCount] = cluster.QuantityOf(nodeCount, int64(f.settings.MaxNodes))
	}
	b := newBudget(limits, nil)
	if b != nil {
		for _, n := range f.state.Nodes() {
			b.spend((&template{node: n}).capacity(), 1)
		}
	}
	return b
}

func (l limit) share(capacity *cluster.Resources) int64 {
	if l.name == nodeCount {
		return 1
	}
	return capacity.Get(l.name)
}

func (b *budget) spend(capacity cluster.Resources, nodes int) {
	for i, l := range b.limits {
		b.limits[i].used += int64(nodes) * l.share(&capacity)
	}
}

// charge spends for a unit's nodes that have not registered.
func (b *budget) charge(u *unit, nodes int) {
	if b != nil && nodes > 0 && len(u.templates) > 0 {
		b.spend(u.templates[0].capacity(), nodes)
	}
}

// exceeded returns the first limit that one more node of this capacity would pass, or nil.
func (b *budget) exceeded(capacity cluster.Resources) *limit {
	if b == nil {
		return nil
	}
	for _, l := range b.limits {
		if share := l.share(&capacity); share > 0 && l.used+share > l.most {
			return &l
		}
	}
	return nil
}

func (b *budget) clone() *budget {
	if b == nil {
		return nil
	}
	return &budget{slices.Clone(b.limits)}
}

// String reads like "64000m CPU (62000m in use)" or "20 nodes".
func (l limit) String() string {
	if l.name == nodeCount {
		return words.Count(int(l.most), "node")
	}
	return words.Amount(l.name, l.most) + " (" + words.Quantity(l.name, l.used) + " in use)"
}
