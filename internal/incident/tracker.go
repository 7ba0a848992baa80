package incident

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/whypending/whypending/diagnose"
)

const (
	// A fresh incident waits up to gatherLimit for others that are due within gatherAhead, so
	// that one failure gives one digest and not five alerts and a digest.
	gatherAhead, gatherLimit = 2 * time.Second, 5 * time.Second
	// hintTime is how long the cache may take to show what a signal spoke of.
	hintTime = 3 * time.Second
	// These space out the analyses of a workload that keeps changing.
	alertPace, digestPace = time.Second, 10 * time.Second
	// findingLife is how old an analysis may get while nothing seems to change.
	findingLife = 30 * time.Second
)

// tracker follows the workloads that wait, for one term. It never waits for Slack.
type tracker struct {
	*Loop
	records *ledger
	// firstStart says that the store was empty. What waited before backlogBefore went unseen.
	firstStart    bool
	backlogBefore time.Time
	swept         time.Time
	watched       map[diagnose.Workload]*watched

	mu    sync.Mutex
	hints map[diagnose.Workload]hint
	// cached spares a burst of signals a snapshot each.
	cached   Snapshot
	cachedAt time.Time
}

// watched is what is known of a workload between passes. None of it needs to outlive the term.
type watched struct {
	hint
	notBefore  time.Time
	streak     streak
	reason     reason
	due        time.Time
	counts     [5]int
	finding    finding
	analysedAt time.Time
	disagrees  bool
	heldUntil  time.Time
	// fitsSince is when pods that the scheduler had refused were first found to fit.
	fitsSince time.Time
}

// inDoubt waits out Unexplained, which is also how every stuck pod looks just before it is scheduled.
func (w *watched) inDoubt(now time.Time) bool {
	if w.finding.Cause != diagnose.Unexplained {
		w.fitsSince = time.Time{}
		return false
	}
	w.fitsSince = cmp.Or(w.fitsSince, now)
	return now.Sub(w.fitsSince) < catchUpTime
}

func newTracker(l *Loop, records *ledger) *tracker {
	t := &tracker{Loop: l, records: records, watched: map[diagnose.Workload]*watched{}, hints: map[diagnose.Workload]hint{}}
	started := records.remembered().Started
	t.firstStart = started.IsZero()
	if t.firstStart {
		started = l.Now()
	}
	t.backlogBefore = later(started, l.Now().Add(-l.Config.Alerts.Grace-time.Minute))
	for _, in := range records.allIncidents() {
		t.watch(in.Workload)
	}
	return t
}

func (t *tracker) watch(w diagnose.Workload) *watched {
	if t.watched[w] == nil {
		t.watched[w] = &watched{notBefore: t.swept}
	}
	return t.watched[w]
}

// pass decides on every watched workload, and gives threads to the incidents that open.
func (t *tracker) pass(ctx context.Context) {
	t.takeHints()
	now := t.Now()
	sweepDue := t.Config.Alerts.Sweep > 0 && now.Sub(t.swept) >= t.Config.Alerts.Sweep
	if sweepDue || len(t.watched) > 0 {
		snapshot := t.Snapshot()
		if sweepDue {
			t.sweep(ctx, snapshot, now)
		}
		t.decideAll(ctx, snapshot, now)
		t.giveThreads(ctx)
	}
	t.records.forget(ctx, func(v view) bool { return v.finished(t.Config, now) })
}

// sweep finds what lost signals would hide.
func (t *tracker) sweep(ctx context.Context, snapshot Snapshot, now time.Time) {
	for _, status := range snapshot.Stuck() {
		if status.Unbound+status.Rejected > 0 {
			t.watch(status.Workload)
		}
	}
	t.swept = now
	current := snapshot.GroupShapes(t.Options().Autoscaler)
	t.records.remember(ctx, func(m *memory) {
		if m.Started.IsZero() {
			m.Started = t.backlogBefore
		}
		m.see(current, now)
		t.shapes.Store(m.shapes())
	})
}

