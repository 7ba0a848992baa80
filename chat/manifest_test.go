package chat_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/slack-go/slack"
	"sigs.k8s.io/yaml"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/slacktest"
)

func TestManifestsGiveTheBotWhatItNeeds(t *testing.T) {
	for file, socketMode := range map[string]bool{"socket-mode.yaml": true, "http.yaml": false} {
		data, err := os.ReadFile("../deploy/slack/" + file)
		if err != nil {
			t.Fatal(err)
		}
		var manifest slack.Manifest
		if err := yaml.Unmarshal(data, &manifest); err != nil {
			t.Fatal(err)
		}
		s, client := newSlack(t)
		s.SetScopes(manifest.OAuthConfig.Scopes.Bot...)
		for _, finding := range client.Check(t.Context(), []string{slacktest.Channel}) {
			if finding.Failed || finding.Warning {
				t.Errorf("%s: %+v", file, finding)
			}
		}
		commands := manifest.Features.SlashCommands
		if manifest.Settings.SocketModeEnabled != socketMode || len(commands) != 2 {
			t.Fatalf("%s: %+v", file, manifest)
		}
		if socketMode {
			continue
		}
		routes := chat.NewListener(client, handler(echo), slog.New(slog.DiscardHandler)).HTTPHandler(slacktest.SigningSecret)
		for _, url := range []string{commands[0].Url, commands[1].Url, manifest.Settings.Interactivity.RequestUrl} {
			unsigned := httptest.NewRecorder()
			if routes.ServeHTTP(unsigned, httptest.NewRequest(http.MethodPost, url, nil)); unsigned.Code != http.StatusUnauthorized {
				t.Errorf("%s is not one of the bot's routes: %d", url, unsigned.Code)
			}
		}
	}
}
