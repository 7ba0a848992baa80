package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/whypending/whypending/internal/config"
)

func start(t *testing.T) *Telemetry {
	t.Helper()
	running, err := Start(t.Context(), "whypending-test", config.Default())
	if err != nil {
		t.Fatal(err)
	}
	return running
}

func TestLogsCarryTheTraceID(t *testing.T) {
	start(t)
	ctx, span := otel.Tracer("").Start(t.Context(), "work")
	defer span.End()
	var out bytes.Buffer
	log := NewLogger(&out, config.Log{Level: slog.LevelWarn, Format: config.LogJSON}).With("a", "b")
	log.InfoContext(ctx, "quiet")
	log.WarnContext(ctx, "loud")
	if want := `"trace_id":"` + span.SpanContext().TraceID().String(); !strings.Contains(out.String(), want) || strings.Contains(out.String(), "quiet") {
		t.Errorf("log = %s, want only the warning, with %s", &out, want)
	}
}

func TestMetricsPage(t *testing.T) {
	running := start(t)
	counter, err := otel.Meter("").Int64Counter("whypending.things")
	if err != nil {
		t.Fatal(err)
	}
	counter.Add(t.Context(), 3)
	page := httptest.NewRecorder()
	running.Metrics.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{"whypending_things_total 3", "go_goroutines", `service_name="whypending-test"`} {
		if !strings.Contains(page.Body.String(), want) {
			t.Errorf("the page lacks %s:\n%s", want, page.Body)
		}
	}
}

func TestSpansReachTheCollector(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r.URL.Path + string(body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_SERVICE_NAME", "renamed")

	running := start(t)
	_, span := otel.Tracer("").Start(t.Context(), "analyse")
	span.End()
	if err := running.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(received) == 0 {
		t.Fatal("nothing was sent")
	}
	if got := <-received; !strings.HasPrefix(got, "/v1/traces") || !strings.Contains(got, "analyse") || !strings.Contains(got, "renamed") {
		t.Errorf("received %q", got)
	}
}

func TestExportOnlyWhenAsked(t *testing.T) {
	for variables, want := range map[string]bool{
		"":                                     false,
		"OTEL_SERVICE_NAME=a":                  false,
		"OTEL_EXPORTER_OTLP_ENDPOINT=a":        true,
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=a": true,
		"OTEL_TRACES_EXPORTER=otlp":            true,
		"OTEL_EXPORTER_OTLP_ENDPOINT=a OTEL_TRACES_EXPORTER=none": false,
		"OTEL_EXPORTER_OTLP_ENDPOINT=a OTEL_SDK_DISABLED=TRUE":    false,
	} {
		t.Run(variables, func(t *testing.T) {
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			if got, err := exportWanted(); got != want || err != nil {
				t.Errorf("exportWanted() = %t, %v", got, err)
			}
		})
	}
}

func TestUnknownProtocolIsNamed(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon")
	if _, err := Start(t.Context(), "a", config.Default()); err == nil || !strings.Contains(err.Error(), "OTEL_EXPORTER_OTLP_PROTOCOL") {
		t.Errorf("error = %v", err)
	}
}
