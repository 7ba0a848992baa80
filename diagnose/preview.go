package diagnose

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
)

// Preview answers "will this fit if I apply it?" for each workload among the objects.
func (s *Snapshot) Preview(context.Context, []runtime.Object, Options) (*Answer, error) {
	return nil, errors.ErrUnsupported
}
