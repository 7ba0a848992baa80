package card

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> <@U1> <https://x|y>": "&lt;!channel&gt; &lt;@U1&gt; &lt;https://x|y&gt;",
		"a &amp; b":                      "a &amp;amp; b",
		"*bold* ~gone~ `code` _lean_":    "∗bold∗ ∼gone∼ ˋcodeˋ ˍlean_",
		"pool=general_purpose_2":         "pool=general_purpose_2",
		"> quoted\nnext\x1b[2J\u202e":    "&gt; quoted next[2J",
	} {
		if got := Text(text).mrkdwn(); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyWellFormedTargetsBecomeLive(t *testing.T) {
	for _, test := range []struct {
		span Span
		want string
	}{
		{Span{"x", StyleMention, "U012AB"}, "<@U012AB>"},
		{Span{"x", StyleMention, "S012AB"}, "<!subteam^S012AB>"},
		{Span{"x", StyleMention, "U1><!here"}, "x"},
		{Span{"a>b", StyleLink, "https://g.example/d?a=1&b=|>"}, "<https://g.example/d?a=1&amp;b=%7C&gt;|a&gt;b>"},
		{Span{"x", StyleLink, "!channel"}, "x"},
		{Span{"x", StyleLink, "javascript:alert(1)"}, "x"},
		{Span{"x", StyleTime, "1><!here"}, "x"},
	} {
		if got := test.span.mrkdwn(); got != test.want {
			t.Errorf("%+v became %q, want %q", test.span, got, test.want)
		}
	}
}

func TestCutRowsAreCounted(t *testing.T) {
	rows := slices.Repeat([]string{"node-00000  8000m  2000m  4×1500m"}, 5000)
	table := Card{{Kind: Table, Lines: Lines(rows...)}}.Fit().Fit()[0]
	if len(table.Lines) < 200 || len(table.Lines)+table.Omitted != len(rows) {
		t.Errorf("shows %d rows and counts %d more, of %d", len(table.Lines), table.Omitted, len(rows))
	}
}

func TestScriptIsWholeOrAbsent(t *testing.T) {
	for command, shown := range map[string]bool{
		`kubectl patch deploy/x -p '{"a":"<b&c>"}' && echo *_~`: true,
		"kubectl " + strings.Repeat("x", 2500):                  true,
		"kubectl " + strings.Repeat("x", 3000):                  false,
		"kubectl label '```'":                                   false,
		"kubectl label 'a\tb'":                                  false,
	} {
		var texts []string
		for _, b := range (Card{{Kind: Script, Lines: Lines("kubectl cordon a", command)}}).Fit() {
			texts = append(texts, b.mrkdwn()...)
		}
		text := html.UnescapeString(strings.Join(texts, "\n"))
		if whole := strings.Contains(text, "kubectl cordon a\n"+command+"\n"); whole != shown || !whole && strings.Contains(text, "cordon") {
			t.Errorf("%.40q: shown should be %t, got %.200q", command, shown, text)
		}
	}
}

func FuzzFit(f *testing.F) {
	f.Add("plain", uint16(1), uint8(1))
	f.Add("<!channel> ``` *x*\x1b", uint16(4000), uint8(70))
	f.Add(strings.Repeat("&é", 3000), uint16(20), uint8(5))
	live := regexp.MustCompile(`<|>`)
	f.Fuzz(func(t *testing.T, text string, lines uint16, blocks uint8) {
		var c Card
		for i := range int(blocks) % 80 {
			kind := []Kind{Prose, Table, Script, Aside}[i%4]
			line := Line{Bold(text), Text(text), Code(text)}
			c = append(c, Block{Kind: kind, Rank: Rank(i % 3), Title: text, Lines: slices.Repeat([]Line{line}, int(lines)%300)})
		}
		c = c.Fit()
		total := 0
		for _, b := range c {
			for _, rendered := range b.mrkdwn() {
				total += len(rendered)
				if len(rendered) > 3000 || live.MatchString(rendered) || !utf8.ValidString(rendered) {
					t.Fatalf("unfit for a section: %q", rendered)
				}
			}
		}
		if total > blockBudget.bytes || len(c.Blocks("")) > 50 || len(c.Fallback()) > 4000 {
			t.Fatalf("%d bytes in %d blocks, fallback %d bytes", total, len(c.Blocks("")), len(c.Fallback()))
		}
		if strings.ContainsFunc(c.String(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Fatalf("a control character reaches the terminal: %q", c.String())
		}
	})
}
