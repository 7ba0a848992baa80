package rollout

import (
	"iter"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Each other workload that is considered costs a pass over the nodes.
const (
	rivalsConsidered = 16
	rivalsKept       = 3
)

// contender is a kind of Pending pod, not of the new template, that may take room before a new pod does.
type contender struct {
	pod   *cluster.Pod
	trial *fit.Trial
	nodes []int
}

// rival is another workload's contender.
type rival struct {
	*contender
	waiting int
}

// contenderFor returns nil if a pod of ours can get no node even once the leaving pods have gone.
func (sc *scene) contenderFor(p *cluster.Pod, leaving []*cluster.Pod) *contender {
	c := &contender{pod: p, trial: sc.trial(p)}
	defer vacate(c.trial, leaving)()
	spec := p.Spec.Decode()
	eases := len(spec.TopologySpreadConstraints) > 0 || len(sc.traits.together) > 0
	for i := range c.trial.Nodes() {
		if c.trial.Room(i) == 0 || !c.trial.Open(i) {
			continue
		}
		if len(c.nodes) > 0 || c.trial.Fits(i) || eases && !slices.ContainsFunc(c.trial.Blockers(i), lasts) {
			c.nodes = append(c.nodes, i)
		}
	}
	if len(c.nodes) == 0 || p.Spec.Gated {
		return nil
	}
	return c
}

// lasts reports whether a blocker stays however the new pods are placed.
func lasts(b report.Blocker) bool {
	return b.Code != report.PodAffinity && (b.Code != report.TopologySpread || b.Requested == 0)
}

// vacate takes bound pods off their nodes until restore is called.
func vacate(t *fit.Trial, pods []*cluster.Pod) (restore func()) {
	t.Evict(pods...)
	return func() {
		for _, p := range pods {
			t.Add(p, t.Index(p.Node))
		}
	}
}

// rivals finds the unschedulable pods of other workloads that would fit where an old pod leaves.
func (sc *scene) rivals() []*rival {
	leaving := only(sc.old, isBound)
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
		if !slices.ContainsFunc(vacated, func(n *cluster.Node) bool { return holds(n, p, nil) > 0 }) {
			continue
		}
		if r := sc.rivalFor(p, waiting, leaving, vacated); r != nil {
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

func (sc *scene) rivalFor(p *cluster.Pod, waiting int, leaving []*cluster.Pod, vacated []*cluster.Node) *rival {
	c := &contender{pod: p, trial: sc.trial(p)}
	var shut []int
	for _, n := range vacated {
		if i := c.trial.Index(n.Name); !c.trial.Fits(i) {
			shut = append(shut, i)
		}
	}
	defer vacate(c.trial, leaving)()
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

// holds is how many pods like p a node's free resources come to, were the leaving pod, if any, gone.
// It keeps the fraction until it is below one, so that it also ranks.
func holds(n *cluster.Node, p, leaving *cluster.Pod) float64 {
	least := float64(n.Allocatable.Pods)
	for name, want := range p.Spec.Requests.All() {
		free := n.Free(name)
		if leaving != nil {
			free += leaving.Requests.Get(name)
		}
		if free < want {
			return 0
		}
		least = min(least, float64(free)/float64(want))
	}
	return least
}

// displaces bounds how many new pods lose their place when one other pod takes a node.
func (sc *scene) displaces(other *cluster.Pod) int {
	keys := repulsion(sc.state, sc.Model, other)
	clashes := len(keys) > 0 || len(other.Spec.Ports) > 0 && len(sc.Model.Spec.Ports) > 0
	own := repulsion(sc.state, sc.Model, sc.Model)
	switch {
	case slices.ContainsFunc(keys, func(key string) bool { return !isHostname(key) && !slices.Contains(own, key) }):
		return sc.wanted()
	case sc.traits.onePerNode:
		return 1
	case clashes:
		return sc.wanted()
	}
	var most int64
	for name, want := range sc.Model.Spec.Requests.All() {
		most = max(most, (other.Spec.Requests.Get(name)+want-1)/want)
	}
	return int(min(most, int64(sc.wanted())))
}

// rivalLoss bounds how many new pods lose their place to rivals.
func (sc *scene) rivalLoss(rivals []*rival) int {
	loss := 0
	for _, r := range rivals {
		loss += r.waiting * sc.displaces(r.pod)
	}
	return loss
}

// spots yields the nodes that accept one of the contender's pods now.
func (c *contender) spots(b *board, p *cluster.Pod) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, i := range c.nodes {
			use(c.trial, p)
			if b.work++; c.trial.Fits(i) && !yield(i) {
				return
			}
		}
	}
}

// sibling returns a pod of the contender's kind, with a name that the number makes unique.
func (c *contender) sibling(number int) *cluster.Pod {
	return c.pod.Sibling(c.pod.Name + cluster.Planned + strconv.Itoa(number))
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
