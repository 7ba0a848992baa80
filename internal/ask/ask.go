// Package ask answers commands and clicks: it decides who may ask, finds the cluster that the
// question is about, and has that cluster's bot answer it from its cache.
package ask

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/query"
)

// Peers reaches the bots of other clusters.
type Peers interface {
	// Clusters names every cluster known, those that have fallen silent included.
	Clusters(ctx context.Context) ([]string, error)
	// Request has one of the cluster's bots call its Service.Serve.
	Request(ctx context.Context, cluster string, data []byte) ([]byte, error)
}

// Incidents is the incident loop of this cluster. A zero until ends a snooze.
type Incidents interface {
	Recheck(ctx context.Context, w diagnose.Workload) error
	Snooze(ctx context.Context, w diagnose.Workload, user string, until time.Time) error
	SnoozeDigest(ctx context.Context, id, user string, until time.Time) error
	Members(ctx context.Context, digestID string) ([]diagnose.Workload, error)
}

// ErrNoIncident is what Incidents returns for an alert or digest that is no longer open.
var ErrNoIncident = errors.New("no open incident")

// Config is what a Service works with. Only Settings and Snapshot are needed.
type Config struct {
	Settings *config.Config
	Snapshot func() *diagnose.Snapshot
	// Synced reports whether the cache has been filled.
	Synced func() bool
	// Stale says why the cache may be out of date, and is empty when it isn't.
	Stale func() string
	// OwnsName fails while another cluster has this one's name.
	OwnsName func() error
	// Options gives the engine's options for now; those of Settings when nil.
	Options   func() diagnose.Options
	Peers     Peers
	Incidents Incidents
}

// Service is a chat.Handler for one cluster's bot.
type Service struct {
	config Config
	// cluster is this bot's own.
	cluster string
	limits  *limits
}

// New returns a service.
func New(c Config) *Service {
	if c.Synced == nil {
		c.Synced = func() bool { return true }
	}
	if c.Stale == nil {
		c.Stale = func() string { return "" }
	}
	if c.OwnsName == nil {
		c.OwnsName = func() error { return nil }
	}
	if c.Options == nil {
		c.Options = func() diagnose.Options { return c.Settings.Options(time.Now()) }
	}
	return &Service{config: c, cluster: c.Settings.Cluster.Name, limits: newLimits(c.Settings.Access.RateLimit)}
}

// Handle answers a request from Slack.
func (s *Service) Handle(ctx context.Context, r chat.Request) chat.Response {
	if wait := s.limits.wait(r.Asker.User, time.Now()); wait > 0 {
		return problem(tooFast(s.config.Settings.Access.RateLimit, wait)).Response
	}
	if s.foreign(r.Asker) {
		return problem(errOutsider).Response
	}
	q, err := parse(r)
	if err != nil || q.Help {
		return usage(err)
	}
	slog.DebugContext(ctx, "asked", "action", r.Action, "user", r.Asker.User, "channel", r.Asker.Channel)
	return s.route(ctx, r, q)
}

// Type answers a line such as "/whatif cpu=1200m" about this cluster, for whoever has the
// process's terminal. No access rule applies to them.
func (s *Service) Type(ctx context.Context, line string) chat.Message {
	r := chat.Request{Action: chat.Explain, Text: line}
	if strings.HasPrefix(strings.TrimLeft(strings.ToLower(line), " /"), "whatif") {
		r.Action = chat.WhatIf
	}
	if q, err := parse(r); err != nil || q.Help {
		return usage(err).Message
	}
	return s.answer(ctx, r, nil).shown().Message
}

// parse reads a request's text, and refuses what no cluster could answer.
func parse(r chat.Request) (query.Query, error) {
	q, err := query.Parse(r.Text)
	if err != nil || q.Help {
		return q, err
	}
	if r.Action == chat.WhatIf && len(q.Changes) == 0 {
		return q, query.ErrNoChange
	}
	if r.Workload != (diagnose.Workload{}) {
		q.Target, q.Namespace, q.AllNamespaces = diagnose.TargetOf(r.Workload), "", false
	}
	_, err = q.Question()
	return q, err
}

func usage(err error) chat.Response {
	if err == nil {
		return chat.Response{Message: layout.Help()}
	}
	return chat.Response{Message: problem(err).Message.WithNotes("/whypending help shows examples.")}
}
