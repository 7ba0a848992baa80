package fix

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

// groups offers more nodes where the pod would fit one, and lifts what keeps it off a new node.
func (sc *scene) groups() []step {
	if sc.replay.Unaided || sc.waiting[0].Pin != "" {
		return nil
	}
	var prediction *scaleup.Prediction
	if sc.crowded {
		prediction = sc.outcome.Fleet.Predict(sc.trial, sc.waiting, nil)
	} else {
		prediction = sc.outcome.Prediction()
	}
	var steps []step
	remedies := prediction.Remedies()
	for _, r := range remedies[:min(len(remedies), maxOfKind)] {
		if r.Kind == report.KindMaxSize {
			steps = append(steps, single(change.MaxSize{Group: r.Group, Size: r.Count}, harmMaxSize))
		} else {
			steps = append(steps, single(change.AddNodes{Group: r.Group, Count: r.Count + sc.added(r.Group)}, harmAddNodes))
		}
	}
	if !sc.outcome.Fleet.Found() {
		return steps
	}
	for _, verdict := range prediction.ScaleUps() {
		if verdict.Outcome == report.WouldNotFit && !slices.ContainsFunc(verdict.Blockers, hopeless) {
			steps = append(steps, sc.opening(verdict.Blockers, nil)...)
		}
	}
	return steps
}

// added counts the nodes that the what-if already adds to a group.
func (sc *scene) added(group string) int {
	for _, c := range change.All[change.AddNodes](sc.Asked) {
		if c.Group == group {
			return c.Count
		}
	}
	return 0
}
