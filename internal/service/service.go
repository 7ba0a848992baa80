// Package service assembles the bot, the watcher and the demo from their parts.
package service

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/telemetry"
	"github.com/whypending/whypending/internal/version"
)

// signalContext ends at the first SIGTERM or interrupt. A second one ends the process at once.
func signalContext() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	return ctx
}

// Connect opens the bus that the settings describe.
func Connect(c *config.Config, name string, log *slog.Logger) (*bus.Bus, error) {
	n := c.NATS
	return bus.Connect(bus.Config{
		URL: n.URL.Reveal(), StoreDir: n.StoreDir, Replicas: n.Replicas, Name: name, Logger: log,
		CredentialsFile: n.CredentialsFile, User: n.User, Password: n.Password.Reveal(), Token: n.Token.Reveal(),
		CAFile: n.TLS.CAFile, CertFile: n.TLS.CertFile, KeyFile: n.TLS.KeyFile,
	})
}

// process is what both services start with.
type process struct {
	log  *slog.Logger
	bus  *bus.Bus
	http *server
}

// runProcess calls run between a service's start-up and its shutdown.
func runProcess(ctx context.Context, name string, c *config.Config, run func(process) error) error {
	t, err := telemetry.Start(ctx, name, c)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		if err := t.Shutdown(ctx); err != nil {
			t.Logger.Warn("could not send the last spans", "error", err)
		}
	}()
	web, err := listen(ctx, c.HTTP.Addr, t)
	if err != nil {
		return err
	}
	defer web.listener.Close()
	b, err := Connect(c, name, t.Logger)
	if err != nil {
		return err
	}
	defer b.Close()
	web.require("bus", b.Ready)
	t.Logger.Info("starting", "service", name, "version", version.String(), "cluster", c.Cluster.Name, "http", web.listener.Addr().String())
	return run(process{log: t.Logger, bus: b, http: web})
}
