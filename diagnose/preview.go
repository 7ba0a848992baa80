package diagnose

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/whatif"
)

// Preview answers "will this fit if I apply it?" for each workload among the objects, which must
// have their namespaces set. Each workload finds the room that those before it have left.
func (s *Snapshot) Preview(ctx context.Context, objects []runtime.Object, opts Options) (*Answer, error) {
	answer := &Answer{Reports: whatif.Preview(ctx, s.world(nil, s.completed(opts)), objects, opts.composing())}
	if len(answer.Reports) == 0 {
		answer.Notes = []string{"The manifest has no workload, so there is nothing to fit."}
	}
	return s.finish(answer, opts), nil
}
