package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/bus"
)

var eventReasons = []bus.Kind{
	bus.FailedScheduling, bus.NotTriggerScaleUp, bus.TriggeredScaleUp, bus.FailedScaleUp, bus.Nominated, bus.FailedCreate,
}

// newsTime is how old a listed event may be and still be signalled. The rest of the hour that
// the API server keeps is history, and the pods that are still stuck are signalled anyway.
const newsTime = 5 * time.Minute

// eventSink signals each event as it passes, and keeps none.
type eventSink struct {
	reason bus.Kind
	signal func(bus.Signal)
}

func (s eventSink) Add(object any) error { return s.Update(object) }
func (eventSink) Delete(any) error       { return nil }
func (eventSink) Resync() error          { return nil }

func (s eventSink) Update(object any) error {
	if event, ok := object.(*corev1.Event); ok {
		about := event.InvolvedObject
		s.signal(bus.Signal{
			Kind: s.reason, Source: sourceOf(event), Time: lastSeen(event),
			Object: bus.Object{Kind: about.Kind, Namespace: cmp.Or(about.Namespace, event.Namespace), Name: about.Name, UID: string(about.UID)},
		})
	}
	return nil
}

func (s eventSink) Replace(objects []any, _ string) error {
	for _, object := range objects {
		if event, ok := object.(*corev1.Event); ok && time.Since(lastSeen(event)) < newsTime {
			if err := s.Update(event); err != nil {
				return err
			}
		}
	}
	return nil
}

// sourceOf goes by the reason, since a scheduler can have any name, except where Karpenter shares it.
func sourceOf(event *corev1.Event) bus.Source {
	reason := bus.Kind(event.Reason)
	switch {
	case reason == bus.Nominated, strings.Contains(event.ReportingController+event.Source.Component, "karpenter"):
		return bus.FromKarpenter
	case reason == bus.FailedScheduling:
		return bus.FromScheduler
	case reason == bus.FailedCreate:
		return bus.FromController
	}
	return bus.FromAutoscaler
}

// lastSeen reads both generations of the Event API, each of which leaves the other's times empty.
func lastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.CreationTimestamp.Time, event.EventTime.Time, event.LastTimestamp.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
