package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
)

func pod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func bound(p *corev1.Pod)       { p.Spec.NodeName = "node-a" }
func gated(p *corev1.Pod)       { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }

func TestPodSignals(t *testing.T) {
	type step func(*podSink) error
	see := func(p *corev1.Pod) step { return func(s *podSink) error { return s.Update(p) } }
	remove := func(s *podSink) error { return s.Delete(pod("a")) }
	relistEmpty := func(s *podSink) error { return s.Replace(nil, "") }
	wait := func(s *podSink) error { s.signalSettled(time.Now().Add(settleTime)); return nil }

	for name, test := range map[string]struct {
		steps []step
		want  []bus.Kind
	}{
		"bound at once":       {[]step{see(pod("a")), see(pod("a", bound)), wait, remove}, nil},
		"stuck, then bound":   {[]step{see(pod("a")), wait, see(pod("a")), wait, see(pod("a", bound)), remove}, []bus.Kind{bus.PodUnbound, bus.PodBound}},
		"stuck, then deleted": {[]step{see(pod("a")), wait, remove}, []bus.Kind{bus.PodUnbound, bus.PodDeleted}},
		"held by a finalizer": {[]step{see(pod("a")), wait, see(pod("a", terminating))}, []bus.Kind{bus.PodUnbound, bus.PodDeleted}},
		"gone during a gap":   {[]step{see(pod("a")), wait, relistEmpty}, []bus.Kind{bus.PodUnbound, bus.PodDeleted}},
		"gated":               {[]step{see(pod("a", gated)), wait}, nil},
		"gate lifted":         {[]step{see(pod("a", gated)), see(pod("a")), wait, remove}, []bus.Kind{bus.PodUnbound, bus.PodDeleted}},
		"bound, not started":  {[]step{see(pod("a", bound)), wait}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []bus.Kind
			sink := newPodSink(func(s bus.Signal) { got = append(got, s.Kind) })
			for _, step := range test.steps {
				if err := step(sink); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if kept := len(sink.unbound) + len(sink.settling); kept != 0 {
				t.Errorf("%d entries are kept though no pod is unbound", kept)
			}
		})
	}
}

// flakyBus refuses its first signals.
type flakyBus struct {
	mu       sync.Mutex
	refusals int
	got      map[string]bool
}

func (b *flakyBus) Publish(_ context.Context, s bus.Signal) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refusals--; b.refusals >= 0 {
		return errors.New("NATS is down")
	}
	b.got[fmt.Sprint(s.Cluster, " ", s.Kind, " ", s.Source, " ", s.Object.Name)] = true
	return nil
}

func event(reason, component, about string, age time.Duration) *corev1.Event {
	return &corev1.Event{
		Reason: reason, Source: corev1.EventSource{Component: component},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Name: about},
		LastTimestamp:  metav1.NewTime(time.Now().Add(-age)),
	}
}

func TestEverySignalSurvivesAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		series := event("FailedScheduling", "", "series", time.Hour)
		series.ReportingController = "my-scheduler"
		series.Series = &corev1.EventSeries{LastObservedTime: metav1.NowMicro()}
		publisher := &flakyBus{refusals: 10, got: map[string]bool{}}
		w := New("prod", Recorded{
			pod("no-event"), series,
			event("FailedScheduling", "karpenter", "a", 0),
			event("Nominated", "karpenter", "a", 0),
			event("NotTriggerScaleUp", "cluster-autoscaler", "a", 0),
			event("TriggeredScaleUp", "cluster-autoscaler", "a", 0),
			event("FailedScaleUp", "cluster-autoscaler", "a", 0),
			event("FailedCreate", "replicaset-controller", "a", 0),
			event("FailedCreate", "replicaset-controller", "old", time.Hour),
			event("Pulled", "kubelet", "a", 0),
		}, publisher, slog.New(slog.DiscardHandler))
		if w.Ready(t.Context()) == nil {
			t.Error("ready before anything was listed")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		w.Run(ctx)
		if err := w.Ready(t.Context()); err != nil {
			t.Error(err)
		}
		want := map[string]bool{
			"prod PodUnbound watcher no-event":            true,
			"prod FailedScheduling scheduler series":      true,
			"prod FailedScheduling karpenter a":           true,
			"prod Nominated karpenter a":                  true,
			"prod NotTriggerScaleUp cluster-autoscaler a": true,
			"prod TriggeredScaleUp cluster-autoscaler a":  true,
			"prod FailedScaleUp cluster-autoscaler a":     true,
			"prod FailedCreate controller a":              true,
		}
		if diff := cmp.Diff(want, publisher.got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestOutboxIsBoundedAndDrains(t *testing.T) {
	publisher := &flakyBus{got: map[string]bool{}}
	o := newOutbox("prod", publisher, slog.New(slog.DiscardHandler))
	for i := range outboxSize + 100 {
		o.add(bus.Signal{Object: bus.Object{Name: fmt.Sprint(i)}})
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		o.run(ctx)
	})
	if len(publisher.got) != outboxSize {
		t.Errorf("published %d signals, want %d", len(publisher.got), outboxSize)
	}
}
