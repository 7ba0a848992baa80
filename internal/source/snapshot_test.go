package source

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestSnapshotHoldsNoSecrets(t *testing.T) {
	const path = "testdata/secrets.yaml"
	var snapshot Snapshot
	var out strings.Builder
	if err := new(Files).Read([]string{path}, &snapshot); err != nil {
		t.Fatal(err)
	}
	if err := snapshot.WriteYAML(&out, time.Now()); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("a secret is left in:\n%s", &out)
	}
	for _, kept := range regexp.MustCompile(`kept-\d`).FindAllString(mustRead(t, path), -1) {
		if !strings.Contains(out.String(), kept) {
			t.Errorf("%s is gone", kept)
		}
	}
}

func TestVersion1SnapshotOpensWhole(t *testing.T) {
	const want = "Node /n1, NodePool /spot, Pod a/p, PodDisruptionBudget: no permission to list poddisruptionbudgets.policy"
	takenAt := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	frozen := mustRead(t, "testdata/snapshot-v1.yaml")
	var snapshot Snapshot
	if err := (&Files{Stdin: strings.NewReader(frozen)}).Read([]string{"-"}, &snapshot); err != nil {
		t.Fatal(err)
	}
	rewritten := func(write func(io.Writer, time.Time) error) string {
		var out strings.Builder
		if err := write(&out, takenAt); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for name, text := range map[string]string{"frozen": frozen, "YAML": rewritten(snapshot.WriteYAML), "JSON": rewritten(snapshot.WriteJSON)} {
		files, store := Files{Stdin: strings.NewReader(text)}, newMemory()
		if err := files.Read([]string{"-"}, store); err != nil || store.String() != want || !files.TakenAt.Equal(takenAt) {
			t.Errorf("%s: read %q, taken at %s, error %v", name, store, files.TakenAt, err)
		}
	}
}
