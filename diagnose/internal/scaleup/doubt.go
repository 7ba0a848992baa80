package scaleup

import (
	"cmp"
	"slices"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// reactionTime is how long an autoscaler may take to ask for a node. It takes seconds when all is well.
const reactionTime = 3 * time.Minute

// weigh sets when a verdict's nodes are due, and whether they can be counted on.
func (q *question) weigh(v *verdict) {
	for _, n := range v.nodes {
		if n.coming {
			q.await(v, n.source)
		}
	}
	for _, s := range v.sources {
		if v.outcome == report.Unknown && s.coming > 0 && q.said.promises(s.unit) {
			v.promised, v.helped = true, len(q.waiting)
			q.await(v, s)
		}
	}
	if v.helped > 0 {
		v.doubt = cmp.Or(q.graveDoubt(v), doubt{text: q.mildDoubt(v)})
	}
}

func (q *question) await(v *verdict, s *source) {
	asked := cmp.Or(s.changed, q.waitingSince(), q.now)
	if due := asked.Add(s.patience); v.due.IsZero() || due.Before(v.due) {
		v.asked, v.due = asked, due
	}
}

func (q *question) waitingSince() time.Time {
	if q.asked == nil || q.asked.Wait == nil {
		return time.Time{}
	}
	return q.asked.Wait.Since
}

// askBy is when the autoscaler should have asked for a group's nodes. It is zero for a pod that doesn't exist yet.
func (q *question) askBy(g *group) time.Time {
	since := q.waitingSince()
	if since.IsZero() || q.changed {
		return time.Time{}
	}
	delay, err := time.ParseDuration(q.asked.Annotations.Get("cluster-autoscaler.kubernetes.io/pod-scale-up-delay"))
	if err == nil && g.pool == nil {
		since = latest(since, q.asked.Created.Add(delay))
	}
	for _, other := range q.groups {
		for _, u := range other.units {
			if other == g || u.backoff { // It was busy with this group, or has just given up on another.
				since = latest(since, u.changed)
			}
		}
	}
	return since.Add(reactionTime)
}

// silence says that an autoscaler has let the pod wait for too long, or returns "".
func (q *question) silence(g *group) string {
	if by := q.askBy(g); !by.IsZero() && q.now.After(by) {
		return "has asked for no node in " + words.Duration(q.now.Sub(by)+reactionTime) + "; check its logs"
	}
	return ""
}

func (q *question) ago(t time.Time) string {
	if q.now.Sub(t) < time.Second {
		return "just now"
	}
	return words.Duration(q.now.Sub(t)) + " ago"
}

func (q *question) graveDoubt(v *verdict) doubt {
	refusal := q.refusalBy(v.group)
	var text string
	switch {
	case !v.due.IsZero() && q.now.After(v.due):
		text = "that is overdue"
	case v.outcome != report.WouldScale:
	case v.group.pool == nil && q.status.unhealthy:
		text = "it has stopped, because too many of the cluster's nodes are unready"
	case q.stands(refusal):
		text = "it refused this pod " + q.ago(refusal.Last)
	case q.silence(v.group) != "":
		text = cmp.Or(q.mildDoubt(v), "it "+q.silence(v.group))
	}
	return doubt{text, text != ""}
}

func (q *question) mildDoubt(v *verdict) string {
	for _, n := range v.nodes {
		if text := q.nodeDoubt(n); text != "" {
			return text
		}
	}
	switch {
	case v.group.pool != nil:
		return ""
	case q.isStale() && !v.group.raised:
		return "its status was last written " + q.ago(q.status.written) + ", so it may be down"
	case q.status.initializing && v.outcome == report.WouldScale:
		return "it is still starting"
	case q.activity.limit.ground == resourceLimit && v.outcome == report.WouldScale:
		return "it has lately hit a cluster-wide limit (\"" + q.activity.limit.text + "\")"
	default:
		return ""
	}
}

func (q *question) nodeDoubt(n newNode) string {
	s, t := n.source, n.template
	if n.refusal != nil {
		if zone := cluster.ZoneOf(t.node.Labels); zone != cluster.ZoneOf(n.refusal.node.Labels) {
			return "the group spans zones, and a node in " + zone + " would do where one in " + cluster.ZoneOf(n.refusal.node.Labels) + " would not"
		}
		return "that depends on the node it samples: one like " + t.sample() + " would do, and one like " + n.refusal.sample() + " would not"
	}
	if failed := q.said.failureOf(s.unit); !failed.at.IsZero() {
		return "its last try failed " + q.ago(failed.at) + " (" + words.Quote(failed.cause) + ")"
	}
	if len(t.late) > 0 && !holds(t.node.With(t.late...), q.pod) {
		return "it overlooks DaemonSet " + t.late[0].Key + ", which would leave too little room"
	}
	if !n.coming && !s.sized && s.group.pool == nil {
		return "the group's maximum is unknown"
	}
	return ""
}

func holds(n *cluster.Node, pod *cluster.Pod) bool {
	for name, want := range pod.Spec.Requests.All() {
		if want > n.Free(name) {
			return false
		}
	}
	return true
}

// isOpen reports whether a verdict leaves it open that a node will come.
func (q *question) isOpen(v *verdict) bool {
	if v.outcome != report.Unknown || v.promised {
		return v.helped > 0 && !v.isSure() && !v.doubt.grave && (v.grows() || v.promised)
	}
	if v.group.manager == nobody || q.stands(q.refusalBy(v.group)) || q.selectsAnother(v.group) {
		return false
	}
	return slices.ContainsFunc(v.sources, func(s *source) bool {
		if s.coming > 0 {
			return s.changed.IsZero() || q.now.Sub(s.changed) < s.patience
		}
		return s.barred.kind == none && (!s.sized || s.target < s.max) && q.silence(v.group) == ""
	})
}

func (q *question) refusalBy(g *group) *cluster.Event {
	if g.pool != nil {
		return q.said.karpenterRefusal
	}
	return q.said.refusal
}
