package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
)

func TestNearMissTellsASlipFromAnotherValue(t *testing.T) {
	for _, c := range []struct{ key, typed, onNodes, want string }{
		{"tier", "bakend", "backend frontend", "backend"},
		{"tier", "Backend", "backend", "backend"},
		{"disk", "sdd", "hdd ssd", "ssd"},
		{"kubernetes.io/arch", "adm64", "amd64", "amd64"},
		{"kubernetes.io/arch", "arm64", "amd64", ""},
		{"pool", "general_purpose", "general-purpose", "general-purpose"},
		{"pool", "highmem", "high-mem", "high-mem"},
		{"pool", "workers-large-gpu", "workers-large-cpu", ""},
		{"kubernetes.io/arch", "amd46", "amd64", "amd64"},
		{"pool", "wbe", "web", "web"},
		{"kind", "gpu", "cpu", ""},
		{"zone", "eu-1c", "eu-1a eu-1b", ""},
		{"node.kubernetes.io/instance-type", "m5.xlarge", "m5.large", ""},
	} {
		state := build.State()
		for i, value := range strings.Fields(c.onNodes) {
			state.Upsert(build.Node(fmt.Sprint("node-", i), "", c.key+"="+value))
		}
		if _, got, _ := NearMiss(state, c.key, c.typed); got != c.want {
			t.Errorf("%s=%s beside %s: got %q, want %q", c.key, c.typed, c.onNodes, got, c.want)
		}
	}
}

func TestNearMissOfAKey(t *testing.T) {
	state := build.State(build.Node("a", "", "pool.example.com/late=true disktype=true"))
	for typed, want := range map[string]string{
		"disk-type": "disktype", "late": "pool.example.com/late", "pool.example.com/lat": "pool.example.com/late",
		"pool.example.com/gpu": "", "pool.example.com/lost": "",
	} {
		if got, _, _ := NearMiss(state, typed, "true"); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
