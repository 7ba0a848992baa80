package bus_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/bus"
)

const patience = time.Minute

func connect(t *testing.T, config bus.Config) *bus.Bus {
	t.Helper()
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	b, err := bus.Connect(config)
	must(t, err)
	t.Cleanup(b.Close)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

func background(t *testing.T, run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(t.Context()) })
	t.Cleanup(running.Wait)
}

func startServer(t *testing.T, options *server.Options) *server.Server {
	t.Helper()
	options.Host, options.JetStream, options.NoSigs, options.StoreDir = "127.0.0.1", true, true, t.TempDir()
	s, err := server.NewServer(options)
	must(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return s
}

func signal(cluster, pod string) bus.Signal {
	return bus.Signal{Cluster: cluster, Kind: bus.PodUnbound, Object: bus.Object{Kind: "Pod", Name: pod}}
}

func consume(t *testing.T, b *bus.Bus, cluster string) <-chan bus.Signal {
	got := make(chan bus.Signal, 100)
	background(t, func(ctx context.Context) {
		b.Consume(ctx, cluster, func(_ context.Context, s bus.Signal) error { got <- s; return nil })
	})
	return got
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

func TestSignalsReachOnlyTheirClusterAndOnlyOnce(t *testing.T) {
	b := connect(t, bus.Config{})
	clusters := []string{"prod", "prod.eu", "prod_eu", "*", ">", "arn:aws:eks:eu-west-1:1:cluster/" + strings.Repeat("x", 300), ""}
	for _, pod := range []string{"a", "a", "b"} {
		for _, cluster := range clusters {
			must(t, b.Publish(t.Context(), signal(cluster, pod)))
		}
	}
	for _, cluster := range clusters {
		got := consume(t, b, cluster)
		if diff := cmp.Diff([]bus.Signal{signal(cluster, "a"), signal(cluster, "b")}, []bus.Signal{next(t, got), next(t, got)}); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAFailedSignalComesAgainWithItsTrace(t *testing.T) {
	b := connect(t, bus.Config{})
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	must(t, b.Publish(trace.ContextWithSpanContext(t.Context(), span), signal("prod", "a")))
	traces := make(chan trace.TraceID, 1)
	deliveries := 0
	background(t, func(ctx context.Context) {
		b.Consume(ctx, "prod", func(ctx context.Context, _ bus.Signal) error {
			switch deliveries++; deliveries {
			case 1:
				panic("a bug")
			case 2:
				return errors.New("not in the cache yet")
			}
			traces <- trace.SpanContextFromContext(ctx).TraceID()
			return nil
		})
	})
	if got := next(t, traces); got != span.TraceID() {
		t.Errorf("trace %s, want %s", got, span.TraceID())
	}
}

func TestPoisonIsDroppedAndVersion1Opens(t *testing.T) {
	s := startServer(t, &server.Options{Port: -1})
	b := connect(t, bus.Config{URL: s.ClientURL()})
	must(t, b.Ready(t.Context()))
	raw, err := nats.Connect(s.ClientURL())
	must(t, err)
	defer raw.Close()
	sample, err := os.ReadFile("testdata/signal-v1.json")
	must(t, err)
	frozen := string(sample)
	for _, data := range []string{"", "\xff\x00", "null", "[]", `{"version":1}`, strings.Replace(frozen, ": 1,", ": 2,", 1), frozen} {
		_, err := raw.Request("whypending.signals.prod.Snooze", []byte(data), patience)
		must(t, err)
	}
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := bus.Signal{
		Cluster: "prod", Kind: bus.Snooze, Source: bus.FromUser, Time: at, User: "U1", Until: at.Add(time.Hour),
		Object: bus.Object{Kind: "Pod", Namespace: "shop", Name: "a", UID: "u1"},
		Owner:  bus.Object{Kind: "Job", Namespace: "shop", Name: "j", UID: "u2"},
	}
	if diff := cmp.Diff(want, next(t, consume(t, b, "prod"))); diff != "" {
		t.Error(diff)
	}
	eventually(t, func() error {
		if lag, err := b.Lag(t.Context(), "prod"); err != nil || lag != 0 {
			return errors.Join(fmt.Errorf("lag is %d", lag), err)
		}
		return nil
	})
}

func TestStoreComparesBeforeItSets(t *testing.T) {
	b, ctx := connect(t, bus.Config{}), t.Context()
	store := b.Store("prod")
	first, err := store.Put(ctx, bus.Record{Key: "a.b", Value: []byte("1")})
	must(t, err)
	second, err := store.Put(ctx, bus.Record{Key: "a.b", Value: []byte("2"), Revision: first})
	must(t, err)
	for _, revision := range []uint64{0, first} {
		if _, err := store.Put(ctx, bus.Record{Key: "a.b", Revision: revision}); !errors.Is(err, bus.ErrConflict) {
			t.Errorf("put at revision %d: %v", revision, err)
		}
	}
	if err := store.Delete(ctx, bus.Record{Key: "a.b", Revision: first}); !errors.Is(err, bus.ErrConflict) {
		t.Errorf("delete at an old revision: %v", err)
	}
	if _, err := b.Store("staging").Get(ctx, "a.b"); !errors.Is(err, bus.ErrNotFound) {
		t.Errorf("get from another cluster: %v", err)
	}
	must(t, store.Compact(ctx))
	records, err := store.List(ctx)
	must(t, err)
	if diff := cmp.Diff([]bus.Record{{Key: "a.b", Value: []byte("2"), Revision: second}}, records); diff != "" {
		t.Fatal(diff)
	}
	must(t, store.Delete(ctx, records[0]))
	if records, err := store.List(ctx); err != nil || len(records) != 0 {
		t.Errorf("after a delete: %v, %v", records, err)
	}
}

func TestSurvivesAWipedServer(t *testing.T) {
	s := startServer(t, &server.Options{Port: -1})
	b := connect(t, bus.Config{URL: s.ClientURL()})
	got := consume(t, b, "prod")
	must(t, b.Publish(t.Context(), signal("prod", "before")))
	next(t, got)

	address, _ := s.Addr().(*net.TCPAddr)
	s.Shutdown()
	s.WaitForShutdown()
	if b.Publish(t.Context(), signal("prod", "during")) == nil || b.Ready(t.Context()) == nil {
		t.Error("usable with no server")
	}
	startServer(t, &server.Options{Port: address.Port})
	eventually(t, func() error { return b.Publish(t.Context(), signal("prod", "after")) })
	if name := next(t, got).Object.Name; name != "after" {
		t.Errorf("got the signal from %s", name)
	}
}

func TestRequests(t *testing.T) {
	b := connect(t, bus.Config{})
	background(t, func(ctx context.Context) {
		err := b.Serve(ctx, "prod.eu", func(_ context.Context, data []byte) ([]byte, error) {
			switch string(data) {
			case "panic":
				panic("a bug")
			case "maximum payload":
				return make([]byte, 2<<20), nil
			}
			return append(data, '!'), nil
		})
		if err != nil {
			t.Error(err)
		}
	})
	eventually(t, func() error {
		if names, err := b.Clusters(t.Context()); !slices.Equal(names, []string{"prod.eu"}) {
			return errors.Join(fmt.Errorf("clusters are %q", names), err)
		}
		return nil
	})
	for _, failure := range []string{"panic", "maximum payload"} {
		if _, err := b.Request(t.Context(), "prod.eu", []byte(failure)); err == nil || !strings.Contains(err.Error(), failure) {
			t.Errorf("%s: %v", failure, err)
		}
	}
	if reply, err := b.Request(t.Context(), "prod.eu", []byte("hello")); string(reply) != "hello!" {
		t.Errorf("got %q, %v", reply, err)
	}
	if _, err := b.Request(t.Context(), "staging", nil); !errors.Is(err, bus.ErrNoAnswer) {
		t.Errorf("a cluster with no bot: %v", err)
	}
}

func TestAWrongPasswordIsNamed(t *testing.T) {
	s := startServer(t, &server.Options{Port: -1, Username: "bot", Password: "right"})
	must(t, connect(t, bus.Config{URL: "nats://bot:right@" + s.Addr().String()}).Ready(t.Context()))
	wrong := connect(t, bus.Config{URL: "nats://bot:wrong@" + s.Addr().String()})
	eventually(t, func() error {
		if text := fmt.Sprint(wrong.Ready(t.Context())); !strings.Contains(strings.ToLower(text), "authorization") {
			return errors.New(text)
		}
		return nil
	})
}

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	taken := bus.Config{StoreDir: t.TempDir()}
	first, err := bus.Connect(taken)
	must(t, err)
	defer first.Close()
	for want, config := range map[string]bus.Config{
		"another bot":   taken,
		"malformed":     {URL: "nats://bot:hunter2@127.0.0.1:port"},
		"missing.pem":   {URL: "nats://127.0.0.1:1", CAFile: "missing.pem"},
		"missing.creds": {URL: "nats://127.0.0.1:1", CredentialsFile: "missing.creds"},
		file:            {StoreDir: file},
	} {
		if _, err := bus.Connect(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want an error that names %s and no password, got %v", want, err)
		}
	}
}
