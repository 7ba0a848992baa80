// Package layout words and arranges the bot's messages, and what their buttons store.
//
// Package chat re-exports Message, Request, Asker and Action, so their fields and methods are public
// promises. What only the bot does with them is a function here.
package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"

	"github.com/whypending/whypending/internal/card"
)

// Message is laid-out content within Slack's limits. Its JSON form opens in every later release.
type Message struct{ card card.Card }

// New makes a message of as much of the blocks as Slack takes.
func New(blocks ...card.Block) Message { return Message{card.Card(blocks).Fit()} }

// Card is a message's content, for a transport to render.
func Card(m Message) card.Card { return m.card }

// String renders the message for a terminal.
func (m Message) String() string { return m.card.String() }

// age also matches "for 500m CPU", and captures the unit so that it can be told apart.
var age = regexp.MustCompile(`\b(?:for|in|after) (?:\d+[smhd])+\b( (?i:cpu|more|of)\b)?|\b(?:\d+[smhd])+ (?:ago|old)\b`)

// Gist is a hash that is equal for messages that look the same, ages such as "for 12m" aside.
func Gist(m Message) string {
	return hash(age.ReplaceAllFunc(m.encoded(), func(match []byte) []byte {
		if unit := age.FindSubmatch(match)[1]; unit != nil {
			return match
		}
		return nil
	}))
}

func (m Message) encoded() []byte { return []byte(encode(m.card)) }

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) { return m.encoded(), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Message) UnmarshalJSON(data []byte) error {
	var c card.Card
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	*m = New(c...)
	return nil
}

// Notice is a message of plain lines.
func Notice(lines ...string) Message {
	return New(card.Paragraph(card.Essential, card.Lines(lines...)...))
}

// WithNotes adds lines of small print under the message's first paragraph.
func (m Message) WithNotes(notes ...string) Message {
	at := min(1, len(m.card))
	blocks := append(card.Card{}, m.card[:at]...)
	blocks = append(blocks, card.Note(card.Lines(notes...)...))
	return New(append(blocks, m.card[at:]...)...)
}
