package chat_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/slacktest"
)

type handler func(chat.Request) chat.Response

func (h handler) Handle(_ context.Context, r chat.Request) chat.Response { return h(r) }

func smallReport() *diagnose.Report {
	return &diagnose.Report{
		Workload: diagnose.Workload{Kind: "Deployment", Namespace: "batch", Name: "report-gen"},
		Outlook:  diagnose.Act,
		Summary:  diagnose.Summary{Impact: "5 of 6 running, 1 Pending for 12m", Cause: "Needs 1500m CPU", Action: "Won't clear by itself."},
		Fixes:    []diagnose.Fix{{WhatIf: []string{"cpu=1000m", "maxUnavailable=2"}, Result: "all 6 run", Commands: []string{"kubectl patch"}}},
	}
}

// echo answers with the request that it was given.
func echo(r chat.Request) chat.Response {
	text := fmt.Sprintf("%s %q on %s %s by %s in %s, outsider=%t", r.Action, r.Text, r.Cluster, r.Workload, r.Asker.User, r.Asker.Channel, r.Asker.Outsider)
	return chat.Response{Message: chat.Answer(r, smallReport()).WithNotes(text), Answered: true, Current: []string{"cpu=1500m", "replicas=6"}}
}

// conversation is a listener on one transport, and someone who uses it.
type conversation struct {
	slacktest.User

	slack    *slacktest.Server
	client   *chat.Client
	listener *chat.Listener
	url      string
}

func listen(t *testing.T, transport string, h handler) conversation {
	t.Helper()
	s, client := newSlack(t)
	listener := chat.NewListener(client, h, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = listener.Drain(context.Background()) })
	if transport == "http" {
		web := httptest.NewServer(listener.HTTPHandler(slacktest.SigningSecret))
		t.Cleanup(web.Close)
		return conversation{s.OverHTTP(web.URL), s, client, listener, web.URL}
	}
	stopped := make(chan error, 1)
	go func() { stopped <- listener.RunSocket(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return conversation{s.OverSocket(), s, client, listener, ""}
}

func overBoth(t *testing.T, test func(t *testing.T, transport string)) {
	t.Helper()
	for _, transport := range []string{"socket", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			test(t, transport)
		})
	}
}

func (s conversation) alert(t *testing.T) (alert, details slacktest.Message) {
	t.Helper()
	in := layout.Incident{Cluster: "prod", Report: smallReport()}
	if _, err := s.client.Reply(t.Context(), post(t, s.client, "a", layout.Alert(in)), "b", layout.Details(in)); err != nil {
		t.Fatal(err)
	}
	return s.slack.All()[0], s.slack.All()[1]
}

func wantPrivate(t *testing.T, m slacktest.Message, texts ...string) {
	t.Helper()
	if m.OnlyFor == "" || !m.Contains(texts...) {
		t.Errorf("want a private message with %q, got one for %q:\n%s", texts, m.OnlyFor, m)
	}
}

func TestCommands(t *testing.T) {
	t.Parallel()
	overBoth(t, func(t *testing.T, transport string) {
		s := listen(t, transport, echo)
		wantPrivate(t, s.Type("/whypending a+b 100%"), `explain "a+b 100%"`, "by U0ONCALL in C0ALERTS, outsider=false")
		s.Team = "T0GUEST"
		wantPrivate(t, s.Type("/k8s-whatif cpu=1"), `whatif "cpu=1"`, "outsider=true")
	})
}

