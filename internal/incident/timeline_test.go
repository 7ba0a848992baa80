package incident

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
)

func TestLifeOfAnAlert(t *testing.T) {
	timeline(t, func(s *stage) {
		s.start()
		s.stick("web", "cpu")
		s.after(2*time.Minute - time.Second)
		s.after(2*time.Second, anAlert+": 2 of 3.* for 2m", itsDetails)

		s.edit("web", func(a *app) { a.Desired, a.Unbound = 9, 7 })
		s.after(3*time.Second, "2 of 9", itsDetails)
		s.after(6*time.Minute, "Pending for 7m", itsDetails)

		s.edit("web", scheduled)
		s.after(14*time.Second, anAlert, itsDetails)
		s.after(3*time.Second, isResolved+" after 8m.*pods were scheduled.*Was: because cpu", itsDetails)

		s.after(time.Hour, isResolved, itsDetails)
		if records, _ := s.bus.List(t.Context()); len(records) != 2 {
			t.Errorf("%d records are left, want only the lease and the memory", len(records))
		}
	})
}

func TestSilence(t *testing.T) {
	for name, change := range map[string]func(*app){
		"gated":            func(a *app) { a.Unbound, a.Gated = 0, 1 },
		"bound, not ready": func(a *app) { a.Unbound, a.Starting = 0, 1 },
		"filler":           func(a *app) { a.Priority = -1 },
		"opted out":        annotated("ignore", " True"),
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.start()
				s.stick("web", "cpu", change)
				s.signal(bus.FailedScheduling, "web")
				s.after(10 * time.Minute)
			})
		})
	}
}

func TestTimeSpentGatedIsNotWaiting(t *testing.T) {
	timeline(t, func(s *stage) {
		s.start()
		s.stick("web", "cpu", func(a *app) { a.Unbound, a.Gated = 0, 1 })
		s.wait(10 * time.Minute)
		s.edit("web", func(a *app) { a.Unbound, a.Gated = 1, 0 })
		s.signal(bus.PodUnbound, "web")
		s.after(80 * time.Second)
		s.after(time.Minute, anAlert, itsDetails)
	})
}

func TestANodeOnItsWayHoldsTheAlertBack(t *testing.T) {
	for name, test := range map[string]struct {
		then func(*stage)
		want []string
	}{
		"it comes":      {func(s *stage) { s.edit("web", scheduled); s.wait(time.Hour) }, nil},
		"it is overdue": {func(s *stage) { s.after(4*time.Minute + 58*time.Second); s.wait(4 * time.Second) }, []string{anAlert, itsDetails}},
		"it fails": {func(s *stage) {
			s.edit("web", func(a *app) { a.nodeDue = time.Time{} })
			s.signal(bus.FailedScaleUp, "web")
			s.wait(catchUpTime + 2*time.Second)
		}, []string{anAlert, itsDetails}},
		"it is closed to the pod for a moment": {func(s *stage) {
			s.edit("web", func(a *app) { a.nodeDue, a.cause = time.Time{}, "Taint" })
			s.signal(bus.FailedScheduling, "web")
			s.wait(15 * time.Second)
			s.edit("web", func(a *app) { a.cause = "Unexplained" })
			s.signal(bus.FailedScheduling, "web")
			s.wait(10 * time.Second)
			s.edit("web", scheduled)
			s.wait(time.Hour)
		}, nil},
		"it is always due later": {func(s *stage) {
			s.edit("web", func(a *app) { a.nodeDue = time.Now().Add(day) })
			s.after(24 * time.Minute)
			s.wait(2 * time.Minute)
		}, []string{anAlert, itsDetails}},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.start()
				s.stick("web", "cpu", func(a *app) { a.nodeDue = time.Now().Add(10 * time.Minute) })
				s.after(5 * time.Minute)
				test.then(s)
				s.after(0, test.want...)
			})
		})
	}
}

// Pods that get room first fit while the scheduler's refusal stands, and then take time to start.
func TestRecoveryIsNoNewCause(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		s.edit("web", func(a *app) { a.cause = "Unexplained" })
		s.signal(bus.FailedScheduling, "web")
		s.after(12*time.Second, anAlert+".*because cpu", itsDetails)
		s.edit("web", func(a *app) { a.Unbound, a.Starting, a.cause = 0, 1, "NotStarted" })
		s.after(30*time.Second, anAlert+".*NotStarted", itsDetails)
		s.edit("web", scheduled)
		s.after(time.Minute, isResolved+".*Was: because cpu", itsDetails)
	})
}

