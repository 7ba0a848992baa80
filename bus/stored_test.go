package bus

import (
	"testing"

	"github.com/whypending/whypending/internal/compat"
)

func TestVersion1SamplesOpenWhole(t *testing.T) {
	compat.SamplesOpenWhole(t, "testdata/signal-v1*.json", func(data []byte) (storedSignal, error) {
		signal, err := decodeSignal(data)
		return storedSignal{Version: signalVersion, Signal: signal}, err
	})
	compat.SamplesOpenWhole(t, "testdata/cluster-v1*.json", compat.Unmarshal[storedCluster])
}
