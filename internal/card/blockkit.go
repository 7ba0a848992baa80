package card

import (
	"fmt"
	"strings"

	"github.com/slack-go/slack"
)

// Blocks renders a card that fits. id becomes the first block's ID, and may be empty.
func (c Card) Blocks(id string) []slack.Block {
	var blocks []slack.Block
	for _, b := range c {
		buttons := b.elements(len(blocks))
		if b.Kind == Actions {
			blocks = append(blocks, slack.NewActionBlock("", buttons...))
			continue
		}
		for _, text := range b.mrkdwn() {
			// Verbatim stops Slack from making links and pings of bare URLs and @here.
			object := &slack.TextBlockObject{Type: slack.MarkdownType, Text: text, Verbatim: true}
			switch {
			case b.Kind == Aside:
				blocks = append(blocks, slack.NewContextBlock(id, object))
			case len(buttons) > 0:
				blocks = append(blocks, slack.NewSectionBlock(object, nil, slack.NewAccessory(buttons[0]), slack.SectionBlockOptionBlockID(id)))
			default:
				blocks = append(blocks, slack.NewSectionBlock(object, nil, nil, slack.SectionBlockOptionBlockID(id)))
			}
			id, buttons = "", nil
		}
	}
	return blocks
}

func (b Block) elements(position int) []slack.BlockElement {
	elements := make([]slack.BlockElement, len(b.Buttons))
	for i, button := range b.Buttons {
		actionID := fmt.Sprintf("%s.%d.%d", button.Action, position, i)
		elements[i] = slack.NewButtonBlockElement(actionID, button.Value, Label(button.Label, maxLabel))
	}
	return elements
}

// Label is a plain-text object of at most limit bytes.
func Label(text string, limit int) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.PlainTextType, Text: Clip(printable(text), limit), Emoji: new(false)}
}

// Notification is the text that goes with the blocks, for push messages and screen readers.
func (c Card) Notification() string { return c[:min(1, len(c))].Fallback() }

// Fallback is the whole card as one text, for when Slack refuses its blocks.
func (c Card) Fallback() string {
	var bare Card
	for _, b := range c {
		b.Buttons = nil
		bare = append(bare, b)
	}
	var texts []string
	for _, b := range bare.fit(textBudget) {
		texts = append(texts, b.mrkdwn()...)
	}
	return strings.Join(texts, "\n")
}
