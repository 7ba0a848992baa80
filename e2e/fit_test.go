//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/e2e/randomcluster"
)

const fitProbesPerCluster = 100

// TestFitAgreesWithScheduler asks kube-scheduler and the engine about the same random pods.
// E2E_FIT_PODS sets how many, and E2E_FIT_SEED the first cluster's seed.
func TestFitAgreesWithScheduler(t *testing.T) {
	first, clusters := harness.Setting(t, "E2E_FIT_SEED", 1), harness.Setting(t, "E2E_FIT_PODS", 1500)/fitProbesPerCluster
	judge := newFitJudge(t)
	seen, disagreements := map[string]int{}, 0
	for seed := first; seed < first+clusters; seed++ {
		objects, verdicts := judge.judge(t, randomcluster.New(uint64(seed), judge.minor, fitProbesPerCluster))
		for _, verdict := range verdicts {
			objects = append(objects, verdict.pod)
		}
		comparison := newFitComparison(objects, seen)
		before := disagreements
		for _, verdict := range verdicts {
			if faults := comparison.faults(t, verdict); len(faults) > 0 {
				disagreements++
				t.Errorf("seed %d, pod %s/%s: %s\n\t%s", seed, verdict.pod.Namespace, verdict.pod.Name,
					strings.Join(faults, "; "), harness.Scheduled(verdict.pod).Message)
			}
		}
		if disagreements > before {
			t.Logf("seed %d is saved as %s", seed, fitSave(t, fmt.Sprintf("fit-1.%d-seed-%d.yaml", judge.minor, seed), objects))
		}
	}
	t.Logf("Kubernetes 1.%d: %d pods in %d clusters, %d disagreements; compared: %v",
		judge.minor, clusters*fitProbesPerCluster, clusters, disagreements, seen)

	// The generator must keep reaching every filter, or agreement would mean little.
	for _, wanted := range append(slices.Collect(maps.Values(fitCodes)), "cpu", "memory", "victims", "budget violations", "MissingClaim", "UnboundClaim") {
		optional := wanted == fitSkipped || wanted == "Device" && !randomcluster.HasDevices(judge.minor)
		if seen[wanted] == 0 && !optional && clusters >= 10 {
			t.Errorf("no verdict held %s", wanted)
		}
	}
}

type fitComparison struct {
	snapshot *diagnose.Snapshot
	names    map[types.UID]string
	// seen counts what has been compared, by kind of verdict.
	seen map[string]int
}

func newFitComparison(objects []harness.Object, seen map[string]int) fitComparison {
	cluster, names := diagnose.NewCluster(), map[types.UID]string{}
	for _, obj := range objects {
		cluster.Upsert(obj)
		names[obj.GetUID()] = obj.GetNamespace() + "/" + obj.GetName()
	}
	return fitComparison{cluster.Snapshot(), names, seen}
}

func (c fitComparison) faults(t *testing.T, verdict fitVerdict) []string {
	workload := diagnose.Workload{Kind: "Pod", Namespace: verdict.pod.Namespace, Name: verdict.pod.Name}
	report, err := c.snapshot.Explain(t.Context(), workload, diagnose.Options{Now: time.Now(), SkipFixes: true})
	harness.Must(t, err)
	return c.compare(report, verdict)
}

func (c fitComparison) compare(report *diagnose.Report, verdict fitVerdict) []string {
	tally, cause, err := fitSchedulerTally(harness.Scheduled(verdict.pod).Message)
	if err != nil {
		return []string{err.Error()}
	}
	if cause != "" {
		c.seen[string(cause)]++
		return fitDiffer("cause", report.Cause, cause)
	}
	faults := c.filterFaults(report, verdict, tally)
	if len(verdict.feasible) > 0 {
		return faults
	}
	// With no feasible node the extender had no say, so the message is one that users would get.
	if report.Scheduler != nil && report.Scheduler.Disagreement != "" {
		faults = append(faults, "the report doubts itself: "+report.Scheduler.Disagreement)
	}
	return append(faults, c.preemptionFaults(report, verdict.victims)...)
}

func (c fitComparison) filterFaults(report *diagnose.Report, verdict fitVerdict, theirs map[string]int) []string {
	var fits []string
	ours := map[string]int{}
	for _, node := range report.Nodes {
		if len(node.Blockers) == 0 {
			fits = append(fits, node.Name)
		}
		for reason := range fitFirstReasons(node.Blockers) {
			ours[reason]++
		}
	}
	c.seen["feasible"] += len(verdict.feasible)
	for reason, count := range theirs {
		c.seen[reason] += count
	}
	if fitNamesItsNodes(verdict.pod) {
		// We give reasons for the skipped nodes too, so the scheduler's need only be among ours.
		delete(theirs, fitSkipped)
		for reason := range ours {
			ours[reason] = min(ours[reason], theirs[reason])
		}
		maps.DeleteFunc(ours, func(_ string, count int) bool { return count == 0 })
	}
	return slices.Concat(
		fitDiffer("feasible nodes", slices.Sorted(slices.Values(fits)), slices.Sorted(slices.Values(verdict.feasible))),
		fitDiffer("first reasons", ours, theirs))
}

func (c fitComparison) preemptionFaults(report *diagnose.Report, victims map[string]fitVictims) []string {
	describe := func(pods []string, violations int) string {
		return fmt.Sprintf("%v against %d budgets", slices.Sorted(slices.Values(pods)), violations)
	}
	ours, theirs := map[string]string{}, map[string]string{}
	for _, candidate := range report.Preemption.Candidates {
		ours[candidate.Node] = describe(candidate.Victims, candidate.BudgetViolations)
	}
	for node, chosen := range victims {
		var pods []string
		for _, pod := range chosen.Pods {
			pods = append(pods, c.names[pod.UID])
		}
		theirs[node] = describe(pods, chosen.NumPDBViolations)
		c.seen["victims"] += len(pods)
		c.seen["budget violations"] += chosen.NumPDBViolations
	}
	return slices.Concat(fitDiffer("preemption", report.Preemption.Possible, len(victims) > 0), fitDiffer("victims", ours, theirs))
}

// fitDiffer compares by printed form, in which maps are sorted and nil is empty.
func fitDiffer[T any](what string, ours, theirs T) []string {
	if fmt.Sprint(ours) == fmt.Sprint(theirs) {
		return nil
	}
	return []string{fmt.Sprintf("%s: we say %v, the scheduler %v", what, ours, theirs)}
}

// fitSave writes a cluster in the form that the plugin's -f reads.
func fitSave(t *testing.T, name string, objects []harness.Object) string {
	for _, obj := range objects {
		obj.SetManagedFields(nil)
	}
	data, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	harness.Must(t, err)
	path := filepath.Join(harness.Root(), ".tools", "failures", name)
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	harness.Must(t, os.WriteFile(path, data, 0o600))
	return path
}
