package chat

import (
	"context"
	"errors"

	"github.com/slack-go/slack"

	"github.com/whypending/whypending/internal/layout"
)

const (
	markEvent = "whypending_message"
	markField = "mark"
	// The mark is also a block's ID, because Slack may drop metadata with only a warning.
	markBlock = "whypending:"
)

var errNoTimestamp = errors.New("the reply names no message")

// Ref locates a posted message.
type Ref struct {
	// Channel is the channel's ID, even if the message was posted to a name.
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	Mark    string `json:"mark,omitempty"`
}

// Post sends a top-level message to a channel, given by ID or name.
//
// Slack has no idempotent post, so a message can carry a mark, a unique string of at most 200
// bytes. After a crash or an Uncertain error, Find the mark before posting again.
func (c *Client) Post(ctx context.Context, channel, mark string, m Message) (Ref, error) {
	ref, _, err := c.post(ctx, channel, mark, m)
	if err == nil && ref.Channel != channel {
		c.channelIDs.Store(channel, ref.Channel)
	}
	return ref, err
}

// Reply sends a message to parent's thread. It fails with Gone if parent was deleted.
func (c *Client) Reply(ctx context.Context, parent Ref, mark string, m Message) (Ref, error) {
	ref, posted, err := c.post(ctx, parent.Channel, mark, m, slack.MsgOptionTS(parent.TS))
	if err != nil || posted.Timestamp == "" || posted.ThreadTimestamp != "" {
		return ref, err
	}
	// Slack puts a reply to a deleted message at the top level. If it can't be taken back, it
	// is only a stray message, and the caller still has to post anew.
	_ = c.call(ctx, lane{method: methodDelete}, func(ctx context.Context) error {
		_, _, err := c.api.DeleteMessageContext(ctx, ref.Channel, ref.TS)
		return err
	})
	return Ref{}, &Error{Kind: Gone, Method: methodPost, Code: "thread_not_found"}
}

func (c *Client) post(ctx context.Context, channel, mark string, m Message, extra ...slack.MsgOption) (Ref, slack.Message, error) {
	ref := Ref{Mark: mark}
	var posted slack.Message
	if mark != "" {
		extra = append(extra, slack.MsgOptionMetadata(slack.SlackMetadata{
			EventType: markEvent, EventPayload: map[string]any{markField: mark},
		}))
	}
	err := c.send(ctx, c.postLane(channel), mark, m, func(ctx context.Context, content slack.MsgOption) (err error) {
		ref.Channel, ref.TS, posted, err = c.api.PostMessageWithResponseContext(ctx, channel, slack.MsgOptionCompose(extra...), content)
		if err == nil && ref.TS == "" {
			return errNoTimestamp
		}
		return err
	})
	if err != nil {
		return Ref{}, posted, err
	}
	return ref, posted, nil
}

// postLane counts posts to a channel's name and replies to its ID together.
func (c *Client) postLane(channel string) lane {
	return lane{method: methodPost, channel: c.knownID(channel)}
}

func (c *Client) knownID(channel string) string {
	known, _ := c.channelIDs.Load(channel)
	if id, ok := known.(string); ok {
		return id
	}
	return channel
}

// Update replaces a message's content. It is safe to repeat.
func (c *Client) Update(ctx context.Context, ref Ref, m Message) error {
	return c.send(ctx, lane{method: methodUpdate}, ref.Mark, m, func(ctx context.Context, content slack.MsgOption) error {
		_, _, _, err := c.api.UpdateMessageContext(ctx, ref.Channel, ref.TS, content)
		return err
	})
}

// send tries a message as blocks and, if Slack refuses those, as text.
func (c *Client) send(ctx context.Context, l lane, mark string, m Message, do func(context.Context, slack.MsgOption) error) error {
	try := func(text string, blocks ...slack.Block) error {
		return c.call(ctx, l, func(ctx context.Context) error {
			return do(ctx, slack.MsgOptionCompose(
				slack.MsgOptionText(text, false), slack.MsgOptionBlocks(blocks...), slack.MsgOptionParse(false),
				slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl()))
		})
	}
	blockID := ""
	if mark != "" {
		blockID = markBlock + mark
	}
	err := try(layout.Card(m).Notification(), layout.Card(m).Blocks(blockID)...)
	if refusedContent(err) {
		return try(layout.Card(m).Fallback())
	}
	return err
}
