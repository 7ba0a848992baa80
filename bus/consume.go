package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxDeliveries = 6
	fetchSize     = 500
)

func consumerName(cluster string) string { return "bot-" + token(cluster) }

// Consume hands a cluster's signals to handle, one at a time and each with its trace, until ctx
// ends. All callers for a cluster share one durable consumer. A signal for which handle returns
// an error or panics comes again, five times at most over 15 s; one that can't be read is dropped.
func (b *Bus) Consume(ctx context.Context, cluster string, handle func(context.Context, Signal) error) {
	for {
		err := b.consume(ctx, cluster, handle)
		if !pause(ctx, retryDelay) {
			return
		}
		b.log.DebugContext(ctx, "restarting the consumer", "error", err)
	}
}

func (b *Bus) consume(ctx context.Context, cluster string, handle func(context.Context, Signal) error) error {
	var consumer jetstream.Consumer
	err := b.call(ctx, func(ctx context.Context, _ *buckets) (err error) {
		consumer, err = b.js.CreateOrUpdateConsumer(ctx, signalStream, jetstream.ConsumerConfig{
			Durable:       consumerName(cluster),
			FilterSubject: signalPrefix + token(cluster) + ".>",
			AckWait:       10 * time.Second,
			MaxDeliver:    maxDeliveries,
			MaxAckPending: 20_000,
			// So that the consumer of a cluster that was retired doesn't stay for ever.
			InactiveThreshold: 24 * time.Hour,
		})
		return err
	})
	if err != nil {
		return err
	}
	// A missed heartbeat ends the iterator, which is how a wiped consumer is noticed.
	messages, err := consumer.Messages(jetstream.PullMaxMessages(fetchSize),
		jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(2*time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := b.deliver(ctx, message, handle); err != nil {
			return err
		}
	}
}

func (b *Bus) deliver(ctx context.Context, message jetstream.Msg, handle func(context.Context, Signal) error) error {
	signal, err := decodeSignal(message.Data())
	if err != nil {
		b.log.WarnContext(ctx, "dropped a signal that can't be read", "subject", message.Subject(), "error", err)
		return message.Term()
	}
	ctx = withTrace(ctx, message.Headers())
	if b.guard(ctx, func() error { return handle(ctx, signal) }) == nil {
		return message.Ack()
	}
	meta, err := message.Metadata()
	if err != nil || meta.NumDelivered >= maxDeliveries {
		return message.Term()
	}
	return message.NakWithDelay(retryDelay << (meta.NumDelivered - 1))
}

// guard turns a handler's panic into an error.
func (b *Bus) guard(ctx context.Context, handler func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			b.log.ErrorContext(ctx, "a handler panicked", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return handler()
}

// Lag counts the signals of a cluster that its consumer has not finished with.
func (b *Bus) Lag(ctx context.Context, cluster string) (int, error) {
	lag := 0
	err := b.call(ctx, func(ctx context.Context, _ *buckets) error {
		consumer, err := b.js.Consumer(ctx, signalStream, consumerName(cluster))
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil
		}
		if err == nil {
			info := consumer.CachedInfo()
			lag = int(min(info.NumPending, math.MaxInt32)) + info.NumAckPending
		}
		return err
	})
	return lag, err
}
