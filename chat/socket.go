package chat

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// ackDeadline is how long Slack waits for an acknowledgement.
const ackDeadline = 3 * time.Second

// RunSocket takes requests over Socket Mode, and reconnects whenever the socket drops. It returns
// nil when ctx ends, or an *Error when Slack refuses the app token.
func (l *Listener) RunSocket(ctx context.Context) error {
	socket := socketmode.New(l.client.api)
	stopped := make(chan error, 1)
	go func() { stopped <- socket.RunContext(ctx) }()
	for {
		select {
		case event := <-socket.Events:
			l.socketEvent(ctx, socket, event)
		case err := <-stopped:
			if err == nil || ctx.Err() != nil {
				return nil //nolint:nilerr // being stopped is no failure
			}
			return l.client.reported(ctx, classify(methodConnect, err))
		}
	}
}

func (l *Listener) socketEvent(ctx context.Context, socket *socketmode.Client, event socketmode.Event) {
	var reply ack
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		reply = l.command(ctx, &data)
	case slack.InteractionCallback:
		reply = l.interaction(ctx, &data)
	case *socketmode.ConnectedEvent:
		l.log.InfoContext(ctx, "connected to Slack by Socket Mode")
	case *slack.ConnectionErrorEvent:
		failure := l.client.reported(ctx, classify(methodConnect, data.ErrorObj))
		l.log.WarnContext(ctx, "could not connect to Slack by Socket Mode", "error", failure, "retry_in", data.Backoff)
	case *socketmode.ErrorBadMessage:
		l.log.WarnContext(ctx, "could not read a message from Slack", "error", data.Cause)
	}
	if event.Request == nil || event.Request.EnvelopeID == "" {
		return
	}
	response := socketmode.Response{EnvelopeID: event.Request.EnvelopeID}
	if !reply.empty() {
		response.Payload = reply
	}
	// The queue of acknowledgements fills while the socket is down, and must not stall its events.
	ctx, cancel := context.WithTimeout(ctx, ackDeadline)
	defer cancel()
	if err := socket.SendCtx(ctx, response); err != nil && !errors.Is(err, context.Canceled) {
		l.log.WarnContext(ctx, "could not acknowledge a Slack request", "error", err)
	}
}
