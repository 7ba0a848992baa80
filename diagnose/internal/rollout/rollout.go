// Package rollout steps a workload's controller from today's pods to its template.
package rollout

import (
	"context"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Simulate says where a workload's rollout ends. It changes neither the state nor the subject.
func Simulate(ctx context.Context, state *cluster.State, s *workload.Subject, opts Options) Result {
	return Result{Unknown: true}
}
