package source

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	firstRetry = 250 * time.Millisecond
	// outageRetry and unreadableRetry are the longest waits for a server that is down, and for a
	// permission or a custom resource to appear.
	outageRetry     = 4 * time.Second
	unreadableRetry = 30 * time.Second
	// settleTime is how long a watch must stay open to count: an expired one opens and then fails.
	settleTime = 500 * time.Millisecond
)

var errWatchClosed = errors.New("the API server closed the watch at once")

// follower keeps one feed in the store.
type follower struct {
	feed
	client *client
	store  Store
	health *Watch
	// reason is what the store was last told with SetUnreadable.
	reason string
}

func (f *follower) run(ctx context.Context) {
	for retry := firstRetry; ; retry = min(2*retry, unreadableRetry) {
		began := time.Now()
		err := f.listAndWatch(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > unreadableRetry {
			retry = firstRetry
		}
		switch reason, ok := unreadable(f.feed, err); {
		case err == nil:
			pause(ctx, f.poll)
		case f.AddOn && mustRelist(err):
			pause(ctx, retry)
		case ok:
			f.giveUp(reason, err)
			pause(ctx, retry)
		default:
			f.health.fellBehind(f, err)
			pause(ctx, min(retry, outageRetry))
		}
	}
}

// giveUp records that the feed can't be read for now. What was read stays, unless it is gone or
// is a measurement: a restarting API server refuses everyone for a moment.
func (f *follower) giveUp(reason string, err error) {
	if errors.Is(err, errAbsent) || f.poll > 0 {
		f.store.Retain(f.Kind, func(namespace, name string) bool { return !f.covers(namespace, name) })
	}
	if apierrors.IsForbidden(err) && reason != f.reason {
		slog.Warn("answers that need this resource will say unchecked", "resource", f.String(), "error", err)
	}
	f.setUnreadable(reason)
	f.health.caughtUp(f)
}

func (f *follower) setUnreadable(reason string) {
	if reason != f.reason && !f.secondary {
		f.store.SetUnreadable(f.Kind, reason)
	}
	f.reason = reason
}

// listAndWatch returns when a new listing is needed. The watch starts with the first page,
// because the server keeps little more than a minute of history, and a listing can take longer.
func (f *follower) listAndWatch(ctx context.Context) error {
	version, err := f.client.served(ctx, f.Resource)
	if err != nil {
		return err
	}
	merged := newMerger(f.feed, f.store)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := f.client.list(ctx, f.feed, version, merged.listed, func(since string) {
			if f.poll == 0 {
				group.Go(func() error { return f.follow(ctx, version, since, merged) })
			}
		})
		if err == nil {
			merged.endListing()
			f.setUnreadable("")
			f.health.caughtUp(f)
		}
		return err
	})
	return group.Wait()
}

// follow resumes a broken watch where it stopped, for as long as the server lets it.
func (f *follower) follow(ctx context.Context, version, since string, merged *merger) error {
	for retry := firstRetry; ctx.Err() == nil; {
		err := f.watchOnce(ctx, version, &since, merged)
		switch {
		case err == nil || ctx.Err() != nil:
			retry = firstRetry
		case mustRelist(err) || apierrors.IsForbidden(err) || f.AddOn:
			return err
		default:
			f.health.fellBehind(f, err)
			pause(ctx, retry)
			retry = min(2*retry, outageRetry)
		}
	}
	return ctx.Err()
}

func mustRelist(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsNotFound(err) || apierrors.IsTimeout(err)
}

func (f *follower) watchOnce(ctx context.Context, version string, since *string, merged *merger) error {
	// The deadline ends a watch that a proxy holds open after the server has left.
	ctx, cancel := context.WithTimeout(ctx, 2*minWatchTime+time.Minute)
	defer cancel()
	events, err := f.client.watch(ctx, f.feed, version, *since)
	if err != nil {
		return err
	}
	defer events.Stop()
	settled := time.After(settleTime)
	for ended := errWatchClosed; ; {
		select {
		case <-settled:
			ended = nil
			if merged.complete() {
				f.health.caughtUp(f)
			}
		case event, open := <-events.ResultChan():
			if !open {
				return ended
			}
			if event.Type == watch.Error {
				return apierrors.FromObject(event.Object)
			}
			object, err := meta.Accessor(event.Object)
			if err != nil {
				return err
			}
			*since = object.GetResourceVersion()
			if event.Type != watch.Bookmark && wanted(event.Object) {
				event.Object.GetObjectKind().SetGroupVersionKind(f.kindAt(version))
				merged.watched(event)
			}
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait.Jitter(d, 0.2)):
	}
}
