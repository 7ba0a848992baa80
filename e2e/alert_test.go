//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

func TestAlertFromStuckPodToResolved(t *testing.T) {
	r := newAlertRig(t, harness.Options{}, 1, harness.Env{
		"WHYPENDING_SLACK_APP_TOKEN":      slacktest.AppToken,
		"WHYPENDING_SLACK_SIGNING_SECRET": slacktest.SigningSecret,
		// Only the watcher's signals can open an incident.
		"WHYPENDING_ALERTS_SWEEP": "1h",
		"WHYPENDING_ALERTS_GRACE": "8s",
	})
	watcher, bot := r.start(t, "watcher"), r.start(t, "bot")
	awaitAlertMetric(t, bot, 1, "whypending_leader")
	r.LoadScenario(t, "one-replica-short")

	alert := r.await(t, "batch/report-gen", "5 of 6 running", "1500m")
	r.slack.Await("the thread", func() bool { return len(r.slack.Replies(alert)) > 0 })
	alertMustSay(t, r.slack.Replies(alert)[0], `4 \+ 0 \+ 1 = 5 of 6`, "workload=ml")
	awaitAlertMetric(t, bot, 1, "whypending_stuck_workloads", `cause="InsufficientResource"`)
	awaitAlertMetric(t, bot, 1, "whypending_post_delay_seconds_count")
	awaitAlertMetric(t, bot, 1, "whypending_analysis_duration_seconds_count")

	r.slack.Await("the socket", func() bool { return r.slack.Sockets() > 0 })
	for _, user := range []slacktest.User{r.slack.OverSocket(), r.slack.OverHTTP(bot.URL)} {
		alertMustSay(t, user.Type("/whypending batch/report-gen"), "5 of 6 running")
		alertMustSay(t, user.Type("/whatif cpu=1200m"), `5 \+ 0 \+ 1`, `(?i)no headroom[^\n]*node-a|node-a[^\n]*no headroom`)
		alertMustSay(t, user.Type("/whypending batch/report-gem"), "report-gem", "report-gen")
		alertMustSay(t, user.Type("/whypending zzz"), "zzz", "(?i)check the name|what is stuck")
		alertMustSay(t, user.Type("/whatif cpu=lots"), "lots", `\d+m`)
	}
	status, _, err := slacktest.PostSigned(bot.URL+"/slack/commands", "another secret", time.Now(), "command=/whypending")
	if status != http.StatusUnauthorized {
		t.Errorf("a bad signature got %d, %v", status, err)
	}

	r.slack.OverSocket().Click(alert, "Snooze")
	r.await(t, "batch/report-gen", "Snoozed")

	r.Kubectl(t, "-n", "batch", "scale", "deploy/report-gen", "--replicas=5")
	r.await(t, "batch/report-gen", "Resolved after", "scaled away")
	awaitAlertMetric(t, watcher, 1, "whypending_watcher_signals_total", `kind="PodDeleted"`, "published")
	if alerts, replies := r.slack.TopLevel(slacktest.Channel), r.slack.Replies(alert); len(alerts) != 1 || len(replies) != 1 {
		t.Errorf("want one alert with one reply:\n%s", r.slack.Transcript())
	}

	t.Run("no scheduler", func(t *testing.T) {
		r.Scheduler.Kill()
		r.deploy(t, "unseen", 1, "")
		alertMustSay(t, r.await(t, "default/unseen"), "(?i)fits", "(?i)no scheduler has looked")
		pod := r.Pods(t, "default", "app=unseen")[0].Name
		if events := r.Kubectl(t, "-n", "default", "get", "events", "-o=name", "--field-selector=involvedObject.name="+pod); events != "" {
			t.Errorf("the pod has events:\n%s", events)
		}
	})
	r.Scheduler.Start()
	r.await(t, "default/unseen", "Resolved after", "were scheduled")
	awaitAlertMetric(t, watcher, 1, "whypending_watcher_signals_total", `kind="PodBound"`, "published")

	t.Run("no API server", func(t *testing.T) {
		r.APIServer.Kill()
		awaitUnready(t, bot, "cache")
		awaitUnready(t, watcher, "watcher")
		alertMustSay(t, r.slack.OverSocket().Type("/whypending"), "stale", "API server", "bot check")

		blind := r.StartService(t, "bot", harness.Env{
			"WHYPENDING_SLACK_API_URL": r.slack.URL(), "WHYPENDING_SLACK_BOT_TOKEN": slacktest.BotToken,
			"WHYPENDING_SLACK_CHANNEL": slacktest.Channel, "WHYPENDING_SLACK_SIGNING_SECRET": slacktest.SigningSecret,
		})
		awaitUnready(t, blind, "cache")
		alertMustSay(t, r.slack.OverHTTP(blind.URL).Type("/whypending"), "can't be read yet", "bot check")
	})
	for _, service := range []*harness.Service{bot, watcher} {
		if err := service.Stop(); err != nil {
			t.Errorf("after SIGTERM: %v", err)
		}
	}
}

func awaitUnready(t *testing.T, s *harness.Service, check string) {
	t.Helper()
	harness.Eventually(t, "/readyz to name "+check, func() error {
		if body, err := s.Get("/readyz"); err == nil || !strings.Contains(body, check+":") {
			return fmt.Errorf("it says %q", body)
		}
		return nil
	})
	if _, err := s.Get("/healthz"); err != nil {
		t.Error(err)
	}
}

