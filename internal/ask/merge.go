package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/query"
)

// merge makes one reply of several clusters'. A cluster that gave none is always named.
func merge(r chat.Request, q query.Query, replies []reply) reply {
	if len(replies) == 1 {
		return replies[0]
	}
	var (
		matched, answered, missing []reply
		notes                      []string
	)
	for _, one := range replies {
		notes = append(notes, one.Stale)
		switch {
		case one.Total > 0:
			matched = append(matched, one)
		case one.Answered:
			answered = append(answered, one)
		case one.Missing:
			missing = append(missing, one)
		case strings.Contains(one.Problem, "luster "+one.cluster):
			notes = append(notes, "⚠️ "+one.Problem)
		default:
			notes = append(notes, "⚠️ "+one.cluster+": "+one.Problem)
		}
	}
	var merged chat.Response
	switch {
	case len(matched) > 0:
		merged = mergeMatches(r, q, matched)
	case len(answered) > 0:
		merged = mergeAnswers(r, q, answered)
	case len(missing) > 0:
		merged = mergeMisses(r, q, missing)
	default:
		merged.Message = chat.Notice("No cluster could answer.")
	}
	merged.Message = merged.Message.WithNotes(notes...)
	return reply{Response: merged}
}

func mergeMatches(r chat.Request, q query.Query, replies []reply) chat.Response {
	if len(replies) == 1 {
		return replies[0].Response
	}
	var (
		matches []match
		total   int
	)
	for _, one := range replies {
		matches, total = append(matches, one.Matches...), total+one.Total
	}
	slices.SortStableFunc(matches, worstFirst)
	if q.Target != "" || len(q.Changes) > 0 {
		return choose(r, "That could be in "+clusterNames(replies)+". Which workload do you mean?", matches, total)
	}
	return chat.Response{Message: list(r, stuckTitle(total), matches, total), Answered: true}
}

// worstFirst orders by the share of pods that run, as each cluster's own list does.
func worstFirst(a, b match) int {
	return cmp.Or(
		cmp.Compare(min(b.Waiting, 1), min(a.Waiting, 1)),
		cmp.Compare(a.Running*(b.Running+b.Waiting), b.Running*(a.Running+a.Waiting)),
	)
}

// mergeAnswers joins answers about no workload: that nothing is stuck, or a what-if on a cluster.
func mergeAnswers(r chat.Request, q query.Query, replies []reply) chat.Response {
	if len(q.Changes) == 0 {
		return chat.Response{Message: chat.Notice(nothingStuck(q, clusterNames(replies))), Answered: true}
	}
	if len(replies) == 1 {
		return replies[0].Response
	}
	choices := make([]match, len(replies))
	for i, one := range replies {
		choices[i].Cluster = one.cluster
	}
	return choose(r, "Which cluster do you mean?", choices, len(choices))
}

func mergeMisses(r chat.Request, q query.Query, replies []reply) chat.Response {
	if len(replies) == 1 {
		return replies[0].Response
	}
	var near []match
	for _, one := range replies {
		near = append(near, one.Near...)
	}
	text := fmt.Sprintf("No workload in %s matches %q.", clusterNames(replies), q.Target)
	if q.Target == "" {
		text = nothingStuck(q, clusterNames(replies)) + " Name the workload to change."
	} else if len(near) == 0 {
		text += " Check the name, or ask with no name to see what is stuck."
	}
	return notFound(r, text, near)
}

func clusterNames(replies []reply) string {
	names := make([]string, len(replies))
	for i, one := range replies {
		names[i] = one.cluster
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
