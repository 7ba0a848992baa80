package service

import (
	"context"
	"fmt"
	"io"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/printer"
	"github.com/whypending/whypending/internal/source"
)

// RunBot alerts and answers until ctx ends. With no Slack token it prints to out.
func RunBot(ctx context.Context, c *config.Config, out io.Writer) error {
	cluster, err := source.RESTConfig()
	if err != nil {
		return fmt.Errorf("%w\nTo see the bot work without a cluster, run: bot demo", err)
	}
	return runProcess(ctx, "whypending-bot", c, func(p process) error { return p.runBot(ctx, c, cluster, out) })
}

func (p process) runBot(ctx context.Context, c *config.Config, cluster *rest.Config, out io.Writer) error {
	bot := core{config: c, cluster: diagnose.NewCluster(), bus: p.bus, poster: printer.New(out), log: p.log, now: time.Now}
	cache, err := source.NewWatch(cluster, bot.cluster, source.Options{StatusConfigMap: c.Autoscaler.StatusConfigMap})
	if err != nil {
		return err
	}
	bot.cache = cache
	p.http.require("cache", func(context.Context) error { return bot.fresh() })
	slack, err := newSlack(c.Slack)
	if err != nil {
		return err
	}
	if slack != nil {
		bot.poster = slack
	} else {
		p.log.Info("slack.bot_token is not set, so messages are printed here", "grace", c.Alerts.Grace)
	}
	loop, answers := bot.assemble()
	p.http.require("name", func(context.Context) error { return loop.OwnsName() })

	group, ctx := errgroup.WithContext(ctx)
	start := func(run func(context.Context)) { group.Go(func() error { run(ctx); return nil }) }
	if c.NATS.URL == "" {
		watcher, err := p.newWatcher(c, cluster)
		if err != nil {
			return err
		}
		start(watcher.Run)
	}
	if slack != nil {
		listener := chat.NewListener(slack, answers, p.log)
		defer p.drain(ctx, listener)
		if secret := c.Slack.SigningSecret; secret != "" {
			p.http.mux.Handle("/slack/", listener.HTTPHandler(secret.Reveal()))
		}
		if c.Slack.AppToken != "" {
			start(func(ctx context.Context) { p.keepSocket(ctx, listener) })
		}
	}
	start(cache.Run)
	start(loop.Run)
	group.Go(func() error { return bot.serve(ctx, answers) })
	group.Go(func() error { return p.http.run(ctx) })
	return group.Wait()
}

// newSlack returns nil when there is no token.
func newSlack(c config.Slack) (*chat.Client, error) {
	failures, err := otel.Meter(scope).Int64Counter("whypending.slack.errors", metric.WithDescription("Failed calls to Slack."))
	if err != nil || c.BotToken == "" {
		return nil, err
	}
	failures.Add(context.Background(), 0)
	return chat.NewClient(chat.Config{
		BotToken: c.BotToken.Reveal(), AppToken: c.AppToken.Reveal(), APIURL: c.APIURL,
		OnError: func(ctx context.Context, e *chat.Error) {
			failures.Add(ctx, 1, metric.WithAttributes(
				attribute.String("method", e.Method), attribute.String("code", e.Code), attribute.String("kind", string(e.Kind))))
		},
	}), nil
}

// keepSocket outlasts a refused app token, since alerts don't need one.
func (p process) keepSocket(ctx context.Context, listener *chat.Listener) {
	for ctx.Err() == nil {
		if err := listener.RunSocket(ctx); err != nil {
			p.log.Error("Slack refused slack.app_token, so commands and buttons don't work", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(5 * time.Minute):
		}
	}
}

func (p process) drain(ctx context.Context, listener *chat.Listener) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := listener.Drain(ctx); err != nil {
		p.log.Warn("left commands unanswered", "error", err)
	}
}
