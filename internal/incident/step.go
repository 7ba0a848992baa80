package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
)

// step is one thing to do in Slack. Those that post are stored by name.
type step string

const (
	staySilent  step = ""
	lookForPost step = "Look"
	postAlert   step = "Alert"
	postDetails step = "Details"
	postRelapse step = "Relapse"
	editEnding  step = "Resolve"
	editFacts   step = "Edit"
	postCause   step = "Cause"
	postNudge   step = "Reminder"
	editAge     step = "Refresh"
)

// urgency orders steps when Slack's rate can't keep up: news first.
var urgency = []step{lookForPost, postAlert, postRelapse, postDetails, editEnding, editFacts, postCause, postNudge, editAge}

const (
	// Waits that double with each use, so that whatever flaps goes quiet.
	firstCauseWait, lastCauseWait                   = 5 * time.Second, time.Hour
	firstEditWait, lastHeadlineWait, lastDetailWait = time.Second, 30 * time.Second, 10 * time.Minute
	firstRelapseWait, lastRelapseWait               = 15 * time.Minute, day
	// lastingRelapse is when a relapse no longer counts as flapping.
	lastingRelapse = time.Hour
	// startupTime is how long pods may take to start before that counts as a new cause.
	startupTime = 2 * time.Minute
	refreshWait = 5 * time.Minute
	maxReposts  = 3
)

// nextStep compares a thread with what Slack shows.
func nextStep(c *config.Config, v view, now time.Time) step {
	switch {
	case v.Intent.Step != staySilent:
		return when(!now.Before(v.Intent.LookAt), lookForPost)
	case len(v.members) == 0:
		return staySilent
	case !v.posted():
		// What ended before it was announced is never mentioned.
		return when(v.stuck(), postAlert)
	case !v.open():
		return when(!v.Shown.Resolved, editEnding)
	case !v.stuck():
		return staySilent
	}
	if reply := nextReply(c, v, now); reply != staySilent {
		return reply
	}
	return nextEdit(v, now)
}

func nextReply(c *config.Config, v view, now time.Time) step {
	switch {
	case !v.digest() && v.Explanation.Step == staySilent:
		return postDetails
	case now.Before(v.Snooze.Until):
		return staySilent
	case v.Shown.Resolved:
		return when(relapseIsDue(v, now), postRelapse)
	case !v.digest() && hasNewCause(v, now):
		return postCause
	}
	snoozeRanOut := v.Spoke.Before(v.Snooze.Until)
	if v.Untold {
		return when(snoozeRanOut || relapseIsDue(v, now) || relapseLasts(c, v, now), postRelapse)
	}
	return when(snoozeRanOut || c.Alerts.Reminder > 0 && now.Sub(v.Spoke) >= c.Alerts.Reminder, postNudge)
}

// relapseIsDue spaces out the replies about a workload that flaps. The first is never held back.
func relapseIsDue(v view, now time.Time) bool {
	wait := doubled(firstRelapseWait, v.Relapses-1, lastRelapseWait)
	if v.Shown.Resolved && !v.digest() && v.causeKey() != v.Explanation.CauseKey {
		wait = doubled(firstCauseWait, v.Replies-1, lastCauseWait)
	}
	return v.Relapses == 0 || now.Sub(v.Spoke) >= wait
}

func relapseLasts(c *config.Config, v view, now time.Time) bool {
	limit := min(lastingRelapse, cmp.Or(c.Alerts.Reminder, lastingRelapse))
	return slices.ContainsFunc(v.members, func(m incident) bool { return m.stuck() && now.Sub(m.Opened) >= limit })
}

func hasNewCause(v view, now time.Time) bool {
	in := v.members[0]
	wait := doubled(firstCauseWait, v.Replies-1, lastCauseWait)
	if in.Finding.Cause == diagnose.NotStarted {
		wait = max(wait, startupTime)
	}
	return in.Finding.CauseKey != v.Explanation.CauseKey && now.Sub(in.CauseSince) >= wait
}

func nextEdit(v view, now time.Time) step {
	quiet := now.Sub(v.Shown.At)
	switch {
	case v.Shown.Resolved:
		return editFacts
	case v.headline(now) != v.Shown.Headline:
		return when(quiet >= doubled(firstEditWait, v.Shown.Edits, lastHeadlineWait), editFacts)
	case v.detail() != v.Shown.Detail && quiet >= doubled(firstEditWait, v.Shown.Edits, lastDetailWait):
		return editFacts
	}
	return when(quiet >= max(refreshWait, now.Sub(v.members[0].Since)/10), editAge)
}

// headline changes whenever the top-level message would.
func (v view) headline(now time.Time) string {
	snoozed := v.Snooze.active(now)
	parts := []string{snoozed.By, snoozed.Until.UTC().String()}
	for _, m := range v.members {
		parts = append(parts, m.Finding.Headline, m.Owner, string(m.Ending))
	}
	return hash(parts...)
}

func (v view) detail() string {
	if v.digest() {
		return ""
	}
	return v.members[0].Finding.Detail
}

// finished reports whether Slack will never need to hear of the thread again.
func (v view) finished(c *config.Config, now time.Time) bool {
	var ended time.Time
	for _, m := range v.members {
		ended = later(ended, m.HealthySince)
	}
	const giveUp = 7 * 24 * time.Hour
	switch {
	case v.open():
		return false
	case v.Intent.Step != staySilent, v.posted() && !v.Shown.Resolved:
		return now.Sub(later(ended, v.Opened)) > giveUp
	case !v.posted():
		return true
	}
	// A relapse at the end of the window is known only after the grace time.
	return now.Sub(ended) > c.Alerts.Relapse+c.Alerts.Grace+time.Minute
}

// sent records that the intended post is in Slack.
func (t *thread) sent(ref chat.Ref, now time.Time) {
	done := t.Intent
	t.Intent, t.Spoke, t.Untold = intent{}, now, false
	if done.Step == postAlert {
		t.Alert, t.Shown = ref, shown{At: now}
		return
	}
	t.Replies++
	if done.Step == postRelapse {
		t.Shown = shown{}
		t.Relapses++
	}
	if !t.digest() && slices.Contains([]step{postDetails, postCause, postRelapse}, done.Step) {
		t.Explanation = explanation{Step: done.Step, Ref: ref, CauseKey: done.CauseKey}
	}
}

// lost forgets an alert that can no longer be edited or replied to, so that it is posted anew.
func (t *thread) lost() {
	t.Reposts++
	t.Intent, t.Alert, t.Explanation, t.Shown, t.Replies, t.Inherited = intent{}, chat.Ref{}, explanation{}, shown{}, 0, false
}

func when(condition bool, s step) step {
	if condition {
		return s
	}
	return staySilent
}

func doubled(first time.Duration, times int, limit time.Duration) time.Duration {
	return min(first<<min(max(times, 0), 20), limit)
}
