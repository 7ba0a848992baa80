package rollout

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// order ranks old pods, the first to go first. The controller takes its nodes in any order.
type order func(a, b *cluster.Pod) int

func asListed(_, _ *cluster.Pod) int { return 0 }

func (o order) reversed() order { return func(a, b *cluster.Pod) int { return o(b, a) } }

// orders gives the worst and the best for each quota limit of which the old pods hold unlike shares.
func (sc *scene) orders() []order {
	var orders []order
	ledger := sc.ledger()
	for _, limit := range ledger.Lines(sc.Model) {
		worst := func(a, b *cluster.Pod) int { return cmp.Compare(ledger.Share(a, limit), ledger.Share(b, limit)) }
		if slices.ContainsFunc(sc.old, func(p *cluster.Pod) bool { return worst(p, sc.old[0]) != 0 }) {
			orders = append(orders, worst, order(worst).reversed())
		}
	}
	return orders
}

// playOrders returns a run that stalls if there is one, and doubts it if another finishes.
func (sc *scene) playOrders(play func(order) *daemonSet) *daemonSet {
	var stalling order
	finishes := false
	for _, o := range sc.orders() {
		if len(play(o).failed) == 0 {
			finishes = true
		} else if stalling == nil {
			stalling = o
		}
	}
	if stalling == nil {
		return play(asListed)
	}
	if finishes && sc.ctx.Err() == nil {
		sc.result.Uncertain, sc.doubt = true, "It may finish if the larger old pods go first."
	}
	return play(stalling)
}

// arrange sorts the nodes by their old pods. Those with none keep their place, at the front.
func (o order) arrange(posts []post) {
	slices.SortStableFunc(posts, func(a, b post) int {
		switch {
		case a.old != nil && b.old != nil:
			return o(a.old, b.old)
		case a.old != nil:
			return 1
		case b.old != nil:
			return -1
		}
		return 0
	})
}