func TestButtons(t *testing.T) {
	t.Parallel()
	overBoth(t, func(t *testing.T, transport string) {
		s := listen(t, transport, echo)
		alert, details := s.alert(t)
		for label, action := range map[string]string{"Re-check": "recheck", "All nodes": "nodes", "Snooze": "snooze"} {
			wantPrivate(t, s.Click(alert, label), action+` "" on prod batch/report-gen by U0ONCALL in C0ALERTS`)
		}
		s.Team = "T0GUEST"
		whatIf := s.Click(details, "Show what-if")
		wantPrivate(t, whatIf, `whatif "cpu=1000m maxUnavailable=2" on prod batch/report-gen`, "outsider=true")
		if whatIf.ThreadTS != alert.TS || len(s.slack.TopLevel(slacktest.Channel)) != 1 {
			t.Errorf("the answer should join the thread and leave the alert alone:\n%s", s.slack.Transcript())
		}
	})
}

func TestShareReplacesThePrivateAnswer(t *testing.T) {
	t.Parallel()
	overBoth(t, func(t *testing.T, transport string) {
		s := listen(t, transport, echo)
		shared := s.Click(s.Type("/whatif cpu=1"), "Share to channel")
		if shared.OnlyFor != "" || !shared.Contains(`whatif "cpu=1"`, "Shared by <@U0ONCALL>") || shared.Contains("[Share") {
			t.Errorf("shared for %q:\n%s", shared.OnlyFor, shared)
		}
		s.slack.Await("the private copy to go", func() bool { return len(s.slack.All()) == 1 })
		wantPrivate(t, s.Click(shared, "All nodes"), `nodes "cpu=1"`)
	})
}

func TestARefusalIsNeverShared(t *testing.T) {
	t.Parallel()
	s := listen(t, "http", func(r chat.Request) chat.Response {
		if r.Share {
			return chat.Response{Message: chat.Notice("refused")}
		}
		return echo(r)
	})
	wantPrivate(t, s.Click(s.Type("/whypending"), "Share to channel"), "refused")
}

func TestForm(t *testing.T) {
	t.Parallel()
	overBoth(t, func(t *testing.T, transport string) {
		s := listen(t, transport, echo)
		alert, _ := s.alert(t)
		form := s.OpenForm(alert, "What if…")
		if diff := cmp.Diff(map[string]string{"cpu": "1500m", "replicas": "6", "other changes": ""}, form.Fields); diff != "" {
			t.Fatal(diff)
		}
		for field, typed := range map[string]string{"cpu": "lots", "replicas": "1 0", "other changes": "maxSurg=1"} {
			if _, shown := s.Submit(form, map[string]string{field: typed}); len(shown) != 1 || shown[field] == "" {
				t.Errorf("%s=%s gave the errors %q", field, typed, shown)
			}
		}
		answer, _ := s.Submit(form, map[string]string{"cpu": " 1200m", "other changes": "maxUnavailable = 2"})
		wantPrivate(t, answer, `whatif "cpu=1200m maxUnavailable=2" on prod batch/report-gen by U0ONCALL in C0ALERTS`)

		again := s.OpenForm(answer, "What if…")
		if diff := cmp.Diff(map[string]string{"cpu": "1200m", "replicas": "6", "other changes": "maxUnavailable=2"}, again.Fields); diff != "" {
			t.Errorf("a what-if's form should carry on from it: %s", diff)
		}
		s.slack.Kick(slacktest.Channel)
		if direct, _ := s.Submit(again, nil); direct.Channel != "D0ONCALL" {
			t.Errorf("outside the bot's channels the answer went to %s", direct.Channel)
		}
	})
}

func TestSlowAnswersAreAcknowledgedFirst(t *testing.T) {
	t.Parallel()
	overBoth(t, func(t *testing.T, transport string) {
		s := listen(t, transport, func(r chat.Request) chat.Response {
			<-time.After(3200 * time.Millisecond) // Longer than Slack waits.
			return echo(r)
		})
		alert, _ := s.alert(t)
		var typing sync.WaitGroup
		defer typing.Wait()
		typing.Go(func() { wantPrivate(t, s.Type("/whypending"), "explain") })
		if form := s.OpenForm(alert, "What if…"); form.Fields["cpu"] != "1500m" {
			t.Errorf("the form holds %v", form.Fields)
		}
	})
}