func TestAPodThatFitsAndStaysRefusedIsAnnounced(t *testing.T) {
	timeline(t, func(s *stage) {
		s.start()
		s.stick("web", "Unexplained")
		s.after(due+catchUpTime, anAlert+".*Unexplained", itsDetails)
	})
}

func TestEndings(t *testing.T) {
	for want, end := range map[string]func(*app){
		"pods were scheduled$":          scheduled,
		"the pods were scheduled$":      func(a *app) { a.Unbound, a.Desired, a.podKept = 0, 0, true },
		"waiting pods were scaled away": func(a *app) { a.Unbound, a.Desired = 0, 2 },
		"waiting pods were deleted":     func(a *app) { a.Unbound = 0 },
		"workload was deleted":          func(a *app) { *a = app{} },
	} {
		t.Run(want, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.alerted()
				s.edit("web", end)
				s.after(20*time.Second, isResolved+".*"+strings.Replace(want, "$", " Was", 1), itsDetails)
			})
		})
	}
}

func TestABoundPodThatIsPendingKeepsTheIncidentOpen(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		s.edit("web", func(a *app) { a.Unbound, a.Starting, a.cause = 0, 1, "NotStarted" })
		s.after(time.Minute, anAlert+".*NotStarted", itsDetails)
		s.after(2*time.Minute, anAlert, itsDetails, "cause changed.*NotStarted")
	})
}

func TestAnAutoscalersEventIsEditedIntoTheThread(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		s.edit("web", func(a *app) { a.detail = "at its maximum" })
		s.signal(bus.NotTriggerScaleUp, "web")
		s.after(2*time.Second, anAlert, itsDetails+".*at its maximum")
	})
}

func TestACauseThatFlapsGoesQuiet(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		for i := range 60 {
			s.edit("web", func(a *app) { a.cause = []string{"memory", "cpu"}[i%2] })
			s.wait(time.Minute)
		}
		got := s.slack.read()
		if len(got) < 3 || len(got) > 6 || !strings.Contains(got[2], "cause changed") {
			t.Errorf("after an hour Slack shows:\n%s", strings.Join(got, "\n"))
		}
	})
}

func TestCountsThatKeepChangingStayWithinSlacksRate(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		for range 600 {
			s.edit("web", func(a *app) { a.Desired++ })
			s.wait(time.Second)
		}
		s.after(32*time.Second, "2 of 603", itsDetails)
		s.slack.set(func() {
			if edits := s.slack.messages[0].edits; edits > 30 {
				t.Errorf("%d edits in ten minutes", edits)
			}
		})
	})
}

func TestRelapse(t *testing.T) {
	for gap, want := range map[time.Duration][]string{
		5 * time.Second:  {anAlert, itsDetails},
		29 * time.Minute: {anAlert, itsDetails, "^↳ 🔁 Stuck again"},
		31 * time.Minute: {isResolved, itsDetails, anAlert, itsDetails},
	} {
		t.Run(gap.String(), func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.alerted()
				s.edit("web", scheduled)
				s.wait(gap)
				s.stick("web", "cpu")
				s.after(due, want...)
			})
		})
	}
}

