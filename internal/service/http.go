package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/whypending/whypending/internal/telemetry"
)

const (
	scope = "github.com/whypending/whypending/internal/service"
	// drainTime fits, with a call to Slack, inside a pod's default 30 s to terminate.
	drainTime     = 10 * time.Second
	checkInterval = 250 * time.Millisecond
)

// server answers probes from the last result of each check, so that a probe never waits for NATS.
type server struct {
	listener net.Listener
	mux      *http.ServeMux
	log      *slog.Logger
	checks   []*check
}

type check struct {
	name  string
	probe func(context.Context) error

	mu  sync.Mutex
	err error
}

func (c *check) result() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func listen(ctx context.Context, addr string, t *telemetry.Telemetry) (*server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with WHYPENDING_HTTP_ADDR or http.addr", err)
	}
	s := &server{listener: listener, mux: http.NewServeMux(), log: t.Logger}
	s.mux.Handle("GET /metrics", t.Metrics)
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", s.ready)
	return s, nil
}

// require adds a condition of readiness. It must be called before run.
func (s *server) require(name string, probe func(context.Context) error) {
	s.checks = append(s.checks, &check{name: name, probe: probe, err: errors.New("starting")})
}

func (s *server) ready(w http.ResponseWriter, _ *http.Request) {
	var failures []error
	for _, c := range s.checks {
		if err := c.result(); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	if err := errors.Join(failures...); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// run serves until ctx ends, and then finishes the requests under way.
func (s *server) run(ctx context.Context) error {
	gauge, err := otel.Meter(scope).Int64Gauge("whypending.ready", metric.WithDescription("1 for each check of /readyz that passes."))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, c := range s.checks {
		running.Go(func() { s.follow(ctx, c, gauge) })
	}
	web := &http.Server{Handler: s.mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	running.Go(func() {
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if err := web.Shutdown(draining); err != nil {
			s.log.Warn("cut HTTP requests short", "error", err)
		}
	})
	if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// follow runs a check again and again, and logs what the service is waiting for.
func (s *server) follow(ctx context.Context, c *check, gauge metric.Int64Gauge) {
	const firstComplaint, nextComplaint = 3 * time.Second, time.Minute
	complainAt, complained := time.Now().Add(firstComplaint), false
	for ticks := time.Tick(checkInterval); ctx.Err() == nil; {
		err := c.probe(ctx)
		c.mu.Lock()
		c.err = err
		c.mu.Unlock()
		passing := int64(0)
		if err == nil {
			if complained {
				s.log.Info("ready", "check", c.name)
			}
			passing, complainAt, complained = 1, time.Now().Add(firstComplaint), false
		} else if ctx.Err() == nil && time.Now().After(complainAt) {
			s.log.Warn("not ready", "check", c.name, "error", err)
			complainAt, complained = time.Now().Add(nextComplaint), true
		}
		gauge.Record(ctx, passing, metric.WithAttributes(attribute.String("check", c.name)))
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
