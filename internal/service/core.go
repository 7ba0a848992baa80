package service

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/incident"
)

// origin says which cluster a model is of, and whether it can be trusted.
type origin interface {
	ClusterUID() types.UID
	Synced() bool
	Stale() string
}

// core is the bot without its edges, which the demo replaces.
type core struct {
	config  *config.Config
	cluster *diagnose.Cluster
	cache   origin
	bus     *bus.Bus
	poster  incident.Poster
	log     *slog.Logger
	now     func() time.Time
}

func (c core) fresh() error {
	if stale := c.cache.Stale(); stale != "" {
		return errors.New(stale)
	}
	if !c.cache.Synced() {
		return errors.New("still reading the cluster")
	}
	return nil
}

func (c core) assemble() (*incident.Loop, *ask.Service) {
	loop := incident.New(incident.Parts{
		Config: c.config, Snapshot: func() incident.Snapshot { return c.cluster.Snapshot() }, Fresh: c.fresh, ClusterUID: c.cache.ClusterUID,
		Signals: c.bus, Store: c.bus.Store(c.config.Cluster.Name), Poster: c.poster, Log: c.log, Now: c.now,
	})
	return loop, ask.New(ask.Config{
		Settings: c.config, Snapshot: c.cluster.Snapshot, Synced: c.cache.Synced, Stale: c.cache.Stale,
		OwnsName: loop.OwnsName, Options: loop.Options, Peers: c.bus, Incidents: loop,
	})
}

func (c core) serve(ctx context.Context, answers *ask.Service) error {
	return c.bus.Serve(ctx, c.config.Cluster.Name, func(ctx context.Context, data []byte) ([]byte, error) {
		return answers.Serve(ctx, data), nil
	})
}
