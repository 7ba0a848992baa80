package incident

import "time"

// streak is how long a workload has waited with none of its pods getting a node. It outlasts the
// pods, which may be replaced faster than the grace time.
type streak struct {
	since time.Time
	// paused is when the last waiting pod went, while no other has come.
	paused time.Time
}

// after follows an observation. A pause of maxPause ends the streak, and so does any binding.
func (s streak) after(o observation, maxPause time.Duration, now time.Time) streak {
	progress := later(o.BoundAt, o.LastBound)
	if o.JobFailure == "" {
		progress = later(progress, o.JobEnded)
	}
	if !progress.Before(s.since) || !s.paused.IsZero() && now.Sub(s.paused) >= maxPause {
		s = streak{}
	}
	switch {
	case o.waiting() && s.since.IsZero():
		return streak{since: later(o.Since, o.NotBefore)}
	case o.waiting():
		return streak{since: s.since}
	case !s.since.IsZero() && s.paused.IsZero():
		s.paused = now
	}
	return s
}
