package chat

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

const (
	tracerName  = "github.com/whypending/whypending/chat"
	callTimeout = 10 * time.Second
)

// Config says how to reach Slack.
type Config struct {
	BotToken string
	// AppToken is needed for Socket Mode only.
	AppToken string
	// APIURL is the Web API's base; Slack's own when empty.
	APIURL string
	// OnError, if set, is told of each call that failed, for metrics.
	OnError func(context.Context, *Error)
}

// Client posts to Slack. It is safe for concurrent use, and its errors are *Error.
// A call may wait up to five seconds for its turn.
type Client struct {
	config Config
	api    *slack.Client
	http   *http.Client
	pacer  pacer
	self   atomic.Pointer[slack.AuthTestResponse]
	// channelIDs maps the names that we have posted to, to their IDs.
	channelIDs sync.Map
}

// NewClient returns a client without contacting Slack.
func NewClient(config Config) *Client {
	web := &http.Client{Timeout: callTimeout}
	return &Client{
		config: config,
		http:   web,
		api: slack.New(config.BotToken,
			slack.OptionHTTPClient(web),
			slack.OptionAppLevelToken(config.AppToken),
			slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(config.APIURL, slack.APIURL), "/")+"/")),
		pacer: pacer{limiters: map[lane]*rate.Limiter{}, heldUntil: map[string]time.Time{}},
	}
}

// call paces, traces and classifies one call to Slack.
func (c *Client) call(ctx context.Context, l lane, do func(context.Context) error) error {
	if wait := c.pacer.admit(ctx, l); wait > 0 {
		return &Error{Kind: Retry, Method: l.method, Code: codePaced, RetryAfter: wait}
	}
	ctx, span := otel.Tracer(tracerName).Start(ctx, "slack "+l.method,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("rpc.method", l.method)))
	defer span.End()
	err := do(ctx)
	if err == nil {
		return nil
	}
	failure := classify(l.method, err)
	span.SetStatus(codes.Error, failure.Code)
	if failure.Code == codeLimited {
		c.pacer.hold(l.method, failure.RetryAfter)
	}
	return c.reported(ctx, failure)
}

// reported tells OnError of a failure, and returns it.
func (c *Client) reported(ctx context.Context, failure *Error) error {
	if c.config.OnError != nil {
		c.config.OnError(ctx, failure)
	}
	return failure
}

// identity is the bot's own workspace and ID.
func (c *Client) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := c.self.Load(); self != nil {
		return self, nil
	}
	err := c.call(ctx, lane{method: methodAuth}, func(ctx context.Context) error {
		self, err := c.api.AuthTestContext(ctx)
		if err == nil {
			c.self.Store(self)
		}
		return err
	})
	return c.self.Load(), err
}
