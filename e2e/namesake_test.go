//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

func TestTwoClustersWithOneName(t *testing.T) {
	r := newAlertRig(t, harness.Options{NoScheduler: true, NoControllers: true}, 1, nil)
	first := r.start(t, "bot")
	harness.Eventually(t, "a leader", func() error {
		if alertMetric(first, "whypending_leader") == 0 {
			return fmt.Errorf("%s doesn't lead", first.URL)
		}
		return nil
	})

	r.env["WHYPENDING_SLACK_APP_TOKEN"] = slacktest.AppToken
	second := harness.Start(t, harness.Options{NoScheduler: true, NoControllers: true}).StartService(t, "bot", r.env)
	const complaint = "its own cluster.name"
	harness.Eventually(t, "the second bot to say why it is unready", func() error {
		if _, err := second.Get("/readyz"); err == nil || !strings.Contains(err.Error(), complaint) {
			return fmt.Errorf("/readyz gives %w", err)
		}
		return nil
	})
	if answer := r.slack.OverSocket().Type("/whypending"); !answer.Contains(complaint) {
		t.Errorf("it answers for a cluster whose name it doesn't have:\n%s", answer)
	}
	if _, err := first.Get("/readyz"); err != nil {
		t.Errorf("the first bot is unready: %v", err)
	}
}