func TestAnswersSurviveFaults(t *testing.T) {
	t.Parallel()
	s := listen(t, "socket", func(r chat.Request) chat.Response {
		if r.Text == "panic" {
			panic("bug")
		}
		return echo(r)
	})
	wantPrivate(t, s.Type("/whypending panic"), "hit a bug")

	s.slack.DropSockets()
	s.slack.FailNext("response_url", slacktest.Unavailable, slacktest.Fault{Code: "invalid_blocks"})
	answer := s.Type("/whypending")
	if wantPrivate(t, answer, "Needs 1500m CPU", "kubectl patch"); len(answer.Blocks) != 0 {
		t.Errorf("want plain text, got %s", answer.Blocks)
	}
}

func TestARefusedAppTokenStopsTheSocket(t *testing.T) {
	t.Parallel()
	config := configFor(slacktest.New(t))
	config.AppToken = "xapp-old"
	counted := 0
	config.OnError = func(context.Context, *chat.Error) { counted++ }
	err := chat.NewListener(chat.NewClient(config), handler(echo), slog.New(slog.DiscardHandler)).RunSocket(t.Context())
	wantFailure(t, err, chat.NeedsOperator)
	if counted == 0 {
		t.Error("the refusal was not counted")
	}
}

func TestHTTPRefusals(t *testing.T) {
	t.Parallel()
	s := listen(t, "http", func(chat.Request) chat.Response {
		t.Error("a refused request reached the handler")
		return chat.Response{}
	})
	const command = "command=%2Fwhypending&is_enterprise_install=false"
	for name, test := range map[string]struct {
		path, secret, form string
		age                time.Duration
		want               int
	}{
		"wrong secret":           {"commands", "other", command, 0, http.StatusUnauthorized},
		"wrong secret for click": {"interactions", "other", "payload={}", 0, http.StatusUnauthorized},
		"stale":                  {"commands", slacktest.SigningSecret, command, 6 * time.Minute, http.StatusUnauthorized},
		"from the future":        {"commands", slacktest.SigningSecret, command, -6 * time.Minute, http.StatusUnauthorized},
		"not JSON":               {"interactions", slacktest.SigningSecret, "payload=x", 0, http.StatusBadRequest},
		"certificate probe":      {"commands", slacktest.SigningSecret, "ssl_check=1", 0, http.StatusOK},
	} {
		status, body, err := slacktest.PostSigned(s.url+"/slack/"+test.path, test.secret, time.Now().Add(-test.age), test.form)
		if status != test.want || len(body) > 40 {
			t.Errorf("%s: got %d %q, %v; want %d", name, status, body, err, test.want)
		}
	}
	for body, want := range map[string]int{command: http.StatusUnauthorized, strings.Repeat("x", 1<<20+1): http.StatusRequestEntityTooLarge} {
		unsigned := httptest.NewRecorder()
		s.listener.HTTPHandler(slacktest.SigningSecret).ServeHTTP(unsigned, httptest.NewRequest(http.MethodPost, "/slack/commands", strings.NewReader(body)))
		if unsigned.Code != want {
			t.Errorf("an unsigned body of %d bytes got %d, want %d", len(body), unsigned.Code, want)
		}
	}
}

func TestOverloadIsRefusedAndTheRestDrains(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	s := listen(t, "http", func(r chat.Request) chat.Response {
		<-release
		return echo(r)
	})
	for range 128 {
		if _, body, err := slacktest.PostSigned(s.url+"/slack/commands", slacktest.SigningSecret, time.Now(), "command=x"); err != nil || len(body) > 0 {
			t.Fatalf("got %q, %v", body, err)
		}
	}
	wantPrivate(t, s.Type("/whypending"), "too busy")
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if s.listener.Drain(brief) == nil {
		t.Error("Drain returned with answers under way")
	}
	close(release)
	if err := s.listener.Drain(t.Context()); err != nil {
		t.Error(err)
	}
}
