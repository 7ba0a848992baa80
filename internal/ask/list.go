package ask

import (
	"context"
	"fmt"
	"slices"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/query"
)

// stuck answers a bare /whypending: a list, or the whole explanation if only one workload waits.
func (in inquiry) stuck(ctx context.Context) (reply, error) {
	stuck := slices.DeleteFunc(slices.Clone(in.snapshot.Stuck()), func(status diagnose.Status) bool {
		namespace := status.Workload.Namespace
		elsewhere := in.query.Namespace != "" && !in.query.AllNamespaces && namespace != in.query.Namespace
		return elsewhere || !in.visible.allows(namespace)
	})
	switch len(stuck) {
	case 0:
		place := in.cluster
		if in.visible != nil {
			place = "what you may see of " + place
		}
		return reply{Response: chat.Response{Message: chat.Notice(nothingStuck(in.query, place)).WithNotes(in.namespaceDoubt(ctx)), Answered: true}}, nil
	case 1:
		in.query.Target = diagnose.TargetOf(stuck[0].Workload)
		return in.ask(ctx)
	}
	return in.listing(ctx, stuckTitle(len(stuck)), stuck), nil
}

// namespaceDoubt keeps a mistyped namespace from reading as an all-clear.
func (in inquiry) namespaceDoubt(ctx context.Context) string {
	if in.query.Namespace == "" {
		return ""
	}
	answer, err := in.snapshot.Ask(ctx, diagnose.Question{Namespace: in.query.Namespace}, in.options)
	if err != nil {
		return ""
	}
	return answer.NamespaceDoubt
}

// listing analyses only the workloads that a list has room for, and only while time is left.
func (in inquiry) listing(ctx context.Context, title string, statuses []diagnose.Status) reply {
	in.options.SkipFixes = true
	result := reply{Response: chat.Response{Answered: true}, Total: len(statuses)}
	for _, status := range statuses[:min(len(statuses), layout.ListRows)] {
		var summary diagnose.Summary
		if ctx.Err() == nil {
			if report, err := in.snapshot.Explain(ctx, status.Workload, in.options); err == nil {
				summary = report.Summary
			}
		}
		result.Matches = append(result.Matches, in.match(status, summary))
	}
	result.Message = list(in.request, title, result.Matches, result.Total)
	return result
}

func list(r chat.Request, title string, matches []match, total int) chat.Message {
	return layout.List(r, title, membersOf(matches), total)
}

// choose asks which of several was meant.
func choose(r chat.Request, title string, matches []match, total int) chat.Response {
	return chat.Response{Message: layout.Choices(r, title, membersOf(matches), total)}
}

func membersOf(matches []match) []layout.Member {
	members := make([]layout.Member, len(matches))
	for i, m := range matches {
		members[i] = m.Member
	}
	return members
}

func notFound(r chat.Request, text string, near []match) chat.Response {
	if len(near) == 0 {
		return chat.Response{Message: chat.Notice(text)}
	}
	return choose(r, text, near, min(len(near), layout.ListRows))
}

func stuckTitle(total int) string { return fmt.Sprintf("%d workloads are stuck, worst first:", total) }

func nothingStuck(q query.Query, place string) string {
	if q.Namespace != "" && !q.AllNamespaces {
		place = "namespace " + q.Namespace + " of " + place
	}
	return "Nothing is Pending in " + place + "."
}
