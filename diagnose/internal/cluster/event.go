package cluster

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Event is a Kubernetes Event about the object About in Namespace.
type Event struct {
	name      string
	Namespace string
	About     Ref
	UID       types.UID
	// Source is the reporting component, such as "default-scheduler" or "karpenter".
	Source, Reason, Message string
	Warning                 bool
	First, Last             time.Time
}

// Events are all the events.
const Events Kind[*Event] = "Event"

func newEvent(full *corev1.Event) *Event {
	about := &full.InvolvedObject
	e := &Event{
		name: full.Name, Namespace: shared(about.Namespace), About: Ref{shared(about.Kind), about.Name}, UID: about.UID,
		Source: shared(cmp.Or(full.ReportingController, full.Source.Component)), Reason: shared(full.Reason),
		Message: shared(full.Message), Warning: full.Type == corev1.EventTypeWarning,
		First: cmp.Or(full.FirstTimestamp.Time, full.EventTime.Time, full.CreationTimestamp.Time),
	}
	e.Last = cmp.Or(full.LastTimestamp.Time, e.First)
	if full.Series != nil && full.Series.LastObservedTime.After(e.Last) {
		e.Last = full.Series.LastObservedTime.Time
	}
	return e
}

// EventsAbout lists an object's events, newest first. With a uid, it leaves out those about an
// earlier object of the same name.
func (s *State) EventsAbout(namespace string, about Ref, uid types.UID) []*Event {
	var events []*Event
	for e := range s.eventsOf(namespace, about) {
		if uid == "" || e.UID == "" || e.UID == uid {
			events = append(events, e)
		}
	}
	slices.Reverse(events) // Names end in a timestamp, which breaks ties within a second.
	slices.SortStableFunc(events, func(a, b *Event) int { return b.Last.Compare(a.Last) })
	return events
}

// PodEvents lists a pod's events, newest first. A pod that doesn't exist yet has none.
func (s *State) PodEvents(p *Pod) []*Event {
	if p.UID == "" && p.Wait == nil {
		return nil
	}
	return s.EventsAbout(p.Namespace, Ref{"Pod", p.Name}, p.UID)
}

func (s *State) eventsOf(namespace string, about Ref) iter.Seq[*Event] {
	return run(s.events, &Event{Namespace: namespace, About: about}, func(e *Event) bool {
		return e.Namespace == namespace && e.About == about
	})
}
