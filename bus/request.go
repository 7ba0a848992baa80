package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrNoAnswer says that no bot of a cluster is listening, or that none answered in time.
var ErrNoAnswer = errors.New("no bot answered")

const (
	failureHeader    = "whypending-error"
	maxRequests      = 64
	requestTimeout   = 30 * time.Second
	announceInterval = 30 * time.Second
)

// Request sends data to one of a cluster's bots and returns its reply. It waits until ctx ends,
// 30 s at most. Request and reply must each fit the server's payload limit, by default 1 MiB.
func (b *Bus) Request(ctx context.Context, cluster string, data []byte) ([]byte, error) {
	if err := b.connected(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := b.conn.RequestMsgWithContext(ctx, newMessage(ctx, askPrefix+token(cluster), data))
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrNoAnswer
	}
	if err != nil {
		return nil, err
	}
	if failure := reply.Header.Get(failureHeader); failure != "" {
		return nil, errors.New(failure)
	}
	return reply.Data, nil
}

// Serve answers a cluster's requests, 64 at a time at most, and keeps it among Clusters. Each
// request goes to one server of the cluster. When ctx ends, Serve finishes those under way.
// An error from answer reaches the requester as text.
func (b *Bus) Serve(ctx context.Context, cluster string, answer func(context.Context, []byte) ([]byte, error)) error {
	requests := make(chan *nats.Msg, maxRequests)
	subscription, err := b.conn.ChanQueueSubscribe(askPrefix+token(cluster), "bots", requests)
	if err != nil {
		return fmt.Errorf("listen for requests: %w", err)
	}
	var running sync.WaitGroup
	for range maxRequests {
		running.Go(func() {
			for {
				select {
				case request := <-requests:
					b.reply(context.WithoutCancel(ctx), request, answer)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	b.announce(ctx, cluster)
	_ = subscription.Unsubscribe() // It fails only on a closed connection.
	running.Wait()
	return nil
}

func (b *Bus) reply(ctx context.Context, request *nats.Msg, answer func(context.Context, []byte) ([]byte, error)) {
	ctx, cancel := context.WithTimeout(withTrace(ctx, request.Header), requestTimeout)
	defer cancel()
	err := b.guard(ctx, func() error {
		data, err := answer(ctx, request.Data)
		if err != nil {
			return err
		}
		return request.Respond(data)
	})
	if err == nil {
		return
	}
	if err := request.RespondMsg(&nats.Msg{Header: nats.Header{failureHeader: {err.Error()}}}); err != nil {
		b.log.WarnContext(ctx, "could not reply to a request", "error", err)
	}
}

type storedCluster struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
}

func (b *Bus) announce(ctx context.Context, cluster string) {
	for wait := time.Duration(0); pause(ctx, wait); {
		err := b.call(ctx, func(ctx context.Context, current *buckets) error {
			data, err := json.Marshal(storedCluster{Version: 1, Name: cluster})
			if err == nil {
				_, err = current.clusters.Put(ctx, token(cluster), data)
			}
			return err
		})
		if wait = announceInterval; err != nil {
			wait = retryDelay
		}
	}
}

// Clusters names, in order, each cluster that has served in the last 24 hours, so that one which
// has fallen silent can be named.
func (b *Bus) Clusters(ctx context.Context) ([]string, error) {
	var names []string
	err := b.call(ctx, func(ctx context.Context, current *buckets) error {
		records, err := list(ctx, current.clusters, "")
		for _, record := range records {
			var stored storedCluster
			if json.Unmarshal(record.Value, &stored) == nil && stored.Name != "" {
				names = append(names, stored.Name)
			}
		}
		return err
	})
	slices.Sort(names)
	return names, err
}
