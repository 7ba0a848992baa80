package chat

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"

	"github.com/whypending/whypending/internal/layout"
)

// A response URL takes five posts, of which sharing needs one more and the fallback another.
const maxDeliveries = 3

// responder is where the answer to a command or a click goes.
type responder struct {
	url, thread string
	public      bool
}

// respond delivers an answer as blocks and, if Slack refuses those, as text.
func (c *Client) respond(ctx context.Context, to responder, m Message) error {
	payload := &slack.WebhookMessage{
		ResponseType:    slack.ResponseTypeEphemeral,
		ThreadTimestamp: to.thread,
		Text:            layout.Card(m).Notification(),
		Blocks:          &slack.Blocks{BlockSet: layout.Card(m).Blocks("")},
		Parse:           "none",
		UnfurlLinks:     new(false),
		UnfurlMedia:     new(false),
	}
	if to.public {
		payload.ResponseType = slack.ResponseTypeInChannel
	}
	// Better twice than never for one reader, but not for a whole channel.
	err := persist(ctx, !to.public, func() error { return c.webhook(ctx, to.url, payload) })
	// A response URL tells of a bad payload only by its HTTP status.
	if e, ok := errors.AsType[*Error](err); ok && e.Kind == NeedsOperator {
		payload.Text, payload.Blocks = layout.Card(m).Fallback(), nil
		return c.webhook(ctx, to.url, payload)
	}
	return err
}

func (c *Client) webhook(ctx context.Context, url string, payload *slack.WebhookMessage) error {
	return c.call(ctx, lane{method: methodRespond}, func(ctx context.Context) error {
		return slack.PostWebhookCustomHTTPContext(ctx, url, c.http, payload)
	})
}

// whisper delivers the answer to a form, which has no response URL: privately in the channel or,
// where the bot is not a member, as a direct message.
func (c *Client) whisper(ctx context.Context, to Asker, thread string, m Message) error {
	err := persist(ctx, true, func() error {
		return c.send(ctx, lane{method: methodEphemeral}, "", m, func(ctx context.Context, content slack.MsgOption) error {
			options := []slack.MsgOption{content}
			if thread != "" {
				options = append(options, slack.MsgOptionTS(thread))
			}
			_, err := c.api.PostEphemeralContext(ctx, to.Channel, to.User, options...)
			return err
		})
	})
	if err != nil {
		_, _, err = c.post(ctx, to.User, "", m)
	}
	return err
}

// persist tries again after the failures that may pass.
func persist(ctx context.Context, repeatable bool, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		e, failed := errors.AsType[*Error](err)
		passing := failed && (e.Kind == Retry || e.Kind == Uncertain && repeatable)
		if !passing || attempt == maxDeliveries {
			return err
		}
		select {
		case <-time.After(e.RetryAfter):
		case <-ctx.Done():
			return err
		}
	}
}
