package printer_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/printer"
)

func TestRepliesAreIndented(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	terminal := printer.New(&out)
	ref, err := terminal.Post(t.Context(), "C1", "a", chat.Notice("alert\x1b[2J"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = terminal.Reply(t.Context(), ref, "b", chat.Notice("one", "two"))
	if err := errors.Join(err, terminal.Update(t.Context(), ref, chat.Notice("resolved"))); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff("alert[2J\n\n  ↳ one\n    two\n\n(edited) resolved\n\n", out.String()); diff != "" {
		t.Error(diff)
	}
}
