package diagnose

import (
	"time"

	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

// GroupShapes describes a member of each node group, to keep for AutoscalerSettings.Remembered.
func (s *Snapshot) GroupShapes(settings AutoscalerSettings) []GroupShape {
	return scaleup.Survey(s.state, settings, time.Time{}).Shapes() // No shape depends on the time.
}

// Autoscalers says, a line each, which autoscalers and node groups are in sight.
func (s *Snapshot) Autoscalers(opts Options) []string {
	return scaleup.Survey(s.state, opts.Autoscaler, s.completed(opts).Now).Describe()
}
