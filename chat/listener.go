package chat

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/whypending/whypending/internal/layout"
)

const (
	maxInFlight = 128
	// requestTimeout covers the answer and its delivery.
	requestTimeout = time.Minute
	busyText       = "I'm too busy to answer just now. Try again in a moment."
)

// Listener takes commands, clicks and forms from Slack, acknowledges each at once, and delivers
// the Handler's response. It keeps no state between them, so any replica can take any.
type Listener struct {
	client   *Client
	handler  Handler
	log      *slog.Logger
	inFlight *semaphore.Weighted
}

// NewListener returns a listener that takes nothing until RunSocket or HTTPHandler is used.
func NewListener(client *Client, handler Handler, log *slog.Logger) *Listener {
	return &Listener{client: client, handler: handler, log: log, inFlight: semaphore.NewWeighted(maxInFlight)}
}

// Drain waits until every acknowledged request has been answered, or ctx ends.
func (l *Listener) Drain(ctx context.Context) error {
	if err := l.inFlight.Acquire(ctx, maxInFlight); err != nil {
		return err
	}
	l.inFlight.Release(maxInFlight)
	return nil
}

// ack is the body of an acknowledgement. The zero value is sent as no body.
type ack struct {
	Text           string            `json:"text,omitempty"`
	ResponseAction string            `json:"response_action,omitempty"`
	Errors         map[string]string `json:"errors,omitempty"`
}

func (a ack) empty() bool { return a.Text == "" && a.ResponseAction == "" }

// start does work that outlives its acknowledgement, unless too much is under way.
func (l *Listener) start(ctx context.Context, name string, work func(context.Context) error) bool {
	if !l.inFlight.TryAcquire(1) {
		l.log.WarnContext(ctx, "too busy for a Slack request", "kind", name)
		return false
	}
	go func() {
		defer l.inFlight.Release(1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		ctx, span := otel.Tracer(tracerName).Start(ctx, "slack "+name, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		if err := work(ctx); err != nil {
			l.log.WarnContext(ctx, "could not deliver an answer to Slack", "kind", name, "error", err)
		}
	}()
	return true
}

func (l *Listener) answer(ctx context.Context, r Request) (response Response) {
	defer func() {
		if cause := recover(); cause != nil {
			l.log.ErrorContext(ctx, "a request panicked", "panic", cause, "stack", string(debug.Stack()))
			response = Response{Message: Notice("That request hit a bug in whypending. The bot's log has the details.")}
		}
	}()
	self, err := l.client.identity(ctx)
	if err != nil {
		return Response{Message: Notice("I can't tell which workspace I belong to, so I can't answer yet.", err.Error())}
	}
	r.Asker.Outsider = r.Asker.Team != self.TeamID
	return l.handler.Handle(ctx, r)
}

func (l *Listener) command(ctx context.Context, c *slack.SlashCommand) ack {
	r := Request{Action: Explain, Text: c.Text, Asker: Asker{User: c.UserID, Team: c.TeamID, Channel: c.ChannelID, ChannelName: c.ChannelName}}
	// A workspace that already has a /whatif can install ours as /k8s-whatif.
	if strings.Contains(strings.ToLower(c.Command), "whatif") {
		r.Action = WhatIf
	}
	started := l.start(ctx, "command", func(ctx context.Context) error {
		return l.client.respond(ctx, responder{url: c.ResponseURL}, l.answer(ctx, r).Message)
	})
	if !started {
		return ack{Text: busyText}
	}
	return ack{}
}

func (l *Listener) interaction(ctx context.Context, in *slack.InteractionCallback) ack {
	// In a shared channel, in.Team is the app's workspace whoever clicks.
	asker := Asker{
		User: in.User.ID, Team: cmp.Or(in.User.TeamID, in.Team.ID),
		Channel: cmp.Or(in.Channel.ID, in.Container.ChannelID), ChannelName: in.Channel.Name,
	}
	switch {
	case in.Type == slack.InteractionTypeViewSubmission:
		return l.submit(ctx, asker, &in.View)
	case in.Type == slack.InteractionTypeBlockActions && len(in.ActionCallback.BlockActions) > 0:
		l.start(ctx, "click", func(ctx context.Context) error { return l.click(ctx, asker, in) })
	}
	return ack{}
}

func (l *Listener) click(ctx context.Context, asker Asker, in *slack.InteractionCallback) error {
	to := responder{url: in.ResponseURL}
	// A thread's parent carries its own timestamp as thread_ts, and is clicked in the channel.
	if thread := cmp.Or(in.Container.ThreadTs, in.Message.ThreadTimestamp); thread != in.Container.MessageTs {
		to.thread = thread
	}
	r, err := layout.DecodeButton(in.ActionCallback.BlockActions[0].Value)
	if err != nil {
		return l.client.respond(ctx, to, Notice("Sorry: "+err.Error()+"."))
	}
	r.Asker = asker
	if r.Action == OpenForm {
		return l.openForm(ctx, r, in.TriggerID, to)
	}
	response := l.answer(ctx, r)
	to.public = r.Share && response.Answered
	if err := l.client.respond(ctx, to, response.Message); err != nil || !to.public || !in.Container.IsEphemeral {
		return err
	}
	// The private copy goes, so that it isn't shared twice.
	return l.client.webhook(ctx, to.url, &slack.WebhookMessage{DeleteOriginal: true})
}
