package diagnose

import (
	"context"
	"errors"

	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

func (s *Snapshot) explain(_ context.Context, subject *workload.Subject, opts Options) *Report {
	return explain.Describe(s.state, subject, explain.Options{Now: opts.Now, Schedulers: opts.Schedulers}).Report
}

func (s *Snapshot) whatIf(context.Context, *workload.Subject, Changes, Options) (*Report, error) {
	return nil, errors.ErrUnsupported
}

func (s *Snapshot) untargeted(context.Context, Question, Options) (*Answer, bool, error) {
	return nil, false, nil
}
