package diagnose

import (
	"context"
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/redact"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Question is a /whypending or, with Changes, a /whatif.
type Question struct {
	// Target is "deploy/x" in any of kubectl's spellings, "namespace/name", "namespace/deploy/x",
	// a bare name, or empty for whatever is stuck.
	Target string
	// Namespace is empty for all namespaces.
	Namespace string
	Changes   Changes
}

// Ask answers a question. An unknown or ambiguous target gives a *TargetError.
func (s *Snapshot) Ask(ctx context.Context, q Question, opts Options) (*Answer, error) {
	answer, err := s.answer(ctx, q, s.completed(opts))
	if err != nil {
		return nil, err
	}
	return s.finish(answer, opts), nil
}

// Explain reports on exactly one workload, where Ask searches for what a person typed.
// The fix search stops at ctx's deadline and says so.
func (s *Snapshot) Explain(ctx context.Context, w Workload, opts Options) (*Report, error) {
	subject := workload.Find(s.state, w)
	if subject == nil || !opts.sees(w.Namespace) {
		return nil, &TargetError{Message: fmt.Sprintf("there is no %s %s", w.Kind, w)}
	}
	r := s.explain(ctx, subject, s.completed(opts))
	s.redactor(opts).Report(r)
	return r, nil
}

func (s *Snapshot) answer(ctx context.Context, q Question, opts Options) (*Answer, error) {
	whatIf := len(q.Changes.set) > 0
	if q.Target == "" && whatIf {
		if answer, answered, err := s.untargeted(ctx, q, opts); answered || err != nil {
			return answer, err
		}
	}
	if q.Target == "" && !whatIf {
		return s.explainStuck(ctx, q.Namespace, opts), nil
	}
	subject, err := s.resolve(q, opts)
	if err != nil {
		return nil, err
	}
	if !whatIf {
		return &Answer{Reports: []*Report{s.explain(ctx, subject, opts)}}, nil
	}
	r, err := s.whatIf(ctx, subject, q.Changes, opts)
	if err != nil {
		return nil, s.redactor(opts).Error(err)
	}
	return &Answer{Reports: []*Report{r}}, nil
}

func (s *Snapshot) explainStuck(ctx context.Context, namespace string, opts Options) *Answer {
	answer := &Answer{}
	for _, w := range s.stuckIn(namespace, opts) {
		answer.Reports = append(answer.Reports, s.explain(ctx, workload.Find(s.state, w), opts))
	}
	if len(answer.Reports) > 0 {
		return answer
	}
	note := "Nothing is Pending" + within(namespace) + "."
	if elsewhere := s.stuckIn("", opts); len(elsewhere) > 0 {
		note += fmt.Sprintf(" Other namespaces have %s: add -A.", words.Count(len(elsewhere), "stuck workload"))
	}
	if why := s.state.Unreadable("Pod"); why != "" {
		note += " Not all pods could be read: " + why
	}
	answer.Notes = []string{note}
	if doubt := s.doubtNamespace(namespace, opts); doubt != "" {
		answer.Notes, answer.NamespaceDoubt = append(answer.Notes, doubt), doubt
	}
	return answer
}

// stuckIn lists, worst first, the stuck workloads that the asker may see. An empty namespace is all of them.
func (s *Snapshot) stuckIn(namespace string, opts Options) []Workload {
	var stuck []Workload
	for _, status := range s.Stuck() {
		stuck = append(stuck, status.Workload)
	}
	return slices.DeleteFunc(stuck, func(w Workload) bool { return namespace != "" && w.Namespace != namespace || !opts.sees(w.Namespace) })
}

// finish makes an answer fit to leave the package.
func (s *Snapshot) finish(answer *Answer, opts Options) *Answer {
	redactor := s.redactor(opts)
	answer.APIVersion = apiVersion
	answer.Reports = slices.DeleteFunc(append([]*Report{}, answer.Reports...), func(r *Report) bool {
		return r.Workload.Namespace != "" && !opts.sees(r.Workload.Namespace)
	})
	for _, r := range answer.Reports {
		redactor.Report(r)
	}
	redactor.Lines(answer.Notes)
	redactor.Fields(&answer.NamespaceDoubt)
	return answer
}

func (s *Snapshot) redactor(opts Options) *redact.Redactor {
	return redact.New(s.state, opts.Visible, opts.RedactTaintValues)
}

func within(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " in namespace " + namespace
}
