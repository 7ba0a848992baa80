//go:build e2e

package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/proto"

	"github.com/whypending/whypending/e2e/harness"
)

type tracedSpan struct{ trace, parent, label string }

// traceReceiver is an OTLP/HTTP endpoint.
type traceReceiver struct {
	mu    sync.Mutex
	spans map[string]tracedSpan
}

func (r *traceReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var export collector.ExportTraceServiceRequest
	body, err := io.ReadAll(request.Body)
	if err != nil || proto.Unmarshal(body, &export) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range export.GetResourceSpans() {
		service := traceAttribute(resource.GetResource().GetAttributes(), "service.name")
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				r.spans[string(span.GetSpanId())] = tracedSpan{
					trace: hex.EncodeToString(span.GetTraceId()), parent: string(span.GetParentSpanId()),
					label: strings.TrimSpace(service + ": " + span.GetName() + " " + traceAttribute(span.GetAttributes(), "whypending.signal")),
				}
			}
		}
	}
}

func traceAttribute(attributes []*common.KeyValue, key string) string {
	for _, attribute := range attributes {
		if attribute.GetKey() == key {
			return attribute.GetValue().GetStringValue()
		}
	}
	return ""
}

// await waits for a trace in which an analysis and a call to Slack both descend from a signal.
func (r *traceReceiver) await(t *testing.T, signal, call string) (traceID string) {
	t.Helper()
	harness.Eventually(t, "a trace from "+signal+" to "+call, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		descendants := map[string][]string{}
		for _, span := range r.spans {
			root := span
			for root.parent != "" {
				root = r.spans[root.parent]
			}
			if strings.HasPrefix(root.label, "whypending-watcher: publish signal "+signal) {
				descendants[span.trace] = append(descendants[span.trace], span.label)
			}
		}
		for id, labels := range descendants {
			if slices.Contains(labels, "whypending-bot: analyse") && slices.Contains(labels, "whypending-bot: slack "+call) {
				traceID = id
				return nil
			}
		}
		return fmt.Errorf("the traces are %v", descendants)
	})
	return traceID
}

func TestAlertIsOneTraceAndTakesTheAutoscalersEvent(t *testing.T) {
	receiver := &traceReceiver{spans: map[string]tracedSpan{}}
	endpoint := httptest.NewServer(receiver)
	t.Cleanup(endpoint.Close)
	r := newAlertRig(t, harness.Options{Scenario: "pool-at-maximum"}, 1, harness.Env{
		"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint.URL, "OTEL_BSP_SCHEDULE_DELAY": "200",
		"WHYPENDING_ALERTS_SWEEP": "1h",
	})
	r.Kubectl(t, "-n", "media", "delete", "events", "--field-selector=reason=NotTriggerScaleUp")
	r.Kubectl(t, "-n", "media", "annotate", "deploy/render", "whypending.io/ignore=true")
	bot := r.start(t, "bot")
	awaitAlertMetric(t, bot, 1, "whypending_decisions_total", "OptedOut")
	// The bot's first sweep is over, so the alert can only come of the watcher's signals.
	awaitAlertMetric(t, bot, 1, "whypending_leader")
	r.Kubectl(t, "-n", "media", "annotate", "deploy/render", "whypending.io/ignore-")
	r.start(t, "watcher")

	alert := r.await(t, "media/render", "Pending")
	if id := receiver.await(t, "", "chat.postMessage"); !strings.Contains(bot.Log(), "trace_id="+id) {
		t.Errorf("no log line carries trace %s", id)
	}
	r.slack.Await("the thread", func() bool { return len(r.slack.Replies(alert)) > 0 })
	before := r.slack.Replies(alert)[0]

	r.autoscalerSays(t, "NotTriggerScaleUp", "pod didn't trigger scale-up: 2 max node group size reached")
	const words = "max node group size reached"
	r.slack.Await("the event in the thread", func() bool { return r.slack.Replies(alert)[0].Contains(words) })
	if before.Contains(words) {
		t.Errorf("the thread quoted the event before there was one:\n%s", before)
	}
	receiver.await(t, "NotTriggerScaleUp", "chat.update")
}
