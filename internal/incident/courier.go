package incident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/chat"
)

const (
	// A post may show up in the channel this long after it was sent, or after it failed.
	inFlightTime, afterErrorTime = 12 * time.Second, 2 * time.Second
	longestBackoff               = 30 * time.Second
)

var errRecovered = errors.New("the workload is no longer stuck")

// courier makes the calls to Slack, one at a time and the most urgent first. It keeps no queue:
// each call is worked out afresh, so after an outage it sends what is true by then.
type courier struct {
	*Loop
	records *ledger
	woken   chan struct{}
	// backoffs are by thread, so that one bad channel holds up no other.
	backoffs map[string]backoff
	// limited is until when Slack's rate rules out each kind of call.
	limited map[callKind]time.Time
}

type backoff struct {
	failures int
	until    time.Time
}

type callKind int

const (
	posting callKind = iota
	editing
	reading
)

func (s step) kind() callKind {
	switch s {
	case lookForPost:
		return reading
	case editEnding, editFacts, editAge:
		return editing
	default:
		return posting
	}
}

func newCourier(l *Loop, records *ledger) *courier {
	return &courier{Loop: l, records: records, woken: make(chan struct{}, 1), backoffs: map[string]backoff{}, limited: map[callKind]time.Time{}}
}

func (c *courier) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// run starts at the first wake, when the records have been compared with the cluster.
func (c *courier) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.woken:
		}
		for ctx.Err() == nil && c.Fresh() == nil {
			v, s := c.mostUrgent()
			if s == staySilent {
				break
			}
			c.take(context.WithoutCancel(ctx), v, s)
		}
	}
}

func (c *courier) mostUrgent() (view, step) {
	now := c.Now()
	maps.DeleteFunc(c.backoffs, func(_ string, b backoff) bool { return now.Sub(b.until) > 10*time.Minute })
	var chosen view
	best := staySilent
	for _, v := range c.records.views() {
		s := nextStep(c.Config, v, now)
		if s == staySilent || now.Before(c.backoffs[v.ID].until) || now.Before(c.limited[s.kind()]) {
			continue
		}
		rank := cmp.Or(cmp.Compare(slices.Index(urgency, s), slices.Index(urgency, best)), v.Shown.At.Compare(chosen.Shown.At))
		if best == staySilent || rank < 0 {
			chosen, best = v, s
		}
	}
	return chosen, best
}

func (c *courier) take(ctx context.Context, v view, s step) {
	if len(v.members) > 0 {
		ctx = withTraceparent(ctx, v.members[0].Trace)
	}
	ctx, span := tracer().Start(ctx, "tell Slack", trace.WithAttributes(attribute.String("whypending.step", string(s))))
	defer span.End()
	err := c.attempt(ctx, v, s)
	if err == nil {
		// The count lasts through a look, so that posts which keep failing are spaced out.
		if s != lookForPost {
			delete(c.backoffs, v.ID)
		}
		return
	}
	b := c.backoffs[v.ID]
	wait := doubled(time.Second, b.failures, longestBackoff)
	failure, fromSlack := errors.AsType[*chat.Error](err)
	switch {
	case errors.Is(err, errRecovered):
		wait = time.Second
	case fromSlack && failure.Kind == chat.Retry:
		c.limited[s.kind()], wait = c.Now().Add(failure.RetryAfter), failure.RetryAfter
		c.Log.DebugContext(ctx, "Slack is busy", "step", s, "error", err)
	case fromSlack && failure.Kind == chat.NeedsOperator:
		wait = longestBackoff
		c.Log.ErrorContext(ctx, "Slack needs an operator", "step", s, "channel", v.Channel, "error", err)
	default:
		b.failures++
		c.Log.WarnContext(ctx, "a call to Slack failed; it will be tried again", "step", s, "channel", v.Channel, "error", err)
	}
	b.until = c.Now().Add(wait)
	c.backoffs[v.ID] = b
}

func (c *courier) attempt(ctx context.Context, v view, s step) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	switch s.kind() {
	case reading:
		err = c.look(ctx, v)
	case editing:
		err = c.edit(ctx, v, s)
	case posting:
		err = c.post(ctx, v, s)
	}
	switch {
	case failed(err, chat.Gone):
		c.Log.WarnContext(ctx, "an alert is gone from Slack", "channel", v.Channel, "error", err)
		return c.records.editThread(ctx, v.ID, func(t *thread) { c.replace(t, v, s) })
	case channelRefused(err) && v.Channel != c.Config.Slack.Channel && c.Config.Slack.Channel != "":
		c.Log.ErrorContext(ctx, "a channel refuses alerts; using slack.channel instead", "channel", v.Channel, "error", err)
		return c.records.editThread(ctx, v.ID, func(t *thread) {
			t.lost()
			t.Diverted, t.Channel = t.Channel, c.Config.Slack.Channel
		})
	}
	return err
}

// replace has a lost alert posted anew, unless that keeps happening: someone wants it gone, or
// the workspace forbids edits. Then the step counts as done.
func (c *courier) replace(t *thread, v view, s step) {
	switch now := c.Now(); {
	case t.Reposts < maxReposts:
		t.lost()
	case s.kind() == editing:
		t.Shown = shown{Headline: v.headline(now), Detail: v.detail(), Resolved: !v.open(), At: now}
	default:
		t.Intent.Step, t.Intent.CauseKey = s, v.causeKey()
		t.sent(chat.Ref{}, now)
	}
}

func failed(err error, kind chat.Failure) bool {
	failure, ok := errors.AsType[*chat.Error](err)
	return ok && failure.Kind == kind
}

func channelRefused(err error) bool {
	failure, ok := errors.AsType[*chat.Error](err)
	return ok && failure.Kind == chat.NeedsOperator && (strings.HasPrefix(failure.Code, "restricted_action") ||
		slices.Contains([]string{"is_archived", "is_inactive", "channel_not_found", "not_in_channel"}, failure.Code))
}
