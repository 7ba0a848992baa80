// Package telemetry sets up a service's logs, traces and metrics. The rest of the code uses only
// log/slog and the OpenTelemetry API.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"k8s.io/klog/v2"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/version"
)

// Telemetry is a service's running providers.
type Telemetry struct {
	// Logger writes to standard error. Its ...Context methods add the trace ID.
	Logger *slog.Logger
	// Metrics serves /metrics.
	Metrics http.Handler

	traces *trace.TracerProvider
	meters *metric.MeterProvider
}

// Start installs the default logger and OpenTelemetry's global providers and propagator, for a
// service such as "whypending-bot". Traces leave the process only if OTEL_* variables ask.
func Start(ctx context.Context, service string, c *config.Config) (*Telemetry, error) {
	logger := NewLogger(os.Stderr, c.Log)
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("telemetry failed", "error", err) }))

	identity, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", service),
			attribute.String("service.version", version.String()),
			attribute.String("k8s.cluster.name", c.Cluster.Name)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	t := &Telemetry{Logger: logger}
	if t.meters, t.Metrics, err = newMeters(identity); err != nil {
		return nil, err
	}
	if t.traces, err = newTraces(ctx, identity); err != nil {
		return nil, err
	}
	otel.SetMeterProvider(t.meters)
	otel.SetTracerProvider(t.traces)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	return t, nil
}

// Shutdown sends the spans that still wait. Give it a deadline: a collector can be down.
func (t *Telemetry) Shutdown(ctx context.Context) error {
	return errors.Join(t.traces.Shutdown(ctx), t.meters.Shutdown(ctx))
}

func newMeters(identity *resource.Resource) (*metric.MeterProvider, http.Handler, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, nil, fmt.Errorf("set up metrics: %w", err)
	}
	provider := metric.NewMeterProvider(metric.WithResource(identity), metric.WithReader(exporter))
	return provider, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), nil
}
