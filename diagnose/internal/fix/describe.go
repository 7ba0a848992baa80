package fix

import (
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// lifters says which kinds of change lift each blocker.
var lifters = map[report.Code][]report.ChangeKind{
	report.Cordoned:             {report.KindUncordon},
	report.Taint:                {report.KindTolerate},
	report.NodeAffinity:         {report.KindSelector, report.KindLabel},
	report.InsufficientResource: {report.KindResize, report.KindMove, report.KindPriority, report.KindMaxSize, report.KindAddNodes},
}

// changes lists what an attempt adds to those that were asked about.
func (a *attempt) changes() change.Set {
	var own change.Set
	for _, st := range a.steps {
		own = append(own, st.changes...)
	}
	return own
}

// kindOf is the kind of the change that lifts the leading blocker, and strategy only when there is no other.
func (s *search) kindOf(a *attempt) report.ChangeKind {
	var kinds []report.ChangeKind
	own := a.changes()
	for _, c := range slices.Concat(own, s.Asked) {
		if kind := change.KindOf(c); kind != report.KindStrategy {
			kinds = append(kinds, kind)
		}
	}
	lifts := func(kind report.ChangeKind) bool { return own.Has(kind) && slices.Contains(lifters[s.Cause], kind) }
	if i := slices.IndexFunc(kinds, lifts); i >= 0 {
		return kinds[i]
	}
	return append(kinds, report.KindStrategy)[0]
}

func (s *search) describe(a *attempt) report.Fix {
	script := a.applied.Script(s.opts.KubeContext, a.outcome.Rollout.Delete)
	var need []string
	if s.replay.Unaided && s.Outcome.Scales() {
		need = []string{"Only if you can't wait for the new nodes."}
	}
	return report.Fix{
		Kind: s.kindOf(a), WhatIf: append([]string{}, a.applied.Set.Words()...), Result: a.outcome.Result(),
		Commands: append([]string{}, script.Commands...), YAML: a.applied.YAML(),
		Cost:  strings.Join(costs(a), " "),
		Notes: slices.Concat(need, script.ByHand, a.applied.Notes, Cautions(a.applied, a.outcome)),
	}
}
