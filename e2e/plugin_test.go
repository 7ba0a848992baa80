//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/e2e/harness"
)

const pluginManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: preview}
spec:
  replicas: 1
  selector: {matchLabels: {app: preview}}
  template:
    metadata: {labels: {app: preview}}
    spec:
      containers:
      - {name: app, image: app, env: [{name: PASSWORD, value: hunter2}], resources: {requests: {cpu: %s}}}
`

func pluginReport(t *testing.T, out string) *diagnose.Report {
	t.Helper()
	var answer diagnose.Answer
	if err := json.Unmarshal([]byte(out), &answer); err != nil || len(answer.Reports) != 1 {
		t.Fatalf("want one report, got (%v):\n%s", err, out)
	}
	return answer.Reports[0]
}

func pluginSays(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestPluginLive(t *testing.T) {
	c := harness.Start(t, harness.Options{Scenario: "one-replica-short"})
	plugin := harness.Binary(t, "kubectl-whypending")

	t.Run("a question", func(t *testing.T) {
		pluginSays(t, c.Plugin(t), "Nothing is Pending in namespace default")
		pluginSays(t, c.Plugin(t, "-A", "--context", "e2e"), "5 of 6 running", "workload=ml", "--context")
		report := pluginReport(t, c.Plugin(t, "whatif", "cpu=1200m", "-n", "batch", "-o", "json"))
		if report.Replicas.Fit != 6 || report.Rollout != "Stalls" || len(report.Unchecked) > 0 {
			t.Errorf("fit %d, rollout %s, unchecked %v", report.Replicas.Fit, report.Rollout, report.Unchecked)
		}
	})

	t.Run("completion", func(t *testing.T) {
		pluginSays(t, c.Plugin(t, "__complete", "-n", "batch", "deploy/"), "deploy/report-gen\n")
	})

	t.Run("a manifest", func(t *testing.T) {
		preview := func(cpu string) (string, error) {
			return c.Run(fmt.Sprintf(pluginManifest, cpu), plugin, "-f", "-", "--live", "--exit-code", "-n", "batch", "-o", "json")
		}
		out, err := preview("100m")
		if report := pluginReport(t, out); err != nil || !report.Runs || report.Workload.String() != "batch/preview" {
			t.Errorf("a small pod: %v\n%s", err, out)
		}
		out, err = preview("64")
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || pluginReport(t, out).Cause != "InsufficientResource" {
			t.Errorf("a huge pod: %v\n%s", err, out)
		}
	})

	t.Run("a snapshot", func(t *testing.T) {
		c.Apply(t, fmt.Sprintf(pluginManifest, "0"))
		c.WaitForPods(t, "default", "app=preview", 1, 0)
		snapshot := c.Plugin(t, "snapshot")
		if strings.Contains(snapshot, "hunter2") || !strings.Contains(snapshot, "name: preview") {
			t.Errorf("the snapshot holds the password, or lacks its workload:\n%s", snapshot)
		}
		recorded, err := c.Run(snapshot, plugin, "-f", "-", "-o", "json")
		harness.Must(t, err)
		live := pluginReport(t, c.Plugin(t, "-A", "-o", "json"))
		// Impact holds an age.
		if diff := cmp.Diff(live, pluginReport(t, recorded), cmpopts.IgnoreFields(diagnose.Summary{}, "Impact")); diff != "" {
			t.Errorf("(-live +snapshot):\n%s", diff)
		}
	})

	t.Run("few permissions", func(t *testing.T) {
		refused := func(want string, args ...string) func() error {
			return func() error {
				if _, err := c.Run("", plugin, append(args, "--as", "dev")...); err == nil || !strings.Contains(err.Error(), want) {
					return fmt.Errorf("want %q, got: %w", want, err)
				}
				return nil
			}
		}
		c.Shell(t, `kubectl -n batch create role dev --verb list --resource pods,deployments,replicasets
			kubectl -n batch create rolebinding dev --role dev --user dev`)
		harness.Eventually(t, "a message about nodes", refused("without nodes. Ask an administrator", "-n", "batch"))

		c.Shell(t, `kubectl create clusterrole dev --verb list --resource nodes
			kubectl create clusterrolebinding dev --clusterrole dev --user dev`)
		harness.Eventually(t, "a message about pods", refused("Name a namespace that you may read with -n"))
		pluginSays(t, c.Plugin(t, "-n", "batch", "--as", "dev"), "Partial view: you may list pods only in namespace batch", "5 of 6 running")
	})

	t.Run("no API server", func(t *testing.T) {
		c.APIServer.Kill()
		_, err := c.Run("", plugin)
		pluginSays(t, fmt.Sprint(err), "exit status 1", "can't reach the cluster", "kubectl cluster-info")
	})
}
