package rollout

import (
	"math"
	"slices"
	"strconv"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// A Deployment notes on each ReplicaSet the replicas, without and with the surge, that it was last sized for.
const (
	desiredReplicas = "deployment.kubernetes.io/desired-replicas"
	maxReplicas     = "deployment.kubernetes.io/max-replicas"
)

func noted(set *cluster.Owner, annotation string, fallback int) int {
	if n, err := strconv.Atoi(set.Annotations.Get(annotation)); err == nil {
		return n
	}
	return fallback
}

// activeSets lists a Deployment's ReplicaSets that want pods, oldest first.
func (sc *scene) activeSets() []*cluster.Owner {
	sets := slices.SortedStableFunc(sc.state.Children(sc.Namespace, sc.Owner.Ref), func(a, b *cluster.Owner) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(sets, func(set *cluster.Owner) bool { return set.Replicas == 0 })
}

// scaling reports whether the controller has a change of replicas to see to, which comes before any rolling.
func (sc *scene) scaling(active []*cluster.Owner) bool {
	return slices.ContainsFunc(active, func(set *cluster.Owner) bool { return noted(set, desiredReplicas, sc.Owner.Replicas) != sc.Desired })
}

// unscalable reports a change of replicas that the controller never gets past: under Recreate it
// has no rule to share one out.
func (sc *scene) unscalable() bool {
	active := sc.activeSets()
	return sc.Strategy.Type == cluster.Recreate && len(active) > 1 && sc.scaling(active)
}

// rescale shares a change of replicas out among the active ReplicaSets, the old ones too, in
// proportion to their size.
func (d *deployment) rescale() {
	active := d.sc.activeSets()
	if !d.sc.scaling(active) {
		return
	}
	if len(active) == 1 {
		*d.wantOf(active[0]) = d.replicas
		return
	}
	most := d.replicas + d.surge
	change := most
	for _, set := range active {
		change -= set.Replicas
	}
	growing := change > 0
	if growing {
		slices.Reverse(active) // Of two of a size, the newer grows first and the older shrinks first.
	}
	slices.SortStableFunc(active, func(a, b *cluster.Owner) int { return b.Replicas - a.Replicas })
	surgeBefore, _ := fenceposts(d.sc.Owner.Strategy, d.sc.Owner.Replicas)
	for _, set := range active {
		mostBefore := max(noted(set, maxReplicas, d.sc.Owner.Replicas+surgeBefore), 1)
		share := int(math.Round(float64(set.Replicas)*float64(most)/float64(mostBefore))) - set.Replicas
		switch {
		case change == 0:
			return
		case growing:
			share = min(share, change)
		default:
			share = max(share, change)
		}
		*d.wantOf(set) += share
		change -= share
	}
	largest := d.wantOf(active[0])
	*largest = max(*largest+change, 0)
}

func (d *deployment) wantOf(set *cluster.Owner) *int {
	if i := slices.IndexFunc(d.sets, func(rs *replicaSet) bool { return rs.owner == set }); i >= 0 {
		return &d.sets[i].want
	}
	return &d.newWant
}
