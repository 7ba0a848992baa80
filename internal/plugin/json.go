package plugin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/whypending/whypending/diagnose"
)

func writeJSON(w io.Writer, answer *diagnose.Answer) error {
	if answer.Reports == nil {
		answer.Reports = []*diagnose.Report{}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(answer); err != nil {
		return err
	}
	// The encoder escapes only ASCII's controls, and terminals obey others too.
	out := bufio.NewWriter(w)
	for rest := text.Bytes(); len(rest) > 0; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && steersTerminal(r) })
		if at < 0 {
			_, _ = out.Write(rest) // Flush reports the error.
			break
		}
		r, size := utf8.DecodeRune(rest[at:])
		fmt.Fprintf(out, `%s\u%04x`, rest[:at], r)
		rest = rest[at+size:]
	}
	return out.Flush()
}
