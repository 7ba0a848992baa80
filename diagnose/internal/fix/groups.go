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
	if joint := prediction.JointRemedies(); len(joint) > 0 {
		steps = append(steps, sc.growth(joint...))
	} else {
		remedies := prediction.Remedies()
		for _, r := range remedies[:min(len(remedies), maxOfKind)] {
			steps = append(steps, sc.growth(r))
		}
	}
	if !sc.outcome.Fleet.Found() {
		return steps
	}
	for _, verdict := range prediction.ScaleUps() {
		if verdict.Outcome == report.WouldNotFit && !slices.ContainsFunc(verdict.Blockers, sc.hopeless) {
			steps = append(steps, sc.opening(verdict.Blockers, nil)...)
		}
	}
	return steps
}

func (sc *scene) growth(remedies ...scaleup.Remedy) step {
	var st step
	for _, r := range remedies {
		if r.Kind == report.KindMaxSize {
			st.changes, st.harm = append(st.changes, change.MaxSize{Group: r.Group, Size: r.Count}), harmMaxSize
		} else {
			st.changes, st.harm = append(st.changes, change.AddNodes{Group: r.Group, Count: r.Count + sc.added(r.Group)}), harmAddNodes
		}
	}
	return st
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
