package bus_test

import (
	"runtime"
	"testing"

	"github.com/whypending/whypending/bus"
)

// JetStream keeps the block that it writes in memory. However much is written, that is all it keeps.
func TestEmbeddedMemoryIsBounded(t *testing.T) {
	const mib, twoBlocks = 1 << 20, 16
	liveMiB := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // Empties the pools.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc / mib)
	}
	store := connect(t, bus.Config{}).Store("prod")
	record := bus.Record{Key: "lease", Value: make([]byte, mib/16)}
	var sizes []int
	for range 48 {
		for range 16 {
			var err error
			record.Revision, err = store.Put(t.Context(), record)
			must(t, err)
		}
		sizes = append(sizes, liveMiB())
	}
	if grown := sizes[len(sizes)-1] - sizes[0]; grown > twoBlocks {
		t.Errorf("the live heap after each MiB written: %v MiB", sizes)
	}

}
