package bus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

type embeddedServer struct {
	*server.Server
	// scratchDir is removed on stop.
	scratchDir string
	lock       *flock.Flock
}

func startEmbedded(storeDir string) (*embeddedServer, error) {
	e := &embeddedServer{}
	var err error
	if storeDir == "" {
		if storeDir, err = os.MkdirTemp("", "whypending-nats-"); err != nil {
			return nil, err
		}
		e.scratchDir = storeDir
	}
	if e.lock, err = lockStore(storeDir); err != nil {
		return nil, fmt.Errorf("in %s: %w", storeDir, err)
	}
	e.Server, err = server.NewServer(&server.Options{
		ServerName: "whypending",
		JetStream:  true,
		StoreDir:   storeDir,
		DontListen: true,
		NoSigs:     true,
		// Without a figure the server sizes itself by the machine, and refuses streams on a small one.
		JetStreamMaxMemory: 2 * (signalBytes + recordBytes),
	})
	if err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	log := &fatalLog{}
	e.SetLogger(log, false, false)
	e.Start()
	if err = log.err(); err == nil && !e.ReadyForConnections(time.Minute) {
		err = errors.New("not ready after a minute")
	}
	if err != nil {
		e.stop()
		return nil, fmt.Errorf("in %s: %w", storeDir, err)
	}
	return e, nil
}

// lockStore keeps two servers from writing the same files.
func lockStore(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another bot is using that folder: stop it, or give each bot its own")
	}
	return lock, err
}

func (e *embeddedServer) stop() {
	e.Shutdown()
	e.WaitForShutdown()
	_ = e.lock.Close() // The lock also ends with the process.
	if e.scratchDir != "" {
		_ = os.RemoveAll(e.scratchDir) // Only temporary files are left behind.
	}
}

// fatalLog keeps the reason for a failed start, which the server gives only to its logger.
type fatalLog struct{ fatal atomic.Pointer[error] }

func (l *fatalLog) err() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *fatalLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.fatal.Store(&err)
}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
