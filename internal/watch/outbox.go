package watch

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/bus"
)

const (
	scope = "github.com/whypending/whypending/internal/watch"
	// outboxSize holds the signals of 10,000 pods that get stuck at once. Past it they are dropped,
	// and the bot's sweep finds their workloads.
	outboxSize = 20_000
	retryDelay = time.Second
	drainTime  = 5 * time.Second
)

// outbox keeps a slow or absent NATS from holding up the watches.
type outbox struct {
	cluster   string
	publisher Publisher
	log       *slog.Logger
	queue     chan *bus.Signal
	signals   metric.Int64Counter
}

func newOutbox(cluster string, publisher Publisher, log *slog.Logger) *outbox {
	signals, err := otel.Meter(scope).Int64Counter("whypending.watcher.signals",
		metric.WithDescription("Signals by kind, and whether they were published or dropped."))
	if err != nil {
		otel.Handle(err)
	}
	return &outbox{cluster: cluster, publisher: publisher, log: log, queue: make(chan *bus.Signal, outboxSize), signals: signals}
}

func (o *outbox) add(signal bus.Signal) {
	signal.Cluster = o.cluster
	select {
	case o.queue <- &signal:
	default:
		o.count(context.Background(), &signal, "dropped")
	}
}

func (o *outbox) count(ctx context.Context, signal *bus.Signal, result string) {
	o.signals.Add(ctx, 1, metric.WithAttributes(attribute.String("kind", string(signal.Kind)), attribute.String("result", result)))
}

func (o *outbox) run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, stop) })
	for sending.Err() == nil && (ctx.Err() == nil || len(o.queue) > 0) {
		select {
		case signal := <-o.queue:
			o.deliver(sending, signal)
		case <-ctx.Done():
		}
	}
}

func (o *outbox) deliver(ctx context.Context, signal *bus.Signal) {
	ctx, span := otel.Tracer(scope).Start(ctx, "publish signal", trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(
		attribute.String("whypending.signal", string(signal.Kind)),
		attribute.String("k8s.namespace.name", signal.Object.Namespace),
		attribute.String("whypending.object", signal.Object.Kind+"/"+signal.Object.Name)))
	defer span.End()
	for attempt := 0; ctx.Err() == nil && attempt < 60; attempt++ {
		err := o.publisher.Publish(ctx, *signal)
		if err == nil {
			o.count(ctx, signal, "published")
			return
		}
		if attempt == 0 {
			o.log.WarnContext(ctx, "could not publish a signal; retrying", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryDelay):
		}
	}
	span.SetStatus(codes.Error, "dropped")
	o.count(ctx, signal, "dropped")
}
