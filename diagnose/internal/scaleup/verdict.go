package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// verdict is what one group would do if it were the only one.
type verdict struct {
	group   *group
	sources []*source
	outcome report.Outcome
	// template is the new node that the verdict speaks of, or nil.
	template *template
	blockers []report.Blocker
	// why gives the reason for Ignored and Unknown, and for a WouldNotFit that blockers don't tell.
	why string

	// nodes would come, for helped replicas. The extra ones, for the rest of those that fit, would not.
	nodes, extra    []newNode
	helped, fitting int
	obstacle        obstacle
	doubt           doubt
	// asked and due bound the wait for the nodes that are on their way.
	asked, due time.Time
	// promised is set if only the autoscaler's own word says that the pod fits the node on its way.
	promised bool
}

// obstacle is what stops a group from growing.
type obstacle struct {
	kind   obstacleKind
	detail string
}

type obstacleKind int

const (
	none obstacleKind = iota
	groupMaximum
	totalLimit
	// reportedLimit is a cluster-wide limit of which only an event tells.
	reportedLimit
	failing
	unhealthy
	// spent is a NodeClaim that has brought its one node.
	spent
)

// doubt is why nodes that should come can't be counted on. Its text follows "but".
type doubt struct {
	text string
	// grave means that they are late or refused, so that waiting is no use.
	grave bool
}

func (v *verdict) grows() bool {
	return v.outcome == report.WouldScale || v.outcome == report.InProgress
}

func (v *verdict) isSure() bool { return (v.grows() || v.promised) && v.doubt.text == "" }

// question is one prediction's circumstances.
type question struct {
	*Fleet
	trial   *fit.Trial
	waiting []*cluster.Pod
	// pod is the replica that blockers speak of, and asked the real pod behind it, if any.
	pod, asked *cluster.Pod
	spec       *corev1.PodSpec
	// keys are the node labels that the pod selects.
	keys []string
	said testimony
	// rivals have the first pick of each new node.
	rivals []*rival
	// preempts is set if waiting is only what preemption leaves.
	preempts bool
}

func (f *Fleet) ask(trial *fit.Trial, waiting []*cluster.Pod, asked *cluster.Pod) *question {
	q := &question{Fleet: f, trial: trial, waiting: waiting, pod: waiting[0], asked: asked, said: f.testimonyOf(asked)}
	if i := slices.IndexFunc(waiting, func(p *cluster.Pod) bool { return asked != nil && p.Name == asked.Name }); i >= 0 {
		q.pod = waiting[i]
	}
	q.spec = q.pod.Spec.Decode()
	for _, term := range podTerms(q.spec) {
		for _, r := range term {
			if r.Key != corev1.LabelHostname && !slices.Contains(q.keys, r.Key) {
				q.keys = append(q.keys, r.Key)
			}
		}
	}
	return q
}

// ignores says why a group's autoscaler doesn't consider the pod, or returns "".
func (q *question) ignores(g *group) string {
	cutoff := ptr.Deref(q.settings.PriorityCutoff, defaultPriorityCutoff)
	switch {
	case g.manager == nobody:
		return ""
	case q.pod.Pin != "" || q.pod.Owner.Kind == "DaemonSet":
		return "a DaemonSet's pod is for one node, and no other helps it"
	case q.pod.Spec.Gated:
		return "it has a scheduling gate"
	case q.asked != nil && q.asked.Nominated != "":
		return "the scheduler is already clearing " + q.asked.Nominated + " for it"
	case q.asked != nil && q.asked.Wait != nil && q.asked.Wait.Reason != corev1.PodReasonUnschedulable:
		return "no scheduler has marked it unschedulable"
	case g.pool != nil:
		return g.pool.ignores(q)
	case q.pod.Spec.Priority < cutoff:
		return fmt.Sprintf("its priority, %d, is below the cutoff of %d", q.pod.Spec.Priority, cutoff)
	case q.said.aside != nil:
		return "it waits for a ProvisioningRequest"
	default:
		return ""
	}
}

func (q *question) judge(g *group) *verdict {
	v := &verdict{group: g, sources: q.sourcesOf(g), template: g.likeliest()}
	ignored := q.ignores(g)
	switch {
	case q.pod.Pin != "":
		v.outcome, v.template, ignored = report.Ignored, nil, cmp.Or(ignored, "a DaemonSet's pod is for one node")
	case g.pool != nil:
		q.judgePool(v)
	case v.template == nil:
		v.outcome, v.why = report.Unknown, q.whyShapeless(g)
	default:
		q.simulate(v)
	}
	if ignored != "" || g.manager == nobody && v.grows() {
		v.outcome, v.why = report.Ignored, cmp.Or(ignored, v.why)
		v.nodes, v.extra, v.helped = nil, slices.Concat(v.nodes, v.extra), 0
		return v
	}
	if g.manager != nobody {
		q.weigh(v)
	}
	return v
}

