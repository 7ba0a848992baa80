package incident

import (
	"fmt"
	"testing"
	"time"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
)

func ofKind(kind string) func(*app) {
	return func(a *app) { a.Workload.Kind, a.Desired, a.Running = kind, 1, 0 }
}

func jobEnds(failure string) func(*app) {
	return func(a *app) {
		a.Unbound, a.Starting, a.Desired, a.JobEnded, a.JobFailure = 0, 0, 0, time.Now(), failure
	}
}

func TestHowAJobEnds(t *testing.T) {
	const failed = "^#ops ❌ .*shop/web: Failed after 2m.*the Job failed and its waiting pods never ran Was: because cpu"
	const ran = isResolved + ".*were scheduled"
	for name, test := range map[string]struct {
		play func(*stage)
		want string
	}{
		"at its deadline": {func(s *stage) { s.edit("web", jobEnds("DeadlineExceeded")) }, failed},
		"and is cleaned away": {func(s *stage) {
			s.edit("web", jobEnds("DeadlineExceeded"))
			s.wait(time.Second)
			s.edit("web", func(a *app) { *a = app{} })
		}, failed},
		"after its pod has gone": {func(s *stage) {
			s.edit("web", func(a *app) { a.Unbound = 0 })
			s.wait(5 * time.Second)
			s.edit("web", jobEnds("BackoffLimitExceeded"))
		}, failed},
		"with a quick success": {func(s *stage) { s.edit("web", jobEnds("")) }, ran},
		"with a quick crash": {func(s *stage) {
			s.signal(bus.PodBound, "web")
			s.wait(time.Second)
			s.edit("web", jobEnds("BackoffLimitExceeded"))
		}, ran},
		"with only an earlier run's failure in sight": {func(s *stage) {
			s.edit("web", jobEnds("DeadlineExceeded"), func(a *app) { a.Desired, a.JobEnded = 1, time.Now().Add(-time.Hour) })
		}, isResolved + ".*pods were deleted"},
	} {
		for _, kind := range []string{"Job", "CronJob"} {
			t.Run(kind+" "+name, func(t *testing.T) {
				timeline(t, func(s *stage) {
					s.start()
					s.stick("web", "cpu", ofKind(kind))
					s.after(due, anAlert, itsDetails)
					test.play(s)
					s.after(20*time.Second, test.want, itsDetails)
				})
			})
		}
	}
}

func TestOptingOutIsNotResolving(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		s.edit("web", annotated("ignore", "true"))
		s.after(time.Second, "^#ops 🔕 .*shop/web: Muted after 2m.*may still be Pending", itsDetails)
	})
}

func TestADigestHasTheMarkOfItsWorstMember(t *testing.T) {
	timeline(t, func(s *stage) {
		editAll := func(n int, change func(*app)) {
			for i := range n {
				s.edit(fmt.Sprint("app-", i), change)
			}
		}
		s.start()
		s.stickMany(6, 0, oneCause)
		editAll(6, func(a *app) { a.outlook = diagnose.Wait })
		s.after(due, "^#ops 🟡 .*6 workloads stuck")
		editAll(2, func(a *app) { a.outlook = diagnose.Unsure })
		s.after(time.Minute, "^#ops 🟠 ")
		editAll(1, func(a *app) { a.outlook = diagnose.Act })
		s.after(time.Minute, "^#ops 🔴 ")
		editAll(2, annotated("ignore", "true"))
		s.after(time.Minute, "^#ops 🟡 .*4 of 6")
		editAll(6, scheduled)
		s.after(time.Minute, "^#ops 🔕 .*6 workloads: 2 muted, 4 resolved after")
	})
}
