package rollout

import (
	"cmp"
	"iter"
	"math"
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
		if !sc.Changed && sc.IsCurrent(o.Template) {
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

// rescale is the step that a change of replicas gets before any rolling: it is shared out among
// the active ReplicaSets, the old ones too, in proportion to their size.
func rescale(wants []*int, replicas, most, mostBefore int) {
	wants = slices.DeleteFunc(wants, func(want *int) bool { return *want == 0 })
	if len(wants) == 1 {
		*wants[0] = replicas
	}
	if len(wants) < 2 {
		return
	}
	change := most
	for _, want := range wants {
		change -= *want
	}
	if change > 0 {
		slices.Reverse(wants) // Of two of a size, the newer grows first and the older shrinks first.
	}
	slices.SortStableFunc(wants, func(a, b *int) int { return *b - *a })
	growing := change > 0
	for _, want := range wants {
		share := int(math.Round(float64(*want)*float64(most)/float64(max(mostBefore, 1)))) - *want
		switch {
		case change == 0:
			return
		case growing:
			share = min(share, change)
		default:
			share = max(share, change)
		}
		*want, change = *want+share, change-share
	}
	*wants[0] = max(*wants[0]+change, 0)
}

// picks yields each set of n residents that the ReplicaSet controller might delete at once. It ranks
// them by health, by cost, and by how many of the Deployment's pods share their node; what breaks
// ties, the logarithm of their age and their UID, is left open.
func (d *deployment) picks(rs *replicaSet, n int, st style) iter.Seq[[]*resident] {
	compare := func(a, b *resident) int {
		if a.health != b.health || a.cost != b.cost {
			return cmp.Or(a.health-b.health, a.cost-b.cost)
		}
		return d.crowd[b.node] - d.crowd[a.node]
	}
	var sure, tied []*resident
	for len(sure)+len(tied) < n {
		sure = append(sure, tied...)
		tied = nextRank(rs.residents, sure, compare)
		d.work += len(rs.residents) / shiftWork
	}
	if len(sure)+len(tied) > n {
		d.arrange(tied, st)
	}
	return func(yield func([]*resident) bool) { subsets(sure, tied, n-len(sure), yield) }
}

// nextRank lists the residents that tie for first place after those that are taken.
func nextRank(all, taken []*resident, compare func(a, b *resident) int) []*resident {
	var tied []*resident
	for _, r := range all {
		switch {
		case r.gone, len(taken) > 0 && compare(r, taken[len(taken)-1]) <= 0:
		case len(tied) == 0 || compare(r, tied[0]) < 0:
			tied = append(tied[:0], r)
		case compare(r, tied[0]) == 0:
			tied = append(tied, r)
		}
	}
	return tied
}

// arrange puts tied residents in the style's order.
func (d *deployment) arrange(tied []*resident, st style) {
	if st.dice != nil {
		st.dice.Shuffle(len(tied), func(i, j int) { tied[i], tied[j] = tied[j], tied[i] })
	}
	if st.luck == 0 {
		return
	}
	freed := make(map[*resident]float64, len(tied))
	for _, r := range tied {
		if d.work++; d.trial.Open(r.node) {
			freed[r] = holds(d.trial.Nodes()[r.node], d.sc.Model, r.pod)
		}
	}
	slices.SortStableFunc(tied, func(a, b *resident) int {
		return cmp.Or(st.luck*cmp.Compare(freed[b], freed[a]), a.node-b.node)
	})
}

// subsets yields chosen with each choice of n more, and skips one that only swaps like neighbours.
func subsets(chosen, from []*resident, n int, yield func([]*resident) bool) bool {
	if n == 0 {
		return yield(chosen)
	}
	for i, r := range from[:len(from)-n+1] {
		if i > 0 && r.node == from[i-1].node && r.pod.Requests == from[i-1].pod.Requests {
			continue
		}
		if !subsets(append(chosen, r), from[i+1:], n-1, yield) {
			return false
		}
	}
	return true
}
