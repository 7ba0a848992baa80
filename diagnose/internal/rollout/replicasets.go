package rollout

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

const deletionCost = corev1.PodDeletionCost

// replicaSet is one of a Deployment's old ones.
type replicaSet struct {
	owner *cluster.Owner
	// model stands for its pods that have no node.
	model *cluster.Pod
	// want is its spec.replicas, which only a change of the Deployment's replicas puts below its size.
	want int
	// missing pods don't exist, for want of quota, and pending ones have no node.
	missing, pending int
	residents        []*resident
	bound, unready   int
	// contender is set if its pending pods could get a node.
	contender *contender
}

// resident is an old pod with a node.
type resident struct {
	pod  *cluster.Pod
	node int
	// health and cost come first when a ReplicaSet chooses pods to delete.
	health, cost int
	gone         bool
}

// The healths, in the order of deletion.
const (
	starting = iota
	unready
	healthy
)

func (rs *replicaSet) size() int      { return rs.missing + rs.pending + rs.bound }
func (rs *replicaSet) unhealthy() int { return rs.missing + rs.pending + rs.unready }

// oldSets lists the ReplicaSets that have or want old pods, oldest first, and says what the new one wants.
func oldSets(sc *scene) (sets []*replicaSet, newWant int) {
	byOwner := map[cluster.Ref]*replicaSet{}
	var latest *cluster.Owner
	for o := range sc.state.Children(sc.Namespace, sc.Owner.Ref) {
		if sc.isCurrent(o.Template) {
			latest = o
		} else if o.Replicas > 0 {
			byOwner[o.Ref] = &replicaSet{owner: o, want: o.Replicas}
			sets = append(sets, byOwner[o.Ref])
		}
	}
	for _, p := range sc.old {
		rs := byOwner[p.Owner]
		if rs == nil { // It wants no pods any more, or isn't in sight.
			rs = &replicaSet{owner: &cluster.Owner{Created: p.Created}}
			byOwner[p.Owner], sets = rs, append(sets, rs)
		}
		rs.enrol(p, sc.state.Owner(p.Namespace, p.Owner) == nil)
	}
	for _, rs := range sets {
		if rs.model == nil {
			rs.model = workload.Admit(sc.state, rs.owner.Template)
		}
	}
	slices.SortStableFunc(sets, func(a, b *replicaSet) int { return a.owner.Created.Compare(b.owner.Created) })
	if newWant = len(sc.current); latest != nil {
		newWant = latest.Replicas
	}
	return sets, newWant
}

func (rs *replicaSet) enrol(p *cluster.Pod, wanted bool) {
	if wanted {
		rs.want++
	}
	if rs.model == nil || isUnbound(p) {
		rs.model = p.Sibling(p.Name)
	}
	if isUnbound(p) {
		rs.pending++
		return
	}
	r := &resident{pod: p, health: healthy}
	r.cost, _ = strconv.Atoi(p.Annotations.Get(deletionCost)) // The controller too reads a bad one as 0.
	if !p.Ready {
		r.health, rs.unready = unready, rs.unready+1
	}
	if p.Wait != nil && !p.Ready {
		r.health = starting
	}
	rs.residents, rs.bound = append(rs.residents, r), rs.bound+1
}
