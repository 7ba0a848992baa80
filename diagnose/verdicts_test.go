package diagnose_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/internal/source"
)

type recording struct {
	Seed     int
	Cluster  json.RawMessage
	Verdicts map[string]struct {
		Fits    []string
		Reasons map[string]int
	}
}

func recordings(t *testing.T) (all []recording) {
	file, err := os.Open("../testdata/verdicts/scheduler-1.34.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var r recording
		if err := decoder.Decode(&r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

// Each pod is given the scheduler's tally as its message, so that the product's own comparison judges it.
func TestEveryRecordedVerdictAgreesWithTheScheduler(t *testing.T) {
	judged := 0
	for _, r := range recordings(t) {
		objects, err := source.Decode("recording", bytes.NewReader(r.Cluster))
		if err != nil {
			t.Fatal(err)
		}
		for _, obj := range objects {
			if pod, ok := obj.(*corev1.Pod); ok && pod.Spec.NodeName == "" {
				reasons := r.Verdicts[pod.Namespace+"/"+pod.Name].Reasons
				var items []string
				for _, text := range slices.Sorted(maps.Keys(reasons)) {
					items = append(items, fmt.Sprint(reasons[text], " ", text))
				}
				build.Refused("0/0 nodes are available: " + strings.Join(items, ", ") + ".")(pod)
			}
		}
		answer, err := snapshotOf(objects...).Ask(t.Context(), diagnose.Question{}, diagnose.Options{SkipFixes: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, report := range answer.Reports {
			want, recorded := r.Verdicts[report.Workload.String()]
			if !recorded {
				continue
			}
			judged++
			var fits []string
			for _, n := range report.Nodes {
				if len(n.Blockers) == 0 {
					fits = append(fits, n.Name)
				}
			}
			if diff := cmp.Diff(want.Fits, fits, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("seed %d, %s: nodes that fit (-scheduler +ours):\n%s", r.Seed, report.Workload, diff)
			}
			if len(fits) == 0 && report.Scheduler.Disagreement != "" {
				t.Errorf("seed %d, %s: %s", r.Seed, report.Workload, report.Scheduler.Disagreement)
			}
		}
	}
	if judged != 2000 {
		t.Errorf("judged %d pods, want 2000", judged)
	}
}
