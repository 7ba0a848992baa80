package rollout

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/quota"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// scene is one reading of a change: the workload's pods sorted out, and the result so far.
type scene struct {
	*workload.Subject
	ctx   context.Context
	state *cluster.State
	opts  Options
	// revived is set in the reading of a change as a rollback.
	revived *cluster.Pod

	// old pods are to be replaced, kept ones are as old and stay, and gone ones leave before anything else.
	old, kept, current, gone []*cluster.Pod
	traits                   traits
	boards                   map[*cluster.Spec]*board
	replicas                 []*cluster.Pod
	// vacated has, by name, the nodes of the workload's pods as they would be without them.
	vacated map[string]*cluster.Node
	// kinds has the Model, and one of each kind of pod that leaves.
	kinds []*cluster.Pod

	// oldSetGrows is set when an old ReplicaSet makes more pods, which are taken to get the quota first.
	oldSetGrows bool

	result Result
	// reasons follow the sentence on the blocker: the controller's rules that make the stall.
	reasons []string
	// doubt says why a stall is uncertain, when more is known than that the order matters.
	doubt string
}

func newScene(ctx context.Context, state *cluster.State, r reading, opts Options) *scene {
	sc := &scene{Subject: r.subject, revived: r.revived, ctx: ctx, state: state, opts: opts, boards: map[*cluster.Spec]*board{}}
	for _, p := range sc.Pods {
		switch {
		case p.Terminating, p.Node != "" && state.Node(p.Node) == nil:
			sc.gone = append(sc.gone, p)
			continue
		case sc.isCurrent(p):
			sc.current = append(sc.current, p)
		default:
			sc.old = append(sc.old, p)
		}
		if isReady(p) {
			sc.result.Available++
		}
	}
	sc.result.MinAvailable = sc.result.Available
	return sc
}

// delete takes old pods away before the game begins.
func (sc *scene) delete(pods []*cluster.Pod) {
	leaving := sets.New(pods...)
	sc.gone = append(sc.gone, pods...)
	sc.old = slices.DeleteFunc(slices.Clone(sc.old), leaving.Has)
	sc.result.MinAvailable -= len(only(pods, isReady))
}

// replica returns the subject's i'th new pod, the same one each time.
func (sc *scene) replica(i int) *cluster.Pod {
	for len(sc.replicas) <= i {
		sc.replicas = append(sc.replicas, nil)
	}
	if sc.replicas[i] == nil {
		sc.replicas[i] = sc.Replica(i)
	}
	return sc.replicas[i]
}

// wanted is how many replicas the rollout must end with.
func (sc *scene) wanted() int { return min(sc.Desired, workload.MaxReplicas) }

// leaving lists the pods whose room comes free, before the game or in it.
func (sc *scene) leaving() []*cluster.Pod { return sc.placed(slices.Concat(sc.old, sc.gone)) }

// placed keeps the pods that are on a node which still exists.
func (sc *scene) placed(pods []*cluster.Pod) []*cluster.Pod {
	return only(pods, func(p *cluster.Pod) bool { return isBound(p) && sc.state.Node(p.Node) != nil })
}

// trialToday starts one for any pod, without the room kept for our own.
func (sc *scene) trialToday(p *cluster.Pod) *fit.Trial {
	t := fit.New(sc.state, p)
	t.Evict(only(sc.Pods, isUnbound)...)
	return t
}

// trial is trialToday without the pods that are gone.
func (sc *scene) trial(p *cluster.Pod) *fit.Trial {
	t := sc.trialToday(p)
	t.Evict(sc.gone...)
	return t
}

func (sc *scene) ledger() *quota.Ledger {
	l := quota.Open(sc.state, sc.Namespace)
	for _, p := range sc.gone {
		l.Remove(p)
	}
	return l
}

// scaled resolves a count or a percentage. Admission has refused any that is malformed.
func scaled(value intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(&value, total, roundUp)
	return max(n, 0)
}

func only(pods []*cluster.Pod, keep func(*cluster.Pod) bool) []*cluster.Pod {
	var kept []*cluster.Pod
	for _, p := range pods {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// onePerSpec keeps the first pod of each spec.
func onePerSpec(pods []*cluster.Pod) []*cluster.Pod {
	seen := map[*cluster.Spec]bool{}
	return only(pods, func(p *cluster.Pod) bool {
		fresh := !seen[p.Spec]
		seen[p.Spec] = true
		return fresh
	})
}

func isUnbound(p *cluster.Pod) bool { return p.Node == "" }
func isBound(p *cluster.Pod) bool   { return p.Node != "" }
func isReady(p *cluster.Pod) bool   { return p.Node != "" && p.Ready }
func isUnready(p *cluster.Pod) bool { return !isReady(p) }
