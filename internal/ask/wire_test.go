package ask

import (
	"testing"

	"github.com/whypending/whypending/internal/compat"
)

func TestVersion1SamplesOpenWhole(t *testing.T) {
	compat.SamplesOpenWhole(t, "testdata/request-v1*.json", compat.Unmarshal[forwarded])
	compat.SamplesOpenWhole(t, "testdata/reply-v1*.json", compat.Unmarshal[reply])
}
