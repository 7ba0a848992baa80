package bus

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func FuzzSignal(f *testing.F) {
	f.Add([]byte(`{"version":1,"cluster":"prod","kind":"Snooze","time":"2026-01-02T03:04:05Z","object":{"kind":"Thread","name":"a"},"user":"U1"}`))
	f.Add([]byte(`{"version":1,"kind":"PodBound","object":null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		signal, err := decodeSignal(data)
		if err != nil {
			return
		}
		// Go reads some times that it refuses to write.
		if data, err = json.Marshal(storedSignal{Version: signalVersion, Signal: signal}); err != nil {
			return
		}
		again, err := decodeSignal(data)
		if diff := cmp.Diff(signal, again); diff != "" || err != nil {
			t.Errorf("%s came back changed: %v\n%s", data, err, diff)
		}
	})
}
