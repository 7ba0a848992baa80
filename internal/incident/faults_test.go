package incident

import (
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/config"
)

func TestAnErrorAfterEverySuccessfulPost(t *testing.T) {
	timeline(t, func(s *stage) {
		s.slack.after = func() error { return &chat.Error{Kind: chat.Uncertain} }
		s.alerted()
		s.edit("web", scheduled)
		s.after(time.Minute, isResolved, itsDetails)
	})
}

func TestDeathBetweenPostAndRecord(t *testing.T) {
	for name, test := range map[string]struct {
		noHistory, recovers bool
		want                []string
	}{
		"the post is found":          {want: []string{anAlert, itsDetails}},
		"it recovered meanwhile":     {recovers: true, want: []string{isResolved}},
		"no history scope: a repeat": {noHistory: true, want: []string{anAlert, anAlert, itsDetails}},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				leader := s.start()
				s.start()
				s.slack.set(func() {
					s.slack.noHistory, s.slack.after = test.noHistory, func() error { leader.kill(); return nil }
				})
				s.stick("web", "cpu")
				s.after(2*time.Minute+time.Second, anAlert)
				if test.recovers {
					s.edit("web", scheduled)
				}
				s.after(time.Minute, test.want...)
			})
		})
	}
}

func TestSIGTERMHandsOverAtOnce(t *testing.T) {
	timeline(t, func(s *stage) {
		leader := s.alerted()
		s.start()
		leader.stop()
		s.edit("web", func(a *app) { a.Desired = 4 })
		s.after(2*time.Second, "2 of 4", itsDetails)
	})
}

func TestWhatRecoveredWhileWeWereDownIsResolved(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted().kill()
		s.edit("web", scheduled)
		s.wait(day)
		s.start()
		s.after(30*time.Second, isResolved, itsDetails)
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	timeline(t, func(s *stage) {
		var limitedUntil time.Time
		s.slack.before = func(string, string) error {
			if limitedUntil.IsZero() {
				limitedUntil = time.Now().Add(time.Minute)
				return &chat.Error{Kind: chat.Retry, RetryAfter: time.Minute}
			}
			if time.Now().Before(limitedUntil) {
				t.Error("called Slack before the time was up")
			}
			return nil
		}
		s.start()
		s.stick("api", "memory")
		s.stick("web", "cpu")
		s.after(due)
		s.after(time.Minute, "🔴", "🔴", "↳", "↳")
	})
}

func TestAfterASlackOutageOnlyThePresentIsPosted(t *testing.T) {
	timeline(t, func(s *stage) {
		s.slack.before = func(string, string) error { return &chat.Error{Kind: chat.Uncertain} }
		s.start()
		s.stick("api", "memory")
		s.stick("web", "cpu")
		s.wait(10 * time.Minute)
		s.edit("api", scheduled)
		s.edit("web", func(a *app) { a.cause = "taint" })
		s.wait(10 * time.Minute)
		s.slack.set(func() { s.slack.before = nil })
		s.after(2*time.Minute, anAlert+".*because taint", itsDetails)
	})
}

func TestADeletedAlertIsPostedAnewButNotForEver(t *testing.T) {
	timeline(t, func(s *stage) {
		s.alerted()
		for i := range maxReposts + 1 {
			s.slack.set(func() {
				for _, m := range s.slack.messages {
					m.deleted = true
				}
			})
			s.edit("web", func(a *app) { a.Desired++ })
			if i < maxReposts {
				s.after(time.Minute, anAlert, itsDetails)
			}
		}
		s.edit("web", func(a *app) { a.cause = "taint" })
		s.after(time.Hour)
	})
}

func TestAnArchivedChannel(t *testing.T) {
	archive := func(s *stage, name string) {
		s.slack.set(func() {
			s.slack.before = func(_, channel string) error {
				if channel == name {
					return &chat.Error{Kind: chat.NeedsOperator, Code: "is_archived"}
				}
				return nil
			}
		})
	}
	timeline(t, func(s *stage) {
		s.config.Routes = []config.Route{{Channel: "#shop"}}
		archive(s, "#shop")
		s.start()
		s.stick("web", "cpu")
		s.after(due, anAlert+".*Meant for #shop", itsDetails)
	})
	timeline(t, func(s *stage) {
		s.config.Slack.AllowedChannels = []string{"#api"}
		archive(s, "#ops")
		s.start()
		s.stick("web", "cpu")
		s.stick("api", "cpu", annotated("channel", "api"))
		s.after(due, "^#api", "↳")
		archive(s, "")
		s.after(time.Minute, "^#api", "↳", anAlert, itsDetails)
	})
}

func TestNATSOutages(t *testing.T) {
	wipe := func(s *stage) { s.bus.records = map[string]bus.Record{} }
	for name, fault := range map[string]func(*stage, replica){
		"down": func(s *stage, _ replica) {
			s.bus.set(func() { s.bus.down = true })
			s.wait(time.Minute)
			s.bus.set(func() { s.bus.down = false })
		},
		"wiped, with no history scope": func(s *stage, _ replica) {
			s.slack.set(func() { s.slack.noHistory = true })
			s.start()
			s.bus.set(func() { wipe(s) })
		},
		"wiped, and the bot dies too": func(s *stage, leader replica) {
			leader.kill()
			s.bus.set(func() { wipe(s) })
			s.start()
		},
		"a replica of the bucket lags": func(s *stage, leader replica) {
			s.slack.set(func() { s.slack.noHistory = true })
			leader.stop()
			s.bus.set(func() { s.bus.lagging = []bus.Record{{Key: leaseKey, Revision: 1}} })
			s.start()
		},
		"records are garbled": func(s *stage, leader replica) {
			leader.stop()
			s.bus.set(func() {
				for key, record := range s.bus.records {
					record.Value = []byte("{")
					s.bus.records[key] = record
				}
			})
			s.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				fault(s, s.alerted())
				s.after(time.Minute, anAlert, itsDetails)
				s.edit("web", scheduled)
				s.after(time.Minute, isResolved, itsDetails)
			})
		})
	}
}

func TestAStalledLeaderStoresNoIntent(t *testing.T) {
	timeline(t, func(s *stage) {
		me := newCandidate(s.bus, func() types.UID { return "" })
		if won, _, err := me.acquire(t.Context()); !won {
			t.Fatal(err)
		}
		s.wait(leaseTime)
		if _, err := (leasedStore{s.bus, me}).Put(t.Context(), bus.Record{Key: "thread.t1"}); err == nil {
			t.Error("it wrote after its lease had lapsed")
		}
	})
}

func TestNothingIsDecidedFromAStaleCache(t *testing.T) {
	timeline(t, func(s *stage) {
		leader := s.alerted()
		s.set(func() { s.stale = errors.New("the API server is down") })
		s.edit("web", scheduled)
		s.wait(5 * time.Second)
		ledDuringABlip := leader.leading.Load() != nil
		s.after(time.Hour, anAlert, itsDetails)
		if !ledDuringABlip || leader.leading.Load() != nil {
			t.Error("it should lead through a blip, and not through an outage")
		}
		s.set(func() { s.stale = nil })
		s.after(20*time.Second, isResolved, itsDetails)
	})
}

func TestAPanicCostsOneExplanation(t *testing.T) {
	timeline(t, func(s *stage) {
		s.start()
		s.stick("api", "cpu", func(a *app) { a.panics = true })
		s.wait(time.Minute)
		s.stick("web", "cpu")
		s.after(due, "shop/api: 2 of 3 running.*failed to work out why", "↳", anAlert+".*because cpu", itsDetails)
	})
}
