package source

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

const (
	concurrentLists = 8
	greetingTimeout = 15 * time.Second
)

// Listing reads a live cluster once.
type Listing struct {
	Options
	// Fallback is the namespace to read when a kind may not be listed across the cluster.
	Fallback string
	// Skip names kinds to leave out.
	Skip []string

	objects atomic.Int64
}

// Objects counts what has been read so far. It can be called while Run runs.
func (l *Listing) Objects() int { return int(l.objects.Load()) }

// Run reads every resource into the sink. It fails only when no answer would be worth giving.
func (l *Listing) Run(ctx context.Context, config *rest.Config, sink Sink) error {
	c, err := newClient(config)
	if err != nil {
		return err
	}
	if err := c.greet(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for _, f := range feeds(l.Options) {
		if slices.Contains(l.Skip, f.Kind) {
			continue
		}
		group.Go(func() error {
			err := l.read(ctx, c, f, sink)
			if err == nil {
				return nil
			}
			reason, ok := unreadable(f, err)
			if !ok {
				return listFailure(f, err)
			}
			if reason != "" && !f.secondary {
				sink.SetUnreadable(f.Kind, reason)
			}
			return nil
		})
	}
	return group.Wait()
}

// greet fails once and soon on a cluster that is out of reach.
func (c *client) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	if err := c.custom.Get().AbsPath("/api").MaxRetries(1).Do(ctx).Error(); err != nil && !apierrors.IsForbidden(err) {
		return Unreachable(c.host, err)
	}
	return nil
}

func (l *Listing) read(ctx context.Context, c *client, f feed, sink Sink) error {
	version, err := c.served(ctx, f.Resource)
	if err != nil {
		return err
	}
	visit := func(obj runtime.Object) {
		l.objects.Add(1)
		sink.Upsert(obj)
	}
	err = c.list(ctx, f, version, visit, nil)
	if !apierrors.IsForbidden(err) || !f.Namespaced || f.namespace != "" || l.Fallback == "" {
		return err
	}
	f.namespace = l.Fallback
	if err = c.list(ctx, f, version, visit, nil); err == nil && f.Essential {
		sink.SetUnreadable(f.Kind, fmt.Sprintf("you may list %s only in namespace %s", f.Resource, f.namespace))
	}
	return err
}

// Names lists the names of one kind, in a namespace or in all, for shell completion.
func Names(ctx context.Context, config *rest.Config, kind, namespace string) ([]string, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range feeds(Options{}) {
		if f.Kind != kind {
			continue
		}
		if f.Namespaced {
			f.namespace = namespace
		}
		err = c.list(ctx, f, f.Versions[0], func(obj runtime.Object) {
			if named, ok := obj.(object); ok {
				names = append(names, named.GetName())
			}
		}, nil)
	}
	return names, err
}

func listFailure(f feed, err error) error {
	if !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing %s failed: %w", f.Resource, err)
	}
	remedy := "Ask an administrator for permission to list nodes and pods in all namespaces, " +
		"or for a file from `kubectl whypending snapshot` to read with -f"
	if f.Namespaced {
		remedy = "Name a namespace that you may read with -n. " + remedy
	}
	return fmt.Errorf("%w. No fit can be worked out without %s. %s", err, f.Resource, remedy)
}