func (t *tracker) decideAll(ctx context.Context, snapshot Snapshot, now time.Time) {
	threads := map[string]view{}
	for _, v := range t.records.views() {
		threads[v.ID] = v
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for w, state := range t.watched {
		workers.Go(func() error {
			if ctx.Err() == nil {
				in := t.records.incident(w)
				status := snapshot.Status(w)
				status.Workload = w
				t.decideOne(ctx, status, snapshot, state, in, threads[in.Thread], now)
			}
			return nil
		})
	}
	_ = workers.Wait() // No worker fails.
	maps.DeleteFunc(t.watched, func(_ diagnose.Workload, state *watched) bool {
		idle := slices.Contains([]reason{nothingWaits, onlyGated, onlyStarting, optedOut, lowPriority}, state.reason)
		betweenPods := !state.streak.paused.IsZero()
		return idle && !betweenPods && now.Sub(state.at) > hintTime
	})
}

func (t *tracker) decideOne(ctx context.Context, status diagnose.Status, snapshot Snapshot, state *watched, before incident, home view, now time.Time) {
	ctx = trace.ContextWithRemoteSpanContext(ctx, state.span)
	w := status.Workload
	o := observation{
		Status: status, NotBefore: state.notBefore, BoundAt: state.boundAt, HeldUntil: state.heldUntil, Home: home,
		Explain: func() (finding, bool) {
			t.refresh(ctx, snapshot, status, state, home.digest() && before.open(), now)
			return state.finding, state.inDoubt(now)
		},
	}
	if before.open() && !before.stuck() {
		_, o.PodKept = snapshot.Owner("Pod", w.Namespace, strings.TrimPrefix(before.Finding.Pod, w.Namespace+"/"), "")
	}
	if !o.waiting() {
		state.notBefore, state.fitsSince = now, time.Time{}
	}
	state.streak = state.streak.after(o, t.Config.Alerts.ResolveAfter, now)
	o.Streak = state.streak.since
	in, why := decide(t.Config, before, o, now)
	if why == nodeOnItsWay {
		state.heldUntil = slices.MinFunc([]time.Time{now.Add(catchUpTime), state.finding.NodeDue}, time.Time.Compare)
	}
	if why == opened {
		in.Backlog = in.Since.Before(t.backlogBefore)
	}
	if why.changes() {
		in.Trace = traceparent(ctx)
	}
	if in != before {
		t.records.setIncident(ctx, in, why.changes())
	}
	if why != state.reason && why != unchanged {
		t.report(ctx, w, why, state.finding.Cause)
	}
	state.reason, state.due = why, o.Streak.Add(t.Config.Alerts.Grace)
	if why == unchanged && now.Sub(state.at) > findingLife {
		state.span = trace.SpanContext{}
	}
}

func (t *tracker) report(ctx context.Context, w diagnose.Workload, why reason, cause diagnose.Code) {
	t.metrics.decisions.Add(ctx, 1, metric.WithAttributes(attribute.String("reason", string(why))))
	level := slog.LevelDebug
	if slices.Contains([]reason{opened, relapsed, causeChanged, resolved, nodeOnItsWay}, why) {
		level = slog.LevelInfo
	}
	t.Log.Log(ctx, level, "decided", "workload", diagnose.TargetOf(w), "reason", why, "cause", cause)
}

// refresh analyses a workload again if anything suggests that the last finding is out of date.
func (t *tracker) refresh(ctx context.Context, snapshot Snapshot, s diagnose.Status, state *watched, inDigest bool, now time.Time) {
	counts := [5]int{s.Desired, s.Running, s.Unbound, s.Starting, s.Rejected}
	age, pace := now.Sub(state.analysedAt), alertPace
	if inDigest {
		pace = digestPace
	}
	news := counts != state.counts || state.analysedAt.Before(state.at.Add(hintTime))
	overdue := state.analysedAt.Before(state.finding.NodeDue) && !now.Before(state.finding.NodeDue)
	newlyDue := state.reason == inGrace && age > 0
	if age < findingLife && !overdue && !newlyDue && (!news || age < pace) {
		return
	}
	report := t.analyse(ctx, snapshot, s.Workload, now, false)
	state.finding, state.counts, state.analysedAt = findingOf(report, inDigest), counts, now
	disagrees := report.Scheduler != nil && report.Scheduler.Disagreement != ""
	if disagrees && !state.disagrees {
		t.metrics.disagreements.Add(ctx, 1)
	}
	state.disagrees = disagrees
}

func (t *tracker) giveThreads(ctx context.Context) {
	now := t.Now()
	fresh := slices.DeleteFunc(t.records.allIncidents(), func(in incident) bool { return in.Thread != "" || !in.stuck() })
	if len(fresh) == 0 || t.gathering(fresh, now) || ctx.Err() != nil {
		return
	}
	for _, gain := range assign(t.Config.Cluster.Name, fresh, t.records.views(), now) {
		gain.Inherited = t.firstStart && gain.members[0].Since.Add(t.Config.Alerts.Grace).Before(t.backlogBefore)
		t.records.join(ctx, gain)
	}
}

func (t *tracker) gathering(fresh []incident, now time.Time) bool {
	if slices.ContainsFunc(fresh, func(in incident) bool { return now.Sub(in.Opened) >= gatherLimit }) {
		return false
	}
	for _, state := range t.watched {
		if state.reason == inGrace && state.due.Sub(now) <= gatherAhead {
			return true
		}
	}
	return false
}