func TestAlertWithOnlyAKubeconfig(t *testing.T) {
	c := harness.Start(t, harness.Options{Scenario: "one-replica-short"})
	bot := c.StartService(t, "bot", harness.Env{"WHYPENDING_ALERTS_GRACE": "1s"})
	bot.WaitReady()
	harness.Eventually(t, "the alert on the terminal", func() error {
		if log := bot.Log(); !strings.Contains(log, "batch/report-gen: 5 of 6 running") || !strings.Contains(log, "↳") {
			return errors.New(log)
		}
		return nil
	})
	harness.Must(t, bot.Stop())
}

func TestAlertsStayQuiet(t *testing.T) {
	const password = "correct-horse-battery"
	r := newAlertRig(t, harness.Options{}, 1, harness.Env{
		"WHYPENDING_ALERTS_GRACE": "20s", "WHYPENDING_ACCESS_RATE_LIMIT": "0",
		"WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken, "WHYPENDING_SLACK_SIGNING_SECRET": slacktest.SigningSecret,
	})
	r.addPool(t, "general")
	r.start(t, "watcher")
	bot := r.start(t, "bot")

	r.deploy(t, "brief", 1, "late")
	awaitAlertMetric(t, bot, 1, "whypending_decisions_total", "InGrace")
	r.addPool(t, "late")
	r.WaitForPods(t, "default", "app=brief", 1, 0)

	r.deploy(t, "crowd", 200, "gpu", func(spec *corev1.PodSpec) {
		spec.Containers[0].Env = []corev1.EnvVar{{Name: "DB_PASSWORD", Value: password}}
	})
	r.WaitForPods(t, "default", "app=crowd", 0, 200)
	for _, pod := range r.Pods(t, "default", "app=crowd") {
		r.raise(t, pod, "cluster-autoscaler", "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 <!channel> look here")
	}
	for i := range 60 {
		r.deploy(t, fmt.Sprintf("tenant-%02d", i), 1, "lost")
	}

	crowd := r.await(t, "default/crowd", "200 Pending")
	r.slack.Await("the event in the thread", func() bool { return strings.Contains(fmt.Sprint(r.slack.Replies(crowd)), "look here") })
	awaitAlertMetric(t, bot, 61, "whypending_stuck_workloads")
	r.slack.AwaitMessage("workloads stuck", "for one reason", "pool.example.com/lost")
	r.slack.OverSocket().Type("/whypending default/crowd")
	for _, user := range []slacktest.User{r.slack.OverSocket(), r.slack.OverHTTP(bot.URL)} {
		pressDigestButtons(t, r.slack, user)
	}

	r.addPool(t, "lost")
	r.undeploy(t, "crowd")
	r.slack.Await("everything to be resolved", func() bool {
		return !slices.ContainsFunc(r.slack.TopLevel(slacktest.Channel), func(m slacktest.Message) bool { return !m.Contains("Resolved") })
	})

	tenants, replies := len(r.slack.TopLevel(slacktest.Channel))-1, len(r.slack.Replies(crowd))
	t.Logf("200 replicas: 1 alert and %d replies; 60 workloads: %d top-level messages", replies, tenants)
	if len(r.about("default/crowd")) != 1 || replies > 4 || tenants > 6 {
		t.Errorf("too many messages:\n%s", r.slack.Transcript())
	}
	for _, m := range r.slack.All() {
		for _, forbidden := range []string{"<!channel>", password, "default/brief"} {
			if strings.Contains(m.Raw(), forbidden) {
				t.Errorf("%q reached Slack in:\n%s", forbidden, m.Raw())
			}
		}
	}
}

func pressDigestButtons(t *testing.T, slack *slacktest.Server, u slacktest.User) {
	t.Helper()
	digest := slack.AwaitMessage("for one reason", "[Snooze]")
	slackExpect(t, u.Click(digest, "Re-check"), "default/tenant-")
	slackExpect(t, u.Click(u.Click(digest, "Explain each"), "Explain"), "default/tenant-", "pool.example.com/lost", "[All nodes]")
	slackExpect(t, u.Click(digest, "Snooze"), "Snoozed for")
	slackExpect(t, u.Click(slack.AwaitMessage("for one reason", "[Unsnooze]"), "Unsnooze"), "Unsnoozed")
	slack.AwaitMessage("for one reason", "[Snooze]")
}

func TestAlertSurvivesOutages(t *testing.T) {
	r := newAlertRig(t, harness.Options{}, 1, harness.Env{"WHYPENDING_SLACK_SIGNING_SECRET": slacktest.SigningSecret})
	r.addPool(t, "general")
	r.nats.Kill()
	watcher, bot := r.StartService(t, "watcher", r.env), r.StartService(t, "bot", r.env)
	awaitUnready(t, watcher, "bus")
	awaitUnready(t, bot, "bus")
	r.nats.Start()
	r.deploy(t, "first", 1, "a")
	r.await(t, "default/first", "Pending")

	r.nats.Wipe()
	alertMustSay(t, r.slack.OverHTTP(bot.URL).Type("/whypending default/first"), "1 Pending")
	r.deploy(t, "second", 1, "b")
	r.nats.Start()
	r.await(t, "default/second", "Pending")

	r.APIServer.Kill()
	awaitUnready(t, bot, "cache")
	r.APIServer.Start()
	bot.WaitReady()
	r.addPool(t, "a")
	r.await(t, "default/first", "Resolved")

	harness.Must(t, bot.Stop())
	r.undeploy(t, "second")
	bot.Start()
	r.await(t, "default/second", "Resolved", "deleted")
}
