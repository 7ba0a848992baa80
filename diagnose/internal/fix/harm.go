package fix

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// harm ranks fixes. A fix's harm is the sum of its steps' and their side effects'.
type harm int

// What steps cost: a corrected slip or a strategy first, then a smaller request or money, and last
// giving up isolation or availability.
const (
	harmSlip         harm = 5
	harmStrategy     harm = 10
	harmOversight    harm = 15
	harmUncordon     harm = 20
	harmRevert       harm = 22
	harmResize       harm = 30
	harmMaxSize      harm = 35
	harmMove         harm = 45
	harmAddNodes     harm = 50
	harmLoosen       harm = 52
	harmTolerate     harm = 55
	harmAffinity     harm = 56
	harmUnselect     harm = 58
	harmLabel        harm = 60
	harmSpread       harm = 62
	harmAntiAffinity harm = 65
	harmHostPort     harm = 70
	harmPriority     harm = 75
)

// What side effects add.
const (
	// harmUnfinished puts off opening a node that is short of room too.
	harmUnfinished harm = 8
	harmDeepCut    harm = 28
	harmDowntime   harm = 25
	harmLostWork   harm = 40
	harmEviction   harm = 30
	harmBelowUsage harm = 60
)

func sideEffects(a *attempt) harm {
	var h harm
	if r := a.outcome.Rollout; r.Available > 0 && r.MinAvailable == 0 && a.applied.Set.Has(report.KindStrategy) {
		h += harmDowntime
	}
	if a.applied.Remakes() && a.applied.Subject.Census().Running > 0 {
		h += harmLostWork
	}
	if len(a.outcome.Evicted()) > 0 {
		h += harmEviction
	}
	for _, r := range a.applied.Resized {
		by := a.stepOf(r.Resize)
		if used, known := peakUsage(a.applied.Before, r); known && used > r.Value {
			h += harmBelowUsage
		} else if isDeepCut(r) && !known && !by.slip && !by.revert {
			h += harmDeepCut
		}
	}
	return h
}

func isDeepCut(r change.Resized) bool { return r.Value < r.From/2 }

// stepOf finds the step that made a change. It is the zero step for one that was asked about.
func (a *attempt) stepOf(c change.Change) step {
	for _, st := range slices.Backward(a.steps) {
		if slices.Contains(st.changes, c) {
			return st
		}
	}
	return step{}
}
