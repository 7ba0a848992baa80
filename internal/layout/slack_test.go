package layout_test

import (
	"testing"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/slacktest"
)

func newSlack(t *testing.T) *slacktest.Server {
	t.Helper()
	s := slacktest.New(t)
	s.LiftRates()
	return s
}

func clientOf(s *slacktest.Server) *chat.Client {
	return chat.NewClient(chat.Config{BotToken: slacktest.BotToken, APIURL: s.URL()})
}

// post uses a new client each time, since one client would pace its posts.
func post(t *testing.T, s *slacktest.Server, mark string, m chat.Message) chat.Ref {
	t.Helper()
	ref, err := clientOf(s).Post(t.Context(), slacktest.Channel, mark, m)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}
