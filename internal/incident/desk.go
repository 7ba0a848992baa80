package incident

import (
	"context"
	"errors"
	"time"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
)

// A click can reach any replica, so these read the store and signal the leader.
var _ ask.Incidents = (*Loop)(nil)

// Recheck has a workload analysed again now.
func (l *Loop) Recheck(ctx context.Context, w diagnose.Workload) error {
	return l.request(ctx, bus.Signal{Kind: bus.Recheck, Object: bus.Object{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}})
}

// Snooze stops the replies in a workload's thread until a time. The zero time ends a snooze.
func (l *Loop) Snooze(ctx context.Context, w diagnose.Workload, user string, until time.Time) error {
	record, err := l.Store.Get(ctx, workloadKey(w))
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	d, err := decodeDocument(record.Value)
	if err != nil || d.Incident == nil || !d.Incident.open() {
		return ask.ErrNoIncident
	}
	return l.SnoozeDigest(ctx, d.Incident.Thread, user, until)
}

// SnoozeDigest is Snooze for a thread's ID.
func (l *Loop) SnoozeDigest(ctx context.Context, id, user string, until time.Time) error {
	return l.request(ctx, bus.Signal{Kind: bus.Snooze, Object: bus.Object{Kind: threadKind, Name: id}, User: user, Until: until})
}

// Members lists a digest's workloads, those that have recovered included.
func (l *Loop) Members(ctx context.Context, digestID string) ([]diagnose.Workload, error) {
	records, err := l.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	var members []diagnose.Workload
	for _, record := range records {
		if d, err := decodeDocument(record.Value); err == nil && d.Incident != nil && d.Incident.Thread == digestID {
			members = append(members, d.Incident.Workload)
		}
	}
	if len(members) == 0 {
		return nil, ask.ErrNoIncident
	}
	return members, nil
}

func (l *Loop) request(ctx context.Context, signal bus.Signal) error {
	signal.Cluster, signal.Source, signal.Time = l.Config.Cluster.Name, bus.FromUser, l.Now()
	return l.Signals.Publish(ctx, signal)
}
