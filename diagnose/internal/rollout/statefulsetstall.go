package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

func (g *statefulSet) stall() (*Stall, bool) {
	var count [newBound + 1]int
	for _, s := range g.slots {
		count[s.phase]++
	}
	st := &Stall{
		OldRunning: count[oldReady] + count[oldUnready], OldPending: count[oldPending],
		NewRunning: count[newBound], NewPending: count[newPending],
	}
	k := g.awaited()
	switch p := g.sc.replica(k); g.slots[k].phase {
	case absent:
		st.Hold = Quota
		_, st.Limit = g.ledger.Room(p)
	case newPending:
		g.blame(st, p, nil)
	default:
		if st.Hold = Deletion; !slices.Contains(g.sc.result.Delete, g.slots[k].old) {
			st.Hold = NotReady
		}
	}
	g.sc.reasons = g.reasons(st, g.sc.replica(k))
	return st, false
}

// awaited is the slot that the controller waits for.
func (g *statefulSet) awaited() int {
	if i := slices.IndexFunc(g.open, func(k int) bool { return g.slots[k].phase == absent }); g.sc.Strategy.Parallel && i >= 0 {
		return g.open[i]
	}
	if g.sc.Strategy.Parallel {
		return g.open[len(g.open)-1]
	}
	return g.open[0]
}

func (g *statefulSet) reasons(st *Stall, awaited *cluster.Pod) []string {
	var lines []string
	if p := g.sc.outrunBy(g.board, g.rivals); p != nil {
		lines = append(lines, outrunSentence(p))
	}
	switch {
	case st.Hold == Deletion && g.sc.Strategy.Unpartitioned:
		return append(lines, "First set updateStrategy.rollingUpdate.partition to 0, or "+awaited.Name+" comes back from the old template.")
	case st.Hold == Deletion || st.Hold == NotReady:
		return append(lines, "A StatefulSet updates nothing while "+awaited.Name+" is not ready, not even that pod.")
	case st.OldRunning > 0:
		return append(lines, "The StatefulSet waits for "+awaited.Name+" before it updates another pod.")
	default:
		return lines
	}
}
