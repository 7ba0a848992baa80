// Package printer stands in for Slack when the bot has no token.
package printer

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/whypending/whypending/chat"
)

// Printer is an incident.Poster that prints what would be posted.
type Printer struct {
	mu  sync.Mutex
	out io.Writer
}

// printedTS matches what rand.Text gives, and no timestamp of Slack's.
var printedTS = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// Printed reports whether a Printer made the reference, so that Slack has no such message.
func Printed(r chat.Ref) bool { return printedTS.MatchString(r.TS) }

// New returns a Printer that writes to out.
func New(out io.Writer) *Printer { return &Printer{out: out} }

// Print shows a message that belongs to no channel, such as the answer to a command.
func (p *Printer) Print(m chat.Message) error { return p.write("", "", m) }

// Post implements incident.Poster.
func (p *Printer) Post(_ context.Context, channel, mark string, m chat.Message) (chat.Ref, error) {
	return chat.Ref{Channel: channel, TS: rand.Text(), Mark: mark}, p.Print(m)
}

// Reply implements incident.Poster.
func (p *Printer) Reply(_ context.Context, parent chat.Ref, mark string, m chat.Message) (chat.Ref, error) {
	return chat.Ref{Channel: parent.Channel, TS: rand.Text(), Mark: mark}, p.write("  ↳ ", "    ", m)
}

// Update implements incident.Poster.
func (p *Printer) Update(_ context.Context, _ chat.Ref, m chat.Message) error {
	return p.write("(edited) ", "", m)
}

// Find implements incident.Poster. What was printed can't be read back, so it finds nothing.
func (p *Printer) Find(context.Context, string, string, time.Time) (chat.Ref, bool, error) {
	return chat.Ref{}, false, nil
}

// FindReply implements incident.Poster, and finds nothing.
func (p *Printer) FindReply(context.Context, chat.Ref, string) (chat.Ref, bool, error) {
	return chat.Ref{}, false, nil
}

func (p *Printer) write(prefix, indent string, m chat.Message) error {
	var text strings.Builder
	for line := range strings.SplitSeq(m.String(), "\n") {
		text.WriteString(strings.TrimRight(prefix+line, " ") + "\n")
		prefix = indent
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := io.WriteString(p.out, text.String()+"\n"); err != nil {
		return fmt.Errorf("%w (%w)", &chat.Error{Kind: chat.NeedsOperator, Method: "terminal", Code: "write_failed", RetryAfter: time.Minute}, err)
	}
	return nil
}
