package redact

import (
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
)

// Whatever words stand around a hidden name or value, it goes.
func FuzzText(f *testing.F) {
	state := build.State(build.Node("a", "cpu=4", "", "team=zq7:NoSchedule"), build.Pod("zq7", "", build.On("a")))
	r := New(state, func(string) bool { return false }, true)
	f.Add("held by", "and 3 more")
	f.Add("taint {a: b}, example.com/gpu", "x=y:NoExecute}")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, "zq7") {
			return
		}
		for _, secret := range []string{"shop/zq7", "(shop/zq7).", "team=zq7", "gone=zq7:NoSchedule", "taint {team: zq7}"} {
			if got := r.text(before + " " + secret + " " + after); strings.Contains(got, "zq7") {
				t.Errorf("%s shows in %q", secret, got)
			}
		}
	})
}