func (q *question) whyShapeless(g *group) string {
	if q.selectsAnother(g) {
		return "it has no node to copy, but the pod selects another pool anyway"
	}
	if slices.ContainsFunc(g.units, func(u *unit) bool { return u.registered > 0 }) {
		return "no node could be matched to it; set autoscaler.pool_label"
	}
	return "it has no node to copy; describe one under autoscaler.groups"
}

// selectsAnother reports whether the pod's selector rules a group out by its name alone.
func (q *question) selectsAnother(g *group) bool {
	return !slices.ContainsFunc(podTerms(q.spec), func(term []corev1.NodeSelectorRequirement) bool {
		pools := anyValue
		for _, r := range term {
			if r.Key == g.label {
				pools = pools.and(r)
			}
		}
		// GKE cuts names short, and runs them together with the cluster's.
		return pools.has(g.name) || slices.ContainsFunc(pools.only, func(name string) bool {
			return g.label == gkeLabel && (strings.HasPrefix(name, g.name) || strings.HasSuffix(g.name, name))
		})
	})
}

// simulate packs the replicas on the group's new nodes: those on their way, those that it may add, and any more.
func (q *question) simulate(v *verdict) {
	p := q.newPacker()
	onWay := p.pack(v.sources, alreadyComing)
	v.helped = onWay + p.pack(v.sources, withinLimits)
	allowed := len(p.added)
	v.fitting = v.helped + p.pack(v.sources, unlimited)
	p.undo()
	if v.fitting == 0 {
		v.outcome = report.WouldNotFit
		v.template, v.blockers = q.closest(v.sources)
		return
	}
	v.nodes, v.extra, v.template = p.added[:allowed:allowed], p.added[allowed:], p.added[0].template
	if len(v.extra) > 0 {
		v.obstacle = v.extra[0].passed
	}
	stuck := len(v.extra) > 0 && !slices.ContainsFunc(v.nodes, func(n newNode) bool { return !n.coming })
	switch {
	case stuck && (v.obstacle.kind == failing || v.obstacle.kind == unhealthy):
		v.outcome = report.Backoff
	case stuck && v.obstacle.kind != none:
		v.outcome = report.AtMaxSize
	case onWay > 0:
		v.outcome = report.InProgress
	default:
		v.outcome = report.WouldScale
	}
}

// closest returns the new node that comes nearest to taking the pod, and what stops it there.
func (q *question) closest(sources []*source) (best *template, blockers []report.Blocker) {
	for _, s := range sources {
		for _, t := range s.templates {
			if found := q.blockersOn(t); best == nil || fit.Distance(found) < fit.Distance(blockers) {
				best, blockers = t, found
			}
		}
	}
	return best, blockers
}

func (q *question) blockersOn(t *template) []report.Blocker {
	q.trial.Use(q.pod)
	i, node := enter(q.trial, t, "node")
	defer q.trial.DropNode()
	blockers := q.trial.Blockers(i)
	for k := range blockers {
		if blockers[k].Value == node.Name {
			blockers[k].Value = "a new name"
		}
	}
	return blockers
}

func (q *question) sourcesOf(g *group) []*source {
	sources := make([]*source, len(g.units))
	for i, u := range g.units {
		s := &source{unit: u, group: g, templates: q.variants(g, u, q.keys), coming: u.coming}
		if g.manager != nobody {
			s.barred = q.barrierTo(g, u)
		}
		if s.barred.kind == failing {
			s.coming = 0
		}
		sources[i] = s
	}
	return sources
}

// barrierTo finds what stops a unit, from its status or, where that is silent, from events.
func (q *question) barrierTo(g *group, u *unit) obstacle {
	failed := q.said.failureOf(u)
	switch {
	case u.unhealthy:
		return obstacle{kind: unhealthy}
	case u.backoff, q.now.Sub(failed.at) < firstBackoff && failed.at.After(u.changed), u.coming > 0 && failed.at.After(u.changed):
		return obstacle{failing, words.Quote(failed.cause)}
	case g.pool != nil:
		return obstacle{}
	case q.activity.limit.ground == nodeLimit:
		return obstacle{reportedLimit, q.activity.limit.text}
	case !q.stands(q.said.refusal):
		return obstacle{}
	}
	// A group that the pod fits can only have been skipped, so a reason for skipping is its own.
	if limit, found := findGround(q.said.reasons, nodeLimit, resourceLimit); found {
		return obstacle{reportedLimit, limit.text}
	}
	if skipped, found := findGround(q.said.reasons, groupFull, backedOff); found && !u.sized {
		return obstacle{kind: map[ground]obstacleKind{groupFull: groupMaximum, backedOff: failing}[skipped.ground]}
	}
	return obstacle{}
}

// stands reports whether there is a refusal, and recent enough to be the autoscaler's view still.
func (q *question) stands(refusal *cluster.Event) bool {
	return refusal != nil && q.now.Sub(refusal.Last) < refusalLife
}
