// Package watch turns Pending pods and scheduling events into signals on the bus.
package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/whypending/whypending/bus"
)

// Publisher takes signals.
type Publisher interface {
	Publish(context.Context, bus.Signal) error
}

// Watcher holds a few words for each Pending pod, and nothing else of the cluster.
type Watcher struct {
	outbox *outbox
	pods   *podSink
	feeds  []*feed
}

// New returns a watcher of the named cluster.
func New(cluster string, api API, publisher Publisher, log *slog.Logger) *Watcher {
	w := &Watcher{outbox: newOutbox(cluster, publisher, log)}
	w.pods = newPodSink(w.outbox.add)
	w.feeds = append(w.feeds, newFeed("Pending pods", api.PendingPods(), &corev1.Pod{}, w.pods))
	// A field selector can't say "or", so each reason is its own watch.
	for _, reason := range eventReasons {
		sink := eventSink{reason: reason, signal: w.outbox.add}
		w.feeds = append(w.feeds, newFeed(string(reason)+" events", api.Events(string(reason)), &corev1.Event{}, sink))
	}
	return w
}

// Run watches until ctx ends, and then publishes what is still queued.
func (w *Watcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, f := range w.feeds {
		running.Go(func() { f.reflector.RunWithContext(ctx) })
	}
	running.Go(func() { w.pods.run(ctx) })
	w.outbox.run(ctx)
	running.Wait()
}

// Ready returns nil while every watch is connected.
func (w *Watcher) Ready(context.Context) error {
	for _, f := range w.feeds {
		if err := f.failure.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// feed is one list-and-watch. It has no cache of its own: its sink keeps what it needs.
type feed struct {
	name      string
	reflector *cache.Reflector
	failure   atomic.Pointer[error]
}

func newFeed(name string, source cache.ListerWatcher, expected runtime.Object, sink cache.ReflectorStore) *feed {
	f := &feed{name: name}
	f.report(errors.New("not listed yet"))
	inner := cache.ToListerWatcherWithContext(source)
	observed := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			if err != nil {
				f.report(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			stream, err := inner.WatchWithContext(ctx, options)
			f.report(err)
			return stream, err
		},
	}
	f.reflector = cache.NewReflectorWithOptions(listThenWatch{observed}, expected, sink, cache.ReflectorOptions{Name: name})
	return f
}

func (f *feed) report(err error) {
	if err == nil {
		f.failure.Store(nil)
		return
	}
	err = fmt.Errorf("watch %s: %w", f.name, err)
	f.failure.Store(&err)
}

// listThenWatch turns streaming lists off, so that an open watch means that the list is done.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }
