//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

func TestBotCheck(t *testing.T) {
	c := harness.Start(t, harness.Options{Scenario: "pool-at-maximum"})
	nats, slack := harness.StartNATS(t, 1), slacktest.New(t)
	c.Shell(t, "kubectl create namespace whypending")
	c.Kubectl(t, "apply", "--validate=false", "-f", filepath.Join(harness.Root(), "deploy", "manifests", "replicated.yaml"))

	check := func(account, token string) (string, error) {
		bot := harness.NewProcess(t, harness.Binary(t, "bot"), harness.Env{
			"KUBECONFIG":                 c.KubeconfigFor(t, "whypending", account),
			"WHYPENDING_NATS_URL":        nats.URL,
			"WHYPENDING_SLACK_API_URL":   slack.URL(),
			"WHYPENDING_SLACK_BOT_TOKEN": token,
			"WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken,
			"WHYPENDING_SLACK_CHANNEL":   slacktest.Channel,
		}, "check")
		bot.Start()
		err := bot.Wait()
		t.Log("\n" + bot.Log())
		return bot.Log(), err
	}

	out, err := check("whypending-bot", slacktest.BotToken)
	harness.Must(t, err)
	pluginSays(t, out, "resources can be read", "autoscaler: Cluster Autoscaler", "server: connected", "Ready, with no warnings")

	nats.Kill()
	out, err = check("whypending-watcher", "xoxb-revoked")
	if err == nil || strings.Contains(out, "xoxb-revoked") {
		t.Errorf("it passed, or printed the token: %v", err)
	}
	pluginSays(t, out, "may not list nodes, namespaces", "install the chart", "Check nats.url", "FAIL  bot token", "3 checks failed")
}
