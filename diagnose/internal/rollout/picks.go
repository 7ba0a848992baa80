package rollout

import (
	"cmp"
	"iter"
	"slices"
)

// picks yields each set of n residents that the ReplicaSet controller might delete at once. It ranks
// them by health, by cost, and by how many of the Deployment's pods share their node; what breaks
// ties, the logarithm of their age and their UID, is left open.
func (d *deployment) picks(rs *replicaSet, n int, st style) iter.Seq[[]*resident] {
	compare := func(a, b *resident) int {
		if a.health != b.health || a.cost != b.cost {
			return cmp.Or(a.health-b.health, a.cost-b.cost)
		}
		return cmp.Compare(d.crowd[b.node], d.crowd[a.node])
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
