package ask

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
)

// nudgeTimeout keeps a NATS outage from using up the time for the answer.
const nudgeTimeout = 500 * time.Millisecond

// recheck has the alerts refreshed now. If that fails, the next sweep does it.
func (in inquiry) recheck(ctx context.Context, workloads ...diagnose.Workload) {
	if in.config.Incidents == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, nudgeTimeout)
	defer cancel()
	for _, w := range workloads {
		if err := in.config.Incidents.Recheck(ctx, w); err != nil && !errors.Is(err, ErrNoIncident) {
			slog.WarnContext(ctx, "could not have an alert re-checked", "workload", w.String(), "error", err)
			return
		}
	}
}

// digest lists the members of a digest that still wait.
func (in inquiry) digest(ctx context.Context) (reply, error) {
	members, err := in.members(ctx)
	if err != nil {
		return reply{}, err
	}
	members = slices.DeleteFunc(members, func(w diagnose.Workload) bool { return !in.visible.allows(w.Namespace) })
	if len(members) == 0 {
		return reply{}, denied("these namespaces")
	}
	if in.request.Action == chat.Recheck {
		in.recheck(ctx, members...)
	}
	stuck := slices.DeleteFunc(slices.Clone(in.snapshot.Stuck()), func(status diagnose.Status) bool {
		return !slices.Contains(members, status.Workload)
	})
	return in.listing(ctx, fmt.Sprintf("Still stuck just now: %d of %d.", len(stuck), len(members)), stuck), nil
}

func (in inquiry) members(ctx context.Context) ([]diagnose.Workload, error) {
	if in.config.Incidents == nil {
		return nil, incidentError(ErrNoIncident)
	}
	members, err := in.config.Incidents.Members(ctx, in.request.Digest)
	return slices.Clone(members), incidentError(err)
}

func (in inquiry) snooze(ctx context.Context) (reply, error) {
	var until time.Time
	text := "Unsnoozed: the thread gets replies again."
	if in.request.Action == chat.Snooze {
		length := in.config.Settings.Alerts.Snooze
		until = time.Now().Add(length)
		text = "Snoozed for " + duration.ShortHumanDuration(length) + ": no replies or reminders until then. The alert itself stays up to date."
	}
	if err := in.setSnooze(ctx, until); err != nil {
		return reply{}, err
	}
	return reply{Response: chat.Response{Message: chat.Notice(text), Answered: true}}, nil
}

func (in inquiry) setSnooze(ctx context.Context, until time.Time) error {
	r, incidents := in.request, in.config.Incidents
	if incidents == nil {
		return incidentError(ErrNoIncident)
	}
	if r.Digest == "" {
		return incidentError(incidents.Snooze(ctx, r.Workload, r.Asker.User, until))
	}
	members, err := in.members(ctx)
	if err != nil {
		return err
	}
	// Snoozing a digest silences every team in it.
	if slices.ContainsFunc(members, func(w diagnose.Workload) bool { return !in.visible.allows(w.Namespace) }) {
		return denied("some of these namespaces")
	}
	return incidentError(incidents.SnoozeDigest(ctx, r.Digest, r.Asker.User, until))
}

func incidentError(err error) error {
	switch {
	case errors.Is(err, ErrNoIncident):
		return errors.New("that alert is no longer open. /whypending lists what is stuck now")
	case err != nil:
		return fmt.Errorf("the record of that alert couldn't be reached (%w). Try again in a moment", err)
	}
	return nil
}
