package bus_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/bus"
)

func values(t *testing.T, store *bus.Store) map[string]string {
	t.Helper()
	records, err := store.List(t.Context())
	must(t, err)
	found := map[string]string{}
	for _, r := range records {
		found[r.Key] = string(r.Value)
	}
	return found
}

func TestEmbeddedServerKeepsRecordsInItsFolder(t *testing.T) {
	config := bus.Config{StoreDir: t.TempDir()}
	before := connect(t, config)
	store := before.Store("a cluster/with a long name")
	put := func(key, value string, revision uint64) bus.Record {
		revision, err := store.Put(t.Context(), bus.Record{Key: key, Value: []byte(value), Revision: revision})
		must(t, err)
		return bus.Record{Key: key, Revision: revision}
	}
	put("made", "kept", 0)
	put("with/slash", "kept", 0)
	stale := put("changed", "old", 0)
	put("changed", "new", stale.Revision)
	must(t, store.Delete(t.Context(), put("deleted", "gone", 0)))
	if _, err := store.Put(t.Context(), stale); err == nil || store.Delete(t.Context(), stale) == nil {
		t.Error("a stale write went through")
	}
	before.Close()

	want := map[string]string{"made": "kept", "with/slash": "kept", "changed": "new"}
	if diff := cmp.Diff(want, values(t, connect(t, config).Store("a cluster/with a long name"))); diff != "" {
		t.Errorf("after a restart (-want +got):\n%s", diff)
	}
}

// The layout is a stored format: a later release must open it too.
func TestEmbeddedServerOpensAReleasedFolder(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "records"), 0o700))
	for name, content := range map[string]string{"prod.memory.json": `{"version":1}`, "partial": `{"ver`, "._prod.memory.json": "a Mac's"} {
		must(t, os.WriteFile(filepath.Join(dir, "records", name), []byte(content), 0o600))
	}
	if diff := cmp.Diff(map[string]string{"memory": `{"version":1}`}, values(t, connect(t, bus.Config{StoreDir: dir}).Store("prod"))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEmbeddedServerReportsARecordThatItCannotSave(t *testing.T) {
	dir := t.TempDir()
	b := connect(t, bus.Config{StoreDir: dir})
	obstacle := filepath.Join(dir, "records")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	_, putErr := b.Store("prod").Put(t.Context(), bus.Record{Key: "a"})
	for _, err := range []error{putErr, b.Ready(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("want an error that names the folder, got %v", err)
		}
	}

	must(t, os.Remove(obstacle))
	_, err := b.Store("prod").Put(t.Context(), bus.Record{Key: "b"})
	must(t, err)
	must(t, b.Ready(t.Context()))
}

func TestEmbeddedServerSkipsStrayFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "records", "old.json"), 0o700))
	files := map[string]string{"prod.lease copy.json": "", "100%.json": "", "dump.json": strings.Repeat("x", 2<<20), "prod.memory.json": "kept"}
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, "records", name), []byte(content), 0o600))
	}
	var log strings.Builder
	b := connect(t, bus.Config{StoreDir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	if diff := cmp.Diff(map[string]string{"memory": "kept"}, values(t, b.Store("prod"))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, stray := range []string{"old.json", "prod.lease copy.json", "100%.json", "dump.json"} {
		if !strings.Contains(log.String(), stray) {
			t.Errorf("the log doesn't name %s:\n%s", stray, &log)
		}
	}
}

func TestEmbeddedMemoryDoesNotGrowWithWrites(t *testing.T) {
	const kib = 1 << 10
	liveKiB := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc / kib)
	}
	b := connect(t, bus.Config{StoreDir: t.TempDir()})
	handled := consume(t, b, "prod")
	record := bus.Record{Key: "lease", Value: make([]byte, 8*kib)}
	var sizes []int
	for round := range 8 {
		for i := range 64 {
			var err error
			record.Revision, err = b.Store("prod").Put(t.Context(), record)
			must(t, err)
			must(t, b.Publish(t.Context(), signal("prod", fmt.Sprint(round, i, strings.Repeat("x", 8*kib)))))
			next(t, handled)
		}
		sizes = append(sizes, liveKiB())
	}
	if slices.Max(sizes)-sizes[0] > kib {
		t.Errorf("the live heap after each MiB written: %v KiB", sizes)
	}
}
