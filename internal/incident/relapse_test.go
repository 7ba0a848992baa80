package incident

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/whypending/whypending/internal/printer"
)

func TestOnlyTheSameCauseRejoinsADigest(t *testing.T) {
	for cause, want := range map[string][]string{
		"pool":   {"7 workloads stuck for one reason"},
		"memory": {"6 workloads stuck for one reason", "^#ops 🔴 .*shop/app-0.*because memory", "^↳ Why shop/app-0"},
	} {
		for name, beforehand := range map[string]time.Duration{"of one cause": 0, "of a first start": time.Hour} {
			t.Run(cause+" and a digest "+name, func(t *testing.T) {
				timeline(t, func(s *stage) {
					s.stickMany(7, 0, oneCause)
					s.wait(beforehand)
					s.start()
					s.after(due, "7 workloads stuck for one reason")
					s.edit("app-0", scheduled)
					s.after(time.Minute, "6 of 7")
					s.stick("app-0", cause)
					s.after(due+time.Minute, want...)
				})
			})
		}
	}
}

// flap plays a cycle of ten minutes that ends stuck, and requires the alert to follow it.
func (s *stage) flap(cause string) {
	s.t.Helper()
	s.edit("web", scheduled)
	s.wait(5 * time.Minute)
	healthy := s.topLevel()
	s.stick("web", cause)
	s.wait(5 * time.Minute)
	if stuck := s.topLevel(); len(stuck) != 1 || !strings.Contains(healthy[0], "✅") || !strings.Contains(stuck[0], "🔴") {
		s.t.Fatalf("Slack showed %q and then %q", healthy, stuck)
	}
}

func (s *stage) wantReplies(n int) {
	s.t.Helper()
	if got := s.slack.read()[2:]; len(got) != n {
		s.t.Fatalf("want %d replies after the explanation:\n%s", n, strings.Join(got, "\n"))
	}
}

func TestAWorkloadThatFlapsGoesQuiet(t *testing.T) {
	for name, test := range map[string]struct {
		reminder time.Duration
		then     func(*stage)
	}{
		"until the cause changes": {0, func(s *stage) { s.flap("memory") }},
		"until it stays stuck":    {0, func(s *stage) { s.wait(time.Hour) }},
		"until a reminder is due": {20 * time.Minute, func(s *stage) { s.wait(20 * time.Minute) }},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.config.Alerts.Reminder = test.reminder
				s.alerted()
				for range 13 {
					s.flap("cpu")
				}
				s.wantReplies(4) // The first, and others at least 15, 30 and 60 minutes apart.
				test.then(s)
				s.wantReplies(5)
			})
		})
	}
}

func TestSlackIsAddedAfterALogOnlyStart(t *testing.T) {
	timeline(t, func(s *stage) {
		s.poster, s.config.Slack.Channel = printer.New(io.Discard), ""
		first := s.start()
		s.stick("web", "cpu")
		s.stick("brief", "memory")
		s.wait(due)
		s.edit("brief", scheduled)
		first.stop()

		var printed strings.Builder
		s.poster = printer.New(&printed)
		second := s.start()
		s.wait(5 * time.Second)
		second.stop()
		if strings.Contains(printed.String(), "↳") {
			t.Errorf("a restart without Slack repeats itself:\n%s", &printed)
		}

		s.poster, s.config.Slack.Channel = nil, "#ops"
		s.start()
		s.after(2*time.Second, anAlert, itsDetails)
		s.edit("web", scheduled)
		s.after(time.Minute, isResolved, itsDetails)
	})
}
