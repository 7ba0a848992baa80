package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/query"
)

const tracerName = "github.com/whypending/whypending/internal/ask"

// inquiry is one request being answered from one snapshot of this cluster.
type inquiry struct {
	*Service

	request  chat.Request
	query    query.Query
	snapshot *diagnose.Snapshot
	options  diagnose.Options
	visible  visibility
}

func (s *Service) answerAsker(ctx context.Context, r chat.Request) reply {
	visible, err := s.visibleTo(r.Asker)
	if err != nil {
		return problem(err)
	}
	return s.answer(ctx, r, visible)
}

func (s *Service) answer(ctx context.Context, r chat.Request, visible visibility) (answer reply) {
	ctx, span := otel.Tracer(tracerName).Start(ctx, "answer", trace.WithAttributes(attribute.String("action", string(r.Action))))
	defer span.End()
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "a question panicked", "panic", cause, "stack", string(debug.Stack()))
			answer = problem(fmt.Errorf("that question hit a bug in whypending. The log of the bot in cluster %s has the details", s.cluster))
		}
	}()
	r.Cluster = s.cluster
	answer, err := s.inquire(ctx, r, visible)
	if err != nil {
		answer = problem(err)
	}
	if why := s.config.Stale(); why != "" && s.config.Synced() {
		answer.Stale = fmt.Sprintf("⚠️ The bot is out of touch with the API server of cluster %s, so this may be stale: %s. If it lasts, run \"bot check\".",
			s.cluster, strings.TrimSuffix(why, "."))
	}
	return answer
}

func (s *Service) inquire(ctx context.Context, r chat.Request, visible visibility) (reply, error) {
	q, err := parse(r)
	if err = cmp.Or(err, s.config.OwnsName()); err != nil {
		return reply{}, err
	}
	if namespace := cmp.Or(r.Workload.Namespace, q.Namespace); namespace != "" && !visible.allows(namespace) {
		return reply{}, denied("namespace " + namespace)
	}
	for _, word := range q.Changes {
		// The engine's "no such pod" would tell a hidden namespace from one that doesn't exist.
		if pod, moves := strings.CutPrefix(strings.ToLower(word), "move="); moves {
			if namespace, _, named := strings.Cut(pod, "/"); named && !visible.allows(namespace) {
				return reply{}, denied("namespace " + namespace)
			}
		}
	}
	in := inquiry{Service: s, request: r, query: q, visible: visible}
	if r.Action == chat.Snooze || r.Action == chat.Wake {
		return in.snooze(ctx)
	}
	if !s.config.Synced() {
		return reply{}, fmt.Errorf("cluster %s can't be read yet: %s. Try again in a minute; if it lasts, run \"bot check\" to test the kubeconfig and permissions",
			s.cluster, strings.TrimSuffix(cmp.Or(s.config.Stale(), "its cache is still loading"), "."))
	}
	in.snapshot, in.options = s.config.Snapshot(), s.config.Options()
	in.options.Visible = visible
	in.options.Avoid = append(q.Avoid, in.options.Avoid...)
	in.options.SkipFixes = r.Action == chat.AllNodes || r.Action == chat.OpenForm
	ctx, cancel := context.WithTimeout(ctx, s.config.Settings.Analysis.Budget)
	defer cancel()
	return in.dispatch(ctx)
}

func (in inquiry) dispatch(ctx context.Context) (reply, error) {
	if in.request.Digest != "" {
		return in.digest(ctx)
	}
	switch in.request.Action {
	case chat.Explain, chat.WhatIf, chat.AllNodes:
		if in.query.Target == "" && len(in.query.Changes) == 0 {
			return in.stuck(ctx)
		}
	case chat.Recheck:
		in.recheck(ctx, in.request.Workload)
	case chat.OpenForm:
		// The form starts from today's values.
		in.query.Changes = nil
	default:
		return reply{}, errVersion
	}
	return in.ask(ctx)
}

func (in inquiry) ask(ctx context.Context) (reply, error) {
	question, err := in.query.Question()
	if err != nil {
		return reply{}, err
	}
	if len(in.query.Changes) > 0 && in.request.Action == chat.Explain {
		in.request.Action = chat.WhatIf
	}
	answer, err := in.snapshot.Ask(ctx, question, in.options)
	if target, ok := errors.AsType[*diagnose.TargetError](err); ok {
		return in.choices(target), nil
	}
	if err != nil {
		return reply{}, err
	}
	return in.present(answer), nil
}

func (in inquiry) present(answer *diagnose.Answer) reply {
	result := reply{Response: chat.Response{Answered: true}}
	for _, report := range answer.Reports {
		// A what-if can be about a pod that doesn't exist.
		if status := in.snapshot.Status(report.Workload); status.Exists {
			result.Matches = append(result.Matches, in.match(status, report.Summary))
		}
	}
	result.Total = len(result.Matches)
	result.Matches = result.Matches[:min(result.Total, layout.ListRows)]
	if len(answer.Reports) != 1 {
		title := cmp.Or(strings.Join(answer.Notes, "\n"), fmt.Sprintf("%d workloads are affected.", result.Total))
		result.Message = list(in.request, title, result.Matches, result.Total)
		return result
	}
	report := answer.Reports[0]
	if result.Total == 1 {
		in.request.Workload = report.Workload
	}
	result.Message, result.Current = chat.Answer(in.request, report).WithNotes(answer.Notes...), report.Current
	return result
}

func (in inquiry) choices(target *diagnose.TargetError) reply {
	var choices []match
	for _, w := range target.Choices[:min(len(target.Choices), layout.ListRows)] {
		choices = append(choices, in.match(in.snapshot.Status(w), diagnose.Summary{}))
	}
	if !target.Ambiguous {
		return reply{Response: notFound(in.request, sentence(target.Message), choices), Missing: true, Near: choices}
	}
	total := len(target.Choices)
	return reply{Response: choose(in.request, sentence(target.Message), choices, total), Matches: choices, Total: total}
}

func (in inquiry) match(status diagnose.Status, summary diagnose.Summary) match {
	return match{
		Member: layout.Member{
			Cluster: in.cluster, Workload: status.Workload, Cause: summary.Cause,
			Impact: cmp.Or(summary.Impact, fmt.Sprintf("%d of %d running", status.Running, status.Desired)),
		},
		Running: status.Running,
		Waiting: status.Unbound + status.Starting + status.Rejected,
	}
}
