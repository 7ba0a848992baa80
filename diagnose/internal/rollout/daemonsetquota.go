package rollout

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/quota"
)

// worstFirst puts first the old pods that free the least of the tightest quota. The controller
// takes the nodes in any order.
func (g *daemonSet) worstFirst(later []post) {
	room, limit := g.ledger.Room(g.sc.Model)
	if room == quota.Unlimited {
		return
	}
	slices.SortStableFunc(later, func(a, b post) int {
		return cmp.Or(cmp.Compare(g.ledger.Share(a.old, limit), g.ledger.Share(b.old, limit)), smallestFirst(a.old, b.old))
	})
}

// doubtOrder unsettles a stall on a quota that another order might have got past.
// Of the nodes that had to wait their turn, those in later never got one.
func (g *daemonSet) doubtOrder(turns, waiting, later []post) {
	if len(later) >= len(turns) || g.surges && g.stall.NewRunning == 0 {
		return // No old pod went by the controller's choice.
	}
	limit := g.stall.Limit
	least, larger := g.ledger.Share(turns[0].old, limit), false
	for _, p := range slices.Concat(waiting, later) {
		if p.old != nil {
			share := g.ledger.Share(p.old, limit)
			limit.Used, larger = limit.Used-share, larger || share > least
		}
		if !p.exists {
			limit.Used += limit.Each
		}
	}
	if larger && limit.Used <= limit.Hard {
		g.sc.result.Uncertain, g.sc.doubt = true, "It may finish if the larger old pods go first."
	}
}
