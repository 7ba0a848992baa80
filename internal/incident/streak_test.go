package incident

import (
	"testing"
	"time"

	"github.com/whypending/whypending/bus"
)

func TestPodsThatAreReplacedFasterThanTheGraceTime(t *testing.T) {
	for gap, want := range map[time.Duration][]string{
		0:                {anAlert, itsDetails},
		5 * time.Second:  {anAlert, itsDetails},
		20 * time.Second: nil,
	} {
		t.Run("with a gap of "+gap.String(), func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.start()
				longAgo := time.Now().Add(-time.Hour)
				for run := range 10 {
					s.stick("web", "cpu", func(a *app) { a.LastBound = longAgo })
					s.signal(bus.PodUnbound, "web")
					if s.wait(time.Minute - gap); run < 1 {
						s.after(0)
					} else if run > 1 {
						s.after(0, want...)
					}
					s.edit("web", func(a *app) { a.Unbound = 0 })
					s.wait(gap)
				}
			})
		})
	}
}

// The counts never move, as in a long rollout or a queue of work.
func TestPodsThatKeepSchedulingInsideTheGraceTime(t *testing.T) {
	for name, next := range map[string]func(*stage){
		"seen in the cache": func(s *stage) { s.stick("web", "cpu", func(a *app) { a.LastBound = time.Now() }) },
		"seen in a signal":  func(s *stage) { s.stick("web", "cpu"); s.signal(bus.PodBound, "web") },
		"seen as a success": func(s *stage) { s.stick("web", "cpu", func(a *app) { a.JobEnded = time.Now() }) },
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.start()
				for range 5 {
					next(s)
					s.after(110 * time.Second)
				}
			})
		})
	}
}
