package rollout

import (
	"iter"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Each other workload that is considered costs a pass over the nodes.
const (
	rivalsConsidered = 16
	rivalsKept       = 3
)

// rival is another workload's contender.
type rival struct {
	*contender
	waiting int
}

// sibling is a contender's, but is not taken for one of our replicas.
func (r *rival) sibling(number int) *cluster.Pod {
	return r.pod.Sibling(r.pod.Name + cluster.StandIn + strconv.Itoa(number))
}

// rivals finds the unschedulable pods of other workloads that would fit where an old pod leaves.
func (sc *scene) rivals() []*rival {
	leaving := sc.leaving()
	if len(leaving) == 0 {
		return nil
	}
	var rivals []*rival
	var vacated []*cluster.Node
	considered := 0
	for p, waiting := range sc.otherWaiting() {
		if vacated == nil {
			vacated = nodesWithout(sc.state, leaving)
		}
		opened := vacated
		if sc.repelsWidely(p) {
			opened = sc.state.Nodes() // An old pod's leaving opens its whole domain.
		} else if !slices.ContainsFunc(vacated, func(n *cluster.Node) bool { return holds(n, p, nil) > 0 }) {
			continue
		}
		if r := sc.rivalFor(p, waiting, opened); r != nil {
			rivals = append(rivals, r)
		}
		if considered++; considered == rivalsConsidered || len(rivals) == rivalsKept {
			break
		}
	}
	return rivals
}

// otherWaiting yields a pod, and a count, for each run of like pods that the new ones couldn't evict.
func (sc *scene) otherWaiting() iter.Seq2[*cluster.Pod, int] {
	preempts := sc.opts.Preempt && !neverPreempts(sc.Model)
	return func(yield func(*cluster.Pod, int) bool) {
		var last *cluster.Pod
		count := 0
		flush := func() bool { return last == nil || workload.Of(sc.state, last) == sc.Workload || yield(last, count) }
		for p := range sc.state.Pending() {
			if p.Node != "" || p.Nominated != "" || p.Wait.Reason != corev1.PodReasonUnschedulable || preempts && p.Spec.Priority < sc.Model.Spec.Priority {
				continue
			}
			if last != nil && last.Spec == p.Spec && last.Owner == p.Owner && last.Namespace == p.Namespace {
				count++
				continue
			}
			if !flush() {
				return
			}
			last, count = p, 1
		}
		flush()
	}
}

func neverPreempts(p *cluster.Pod) bool {
	policy := p.Spec.Decode().PreemptionPolicy
	return policy != nil && *policy == corev1.PreemptNever
}

func (sc *scene) rivalFor(p *cluster.Pod, waiting int, opened []*cluster.Node) *rival {
	c := &contender{pod: p, trial: sc.trialToday(p)}
	var shut []int
	for _, n := range opened {
		if i := c.trial.Index(n.Name); !c.trial.Fits(i) {
			shut = append(shut, i)
		}
	}
	c.trial.Evict(sc.gone...)
	defer vacate(c.trial, only(sc.old, isBound))()
	room := 0
	for _, i := range shut {
		if c.trial.Fits(i) {
			c.nodes, room = append(c.nodes, i), room+c.trial.Room(i)
		}
	}
	if room == 0 {
		return nil
	}
	return &rival{c, min(waiting, room)}
}

// nodesWithout lists the nodes of some pods as they would be without them.
func nodesWithout(state *cluster.State, pods []*cluster.Pod) []*cluster.Node {
	var nodes []*cluster.Node
	places := map[string]int{}
	for _, p := range pods {
		at, listed := places[p.Node]
		if !listed {
			at, places[p.Node], nodes = len(nodes), len(nodes), append(nodes, state.Node(p.Node))
		}
		nodes[at] = nodes[at].Without(p)
	}
	return nodes
}

// rivalLoss bounds how many new pods lose their place to rivals.
func (sc *scene) rivalLoss(rivals []*rival) (l loss) {
	for _, r := range rivals {
		l.add(sc.tollOf(r.contender), r.waiting)
	}
	return l
}

// mayBeShutOut reports whether another workload's Pending pod, once an old pod has left, could take or close other nodes too.
func (sc *scene) mayBeShutOut() bool {
	if len(sc.leaving()) == 0 {
		return false
	}
	for p := range sc.otherWaiting() {
		if sc.repelsWidely(p) {
			return true
		}
	}
	return false
}

// repelsWidely reports whether a pod keeps apart from ours, old or new, over more than a node.
func (sc *scene) repelsWidely(p *cluster.Pod) bool {
	if sc.kinds == nil {
		sc.kinds = append(samples(sc.leaving()), sc.Model)
	}
	return slices.ContainsFunc(sc.kinds, func(ours *cluster.Pod) bool { return len(wideRepulsion(sc.state, ours, p)) > 0 })
}

// rivalMoves yields each way for a rival to take a node.
func rivalMoves(b *board, rivals []*rival) iter.Seq[move] {
	return func(yield func(move) bool) {
		for _, r := range rivals {
			if r.waiting == 0 {
				continue
			}
			p := r.sibling(r.waiting)
			for i := range r.spots(b, p) {
				if !yield(func() { record(b, &r.waiting, r.waiting-1); b.add(p, i) }) {
					return
				}
			}
		}
	}
}

func (sc *scene) outrunBy(b *board, rivals []*rival) *cluster.Pod {
	for _, r := range rivals {
		for _, i := range r.nodes {
			if slices.ContainsFunc(b.trial.Nodes()[i].Pods, func(p *cluster.Pod) bool { return p.UID == "" && p.Spec == r.pod.Spec && p.Owner == r.pod.Owner }) {
				return r.pod
			}
		}
	}
	return nil
}
