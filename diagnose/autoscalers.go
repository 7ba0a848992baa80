package diagnose

import (
	"reflect"
	"sync"
	"time"

	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

// GroupShapes describes a member of each node group, to keep for AutoscalerSettings.Remembered.
func (s *Snapshot) GroupShapes(settings AutoscalerSettings) []GroupShape {
	return scaleup.Survey(s.state, settings, time.Time{}).Shapes() // No shape depends on the time.
}

// Autoscalers says, a line each, which autoscalers and node groups are in sight.
func (s *Snapshot) Autoscalers(opts Options) []string {
	return s.fleet(s.completed(opts)).Describe()
}

// lastSurvey lets the analyses of many workloads at one moment share a survey of the node groups.
type lastSurvey struct {
	mu       sync.Mutex
	fleet    *scaleup.Fleet
	settings AutoscalerSettings
	now      time.Time
}

func (s *Snapshot) fleet(opts Options) *scaleup.Fleet {
	last := &s.survey
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.fleet == nil || !last.now.Equal(opts.Now) || !reflect.DeepEqual(last.settings, opts.Autoscaler) {
		last.fleet, last.settings, last.now = scaleup.Survey(s.state, opts.Autoscaler, opts.Now), opts.Autoscaler, opts.Now
	}
	return last.fleet
}
