package source

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// Store is a Sink that also forgets. *diagnose.Cluster is one.
type Store interface {
	Sink
	Delete(obj runtime.Object)
	Retain(kind string, keep func(namespace, name string) bool)
}

// Watch keeps a Store in step with a live cluster.
type Watch struct {
	store     *identifying
	followers []*follower
	synced    chan struct{}

	mu sync.Mutex
	// unlisted holds the followers that have yet to finish a first listing.
	unlisted map[*follower]bool
	// behind holds the followers that are out of touch with the server, and why.
	behind      map[*follower]error
	behindSince time.Time
}

// NewWatch prepares a watch, without contacting the cluster.
func NewWatch(config *rest.Config, store Store, o Options) (*Watch, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	w := &Watch{store: &identifying{Store: store}, synced: make(chan struct{}), unlisted: map[*follower]bool{}, behind: map[*follower]error{}}
	for _, f := range feeds(o) {
		follower := &follower{feed: f, client: c, store: w.store, health: w}
		w.followers = append(w.followers, follower)
		w.unlisted[follower] = true
	}
	return w, nil
}

// Run follows the cluster until ctx ends. It outlasts any failure of the API server.
func (w *Watch) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, f := range w.followers {
		running.Go(func() { f.run(ctx) })
	}
	running.Wait()
}

// Synced reports whether every kind has been listed once, or found unreadable.
func (w *Watch) Synced() bool {
	select {
	case <-w.synced:
		return true
	default:
		return false
	}
}

// Stale says why the store may differ from the cluster. It is empty when the store is current.
func (w *Watch) Stale() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range w.followers {
		if err := w.behind[f]; err != nil {
			return fmt.Sprintf("no news of %s for %s: %v", f.Resource, time.Since(w.behindSince).Round(time.Second), brief(err))
		}
	}
	if len(w.unlisted) > 0 {
		return "still reading the cluster"
	}
	return ""
}

func (w *Watch) fellBehind(f *follower, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// One line for an outage, and not one for each kind and attempt.
	if len(w.behind) == 0 {
		w.behindSince = time.Now()
		slog.Warn("out of touch with the API server; retrying", "resource", f.String(), "error", err)
	}
	w.behind[f] = err
}

func (w *Watch) caughtUp(f *follower) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.behind[f] != nil && len(w.behind) == 1 {
		slog.Info("in touch with the API server again", "after", time.Since(w.behindSince).Round(time.Second))
	}
	delete(w.behind, f)
	if w.unlisted[f] && len(w.unlisted) == 1 {
		close(w.synced)
	}
	delete(w.unlisted, f)
}
