package plugin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// recordedAsk is a question of a scenario's case.json, with the answer that it must get.
type recordedAsk struct {
	Args            []string
	Expect          map[string]any
	Reject          []any
	Says, NeverSays []string
}

func run(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	if status := Run(t.Context(), append([]string{"kubectl-whypending"}, args...), Streams{strings.NewReader(stdin), &out, &errs}); status != 0 {
		t.Fatalf("%v: exit status %d: %s", args, status, &errs)
	}
	return out.String()
}

func forEachScenario(t *testing.T, test func(t *testing.T, cluster string, asks []recordedAsk)) {
	cases, _ := filepath.Glob("../../testdata/scenarios/*/case.json")
	if len(cases) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var scenario struct{ Asks []recordedAsk }
			text, err := os.ReadFile(path)
			if err != nil || json.Unmarshal(text, &scenario) != nil || len(scenario.Asks) == 0 {
				t.Fatalf("can't read the asks of %s: %v", path, err)
			}
			test(t, filepath.Join(filepath.Dir(path), "cluster.yaml"), scenario.Asks)
		})
	}
}

func TestScenarios(t *testing.T) {
	forEachScenario(t, func(t *testing.T, cluster string, asks []recordedAsk) {
		for _, ask := range asks {
			t.Run(strings.Join(ask.Args, " "), func(t *testing.T) { ask.check(t, cluster) })
		}
	})
}

func (ask recordedAsk) check(t *testing.T, cluster string) {
	args := slices.Concat(ask.Args, []string{"-f", cluster})
	text, raw := run(t, "", args...), run(t, "", append(args, "-o", "json")...)
	var answer struct{ Reports []map[string]any }
	if err := json.Unmarshal([]byte(raw), &answer); err != nil || len(answer.Reports) != 1 {
		t.Fatalf("want one report, got (%v):\n%s", err, text)
	}
	report := answer.Reports[0]
	for key, want := range ask.Expect {
		if !matches(want, report[key]) {
			t.Errorf("%s: want %v, got %v", key, want, report[key])
		}
	}
	for _, rejected := range ask.Reject {
		if matches(rejected, report) {
			t.Errorf("must not match %v", rejected)
		}
	}
	for _, words := range ask.Says {
		if !strings.Contains(text, words) {
			t.Errorf("the text lacks %q:\n%s", words, text)
		}
	}
	for _, words := range ask.NeverSays {
		if strings.Contains(text+raw, words) {
			t.Errorf("the output holds %q", words)
		}
	}
}

// matches reports whether got has all that want has. An empty list wants none, and
// {"oneOf": [...]} wants any of its values.
func matches(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		if values, ok := want["oneOf"].([]any); ok {
			return slices.ContainsFunc(values, func(value any) bool { return cmp.Equal(value, got) })
		}
		fields, ok := got.(map[string]any)
		for key, value := range want {
			ok = ok && matches(value, fields[key])
		}
		return ok
	case []any:
		items, _ := got.([]any)
		for _, wanted := range want {
			if !slices.ContainsFunc(items, func(item any) bool { return matches(wanted, item) }) {
				return false
			}
		}
		return len(want) > 0 || len(items) == 0
	default:
		return want == got
	}
}

func TestSnapshotsGiveTheSameAnswers(t *testing.T) {
	forEachScenario(t, func(t *testing.T, cluster string, asks []recordedAsk) {
		snapshot := run(t, "", "snapshot", "-f", cluster)
		if again := run(t, run(t, snapshot, "snapshot", "-f", "-", "-o", "json"), "snapshot", "-f", "-"); again != snapshot {
			t.Errorf("a snapshot of a snapshot differs:\n%s", cmp.Diff(snapshot, again))
		}
		for _, ask := range asks {
			answer := func(file string) string {
				return run(t, snapshot, slices.Concat(ask.Args, []string{"-o", "json", "-f", file})...)
			}
			if diff := cmp.Diff(answer(cluster), answer("-")); diff != "" {
				t.Errorf("%v (-recording +snapshot):\n%s", ask.Args, diff)
			}
		}
	})
}
