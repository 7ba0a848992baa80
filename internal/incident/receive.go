package incident

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
)

// threadKind is the Object.Kind of a signal about a top-level message.
const threadKind = "Thread"

var errNotCached = errors.New("the cache has not seen the object yet")

// hint is what signals have said of a workload.
type hint struct {
	at, boundAt time.Time
	span        trace.SpanContext
}

func (h *hint) add(news hint) {
	*h = hint{at: news.at, boundAt: later(h.boundAt, news.boundAt), span: news.span}
}

// receive only takes note, so that signals are consumed as fast as they come.
func (t *tracker) receive(ctx context.Context, signal bus.Signal) error {
	ctx, span := tracer().Start(ctx, "receive signal", trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("whypending.signal", string(signal.Kind)), attribute.String("whypending.source", string(signal.Source))))
	defer span.End()
	if signal.Kind == bus.Snooze {
		return t.snooze(ctx, signal)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	w, known := t.workloadOf(signal)
	if !known {
		if signal.Kind == bus.PodDeleted || signal.Kind == bus.PodBound {
			return nil
		}
		return errNotCached
	}
	news := hint{at: t.Now(), span: span.SpanContext()}
	if signal.Kind == bus.PodBound {
		news.boundAt = news.at
	}
	merged := t.hints[w]
	merged.add(news)
	t.hints[w] = merged
	return nil
}

func (t *tracker) workloadOf(signal bus.Signal) (diagnose.Workload, bool) {
	about := signal.Object
	if signal.Kind == bus.Recheck {
		return diagnose.Workload{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}, true
	}
	if time.Since(t.cachedAt) > 100*time.Millisecond || t.cached == nil {
		t.cached, t.cachedAt = t.Snapshot(), time.Now()
	}
	w, known := t.cached.Owner(about.Kind, about.Namespace, about.Name, types.UID(about.UID))
	if owner := signal.Owner; !known && signal.Kind != bus.PodUnbound && owner.Name != "" {
		return t.cached.Owner(owner.Kind, owner.Namespace, owner.Name, "")
	}
	return w, known
}

func (t *tracker) takeHints() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for w, news := range t.hints {
		t.watch(w).add(news)
	}
	// An old snapshot keeps an old copy of the cluster alive.
	t.hints, t.cached = map[diagnose.Workload]hint{}, nil
}

func (t *tracker) snooze(ctx context.Context, signal bus.Signal) error {
	err := t.records.editThread(ctx, signal.Object.Name, func(th *thread) {
		if !signal.Time.Before(th.Snooze.At) {
			th.Snooze = snooze{By: signal.User, At: signal.Time, Until: signal.Until}
			th.Shown.Edits = 0
		}
	})
	if errors.Is(err, errThreadGone) {
		return nil
	}
	return err
}
