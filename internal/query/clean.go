package query

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var (
	// Slack sends a typed nvidia.com/gpu as <http://nvidia.com/gpu|nvidia.com/gpu>.
	labelledLink = regexp.MustCompile(`<[^<>|\s]+\|([^<>]*)>`)
	bareLink     = regexp.MustCompile(`<(?:https?://|mailto:|tel:)([^<>|\s]+)>`)
	entities     = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
	leadingDash  = regexp.MustCompile(`(^|\s)[–—―]`)
)

// unformat undoes Slack's markup.
func unformat(text string) string {
	text = labelledLink.ReplaceAllString(text, "$1")
	text = bareLink.ReplaceAllString(text, "$1")
	return entities.Replace(text)
}

// split gives the words of a command. No Kubernetes name, label or quantity holds a space, a
// quote or an asterisk, so those are only ever decoration.
func split(text string) []string {
	text = leadingDash.ReplaceAllString(norm.NFKC.String(strings.ToValidUTF8(text, "")), "$1--")
	// Inside a word, smart punctuation makes an em dash only from two hyphens.
	text = strings.Map(plain, strings.ReplaceAll(text, "—", "--"))
	var words []string
	for word := range strings.FieldsSeq(text) {
		// Italics and strike-through; names neither start nor end with these.
		if word = strings.Trim(word, "_~"); word != "" {
			words = append(words, word)
		}
	}
	return joinAtEquals(words)
}

func plain(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case r == '`', r == '*', unicode.In(r, unicode.Quotation_Mark, unicode.Cc, unicode.Cf):
		return -1
	case unicode.Is(unicode.Dash, r):
		return '-'
	default:
		return r
	}
}

// joinAtEquals closes up "cpu = 1", "cpu =1" and "cpu= 1".
func joinAtEquals(words []string) []string {
	var joined []string
	for _, word := range words {
		if last := len(joined) - 1; last >= 0 && (strings.HasPrefix(word, "=") || awaitsValue(joined[last], word)) {
			joined[last] += word
		} else {
			joined = append(joined, word)
		}
	}
	return joined
}

// compound lists the changes whose value holds a "=" of its own.
var compound = regexp.MustCompile(`(?i)^(tolerate|selector|label|drain|-+avoid)=`)

// awaitsValue tells "cpu= 1" from "selector=role= cpu=1", where the label's value is empty.
func awaitsValue(word, next string) bool {
	switch {
	case !strings.HasSuffix(word, "="):
		return false
	case strings.Count(word, "=") == 1 && compound.MatchString(word):
		return true
	case strings.HasPrefix(next, "-"):
		// A negative number, and not a flag.
		return len(next) > 1 && unicode.IsDigit(rune(next[1]))
	default:
		return !strings.Contains(next, "=")
	}
}