func TestRemindersAndSnooze(t *testing.T) {
	timeline(t, func(s *stage) {
		const reminder = "^↳ ⏰ Still stuck"
		s.config.Alerts.Reminder = 10 * time.Minute
		s.alerted()
		standby := s.start()
		s.after(10*time.Minute, anAlert, itsDetails, reminder)

		if err := standby.Snooze(t.Context(), deployment("other"), "U1", time.Now()); !errors.Is(err, ask.ErrNoIncident) {
			t.Errorf("snoozing a healthy workload: %v", err)
		}
		if err := standby.Snooze(t.Context(), deployment("web"), "U1", time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		s.after(2*time.Second, "Snoozed by.*Unsnooze", itsDetails, reminder)
		s.after(59*time.Minute, "Snoozed by", itsDetails, reminder)
		s.after(2*time.Minute, `\[Snooze\]`, itsDetails, reminder, reminder)
	})
}

func TestRouting(t *testing.T) {
	for want, change := range map[string]func(*app){
		"^#payments ":        func(a *app) { a.Labels = map[string]string{"team": "pay"} },
		"^#shop ":            annotated("channel", "#random"),
		"^#allowed ":         annotated("channel", "Allowed"),
		"Owner: @?U0123ABCD": annotated("owner", "U0123ABCD"),
		"Runbook":            func(*app) {},
	} {
		t.Run(want, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.config.Slack.AllowedChannels = []string{"#allowed"}
				s.config.Links = []config.Link{{Title: "Runbook", URL: "https://wiki.example/{cause}"}}
				s.config.Routes = []config.Route{
					{Cluster: "elsewhere", Channel: "#elsewhere"},
					{Labels: map[string]string{"team": "pay"}, Channel: "#payments"},
					{Namespaces: config.Patterns{"sh*"}, Channel: "#shop"},
				}
				s.start()
				s.stick("web", "cpu", change)
				s.after(due, want, itsDetails)
			})
		})
	}
}

func (s *stage) stickMany(n int, gap time.Duration, cause func(i int) string) {
	for i := range n {
		s.stick(fmt.Sprint("app-", i), cause(i))
		s.signal(bus.PodUnbound, fmt.Sprint("app-", i))
		s.wait(gap)
	}
}

func oneCause(int) string   { return "pool" }
func ownCause(i int) string { return fmt.Sprint("cause-", i) }

func TestOneCauseGivesOneDigest(t *testing.T) {
	timeline(t, func(s *stage) {
		r := s.start()
		s.stickMany(60, 300*time.Millisecond, oneCause)
		s.after(due+30*time.Second, "60 workloads stuck for one reason all because pool")
		id := r.leading.Load().views()[0].ID
		if members, err := r.Members(t.Context(), id); len(members) != 60 {
			t.Errorf("%d members, %v", len(members), err)
		}

		s.wait(15 * time.Minute)
		s.stick("web", "pool")
		s.after(due, "60 workloads", anAlert, itsDetails)

		for i := range 59 {
			s.edit(fmt.Sprint("app-", i), scheduled)
		}
		s.after(time.Minute, "1 of 60 workloads stuck", anAlert, itsDetails)
		s.edit("app-59", func(a *app) { *a = app{} })
		s.after(time.Minute, "60 workloads: Resolved after .*Deleted: shop/app-59", anAlert, itsDetails)
	})
}

func TestATrickleOfOneCauseGivesSixMessages(t *testing.T) {
	timeline(t, func(s *stage) {
		s.start()
		s.stickMany(60, 20*time.Second, oneCause)
		s.wait(due + time.Minute)
		if got := s.topLevel(); len(got) != 6 || !strings.Contains(got[5], "55 workloads") {
			t.Errorf("Slack shows:\n%s", strings.Join(got, "\n"))
		}
	})
}

func TestFirstStart(t *testing.T) {
	for _, test := range []struct {
		name        string
		stuck, want int
		running     bool
	}{
		{"five already stuck", 5, 5, false},
		{"six already stuck", 6, 1, false},
		{"six causes while running", 6, 6, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				if test.running {
					s.start()
				}
				s.stickMany(test.stuck, time.Second, ownCause)
				s.wait(time.Hour)
				s.start()
				s.wait(due)
				if got := s.topLevel(); len(got) != test.want {
					t.Errorf("Slack shows:\n%s", strings.Join(got, "\n"))
				}
			})
		})
	}
}

func TestGroupShapesOutliveTheirNodesAndTheBot(t *testing.T) {
	timeline(t, func(s *stage) {
		s.shapes = []diagnose.GroupShape{{Group: "gpu"}}
		first := s.start()
		s.set(func() { s.shapes = []diagnose.GroupShape{{Group: "general"}} })
		s.wait(time.Minute)
		first.stop()
		for _, role := range []string{"leader", "standby"} {
			var groups []string
			for _, shape := range s.start().Options().Autoscaler.Remembered {
				groups = append(groups, shape.Group)
			}
			if !slices.Equal(groups, []string{"general", "gpu"}) {
				t.Errorf("the %s remembers %q", role, groups)
			}
		}
	})
}
