package incident

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/whypending/whypending/diagnose"
)

const scope = "github.com/whypending/whypending/internal/incident"

func tracer() trace.Tracer { return otel.Tracer(scope) }

func traceparent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

func withTraceparent(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
}

type metrics struct {
	postDelay, analysisTime                    metric.Float64Histogram
	decisions, disagreements, analysisFailures metric.Int64Counter
	stuck, lag, leader                         metric.Int64ObservableGauge
}

// instrument reports a failure and goes on: the API returns a usable instrument regardless.
func instrument[T any](made T, err error) T {
	if err != nil {
		otel.Handle(err)
	}
	return made
}

func newMetrics() *metrics {
	meter, about := otel.Meter(scope), metric.WithDescription
	m := &metrics{
		postDelay: instrument(meter.Float64Histogram("whypending.post.delay", metric.WithUnit("s"),
			about("Time from the end of a workload's grace time to its alert."),
			metric.WithExplicitBucketBoundaries(1, 2, 5, 10, 30, 60, 300, 1800))),
		analysisTime: instrument(meter.Float64Histogram("whypending.analysis.duration", metric.WithUnit("s"),
			about("Time to analyse one workload, with or without the fix search."),
			metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.025, 0.1, 0.5, 2, 10))),
		decisions:        instrument(meter.Int64Counter("whypending.decisions", about("Changes of decision about a workload, by reason."))),
		disagreements:    instrument(meter.Int64Counter("whypending.scheduler.disagreements", about("Workloads whose analysis came to differ from the scheduler's."))),
		analysisFailures: instrument(meter.Int64Counter("whypending.analysis.failures", about("Analyses that panicked or failed."))),
		stuck:            instrument(meter.Int64ObservableGauge("whypending.stuck.workloads", about("Open incidents by cause, on the leader."))),
		lag:              instrument(meter.Int64ObservableGauge("whypending.consumer.lag", about("Signals that have not been handled."))),
		leader:           instrument(meter.Int64ObservableGauge("whypending.leader", about("1 on the replica that posts."))),
	}
	// A rate needs the series to exist before its first event.
	m.disagreements.Add(context.Background(), 0)
	m.analysisFailures.Add(context.Background(), 0)
	return m
}

// observe feeds the gauges until stop is called.
func (l *Loop) observe() (stop func()) {
	m := l.metrics
	registration, err := otel.Meter(scope).RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if lag, err := l.Signals.Lag(ctx, l.Config.Cluster.Name); err == nil {
			o.ObserveInt64(m.lag, int64(lag))
		}
		records := l.leading.Load()
		if records == nil {
			o.ObserveInt64(m.leader, 0)
			return nil
		}
		o.ObserveInt64(m.leader, 1)
		byCause := map[diagnose.Code]int64{}
		for _, in := range records.allIncidents() {
			if in.open() {
				byCause[in.Finding.Cause]++
			}
		}
		for cause, count := range byCause {
			o.ObserveInt64(m.stuck, count, metric.WithAttributes(attribute.String("cause", string(cause))))
		}
		return nil
	}, m.stuck, m.lag, m.leader)
	instrument(registration, err)
	return func() {
		if registration != nil {
			instrument(registration, registration.Unregister())
		}
	}
}
