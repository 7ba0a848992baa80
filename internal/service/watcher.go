package service

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/source"
	"github.com/whypending/whypending/internal/watch"
)

// RunWatcher publishes a cluster's signals until ctx ends.
func RunWatcher(ctx context.Context, c *config.Config) error {
	if c.NATS.URL == "" {
		return errors.New("the watcher needs nats.url (WHYPENDING_NATS_URL); without one, run only the bot, which embeds NATS and a watcher")
	}
	cluster, err := source.RESTConfig()
	if err != nil {
		return err
	}
	return runProcess(ctx, "whypending-watcher", c, func(p process) error {
		watcher, err := p.newWatcher(c, cluster)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return p.http.run(ctx) })
		watcher.Run(ctx)
		return group.Wait()
	})
}

func (p process) newWatcher(c *config.Config, cluster *rest.Config) (*watch.Watcher, error) {
	api, err := watch.Live(cluster)
	if err != nil {
		return nil, err
	}
	watcher := watch.New(c.Cluster.Name, api, p.bus, p.log)
	p.http.require("watcher", watcher.Ready)
	return watcher, nil
}
