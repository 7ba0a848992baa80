package slacktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Block Kit is read here with types of our own, so that a fault in slack-go can't hide itself.
type (
	textObject struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		Emoji    *bool  `json:"emoji"`
		Verbatim *bool  `json:"verbatim"`
	}
	block struct {
		Type      string            `json:"type"`
		BlockID   string            `json:"block_id"`
		Text      *textObject       `json:"text"`
		Label     *textObject       `json:"label"`
		Hint      *textObject       `json:"hint"`
		Accessory *element          `json:"accessory"`
		Element   *element          `json:"element"`
		Elements  []json.RawMessage `json:"elements"`

		asides  []*textObject
		actions []element
	}
	element struct {
		Type         string      `json:"type"`
		ActionID     string      `json:"action_id"`
		Value        string      `json:"value"`
		InitialValue string      `json:"initial_value"`
		Text         *textObject `json:"text"`
		Placeholder  *textObject `json:"placeholder"`
	}
)

func parseBlocks(raw json.RawMessage) ([]block, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var blocks []block
	err := json.Unmarshal(raw, &blocks)
	for i := range blocks {
		b := &blocks[i]
		for _, item := range b.Elements {
			if b.Type == "context" {
				b.asides = append(b.asides, &textObject{})
				err = errors.Join(err, json.Unmarshal(item, b.asides[len(b.asides)-1]))
			} else {
				b.actions = append(b.actions, element{})
				err = errors.Join(err, json.Unmarshal(item, &b.actions[len(b.actions)-1]))
			}
		}
	}
	return blocks, err
}

func (b block) buttons() []element {
	if b.Accessory != nil {
		return []element{*b.Accessory}
	}
	return b.actions
}

func (b block) texts() []*textObject {
	return slices.DeleteFunc(append([]*textObject{b.Text, b.Label}, b.asides...), func(t *textObject) bool { return t == nil })
}

func show(blocks []block) string {
	lines := make([]string, len(blocks))
	for i, b := range blocks {
		var parts []string
		for _, text := range b.texts() {
			parts = append(parts, text.Text)
		}
		for _, button := range b.buttons() {
			parts = append(parts, "["+button.Text.Text+"]")
		}
		lines[i] = strings.Join(parts, " ")
	}
	return strings.Join(lines, "\n")
}

// checkBlocks returns Slack's error code and the reason, if the blocks break a limit.
func checkBlocks(raw json.RawMessage, maxBlocks int) (string, error) {
	// Slack publishes no total; this is where it has been seen to refuse.
	const maxTotal = 13_200
	blocks, err := parseBlocks(raw)
	problems := []error{err, within("blocks", len(blocks), 0, maxBlocks)}
	ids, total := map[string]bool{}, 0
	for _, b := range blocks {
		if b.BlockID != "" && ids[b.BlockID] {
			problems = append(problems, fmt.Errorf("block_id %q is used twice", b.BlockID))
		}
		ids[b.BlockID] = true
		problems = append(problems, b.check())
		for _, text := range b.texts() {
			total += utf8.RuneCountInString(text.Text)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return "invalid_blocks", err
	}
	return "msg_blocks_too_long", within("all blocks' text", total, 0, maxTotal)
}

func (b block) check() error {
	problems := []error{length("block_id", b.BlockID, 0, 255)}
	switch b.Type {
	case "section":
		problems = append(problems, b.Text.check("section text", 3000))
	case "context":
		problems = append(problems, within("context elements", len(b.asides), 1, 10))
		for _, text := range b.asides {
			problems = append(problems, text.check("context text", 3000))
		}
	case "actions":
		problems = append(problems, within("actions elements", len(b.actions), 1, 25))
	case "input":
		problems = append(problems, b.Label.checkPlain("label", 2000), b.Element.checkInput())
	case "divider":
	default:
		problems = append(problems, fmt.Errorf("block type %q is not modelled", b.Type))
	}
	ids := map[string]bool{}
	for _, button := range b.buttons() {
		if ids[button.ActionID] {
			problems = append(problems, fmt.Errorf("action_id %q is used twice", button.ActionID))
		}
		ids[button.ActionID] = true
		problems = append(problems, button.Text.checkPlain("button text", 75),
			length("action_id", button.ActionID, 1, 255), length("button value", button.Value, 0, 2000))
	}
	return errors.Join(problems...)
}

func (e *element) checkInput() error {
	switch {
	case e == nil:
		return errors.New("an input has no element")
	case e.Placeholder != nil:
		return e.Placeholder.checkPlain("placeholder", 150)
	}
	return nil
}

func (t *textObject) check(what string, limit int) error {
	switch {
	case t == nil:
		return fmt.Errorf("%s is missing", what)
	case t.Type == "mrkdwn" && t.Emoji == nil, t.Type == "plain_text" && t.Verbatim == nil:
		return length(what, t.Text, 1, limit)
	}
	return fmt.Errorf("%s has flags that its type %q doesn't take", what, t.Type)
}

func (t *textObject) checkPlain(what string, limit int) error {
	if t != nil && t.Type != "plain_text" {
		return fmt.Errorf("%s must be plain_text", what)
	}
	return t.check(what, limit)
}

func length(what, text string, least, most int) error {
	return within(what, utf8.RuneCountInString(text), least, most)
}

func within(what string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s: %d is outside %d to %d", what, n, least, most)
	}
	return nil
}
