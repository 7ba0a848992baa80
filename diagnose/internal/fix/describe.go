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

// kindOf is the kind of the change that lifts the leading blocker, and strategy only when there is no other.
func (s *search) kindOf(a *attempt) report.ChangeKind {
	var kinds []report.ChangeKind
	for _, c := range a.applied.Set {
		if kind := change.KindOf(c); kind != report.KindStrategy {
			kinds = append(kinds, kind)
		}
	}
	if i := slices.IndexFunc(kinds, func(kind report.ChangeKind) bool { return slices.Contains(lifters[s.Cause], kind) }); i >= 0 {
		return kinds[i]
	}
	if first := a.steps[0].changes; len(first) > 0 && !first.Has(report.KindStrategy) {
		return change.KindOf(first[0])
	}
	return append(kinds, report.KindStrategy)[0]
}

func (s *search) describe(a *attempt) report.Fix {
	script := a.applied.Script(s.opts.KubeContext, a.outcome.Rollout.Delete)
	return report.Fix{
		Kind: s.kindOf(a), WhatIf: append([]string{}, a.applied.Set.Words()...), Result: a.outcome.Result(),
		Commands: append([]string{}, script.Commands...), YAML: a.applied.YAML(),
		Cost:  strings.Join(costs(a), " "),
		Notes: slices.Concat(script.ByHand, a.applied.Notes, Cautions(a.applied, a.outcome)),
	}
}
