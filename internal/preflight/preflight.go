// Package preflight is `bot check`: it tries all that the bot needs, and gives the remedy for
// whatever fails. It posts nothing to Slack and changes nothing in the cluster.
package preflight

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/whypending/whypending/internal/config"
)

// result is how a trial went.
type result string

const (
	passed result = "ok"
	// warned is for a bot that works, with a loss.
	warned result = "warn"
	failed result = "FAIL"
)

type finding struct {
	result          result
	subject, detail string
	remedy          string
}

// Run prints a line for each trial. Its error counts the failures, which are already printed.
func Run(ctx context.Context, c *config.Config, out io.Writer) error {
	parts := []struct {
		title string
		check func(context.Context, *config.Config) []finding
	}{{"Kubernetes", checkCluster}, {"NATS", checkNATS}, {"Slack", checkSlack}}

	// Each part can take many seconds to fail, so all start at once.
	pending := make([]chan []finding, len(parts))
	for i, part := range parts {
		pending[i] = make(chan []finding, 1)
		go func() { pending[i] <- part.check(ctx, c) }()
	}
	counts := map[result]int{}
	for i, part := range parts {
		fmt.Fprintln(out, part.title)
		for _, f := range <-pending[i] {
			counts[f.result]++
			fmt.Fprintf(out, "  %-4s  %s: %s\n", f.result, oneLine(f.subject), oneLine(f.detail))
			if f.remedy != "" {
				fmt.Fprintf(out, "        %s\n", oneLine(f.remedy))
			}
		}
	}
	if counts[failed] > 0 {
		return fmt.Errorf("%s failed", count(counts[failed], "check"))
	}
	_, err := fmt.Fprintf(out, "Ready, with %s.\n", count(counts[warned], "warning"))
	return err
}

// oneLine keeps what servers say from steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	default:
		return strconv.Itoa(n) + " " + noun + "s"
	}
}
