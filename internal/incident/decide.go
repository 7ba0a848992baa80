package incident

import (
	"time"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/layout"
)

// reason names why a workload's incident did or did not change.
type reason string

// Reasons to stay silent.
const (
	nothingWaits reason = "NothingWaits"
	onlyGated    reason = "Gated"
	onlyStarting reason = "Starting"
	optedOut     reason = "OptedOut"
	lowPriority  reason = "LowPriority"
	inGrace      reason = "InGrace"
	nodeOnItsWay reason = "NodeOnItsWay"
	aboutToClear reason = "AboutToClear"
	unchanged    reason = "Unchanged"
	stillSettles reason = "Settling"
)

// Reasons to change the record.
const (
	opened       reason = "Opened"
	relapsed     reason = "Relapsed"
	causeChanged reason = "CauseChanged"
	factsChanged reason = "FactsChanged"
	looksHealthy reason = "LooksHealthy"
	resolved     reason = "Resolved"
)

func (r reason) changes() bool {
	switch r {
	case opened, relapsed, causeChanged, factsChanged, looksHealthy, resolved:
		return true
	default:
		return false
	}
}

// catchUpTime is how long the scheduler may take to use room that has just appeared. Its longest
// backoff is 10 s, and a new node can look closed for a moment.
const catchUpTime = 20 * time.Second

// observation is a workload as the cache shows it.
type observation struct {
	diagnose.Status
	// NotBefore is when it was last seen not waiting. A pod's own clock includes time spent gated.
	NotBefore time.Time
	// Streak is when its wait began, even if the pods of that time have been replaced.
	Streak time.Time
	// PodKept says that the pod which the incident describes still exists.
	PodKept bool
	// BoundAt is when one of its pods was last reported bound.
	BoundAt time.Time
	// Home is the thread of its incident, or of the previous one.
	Home view
	// HeldUntil is the end of the wait for a node that was lately on its way.
	HeldUntil time.Time
	// Explain is the costly part, called only when the answer matters. A finding is in doubt while
	// the scheduler may yet catch up with it.
	Explain func() (found finding, inDoubt bool)
}

func (o observation) waiting() bool { return o.Unbound+o.Rejected > 0 }

// decide gives a workload's incident after an observation. The zero incident is none.
func decide(c *config.Config, in incident, o observation, now time.Time) (incident, reason) {
	switch {
	case !in.open():
		return decideToOpen(c, in, o, now)
	case ignored(o.Status):
		in.HealthySince, in.Ending = now, layout.Muted
		return in, resolved
	case o.waiting() || o.Starting > 0:
		return update(in, o, now)
	case in.HealthySince.IsZero():
		in.HealthySince = now
		in.Outcome = outcomeOf(in, o)
		return in, looksHealthy
	}
	if in.Outcome = outcomeOf(in, o); now.Sub(in.HealthySince) < c.Alerts.ResolveAfter {
		return in, stillSettles
	}
	in.Ending = endingOf(in, o)
	return in, resolved
}

func decideToOpen(c *config.Config, previous incident, o observation, now time.Time) (incident, reason) {
	if why := reasonToIgnore(c, o, now); why != "" {
		return previous, why
	}
	found, inDoubt := o.Explain()
	if found.Cause == "" {
		return previous, nothingWaits
	}
	// An autoscaler that keeps trying always has a node on its way.
	if now.Before(found.NodeDue) && now.Sub(o.Streak) < 2*c.Autoscaler.ProvisionTime {
		return previous, nodeOnItsWay
	}
	if inDoubt || now.Before(o.HeldUntil) {
		return previous, aboutToClear
	}
	in, _ := update(incident{Workload: o.Workload, Channel: channelOf(c, o.Status), Since: o.Streak, Opened: now}, o, now)
	if previous.Thread != "" && rejoins(c, previous, in, o.Home) {
		in.Thread = previous.Thread
		return in, relapsed
	}
	return in, opened
}

// rejoins reports whether a new incident belongs in the thread of the previous one.
func rejoins(c *config.Config, previous, in incident, home view) bool {
	shownStuck := home.posted() && !home.Shown.Resolved && !home.open()
	if shownStuck && len(home.members) == 1 {
		return true // Nobody would be left to close that message.
	}
	// Joining a digest notifies nobody, so another cause must not go there.
	cause := home.Group
	if cause == backlogGroup {
		cause = previous.blocker().CauseKey
	}
	if home.digest() && cause != in.Finding.CauseKey {
		return false
	}
	return shownStuck || previous.Channel == in.Channel && in.Since.Sub(previous.HealthySince) < c.Alerts.Relapse
}

func reasonToIgnore(c *config.Config, o observation, now time.Time) reason {
	switch {
	case !o.waiting() && o.Gated > 0:
		return onlyGated
	case !o.waiting() && o.Starting > 0:
		return onlyStarting
	case !o.waiting():
		return nothingWaits
	case ignored(o.Status):
		return optedOut
	case o.Priority < c.Alerts.MinPriority:
		return lowPriority
	case now.Sub(o.Streak) < c.Alerts.Grace:
		return inGrace
	}
	return ""
}

func update(before incident, o observation, now time.Time) (incident, reason) {
	in := before
	in.HealthySince, in.Outcome, in.Owner = time.Time{}, "", ownerOf(o.Status)
	in.Placed, in.Wanted = o.Running+o.Starting, max(in.Wanted, o.Desired)
	if found, inDoubt := o.Explain(); found.Cause != "" && !inDoubt {
		in.Finding, in.Was = found, finding{}
		if found.Cause == diagnose.NotStarted || found.Cause == diagnose.Preempting {
			in.Was = before.blocker()
		}
	}
	if in.Finding.CauseKey != before.Finding.CauseKey {
		in.CauseSince = now
		return in, causeChanged
	}
	// The summary holds ages, which move at every analysis and are not worth a write.
	before.Finding.Summary, before.Finding.NodeDue = in.Finding.Summary, in.Finding.NodeDue
	before.Was = in.Was
	if in != before {
		return in, factsChanged
	}
	return in, unchanged
}
