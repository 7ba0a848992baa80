package plugin

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"
)

const (
	// maxWidth keeps prose readable on a wide terminal.
	maxWidth         = 110
	progressInterval = 400 * time.Millisecond
)

// style is what an output can show.
type style struct {
	colour bool
	// width is where prose wraps; 0 for never, so that a pipe can be searched.
	width int
}

// styleFor takes a width of 0 for anything but a terminal.
func styleFor(width int, when string) style {
	auto := width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return style{colour: when == "always" || when == "auto" && auto, width: min(width, maxWidth)}
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return maxWidth
}

func (s style) paint(text string, attributes ...color.Attribute) string {
	if !s.colour || len(attributes) == 0 {
		return text
	}
	pen := color.New(attributes...)
	pen.EnableColor()
	return pen.Sprint(text)
}

// steersTerminal is true of characters that could move the cursor or reorder what is shown.
func steersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable makes text from the cluster one harmless line.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			out.WriteByte(' ')
		case steersTerminal(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func printError(w io.Writer, err error) {
	for line := range strings.SplitSeq("error: "+err.Error(), "\n") {
		fmt.Fprintln(w, printable(line))
	}
}

// showProgress redraws one line on a terminal until stop is called. A quick job shows nothing.
func showProgress(w io.Writer, status func() string) (stop func()) {
	if terminalWidth(w) == 0 {
		return func() {}
	}
	return redraw(w, status)
}

func redraw(w io.Writer, status func() string) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for shown := ""; ; {
			select {
			case <-ticker.C:
				shown = status()
				fmt.Fprint(w, "\r", shown)
			case <-quit:
				if shown != "" {
					fmt.Fprint(w, "\r", strings.Repeat(" ", len(shown)), "\r")
				}
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
