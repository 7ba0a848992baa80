package chat

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

const (
	pageSize = 200
	maxPages = 25
	// clockSlack allows for our clock running ahead of Slack's.
	clockSlack = 2 * time.Minute
)

var channelID = regexp.MustCompile(`^[CGD][A-Z0-9]+$`)

// page fetches the messages at a cursor, and the next cursor.
type page func(ctx context.Context, cursor string) ([]slack.Message, string, error)

// Find looks for a top-level message of ours that was posted after since. It needs a history scope
// and, for a channel that is given by name and that this client has not yet posted to, a read scope.
func (c *Client) Find(ctx context.Context, channel, mark string, since time.Time) (Ref, bool, error) {
	id, err := c.resolve(ctx, channel)
	if err != nil {
		return Ref{}, false, unreadable(err)
	}
	oldest := strconv.FormatInt(max(0, since.Add(-clockSlack).Unix()), 10)
	return c.search(ctx, methodHistory, Ref{Channel: id, Mark: mark}, func(ctx context.Context, cursor string) ([]slack.Message, string, error) {
		history, err := c.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
			ChannelID: id, Oldest: oldest, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
		})
		if err != nil {
			return nil, "", err
		}
		return history.Messages, history.ResponseMetaData.NextCursor, nil
	})
}

// FindReply looks for a message of ours in parent's thread. It needs a history scope.
func (c *Client) FindReply(ctx context.Context, parent Ref, mark string) (Ref, bool, error) {
	return c.search(ctx, methodReplies, Ref{Channel: parent.Channel, Mark: mark}, func(ctx context.Context, cursor string) ([]slack.Message, string, error) {
		messages, _, next, err := c.api.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{
			ChannelID: parent.Channel, Timestamp: parent.TS, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
		})
		return messages, next, err
	})
}

// search pages until it can fill in wanted.TS.
func (c *Client) search(ctx context.Context, method string, wanted Ref, fetch page) (Ref, bool, error) {
	self, err := c.identity(ctx)
	if err != nil {
		return Ref{}, false, err
	}
	var cursor string
	for range maxPages {
		var messages []slack.Message
		err := c.call(ctx, lane{method: method}, func(ctx context.Context) (err error) {
			messages, cursor, err = fetch(ctx, cursor)
			return err
		})
		if err != nil {
			return Ref{}, false, unreadable(err)
		}
		for i := range messages {
			if m := &messages[i]; m.BotID == self.BotID && carries(m, wanted.Mark) {
				wanted.TS = m.Timestamp
				return wanted, true, nil
			}
		}
		if cursor == "" {
			return Ref{}, false, nil
		}
	}
	return Ref{}, false, &Error{Kind: NoHistory, Method: method, Code: "too_many_messages"}
}

func carries(m *slack.Message, mark string) bool {
	if m.Metadata.EventType == markEvent && m.Metadata.EventPayload[markField] == mark {
		return true
	}
	return len(m.Blocks.BlockSet) > 0 && m.Blocks.BlockSet[0].ID() == markBlock+mark
}

// unreadable marks a refusal to read as NoHistory: posting may still work.
func unreadable(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Kind == NeedsOperator {
		e.Kind = NoHistory
	}
	return err
}

// resolve finds a channel's ID, which all methods but chat.postMessage need.
func (c *Client) resolve(ctx context.Context, channel string) (string, error) {
	if id := c.knownID(channel); id != channel || channelID.MatchString(id) {
		return id, nil
	}
	params := slack.GetConversationsParameters{Types: []string{"public_channel", "private_channel"}, Limit: 999, ExcludeArchived: true}
	for range maxPages {
		var channels []slack.Channel
		err := c.call(ctx, lane{method: methodList}, func(ctx context.Context) (err error) {
			channels, params.Cursor, err = c.api.GetConversationsContext(ctx, &params)
			return err
		})
		if err != nil {
			return "", err
		}
		for i := range channels {
			if channels[i].Name == strings.TrimPrefix(channel, "#") {
				c.channelIDs.Store(channel, channels[i].ID)
				return channels[i].ID, nil
			}
		}
		if params.Cursor == "" {
			break
		}
	}
	return "", &Error{Kind: NeedsOperator, Method: methodList, Code: "channel_not_found", RetryAfter: longPause}
}
