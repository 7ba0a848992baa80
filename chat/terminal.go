package chat

import (
	"context"
	"crypto/rand"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Terminal is a Poster that prints what would be posted.
type Terminal struct {
	mu  sync.Mutex
	out io.Writer
}

// printedTS matches what rand.Text gives, and no timestamp of Slack's.
var printedTS = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// Printed reports whether a Terminal made the reference, so that Slack has no such message.
func (r Ref) Printed() bool { return printedTS.MatchString(r.TS) }

// NewTerminal returns a Terminal that writes to out.
func NewTerminal(out io.Writer) *Terminal { return &Terminal{out: out} }

// Print shows a message that belongs to no channel, such as the answer to a command.
func (t *Terminal) Print(m Message) error { return t.write("", "", m) }

// Post implements Poster.
func (t *Terminal) Post(_ context.Context, channel, mark string, m Message) (Ref, error) {
	return Ref{Channel: channel, TS: rand.Text(), Mark: mark}, t.Print(m)
}

// Reply implements Poster.
func (t *Terminal) Reply(_ context.Context, parent Ref, mark string, m Message) (Ref, error) {
	return Ref{Channel: parent.Channel, TS: rand.Text(), Mark: mark}, t.write("  ↳ ", "    ", m)
}

// Update implements Poster.
func (t *Terminal) Update(_ context.Context, _ Ref, m Message) error {
	return t.write("(edited) ", "", m)
}

// Find implements Poster. What was printed can't be read back, so it finds nothing.
func (t *Terminal) Find(context.Context, string, string, time.Time) (Ref, bool, error) {
	return Ref{}, false, nil
}

// FindReply implements Poster, and finds nothing.
func (t *Terminal) FindReply(context.Context, Ref, string) (Ref, bool, error) {
	return Ref{}, false, nil
}

func (t *Terminal) write(prefix, indent string, m Message) error {
	var text strings.Builder
	for line := range strings.SplitSeq(m.String(), "\n") {
		text.WriteString(strings.TrimRight(prefix+line, " ") + "\n")
		prefix = indent
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := io.WriteString(t.out, text.String()+"\n"); err != nil {
		return &Error{Kind: NeedsOperator, Method: "terminal", Code: "write_failed", RetryAfter: longPause, detail: err.Error()}
	}
	return nil
}
