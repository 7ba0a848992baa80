package diagnose

import (
	"time"

	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

// Options are the asker's circumstances. All are optional.
type Options struct {
	// Now defaults to the snapshot's Newest, which costs a pass over it.
	Now time.Time
	// Avoid rules fixes out: a kind ("add-nodes"), or a kind and its subject ("tolerate=workload").
	Avoid []string
	// KubeContext is printed as --context in commands.
	KubeContext string
	// Visible, when set, hides the workloads and pod names of every namespace that it refuses.
	Visible func(namespace string) bool
	// RedactTaintValues keeps taint values out of the answer.
	RedactTaintValues bool
	// SkipFixes leaves out the costliest steps: the largest request that fits, and the fix search.
	SkipFixes bool
	// Schedulers names schedulers, besides default-scheduler, that run the default filters.
	Schedulers []string
	Autoscaler AutoscalerSettings
}

type (
	// AutoscalerSettings are facts about Cluster Autoscaler that the API doesn't show.
	AutoscalerSettings = scaleup.Settings
	// GroupShape is what a node of a group looks like, for when the group has none.
	GroupShape = scaleup.Shape
)

func (s *Snapshot) completed(opts Options) Options {
	if opts.Now.IsZero() {
		opts.Now = s.Newest()
	}
	return opts
}

func (o *Options) sees(namespace string) bool { return o.Visible == nil || o.Visible(namespace) }
