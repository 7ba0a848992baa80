package watch

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
)

// settleTime is how long a new pod may be unbound before it is worth a signal. Most are bound
// within milliseconds, and a busy cluster should not cost two messages a pod.
const settleTime = 500 * time.Millisecond

type unboundPod struct {
	pod, owner bus.Object
	created    time.Time
	signalled  bool
}

// podSink follows unbound pods from a watch of Pending ones.
type podSink struct {
	signal func(bus.Signal)

	mu      sync.Mutex
	unbound map[types.UID]*unboundPod
	// settling holds when each pod that has not been signalled was first seen.
	settling map[types.UID]time.Time
}

func newPodSink(signal func(bus.Signal)) *podSink {
	return &podSink{signal: signal, unbound: map[types.UID]*unboundPod{}, settling: map[types.UID]time.Time{}}
}

func (s *podSink) Add(object any) error { return s.Update(object) }
func (s *podSink) Resync() error        { return nil }

func (s *podSink) Update(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pod, ok := object.(*corev1.Pod); ok {
		s.see(pod)
	}
	return nil
}

func (s *podSink) Delete(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pod, ok := object.(*corev1.Pod); ok {
		s.forget(pod.UID, bus.PodDeleted)
	}
	return nil
}

// Replace takes a fresh list. A pod that left during the gap may have run or been deleted: all
// that is known is that it is gone from among the Pending.
func (s *podSink) Replace(objects []any, _ string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed := make(map[types.UID]bool, len(objects))
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			listed[pod.UID] = true
			s.see(pod)
		}
	}
	for uid := range s.unbound {
		if !listed[uid] {
			s.forget(uid, bus.PodDeleted)
		}
	}
	return nil
}

func (s *podSink) see(pod *corev1.Pod) {
	switch {
	case pod.Spec.NodeName != "":
		s.forget(pod.UID, bus.PodBound)
	case pod.DeletionTimestamp != nil:
		s.forget(pod.UID, bus.PodDeleted)
	case len(pod.Spec.SchedulingGates) == 0 && s.unbound[pod.UID] == nil:
		entry := &unboundPod{
			pod:     bus.Object{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)},
			created: pod.CreationTimestamp.Time,
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			entry.owner = bus.Object{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: string(owner.UID)}
		}
		s.unbound[pod.UID], s.settling[pod.UID] = entry, time.Now()
	}
}

func (s *podSink) forget(uid types.UID, kind bus.Kind) {
	if entry := s.unbound[uid]; entry != nil && entry.signalled {
		s.send(entry, kind, time.Now())
	}
	delete(s.unbound, uid)
	delete(s.settling, uid)
}

func (s *podSink) send(entry *unboundPod, kind bus.Kind, at time.Time) {
	s.signal(bus.Signal{Kind: kind, Source: bus.FromWatcher, Time: at, Object: entry.pod, Owner: entry.owner})
}

func (s *podSink) run(ctx context.Context) {
	ticker := time.NewTicker(settleTime / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			s.signalSettled(now)
		}
	}
}

func (s *podSink) signalSettled(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for uid, seen := range s.settling {
		if entry := s.unbound[uid]; now.Sub(seen) >= settleTime {
			entry.signalled = true
			s.send(entry, bus.PodUnbound, entry.created)
			delete(s.settling, uid)
		}
	}
}
