package service

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/examples"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/incident"
	"github.com/whypending/whypending/internal/printer"
	"github.com/whypending/whypending/internal/source"
	"github.com/whypending/whypending/internal/watch"
)

// DefaultExample is the cluster that the demo shows unless it is given another.
const DefaultExample = "one-replica-short"

// demoAge is how long the example's pods have been waiting when the demo starts.
const demoAge = 12 * time.Minute

// Examples names the demo's clusters.
func Examples() []string {
	names, _ := fs.Glob(examples.Files, "*.yaml") // The pattern is valid.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

// RunDemo sends a recorded cluster through the watcher, the bus and the bot, and prints what they
// would post. It then answers each line of commands, unless that is nil. It reads no settings.
func RunDemo(ctx context.Context, example string, commands io.Reader, out io.Writer) error {
	objects, err := loadExample(example)
	if err != nil {
		return err
	}
	screen := &demoScreen{Printer: printer.New(out), explained: make(chan struct{})}
	bot := demoBot(objects, screen)
	if bot.bus, err = Connect(bot.config, "whypending-demo", bot.log); err != nil {
		return err
	}
	defer bot.bus.Close()
	loop, answers := bot.assemble()

	_, _ = fmt.Fprintf(out, "The recorded cluster %s, through the watcher, NATS and the bot. In Slack you would see:\n\n", example)
	alerting, stop := context.WithTimeout(ctx, 2*time.Minute)
	var running sync.WaitGroup
	running.Go(func() { watch.New(bot.config.Cluster.Name, watch.Recorded(objects), bot.bus, bot.log).Run(alerting) })
	running.Go(func() { loop.Run(alerting) })
	select {
	case <-screen.explained:
	case <-alerting.Done():
		err = errors.New("the demo stopped before it had an alert to show")
	}
	stop()
	running.Wait()
	if err != nil {
		return err
	}

	line := firstWhatIf(ctx, example, bot.cluster.Snapshot(), loop.Options())
	_, _ = fmt.Fprintf(out, "> %s\n\n", line)
	if err := screen.Print(answers.Type(ctx, line)); err != nil || commands == nil {
		return err
	}
	return converse(ctx, answers, commands, out)
}

func loadExample(name string) ([]runtime.Object, error) {
	if !slices.Contains(Examples(), name) {
		return nil, fmt.Errorf("no example is called %q; choose from %s", name, strings.Join(Examples(), ", "))
	}
	file, err := examples.Files.Open(name + ".yaml")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return source.Decode(name, file)
}

func demoBot(objects []runtime.Object, poster incident.Poster) core {
	cluster := diagnose.NewCluster()
	for _, object := range objects {
		cluster.Upsert(object)
	}
	settings := config.Default()
	settings.Cluster.Name = "demo"
	// With no sweep, only the watcher's signal can raise the alert.
	settings.Alerts.Sweep = 0
	shift := time.Until(cluster.Snapshot().Newest().Add(demoAge))
	return core{
		config: settings, cluster: cluster, cache: recording{}, poster: poster,
		log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		now: func() time.Time { return time.Now().Add(shift) },
	}
}

// firstWhatIf is the textbook answer where that is instructive, and otherwise the best fix.
func firstWhatIf(ctx context.Context, example string, snapshot *diagnose.Snapshot, options diagnose.Options) string {
	if example == DefaultExample {
		return "/whatif cpu=1200m"
	}
	answer, err := snapshot.Ask(ctx, diagnose.Question{}, options)
	if err != nil || len(answer.Reports) == 0 || len(answer.Reports[0].Fixes) == 0 {
		return "/whypending"
	}
	return "/whatif " + strings.Join(answer.Reports[0].Fixes[0].WhatIf, " ")
}

func converse(ctx context.Context, answers *ask.Service, commands io.Reader, out io.Writer) error {
	_, _ = fmt.Fprintln(out, "Your turn: type /whatif with a change, /whypending or help. Ctrl-D ends the demo.")
	// Reading can't be interrupted, so it is left behind when ctx ends.
	lines, scanner := make(chan string), bufio.NewScanner(commands)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	for {
		_, _ = fmt.Fprint(out, "> ")
		select {
		case <-ctx.Done():
			_, err := fmt.Fprintln(out)
			return err
		case line, more := <-lines:
			if !more {
				_, _ = fmt.Fprintln(out)
				return scanner.Err()
			}
			if line == "exit" || line == "quit" {
				return nil
			}
			if line != "" {
				_, _ = fmt.Fprintf(out, "\n%s\n\n", answers.Type(ctx, line))
			}
		}
	}
}

// recording is a cache that is always up to date.
type recording struct{}

func (recording) ClusterUID() types.UID { return "" }
func (recording) Synced() bool          { return true }
func (recording) Stale() string         { return "" }

// demoScreen tells when the alert's thread has been printed.
type demoScreen struct {
	*printer.Printer
	once      sync.Once
	explained chan struct{}
}

func (s *demoScreen) Reply(ctx context.Context, parent chat.Ref, mark string, m chat.Message) (chat.Ref, error) {
	defer s.once.Do(func() { close(s.explained) })
	return s.Printer.Reply(ctx, parent, mark, m)
}
