package card

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/slack-go/slack/slackutilsx"
)

const fence = "```"

var (
	// Slack has no escape for its style marks, so look-alikes stand in for them.
	styleMarks = strings.NewReplacer("*", "∗", "~", "∼", "`", "ˋ")
	// An underscore inside a word opens no italics, and label values are full of those.
	openingUnderscore = regexp.MustCompile(`(^|[^\p{L}\p{N}])_`)
	userID            = regexp.MustCompile(`^[UW][A-Z0-9]{2,20}$`)
	groupID           = regexp.MustCompile(`^S[A-Z0-9]{2,20}$`)
	unixSeconds       = regexp.MustCompile(`^\d{1,12}$`)
)

// printable keeps text on one line, and free of terminal escapes and changes of direction.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, s)
}

func escapeProse(s string) string {
	s = styleMarks.Replace(slackutilsx.EscapeMessage(printable(s)))
	if !strings.Contains(s, "_") {
		return s // The pattern is slow, and each line is escaped several times while a card is fitted.
	}
	return openingUnderscore.ReplaceAllString(s, "${1}ˍ")
}

func escapeFixed(s string) string {
	return strings.ReplaceAll(slackutilsx.EscapeMessage(printable(s)), fence, "ˋˋˋ")
}

func (s Span) mrkdwn() string {
	switch {
	case s.Text == "":
		return ""
	case s.Style == StyleBold:
		return "*" + escapeProse(s.Text) + "*"
	case s.Style == StyleCode:
		return "`" + strings.ReplaceAll(escapeFixed(s.Text), "`", "ˋ") + "`"
	case s.Style == StyleLink && isWebURL(s.Target):
		target := strings.NewReplacer("|", "%7C", " ", "%20").Replace(s.Target)
		return "<" + slackutilsx.EscapeMessage(target) + "|" + escapeProse(s.Text) + ">"
	case s.Style == StyleMention && userID.MatchString(s.Target):
		return "<@" + s.Target + ">"
	case s.Style == StyleMention && groupID.MatchString(s.Target):
		return "<!subteam^" + s.Target + ">"
	case s.Style == StyleTime && unixSeconds.MatchString(s.Target):
		return "<!date^" + s.Target + "^{date_short_pretty} {time}|" + escapeProse(s.Text) + ">"
	}
	return escapeProse(s.Text)
}

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

func (l Line) raw() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
	}
	return text.String()
}

func (b Block) lineMrkdwn(l Line) string {
	if b.fixedWidth() {
		return escapeFixed(l.raw())
	}
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.mrkdwn())
	}
	return text.String()
}

func (b Block) omission() string { return fmt.Sprintf("… and %d more", b.Omitted) }

// mrkdwn renders a block as texts that each fit a section, breaking only between lines.
func (b Block) mrkdwn() []string {
	lines := make([]string, 0, len(b.Lines)+1)
	for _, line := range b.Lines {
		lines = append(lines, b.lineMrkdwn(line))
	}
	if b.Omitted > 0 {
		lines = append(lines, b.omission())
	}
	texts := pack(lines, maxChunk)
	for i, text := range texts {
		if b.fixedWidth() {
			text = fence + "\n" + text + "\n" + fence
		}
		if i == 0 && b.Title != "" {
			text = Bold(b.Title).mrkdwn() + "\n" + text
		}
		texts[i] = text
	}
	return texts
}

// pack joins lines into texts of at most limit bytes, and leaves out blank ones, which Slack refuses.
func pack(lines []string, limit int) []string {
	var texts []string
	for len(lines) > 0 {
		n, size := 1, len(lines[0])
		for ; n < len(lines) && size+1+len(lines[n]) <= limit; n++ {
			size += 1 + len(lines[n])
		}
		if text := strings.Join(lines[:n], "\n"); strings.TrimSpace(text) != "" {
			texts = append(texts, text)
		}
		lines = lines[n:]
	}
	return texts
}
