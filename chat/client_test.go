package chat_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/slacktest"
)

func configFor(s *slacktest.Server) chat.Config {
	return chat.Config{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, APIURL: s.URL()}
}

func newSlack(t *testing.T) (*slacktest.Server, *chat.Client) {
	t.Helper()
	s := slacktest.New(t)
	s.LiftRates()
	return s, chat.NewClient(configFor(s)).Unpaced()
}

func post(t *testing.T, to *chat.Client, mark string, m chat.Message) chat.Ref {
	t.Helper()
	ref, err := to.Post(t.Context(), slacktest.Channel, mark, m)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func wantFailure(t *testing.T, err error, kind chat.Failure) chat.Error {
	t.Helper()
	e, ok := errors.AsType[*chat.Error](err)
	if !ok || e.Kind != kind {
		t.Fatalf("got %#v, want a failure of kind %q", err, kind)
	}
	return *e
}

func TestPostReplyAndEditByChannelName(t *testing.T) {
	t.Parallel()
	s, client := newSlack(t)
	ref, err := client.Post(t.Context(), "#"+slacktest.ChannelName, "a", chat.Notice("first"))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := client.Reply(t.Context(), ref, "b", chat.Notice("reply"))
	if err := errors.Join(err, client.Update(t.Context(), ref, chat.Notice("edited"))); err != nil {
		t.Fatal(err)
	}
	top := s.TopLevel(slacktest.Channel)
	if len(top) != 1 || top[0].String() != "edited" || len(s.Replies(top[0])) != 1 {
		t.Errorf("Slack holds:\n%s", s.Transcript())
	}
	if got, found, err := client.Find(t.Context(), "#"+slacktest.ChannelName, "a", time.Now()); !found || got != ref {
		t.Errorf("Find after an edit: %v, %v", got, err)
	}
	if got, found, err := client.FindReply(t.Context(), ref, "b"); !found || got != reply {
		t.Errorf("FindReply: %v, %v", got, err)
	}
}

func TestFailuresAreClassified(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fault slacktest.Fault
		want  chat.Failure
	}{
		{slacktest.RateLimited, chat.Retry},
		{slacktest.Fault{Status: 429}, chat.Retry},
		{slacktest.Fault{Code: "rate_limited"}, chat.Retry},
		{slacktest.Unavailable, chat.Uncertain},
		{slacktest.Fault{Code: "internal_error"}, chat.Uncertain},
		{slacktest.Fault{Code: "is_archived"}, chat.NeedsOperator},
		{slacktest.Fault{Code: "token_revoked"}, chat.NeedsOperator},
		{slacktest.Fault{Code: "cannot_reply_to_message"}, chat.Gone},
	} {
		t.Run(fmt.Sprint(test.fault), func(t *testing.T) {
			s := slacktest.New(t)
			config, counted := configFor(s), 0
			config.OnError = func(context.Context, *chat.Error) { counted++ }
			s.FailNext("chat.postMessage", test.fault)
			_, err := chat.NewClient(config).Post(t.Context(), slacktest.Channel, "a", chat.Notice("x"))
			if wantFailure(t, err, test.want); counted != 1 || s.Calls("chat.postMessage") != 1 {
				t.Errorf("%d errors counted in %d calls, want one of each", counted, s.Calls("chat.postMessage"))
			}
		})
	}
}

func TestARefusedConnectionPostedNothing(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	_, err := chat.NewClient(chat.Config{BotToken: "xoxb-secret", APIURL: closed.URL}).Post(t.Context(), "C1", "a", chat.Notice("x"))
	wantFailure(t, err, chat.Retry)
	if text := err.Error(); strings.Contains(text, "xoxb-secret") || !strings.Contains(text, "slack.api_url") {
		t.Errorf("the error reads %q", text)
	}
}

func TestRetryAfterHoldsThatMethodAlone(t *testing.T) {
	t.Parallel()
	s, client := newSlack(t)
	ref := post(t, client, "a", chat.Notice("x"))
	s.FailNext("chat.update", slacktest.Fault{Status: 429, RetryAfter: 600})
	for range 2 {
		if e := wantFailure(t, client.Update(t.Context(), ref, chat.Notice("y")), chat.Retry); e.RetryAfter < 5*time.Minute {
			t.Errorf("RetryAfter is %s", e.RetryAfter)
		}
	}
	if calls := s.Calls("chat.update"); calls != 1 {
		t.Errorf("Slack was called %d times", calls)
	}
	post(t, client, "b", chat.Notice("x"))
}

