package bus

import (
	"regexp"
	"testing"
)

func FuzzToken(f *testing.F) {
	f.Add("prod", "prod.eu")
	f.Add("a b\r\n>", "=00")
	safe := regexp.MustCompile(`^[A-Za-z0-9_=-]{1,63}$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		if !safe.MatchString(token(a)) || (a == b) != (token(a) == token(b)) {
			t.Errorf("%q gives %q and %q gives %q", a, token(a), b, token(b))
		}
	})
}
