package bus_test

import (
	"fmt"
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
	store := connect(t, bus.Config{StoreDir: dir}).Store("prod")
	must(t, os.RemoveAll(filepath.Join(dir, "records")))
	if _, err := store.Put(t.Context(), bus.Record{Key: "a"}); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("want an error that names the folder, got %v", err)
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
