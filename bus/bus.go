// Package bus carries whypending's signals, records and questions over NATS JetStream.
// docs/operations.md lists the subjects and stored formats.
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// callTimeout bounds each call to JetStream.
	callTimeout = 5 * time.Second
	retryDelay  = 500 * time.Millisecond
)

// Config says how to reach NATS. The zero value embeds a server that keeps nothing after Close.
type Config struct {
	// URL is one server or a comma-separated list, and may hold a user and password or a token.
	// When it is empty, a server runs inside the process and listens on no port.
	URL string
	// StoreDir is where the embedded server keeps its records. Its signals end with it.
	StoreDir string
	// CredentialsFile is a NATS .creds file.
	CredentialsFile string
	// User and Password, or Token, are for a server that takes those.
	User, Password, Token string
	// CAFile signs the server's certificate. CertFile and KeyFile are the client's own.
	CAFile, CertFile, KeyFile string
	// Replicas is how many copies of a new stream or bucket NATS keeps; one by default.
	Replicas int
	// Name labels the connection in NATS's monitoring.
	Name string
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Bus is a connection to NATS that outlives the server's restarts. It is safe for concurrent use.
type Bus struct {
	config   Config
	log      *slog.Logger
	conn     *nats.Conn
	js       jetstream.JetStream
	embedded *embeddedServer
	// folder is set when the embedded server's records must outlive it.
	folder *recordFolder

	// buckets is nil until the stream and buckets are known to exist.
	buckets atomic.Pointer[buckets]
	// provisioning is a lock that a caller can give up waiting for.
	provisioning chan struct{}
	dialError    atomic.Pointer[error]
}

// Connect returns without waiting for the server, and keeps trying to reach it until Close.
// It fails only for a Config that can never work. Ready says whether the bus is usable.
func Connect(config Config) (*Bus, error) {
	b := &Bus{config: config, log: cmp.Or(config.Logger, slog.Default()), provisioning: make(chan struct{}, 1)}
	options := b.options()
	if config.URL == "" {
		server, err := startEmbedded(config.StoreDir)
		if err != nil {
			return nil, fmt.Errorf("start the embedded NATS server: %w", err)
		}
		b.embedded = server
		options = append(options, nats.InProcessServer(server.Server))
	}
	var err error
	if b.conn, err = nats.Connect(config.URL, options...); err == nil {
		b.js, err = jetstream.New(b.conn)
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("connect to NATS: %w", withoutURL(err))
	}
	if b.embedded != nil && config.StoreDir != "" {
		b.folder = &recordFolder{dir: filepath.Join(config.StoreDir, "records")}
		if err := b.restoreRecords(context.Background()); err != nil {
			b.Close()
			return nil, fmt.Errorf("start the embedded NATS server: %w", err)
		}
	}
	return b, nil
}

func (b *Bus) options() []nats.Option {
	options := []nats.Option{
		nats.Name(b.config.Name),
		nats.UserInfo(b.config.User, b.config.Password),
		nats.Token(b.config.Token),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(retryDelay),
		nats.PingInterval(10 * time.Second),
		// A write that was reported as failed must not be replayed after a reconnect.
		nats.ReconnectBufSize(-1),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { b.dialError.Store(&err) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			b.buckets.Store(nil)
			if err != nil {
				b.log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { b.log.Info("connected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Warn("NATS reported an error", "error", err)
		}),
	}
	if b.config.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(b.config.CredentialsFile))
	}
	if b.config.CAFile != "" {
		options = append(options, nats.RootCAs(b.config.CAFile))
	}
	if b.config.CertFile != "" || b.config.KeyFile != "" {
		options = append(options, nats.ClientCert(b.config.CertFile, b.config.KeyFile))
	}
	return options
}

// withoutURL drops the text of a malformed URL, which can hold a password.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the URL is malformed: write it as nats://host:4222")
	}
	return err
}

// Ready returns nil when the server is connected and the stream and buckets exist.
// It creates those that are missing. It also fails while records can't be saved in StoreDir.
func (b *Bus) Ready(ctx context.Context) error {
	err := b.call(ctx, func(context.Context, *buckets) error { return nil })
	if err == nil && b.folder != nil {
		return b.folder.fault()
	}
	return err
}

// Close flushes what was sent, disconnects, and stops the embedded server.
func (b *Bus) Close() {
	if b.conn != nil {
		b.conn.Close()
	}
	if b.embedded != nil {
		b.embedded.stop()
	}
}

func (b *Bus) connected() error {
	if b.conn.IsConnected() {
		return nil
	}
	cause := b.conn.LastError()
	if last := b.dialError.Load(); cause == nil && last != nil {
		cause = *last
	}
	return fmt.Errorf("not connected to NATS: %w", cmp.Or(cause, nats.ErrNoServers))
}

// call runs one JetStream operation. After a failure the next call checks again that the stream
// and buckets exist, which is how a wiped server gets them back.
func (b *Bus) call(ctx context.Context, operation func(context.Context, *buckets) error) error {
	if err := b.connected(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	current, err := b.provisioned(ctx)
	if err != nil {
		return err
	}
	err = operation(ctx, current)
	if err != nil && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrNotFound) && !errors.Is(err, context.Canceled) {
		b.buckets.CompareAndSwap(current, nil)
	}
	return err
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
