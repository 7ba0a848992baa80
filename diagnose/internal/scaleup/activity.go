package scaleup

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	// refusalLife is how long a refusal stands. Both autoscalers repeat theirs every five minutes.
	refusalLife = 11 * time.Minute
	// firstBackoff and longestBackoff bound how long Cluster Autoscaler avoids a group that failed.
	firstBackoff, longestBackoff = 5 * time.Minute, 30 * time.Minute
)

// activity is what the autoscalers' recent events say about groups, whichever pod they were for.
type activity struct {
	// seen is set by any event of Cluster Autoscaler's.
	seen bool
	// resizes and failures hold the latest for each of Cluster Autoscaler's groups.
	resizes  map[string]timedResize
	failures map[string]failure
	// launchFailures holds the latest for each NodePool.
	launchFailures map[string]failure
	// limit is the cluster-wide limit that has lately stopped a scale-up, if nothing has grown since.
	limit reason
}

type timedResize struct {
	resize
	at time.Time
}

type failure struct {
	cause string
	at    time.Time
}

func fromClusterAutoscaler(e *cluster.Event) bool {
	return strings.HasSuffix(e.Source, "cluster-autoscaler")
}

func fromKarpenter(e *cluster.Event) bool {
	return strings.HasPrefix(e.Source, "karpenter") || e.Source == "eks-auto-mode/compute"
}

func readActivity(state *cluster.State, now time.Time) activity {
	a := activity{resizes: map[string]timedResize{}, failures: map[string]failure{}, launchFailures: map[string]failure{}}
	// Thousands of pods get the same few messages.
	newest := map[string]*cluster.Event{}
	for e := range cluster.Events.All(state) {
		if fromClusterAutoscaler(e) {
			a.seen = true
		} else if e.Reason != "InsufficientCapacityError" {
			continue
		}
		if other := newest[e.Message]; other == nil || e.Last.After(other.Last) {
			newest[e.Message] = e
		}
	}
	events := make([]*cluster.Event, 0, len(newest))
	for _, e := range newest {
		events = append(events, e)
	}
	slices.SortFunc(events, func(a, b *cluster.Event) int {
		return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Message, b.Message))
	})
	for _, e := range events {
		a.note(e, now.Sub(e.Last))
	}
	return a
}

func (a *activity) note(e *cluster.Event, age time.Duration) {
	switch e.Reason {
	case "TriggeredScaleUp", "ScaledUpGroup":
		for _, r := range parseResizes(e.Message) {
			a.resizes[r.group], a.limit = timedResize{r, e.Last}, reason{}
		}
	case "FailedToScaleUpGroup", "ScaleUpFailed", "ScaleUpTimedOut":
		if group, cause := parseGroupFailure(e.Message); group != "" && age < longestBackoff {
			a.failures[group] = failure{cause, e.Last}
		}
	case "InsufficientCapacityError":
		// The claim is gone by now. Its name was its pool's and a suffix.
		if i := strings.LastIndexByte(e.About.Name, '-'); i > 0 && age < firstBackoff {
			_, cause, _ := strings.Cut(e.Message, " event: ")
			a.launchFailures[e.About.Name[:i]] = failure{cmp.Or(cause, e.Message), e.Last}
		}
	case "NotTriggerScaleUp", "MaxNodesTotalReached":
		lower := strings.ToLower(e.Message)
		if age < refusalLife && (strings.Contains(lower, "cluster") || strings.Contains(lower, "quota")) {
			if limit, found := findGround(parseRefusal(lower), nodeLimit, resourceLimit); found {
				a.limit = limit
			}
		}
	}
}

func findGround(reasons []reason, grounds ...ground) (reason, bool) {
	for _, r := range reasons {
		if slices.Contains(grounds, r.ground) {
			return r, true
		}
	}
	return reason{}, false
}

// update brings a unit up to date with what has happened since its status was written.
func (a *activity) update(u *unit, written time.Time) {
	r, resized := a.resizes[u.name]
	if resized && (!u.sized || !written.IsZero() && r.at.After(written)) {
		u.sized, u.target, u.max, u.backoff = true, r.to, r.max, false
	}
	if resized && !u.backoff {
		u.changed = latest(u.changed, r.at)
	}
	if f, failed := a.failures[u.name]; failed {
		u.failed, u.failure = f.at, cmp.Or(u.failure, f.cause)
	}
}

// testimony is what the autoscalers last said of one pod.
type testimony struct {
	// trigger and refusal are Cluster Autoscaler's; at most one is set.
	trigger, refusal *cluster.Event
	// failure is GKE's word that the latest scale-up for the pod has failed.
	failure *cluster.Event
	// nomination and karpenterRefusal are Karpenter's; at most one is set.
	nomination, karpenterRefusal *cluster.Event
	// aside is Cluster Autoscaler's word that it leaves the pod alone.
	aside *cluster.Event

	reasons, karpenterReasons []reason
	resizes                   []resize
	claim                     string
}

func (f *Fleet) testimonyOf(pod *cluster.Pod) testimony {
	var t testimony
	if pod == nil || f.changed {
		return t
	}
	for _, e := range slices.Backward(f.state.PodEvents(pod)) {
		switch ours := fromClusterAutoscaler(e); {
		case e.Reason == "TriggeredScaleUp":
			t.trigger, t.refusal = e, nil
		case e.Reason == "NotTriggerScaleUp":
			t.trigger, t.refusal = nil, e
		case e.Reason == "FailedScaleUp" && f.now.Sub(e.Last) < longestBackoff:
			t.failure = e
		case ours && strings.Contains(e.Message, "ProvisioningRequest"):
			t.aside = e
		case fromKarpenter(e) && e.Reason == "Nominated":
			t.nomination, t.karpenterRefusal = e, nil
		case fromKarpenter(e) && e.Reason == "FailedScheduling":
			t.nomination, t.karpenterRefusal = nil, e
		}
	}
	if t.trigger != nil {
		t.resizes = parseResizes(t.trigger.Message)
	}
	if t.refusal != nil {
		t.reasons = parseRefusal(t.refusal.Message)
	}
	if t.karpenterRefusal != nil {
		t.karpenterReasons = parseKarpenterRefusal(t.karpenterRefusal.Message)
	}
	if t.nomination != nil {
		if m := nominee.FindStringSubmatch(t.nomination.Message); m != nil {
			t.claim = m[1]
		}
	}
	return t
}

// promises reports whether an autoscaler has said that it grows a unit for the pod.
func (t *testimony) promises(u *unit) bool {
	return u.name != "" && (t.claim == u.name || slices.ContainsFunc(t.resizes, func(r resize) bool { return r.group == u.name }))
}

// failureOf returns the latest failure that bears on a unit.
func (t *testimony) failureOf(u *unit) failure {
	known := failure{u.failure, u.failed}
	if t.failure == nil || t.failure.Last.Before(known.at) {
		return known
	}
	zones, cause := parseZonalFailure(t.failure.Message)
	elsewhere := u.zone != "" && len(zones) > 0 && !slices.Contains(zones, u.zone)
	if elsewhere || len(t.resizes) > 0 && !t.promises(u) {
		return known
	}
	return failure{cause, t.failure.Last}
}
