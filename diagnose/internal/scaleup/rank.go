package scaleup

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// rank puts the most hopeful verdict first and, among groups that would grow, the autoscaler's likely choice.
func (q *question) rank(verdicts []*verdict) {
	preference := map[*verdict]int{}
	for _, v := range verdicts {
		if v.grows() {
			preference[v] = q.preferenceFor(v.group)
		}
	}
	slices.SortStableFunc(verdicts, func(a, b *verdict) int {
		return cmp.Or(
			cmp.Compare(q.hope(a), q.hope(b)), cmp.Compare(preference[b], preference[a]), cmp.Compare(b.fitting, a.fitting),
			cmp.Compare(a.size(), b.size()), cmp.Compare(a.unsuitability(), b.unsuitability()),
			cmp.Compare(fit.Distance(a.blockers), fit.Distance(b.blockers)),
		)
	})
}

func (q *question) hope(v *verdict) int {
	return slices.Index([]bool{
		!v.due.IsZero(), v.isSure(), v.grows(), v.outcome == report.AtMaxSize, v.outcome == report.Backoff,
		q.isOpen(v), v.fitting > 0, v.outcome == report.WouldNotFit, true,
	}, true)
}

// unsuitability puts a tainted group that has the pod's device before an open one that lacks it.
func (v *verdict) unsuitability() int {
	switch {
	case fit.TierOf(v.blockers) == fit.Unwanted:
		return 2
	case slices.ContainsFunc(v.blockers, func(b report.Blocker) bool { return b.Code == report.InsufficientResource && b.Capacity == 0 }):
		return 1
	default:
		return 0
	}
}

// size totals the new nodes, a core counting as 4 GiB. For the same pods, the least is the least waste.
func (v *verdict) size() int64 {
	const bytesPerMillicore = 4 << 30 / 1000
	var total int64
	for _, nodes := range [][]newNode{v.nodes, v.extra} {
		for _, n := range nodes {
			total += n.node.Allocatable.CPU + n.node.Allocatable.Memory/bytesPerMillicore
		}
	}
	return total
}

// preferenceFor is a NodePool's weight, or a group's rank with the priority expander.
func (q *question) preferenceFor(g *group) int {
	if g.pool != nil {
		return g.pool.Spec.Weight
	}
	best := math.MinInt
	for priority, patterns := range q.priorities() {
		for _, pattern := range patterns {
			if slices.ContainsFunc(g.units, func(u *unit) bool { return pattern.MatchString(u.name) }) {
				best = max(best, priority)
			}
		}
	}
	return best
}

// readPriorities reads the priority expander's ConfigMap. Like the expander, it does without one that is malformed.
func (f *Fleet) readPriorities() map[int][]*regexp.Regexp {
	namespace, _, _ := strings.Cut(f.settings.StatusConfigMap, "/")
	configMap := cluster.ConfigMaps.Get(f.state, namespace, "cluster-autoscaler-priority-expander")
	var texts map[int][]string
	if configMap == nil || yaml.Unmarshal([]byte(configMap.Data["priorities"]), &texts) != nil {
		return nil
	}
	priorities := map[int][]*regexp.Regexp{}
	for priority, list := range texts {
		for _, text := range list {
			pattern, err := regexp.Compile(text)
			if err != nil {
				return nil
			}
			priorities[priority] = append(priorities[priority], pattern)
		}
	}
	return priorities
}
