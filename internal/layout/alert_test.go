package layout

import (
	"regexp"
	"testing"

	"github.com/whypending/whypending/internal/card"
)

var onlyAMention = regexp.MustCompile(`^[^<>]*(<(@|!subteam\^)[A-Z0-9]+>)?[^<>]*$`)

func FuzzOwner(f *testing.F) {
	for _, owner := range []string{"U012AB", "<!subteam^S012AB|@sre>", "<!channel>", "U1> <!here"} {
		f.Add(owner)
	}
	f.Fuzz(func(t *testing.T, owner string) {
		if sent := New(card.Note(contacts([]string{owner}, nil)...)).card.Fallback(); !onlyAMention.MatchString(sent) {
			t.Errorf("%q is sent as %q", owner, sent)
		}
	})
}