func TestPacedPostsAreNeverThrottled(t *testing.T) {
	t.Parallel()
	s := slacktest.New(t)
	client := chat.NewClient(configFor(s))
	for i := range 7 { // One more than the server's burst.
		post(t, client, fmt.Sprint(i), chat.Notice("x"))
	}
}

func TestAPostThatFailedAfterSucceedingIsFound(t *testing.T) {
	t.Parallel()
	s, client := newSlack(t)
	s.FailNext("chat.postMessage", slacktest.FailAfterSuccess)
	since := time.Now()
	_, err := client.Post(t.Context(), slacktest.Channel, "wanted", chat.Notice("x"))
	wantFailure(t, err, chat.Uncertain)
	for i := range 210 {
		post(t, client, fmt.Sprint(i), chat.Notice("a later page"))
	}

	restarted := chat.NewClient(configFor(s))
	ref, found, err := restarted.Find(t.Context(), slacktest.Channel, "wanted", since)
	if !found || ref.TS != s.All()[0].TS {
		t.Errorf("Find: %v, %t, %v", ref, found, err)
	}
	if _, found, err := restarted.Find(t.Context(), slacktest.Channel, "never posted", since); found || err != nil {
		t.Errorf("Find of another mark: %t, %v", found, err)
	}
}

func TestFindSaysWhenItCannotTell(t *testing.T) {
	t.Parallel()
	s, client := newSlack(t)
	ref := post(t, client, "a", chat.Notice("x"))
	_, _, err := client.Find(t.Context(), "#alerts", "a", time.Now())
	wantFailure(t, err, chat.NoHistory)

	s.SetScopes("chat:write", "channels:history", "channels:read")
	if got, _, err := client.Find(t.Context(), "#alerts", "a", time.Now()); got != ref {
		t.Errorf("with a read scope: %v, %v", got, err)
	}

	s.SetScopes("chat:write")
	_, _, err = client.FindReply(t.Context(), ref, "b")
	wantFailure(t, err, chat.NoHistory)
}

func TestADeletedAlertIsGone(t *testing.T) {
	t.Parallel()
	s, client := newSlack(t)
	ref := post(t, client, "a", chat.Notice("x"))
	s.Delete(s.All()[0])
	wantFailure(t, client.Update(t.Context(), ref, chat.Notice("y")), chat.Gone)
	_, err := client.Reply(t.Context(), ref, "b", chat.Notice("y"))
	wantFailure(t, err, chat.Gone)
	if len(s.All()) != 0 {
		t.Errorf("the stray reply was left:\n%s", s.Transcript())
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	type setup func(*slacktest.Server, *chat.Config)
	for name, test := range map[string]struct {
		setup setup
		want  []string
	}{
		"all is well":     {func(*slacktest.Server, *chat.Config) {}, nil},
		"wrong bot token": {func(_ *slacktest.Server, c *chat.Config) { c.BotToken = "xoxb-old" }, []string{"failed bot token"}},
		"wrong app token": {func(_ *slacktest.Server, c *chat.Config) { c.AppToken = c.BotToken }, []string{"failed app token"}},
		"not invited":     {func(s *slacktest.Server, _ *chat.Config) { s.Kick(slacktest.Channel) }, []string{"failed channel C0ALERTS"}},
		"few scopes":      {func(s *slacktest.Server, _ *chat.Config) { s.SetScopes("chat:write") }, []string{"failed scopes", "warned channel C0ALERTS"}},
		"archived": {func(s *slacktest.Server, _ *chat.Config) {
			s.SetScopes("chat:write", "commands", "channels:history", "channels:read")
			s.SetArchived(slacktest.Channel, true)
		}, []string{"failed channel C0ALERTS"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := slacktest.New(t)
			config := configFor(s)
			test.setup(s, &config)
			var got []string
			for _, finding := range chat.NewClient(config).Check(t.Context(), []string{slacktest.Channel}) {
				if finding.Failed {
					got = append(got, "failed "+finding.Subject)
				} else if finding.Warning {
					got = append(got, "warned "+finding.Subject)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
