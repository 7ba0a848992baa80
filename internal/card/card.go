// Package card is a message's content, apart from any medium. Its strings are raw: each
// renderer escapes them, so that no layout code can forget to.
//
// Cards travel between bots as JSON, so the field names are a stored format.
package card

import "strings"

// Card is one message.
type Card []Block

// Kind says how a block is shown.
type Kind string

// The kinds of block.
const (
	Prose Kind = "prose"
	// Aside is small grey text.
	Aside Kind = "aside"
	// Table is fixed-width text that may lose its last rows.
	Table Kind = "table"
	// Script is fixed-width text to be copied. It is shown whole or not at all.
	Script Kind = "script"
	// Actions is a row of buttons.
	Actions Kind = "actions"
)

// Rank says how soon a block is left out of a message that is too long.
type Rank int

// The ranks, from last to first to go.
const (
	Essential Rank = iota
	Important
	Useful
	Extra
)

// Block is a paragraph, a table or a row of buttons.
type Block struct {
	Kind Kind `json:"kind"`
	Rank Rank `json:"rank,omitempty"`
	// Title heads a Prose, Table or Script.
	Title string `json:"title,omitempty"`
	Lines []Line `json:"lines,omitempty"`
	// Omitted counts the lines that were cut from the end.
	Omitted int `json:"omitted,omitempty"`
	// Buttons holds at most one for Prose, which is shown beside the text.
	Buttons []Button `json:"buttons,omitempty"`
}

// Button sends its Action and Value back when it is pressed.
type Button struct {
	Label  string `json:"label"`
	Action string `json:"action"`
	Value  string `json:"value"`
}

// Line is a run of spans.
type Line []Span

// Style says what a span is.
type Style string

// The styles. The zero value is plain text.
const (
	StyleBold    Style = "bold"
	StyleCode    Style = "code"
	StyleLink    Style = "link"
	StyleMention Style = "mention"
	StyleTime    Style = "time"
)

// Span is text in one style.
type Span struct {
	Text  string `json:"text"`
	Style Style  `json:"style,omitempty"`
	// Target is a link's URL, a mention's ID, or a time in Unix seconds.
	Target string `json:"target,omitempty"`
}

// Text is a plain span.
func Text(s string) Span { return Span{Text: s} }

// Bold is a bold span.
func Bold(s string) Span { return Span{Text: s, Style: StyleBold} }

// Code is a fixed-width span.
func Code(s string) Span { return Span{Text: s, Style: StyleCode} }

// Lines makes a plain line of each line of each text, leaving out empty texts.
func Lines(texts ...string) []Line {
	var lines []Line
	for _, text := range texts {
		for line := range strings.Lines(text) {
			lines = append(lines, Line{Text(strings.TrimRight(line, "\r\n"))})
		}
	}
	return lines
}

// Paragraph is a block of prose.
func Paragraph(rank Rank, lines ...Line) Block {
	return Block{Kind: Prose, Rank: rank, Lines: lines}
}

// Note is an aside that is never left out.
func Note(lines ...Line) Block { return Block{Kind: Aside, Lines: lines} }

// Row is a row of buttons.
func Row(buttons ...Button) Block { return Block{Kind: Actions, Buttons: buttons} }

func (b Block) empty() bool {
	if b.Kind == Actions {
		return len(b.Buttons) == 0
	}
	return len(b.Lines) == 0 && b.Omitted == 0
}

func (b Block) fixedWidth() bool { return b.Kind == Table || b.Kind == Script }
