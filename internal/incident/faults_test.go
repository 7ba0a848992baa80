package incident

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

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
		me := newCandidate(s.bus)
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

// Records as the first release wrote them.
var version1 = map[string]string{
	"lease":  `{"version":1,"lease":{"holder":"OLD","released":true}}`,
	"memory": `{"version":1,"memory":{"started":"1999-12-01T00:00:00Z","shapes":[{"group":"gpu","allocatable":{"cpu":"8"},"seen":"1999-12-31T00:00:00Z"}],"channelIDs":{"#ops":"C1"}}}`,
	"thread.t1": `{"version":1,"thread":{"id":"t1","channel":"#ops","group":"g","opened":"1999-12-31T23:02:00Z","lastJoined":"1999-12-31T23:02:00Z",` +
		`"inherited":true,"diverted":"#old","intent":{"step":"Cause","causeKey":"k","since":"1999-12-31T23:03:00Z","lookAt":"1999-12-31T23:04:00Z"},` +
		`"alert":{"channel":"C1","ts":"1.1","mark":"t1-1"},"reposts":1,"explanation":{"step":"Details","ref":{"channel":"C1","ts":"1.2","mark":"t1-1-0"},"causeKey":"k","gist":"g"},` +
		`"replies":1,"spoke":"1999-12-31T23:02:00Z","shown":{"headline":"h","detail":"d","gist":"g","resolved":true,"at":"1999-12-31T23:02:00Z","edits":2},` +
		`"snooze":{"by":"U1","at":"1999-12-31T23:05:00Z","until":"2000-01-01T03:05:00Z"}}}`,
	"incident.285aaa8c40138c30de1f": `{"version":1,"incident":{"workload":{"kind":"Deployment","namespace":"shop","name":"web"},"thread":"t1","channel":"#ops","owner":"U2",` +
		`"since":"1999-12-31T23:00:00Z","opened":"1999-12-31T23:02:00Z","backlog":true,"finding":{"cause":"Taint","causeKey":"k",` +
		`"summary":{"impact":"i","cause":"c","shared":"s","action":"a"},"outlook":"Act","pod":"web-1","nodeDue":"1999-12-31T23:15:00Z","headline":"h","detail":"d"},` +
		`"causeSince":"1999-12-31T23:02:00Z","was":{"cause":"Cordoned","causeKey":"w","summary":{"impact":"i","cause":"c","shared":"s","action":"a"},"outlook":"Act","headline":"h"},` +
		`"placed":2,"wanted":3,"healthySince":"1999-12-31T23:30:00Z","ending":"scheduled","trace":"00-1-2-01"}}`,
}

func TestVersion1RecordsOpenWhole(t *testing.T) {
	for key, frozen := range version1 {
		d, err := decodeDocument([]byte(frozen))
		if got := string(d.encode()); err != nil || got != frozen {
			t.Errorf("%s opens as %s, %v", key, got, err)
		}
	}
	if key := workloadKey(deployment("web")); version1[key] == "" {
		t.Errorf("the incident's key is now %s", key)
	}
	if _, err := decodeDocument([]byte(strings.Replace(version1["lease"], ":1,", ":2,", 1))); err == nil {
		t.Error("a later version was read as this one")
	}
}

// No record, however damaged, may stop a leader from planning its next steps.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(version1["thread.t1"]), []byte(version1[workloadKey(deployment("web"))]), []byte(version1["memory"]))
	f.Add([]byte(`{"version":1,"thread":{"replies":-9,"shown":{"edits":99}}}`), []byte(`{"version":1,"incident":{}}`), []byte(`{"version":1,"memory":{"shapes":[{}]}}`))
	f.Fuzz(func(t *testing.T, a, b, c []byte) {
		records, settings, now := newLedger(nil), config.Default(), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
		records.load([]bus.Record{{Value: a}, {Value: b}, {Value: c}}, slog.New(slog.DiscardHandler))
		views := records.views()
		for _, v := range views {
			if s := nextStep(settings, v, now); s == postAlert && v.finished(settings, now) {
				t.Errorf("%+v is both due and finished", v)
			}
		}
		assign("prod", records.allIncidents(), views, now)
		records.memory.see(*records.memory.shapes(), now)
	})
}
