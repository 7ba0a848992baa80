//go:build e2e

package e2e

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

func slackBot(t *testing.T, c *harness.Cluster, slack *slacktest.Server, more harness.Env) *harness.Service {
	t.Helper()
	env := harness.Env{
		"WHYPENDING_CLUSTER_NAME":      "prod",
		"WHYPENDING_SLACK_API_URL":     slack.URL(),
		"WHYPENDING_SLACK_BOT_TOKEN":   slacktest.BotToken,
		"WHYPENDING_SLACK_CHANNEL":     slacktest.Channel,
		"WHYPENDING_ALERTS_GRACE":      "1s",
		"WHYPENDING_ACCESS_RATE_LIMIT": "0",
	}
	maps.Copy(env, more)
	bot := c.StartService(t, "bot", env)
	bot.WaitReady()
	return bot
}

func slackExpect(t *testing.T, m slacktest.Message, texts ...string) slacktest.Message {
	t.Helper()
	if !m.Contains(texts...) {
		t.Fatalf("want %q in:\n%s", texts, m)
	}
	return m
}

// slackPressEverything uses each command, each button and the form on one-replica-short's alert.
func slackPressEverything(t *testing.T, slack *slacktest.Server, u slacktest.User) {
	t.Helper()
	alert := slack.AwaitMessage("prod · batch/report-gen", "5 of 6 running", "[Snooze]")
	details := slack.AwaitMessage("4 + 0 + 1", "workload=ml", "[Show what-if]")

	slackExpect(t, u.Type("/whypending batch/report-gen"), "prod · batch/report-gen", "1500m", "kubectl")
	slackExpect(t, u.Type("/whatif cpu=1200m"), "5 + 0 + 1")
	slackExpect(t, u.Click(u.Type("/whypending report-gne"), "Explain"), "5 of 6 running", "Fix 1")
	slackExpect(t, u.Click(alert, "Re-check"), "5 of 6 running")
	slackExpect(t, u.Click(alert, "All nodes"), "node-a", "node-b", "node-c")
	slackExpect(t, u.Click(details, "Show what-if"), "batch/report-gen* with `")

	form := u.OpenForm(alert, "What if…")
	if form.Fields["cpu"] != "1500m" || form.Fields["replicas"] != "6" {
		t.Fatalf("the form holds %v", form.Fields)
	}
	if _, shown := u.Submit(form, map[string]string{"cpu": "lots"}); shown["cpu"] == "" {
		t.Errorf("a malformed quantity gave the errors %q", shown)
	}
	whatIf, _ := u.Submit(form, map[string]string{"cpu": "1200m", "other changes": "maxUnavailable=2"})
	shared := slackExpect(t, u.Click(whatIf, "Share to channel"), "cpu=1200m maxUnavailable=2", "5 + 0 + 1", "Shared by")
	if whatIf.OnlyFor != u.ID || shared.OnlyFor != "" {
		t.Errorf("the answer was for %q, and the shared one for %q", whatIf.OnlyFor, shared.OnlyFor)
	}

	slackExpect(t, u.Click(alert, "Snooze"), "Snoozed for 4h")
	slackExpect(t, u.Click(slack.AwaitMessage("Snoozed by <@"+u.ID+">"), "Unsnooze"), "Unsnoozed")
	slack.Await("the alert to wake", func() bool { return slack.TopLevel(slacktest.Channel)[0].Contains("[Snooze]") })

	u.Team = "T0GUEST"
	slackExpect(t, u.Click(alert, "All nodes"), "Only members of the workspace")
}

func TestSlack(t *testing.T) {
	c := harness.Start(t, harness.Options{Scenario: "one-replica-short"})

	t.Run("Socket Mode", func(t *testing.T) {
		slack := slacktest.New(t)
		slackBot(t, c, slack, harness.Env{"WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken})
		slackPressEverything(t, slack, slack.OverSocket())
		slack.DropSockets()
		slackExpect(t, slack.OverSocket().Type("/whypending"), "5 of 6 running")
	})

	t.Run("signed HTTP", func(t *testing.T) {
		slack := slacktest.New(t)
		bot := slackBot(t, c, slack, harness.Env{"WHYPENDING_SLACK_SIGNING_SECRET": slacktest.SigningSecret})
		slackPressEverything(t, slack, slack.OverHTTP(bot.URL))
		if status, _, err := slacktest.PostSigned(bot.URL+"/slack/commands", "wrong", time.Now(), "command=/whypending"); status != http.StatusUnauthorized {
			t.Errorf("a bad signature got %d, %v", status, err)
		}
	})

	t.Run("through another cluster's bot", func(t *testing.T) {
		slack, nats := slacktest.New(t), harness.StartNATS(t, 1)
		prod := slackBot(t, c, slack, harness.Env{"WHYPENDING_NATS_URL": nats.URL})
		c.StartService(t, "watcher", harness.Env{"WHYPENDING_NATS_URL": nats.URL, "WHYPENDING_CLUSTER_NAME": "prod"}).WaitReady()
		slackBot(t, harness.Start(t, harness.Options{NoScheduler: true, NoControllers: true, NoKubelet: true}), slack, harness.Env{
			"WHYPENDING_NATS_URL": nats.URL, "WHYPENDING_CLUSTER_NAME": "staging", "WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken,
		})
		u := slack.OverSocket()
		slackPressEverything(t, slack, u)
		slackExpect(t, u.Type("/whypending --cluster staging"), "Nothing is Pending in staging")
		prod.Kill()
		slackExpect(t, u.Type("/whypending report-gen"), "Cluster prod didn't answer")
	})

	t.Run("cluster text stays text", func(t *testing.T) { slackTextStaysText(t, c) })
}

func slackTextStaysText(t *testing.T, c *harness.Cluster) {
	t.Helper()
	const password = "correct-horse-battery"
	c.Apply(t, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: loud, namespace: batch}
spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: loud, namespace: batch, labels: {app: loud}, annotations: {whypending.io/owner: "<!channel>"}}
spec:
  containers:
    - name: app
      image: app
      args: [--password=`+password+`]
      env: [{name: PASSWORD, value: `+password+`}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: loud}}]
`)
	c.WaitForPods(t, "batch", "app=loud", 0, 1)
	claim, err := c.Client.CoreV1().PersistentVolumeClaims("batch").Get(t.Context(), "loud", metav1.GetOptions{})
	harness.Must(t, err)
	for reason, object := range map[string]corev1.ObjectReference{
		"FailedScheduling":   {Kind: "Pod", UID: c.Pods(t, "batch", "app=loud")[0].UID},
		"ProvisioningFailed": {Kind: "PersistentVolumeClaim", UID: claim.UID},
	} {
		object.Namespace, object.Name = "batch", "loud"
		harness.Must(t, c.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "batch", Name: "loud-" + strings.ToLower(reason)},
			InvolvedObject: object, Reason: reason, Type: corev1.EventTypeWarning, Message: "wake up <!channel>",
			// Newer than any that the controllers write during the test.
			LastTimestamp: metav1.NewTime(time.Now().Add(time.Hour)),
		}))
	}
	slack := slacktest.New(t)
	slackBot(t, c, slack, harness.Env{"WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken})
	slack.AwaitMessage("Why *batch/loud* is waiting")
	slackExpect(t, slack.OverSocket().Type("/whypending loud"), "wake up <!channel>")
	for _, m := range slack.All() {
		if strings.Contains(m.Raw(), "<!channel") || strings.Contains(m.Raw(), password) {
			t.Errorf("this reached Slack:\n%s", m.Raw())
		}
	}
}
