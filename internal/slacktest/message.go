package slacktest

import (
	"encoding/json"
	"html"
	"slices"
	"strings"
	"time"
)

// Message is a message as it stands now.
type Message struct {
	Channel, TS, ThreadTS string
	// OnlyFor is the user who alone sees an ephemeral message.
	OnlyFor string
	Posted  time.Time
	Edits   int
	// Text and Blocks are as they were sent.
	Text   string
	Blocks json.RawMessage

	metadata *metadata
	// origin is the command or click whose response URL made the message.
	origin string
}

type metadata struct {
	EventType    string          `json:"event_type"`
	EventPayload json.RawMessage `json:"event_payload,omitempty"`
}

// Raw is everything that was sent for the message, with Slack's escapes left in.
func (m Message) Raw() string {
	lines := []string{m.Text, m.mrkdwn()}
	for _, button := range m.buttons() {
		lines = append(lines, button.Value)
	}
	return strings.Join(lines, "\n")
}

// String is what a reader sees: mrkdwn with its entities decoded, and buttons in brackets.
func (m Message) String() string { return html.UnescapeString(m.mrkdwn()) }

// Contains reports whether a reader sees all the texts.
func (m Message) Contains(texts ...string) bool {
	seen := m.String()
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(seen, text) })
}

func (m Message) mrkdwn() string {
	blocks, _ := parseBlocks(m.Blocks)
	if len(blocks) == 0 {
		return m.Text
	}
	return show(blocks)
}

func (m Message) buttons() []element {
	blocks, _ := parseBlocks(m.Blocks)
	var buttons []element
	for _, b := range blocks {
		buttons = append(buttons, b.buttons()...)
	}
	return buttons
}

func (m Message) topLevelIn(channelID string) bool {
	return m.Channel == channelID && m.ThreadTS == "" && m.OnlyFor == ""
}

// wireMessage is a message as the Web API returns it.
type wireMessage struct {
	Type     string          `json:"type"`
	TS       string          `json:"ts"`
	ThreadTS string          `json:"thread_ts,omitempty"`
	BotID    string          `json:"bot_id"`
	Text     string          `json:"text"`
	Blocks   json.RawMessage `json:"blocks,omitempty"`
	Metadata *metadata       `json:"metadata,omitempty"`
}

func (m Message) wire(withPayload bool) wireMessage {
	w := wireMessage{Type: "message", TS: m.TS, ThreadTS: m.ThreadTS, BotID: botID, Text: m.Text, Blocks: m.Blocks, Metadata: m.metadata}
	if m.metadata != nil && !withPayload {
		w.Metadata = &metadata{EventType: m.metadata.EventType}
	}
	return w
}
