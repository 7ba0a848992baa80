package incident

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	// maxAlerts is how many workloads of one group get an alert each. Any more share a digest.
	maxAlerts = 5
	// A digest takes members while they keep coming. Joining notifies nobody, so a workload that
	// gets stuck well after the others must not vanish into an old digest.
	joinGap, joinLimit = 10 * time.Minute, time.Hour
	backlogGroup       = "*backlog"
)

// view is a thread with its incidents, the longest stuck first.
type view struct {
	thread
	members []incident
}

func (v view) open() bool  { return slices.ContainsFunc(v.members, incident.open) }
func (v view) stuck() bool { return slices.ContainsFunc(v.members, incident.stuck) }

// assign gives each fresh incident a thread, and returns the threads that gain members, each with
// those members alone. A workload is never moved, so it appears in one top-level message.
func assign(cluster string, fresh []incident, existing []view, now time.Time) []view {
	fresh = slices.SortedFunc(slices.Values(fresh), byAge)
	recent := slices.DeleteFunc(slices.Clone(existing), func(v view) bool { return !v.open() || now.Sub(v.LastJoined) > joinGap })
	var gains []view
	for _, groupOf := range []func(incident) string{backlogOf, causeOf} {
		var left []incident
		for _, batch := range batches(fresh, groupOf) {
			if digest, ok := digestFor(cluster, batch, groupOf, recent, now); ok {
				gains = append(gains, view{digest, batch})
			} else {
				left = append(left, batch...)
			}
		}
		fresh = left
	}
	for _, in := range fresh {
		gains = append(gains, view{newThread(cluster, in, "", now), []incident{in}})
	}
	return gains
}

func causeOf(in incident) string { return in.Finding.CauseKey }

func backlogOf(in incident) string {
	if in.Backlog {
		return backlogGroup
	}
	return ""
}

func batches(incidents []incident, groupOf func(incident) string) [][]incident {
	var all [][]incident
	index := map[[2]string]int{}
	for _, in := range incidents {
		key := [2]string{in.Channel, groupOf(in)}
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, nil)
		}
		all[index[key]] = append(all[index[key]], in)
	}
	return all
}

// digestFor finds or starts the digest for a batch, if its group has outgrown single alerts.
func digestFor(cluster string, batch []incident, groupOf func(incident) string, recent []view, now time.Time) (thread, bool) {
	first := batch[0]
	group := groupOf(first)
	if group == "" {
		return thread{}, false
	}
	alike := func(m incident) bool { return m.open() && m.Channel == first.Channel && groupOf(m) == group }
	size := len(batch)
	for _, v := range recent {
		before := size
		for _, m := range v.members {
			if alike(m) {
				size++
			}
		}
		// A backlog digest of one cause is that cause's digest too.
		about := v.Group == group && v.members[0].Channel == first.Channel || v.digest() && size-before == len(v.members)
		if about && now.Sub(v.Opened) < joinLimit && v.Snooze.active(now).Until.IsZero() {
			v.LastJoined = now
			return v.thread, true
		}
	}
	return newThread(cluster, first, group, now), size > maxAlerts
}

// newThread derives the ID from the cluster's facts, so that a bot with no records arrives at the
// same one and can find the message again.
func newThread(cluster string, first incident, group string, now time.Time) thread {
	id := hash(cluster, group, workloadKey(first.Workload), strconv.FormatInt(first.Since.Unix(), 10))
	return thread{ID: id, Channel: first.Channel, Group: group, Opened: now, LastJoined: now}
}

func byAge(a, b incident) int {
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Workload.Namespace, b.Workload.Namespace),
		cmp.Compare(a.Workload.Name, b.Workload.Name), cmp.Compare(a.Workload.Kind, b.Workload.Kind))
}
