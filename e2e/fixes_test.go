//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/e2e/harness"
)

// fixesLeast is how many scenarios have a top fix that needs no new node.
const fixesLeast = 14

// TestTopFixWorks pastes each scenario's best fix into a shell, and waits for every replica to run.
func TestTopFixWorks(t *testing.T) {
	c := harness.Start(t, harness.Options{})
	names, asked, applied := harness.Scenarios(t), 0, 0
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			asked++
			c.LoadScenario(t, name)
			waitForControllers(t, c)
			before := fixesAwaitReport(t, c)
			if len(before.Fixes) == 0 {
				t.Logf("no fix: %s", before.Summary.Action)
				return
			}
			fix := before.Fixes[0]
			if fixNeedsNodes(t, c, before.Workload, fix) {
				t.Logf("not applied, as it needs new nodes: %v", fix.WhatIf)
				return
			}
			t.Logf("%v: %s\n%s", fix.WhatIf, fix.Result, strings.Join(fix.Commands, "\n"))
			for _, line := range fix.Commands {
				c.Shell(t, line)
			}
			harness.Eventually(t, "every replica to run", func() error { return fixesAllRun(t, c, before) })
			applied++
		})
	}
	t.Logf("%d of %d scenarios were fixed", applied, asked)
	if asked == len(names) && applied < fixesLeast {
		t.Errorf("%d scenarios were fixed, want at least %d", applied, fixesLeast)
	}
}

// fixesAwaitReport waits, because a controller's refusal to create pods shows only once it has tried.
func fixesAwaitReport(t *testing.T, c *harness.Cluster) *diagnose.Report {
	var out string
	harness.Eventually(t, "a stuck workload", func() error {
		if out = c.Plugin(t, "-A", "-o", "json"); !strings.Contains(out, `"workload"`) {
			return fmt.Errorf("the plugin says %s", out)
		}
		return nil
	})
	return pluginReport(t, out)
}

// fixNeedsNodes reports whether a fix adds nodes, or counts on an autoscaler to.
func fixNeedsNodes(t *testing.T, c *harness.Cluster, w diagnose.Workload, fix diagnose.Fix) bool {
	if slices.ContainsFunc(fix.WhatIf, func(word string) bool { return strings.HasPrefix(word, "add-nodes=") }) {
		return true
	}
	if len(fix.WhatIf) == 0 {
		return false
	}
	after := pluginReport(t, c.Plugin(t, append([]string{"whatif", diagnose.TargetOf(w), "-o", "json"}, fix.WhatIf...)...))
	return after.Outlook == diagnose.Wait
}

// fixesAllRun also looks at the other workloads, since a fix must leave none of theirs Pending.
func fixesAllRun(t *testing.T, c *harness.Cluster, before *diagnose.Report) error {
	w, running := before.Workload, 0
	if kind := rolloutKind(w.Kind); slices.Contains(rolloutKinds, kind) {
		if standing := rolloutStandingOf(t, c, kind, w.Namespace, w.Name); !standing.finished() {
			return fmt.Errorf("the rollout is at %+v", standing)
		}
	}
	for _, pod := range c.Pods(t, "", "") {
		if pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
			return fmt.Errorf("%s/%s doesn't run: %s", pod.Namespace, pod.Name, harness.Scheduled(&pod).Message)
		}
		if pod.Namespace == w.Namespace && strings.HasPrefix(pod.Name, w.Name) && pod.Status.Phase == corev1.PodRunning {
			running++
		}
	}
	if running < before.Replicas.Desired {
		return fmt.Errorf("%d of %d run", running, before.Replicas.Desired)
	}
	return nil
}
