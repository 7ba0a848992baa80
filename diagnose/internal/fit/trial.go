// Package fit runs kube-scheduler's default filters, one to a file. Unlike the scheduler it runs
// all of them on every node, and keeps the evidence.
package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// filter appends its objections to placing the trial's pod on node i. It doesn't allocate for a
// node that it accepts, because it runs for thousands of nodes a question.
type filter interface {
	check(i int, n *cluster.Node, blockers []report.Blocker) []report.Blocker
}

// counter is a filter that looks at pods on other nodes, and so must hear when one comes or goes.
type counter interface {
	count(p *cluster.Pod, i int, delta int)
}

// Trial tries one pod against a cluster. Pods can be added and removed, and nodes added, at a cost
// that doesn't depend on the cluster's size; the State is never touched. Nodes go by index: first
// those of State.Nodes, then the added ones. A Trial is for one goroutine.
type Trial struct {
	state *cluster.State
	pod   *cluster.Pod
	spec  *corev1.PodSpec
	nodes []*cluster.Node
	// nominated holds, by node, the waiting pods that the scheduler keeps room for against this one.
	nominated map[int][]*cluster.Pod

	taints   *taintFilter
	selector *selectorFilter
	volumes  *volumeFilter
	inUse    *inUseFilter
	limits   *limitFilter
	spread   *spreadFilter
	affinity *affinityFilter
	devices  *deviceFilter
	filters  []filter
	// awake leaves out the filters that the scheduler skips because nothing concerns them at the
	// start. They never see the nominated pods.
	awake    []filter
	counters []counter

	topologies []*topology
	real       int
	// victims remembers MayFindVictims.
	victims match
	scratch []report.Blocker
}

// New prepares a trial. The pod need not be in the state, and its Node is ignored.
func New(state *cluster.State, pod *cluster.Pod) *Trial {
	t := &Trial{state: state, pod: pod, spec: pod.Spec.Decode(), nodes: slices.Clone(state.Nodes())}
	t.real = len(t.nodes)
	t.taints = &taintFilter{tolerations: t.spec.Tolerations}
	t.selector = newSelectorFilter(t)
	t.volumes, t.inUse, t.limits, t.devices = &volumeFilter{t: t}, &inUseFilter{t: t}, &limitFilter{t: t}, &deviceFilter{t: t}
	t.spread, t.affinity = newSpreadFilter(t), newAffinityFilter(t)
	t.counters = []counter{t.inUse, t.spread, t.affinity}
	for p := range state.Nominated() {
		if i := t.Index(p.Nominated); i >= 0 && p.Key != pod.Key && p.Spec.Priority >= pod.Spec.Priority {
			if t.nominated == nil {
				t.nominated = map[int][]*cluster.Pod{}
			}
			t.nominated[i] = append(t.nominated[i], p)
		}
	}
	t.Use(pod)
	return t
}

// Use switches to another replica: a pod with the same Spec, and its own claims or Pin.
func (t *Trial) Use(replica *cluster.Pod) {
	t.pod = replica
	t.filters = append(t.filters[:0], t.taints, t.selector)
	if len(replica.Spec.Ports) > 0 {
		t.filters = append(t.filters, portFilter{replica.Spec.Ports})
	}
	t.filters = append(t.filters, resourceFilter{&replica.Spec.Requests})
	t.volumes.prepare()
	t.inUse.prepare()
	t.devices.prepare()
	if len(replica.Claims)+len(replica.Spec.Disks) > 0 {
		t.limits.prepare()
		t.filters = append(t.filters, t.inUse, t.limits, t.volumes, newZoneFilter(t.volumes.bound))
	}
	t.filters = append(t.filters, t.spread, t.affinity)
	if len(replica.Devices) > 0 {
		t.filters = append(t.filters, t.devices)
	}
	if len(t.nominated) > 0 {
		t.awake = slices.DeleteFunc(append(t.awake[:0], t.filters...), func(f filter) bool {
			return f == filter(t.affinity) && t.affinity.idle() || f == filter(t.inUse) && t.inUse.idle()
		})
	}
}

// Pod is the pod on trial.
func (t *Trial) Pod() *cluster.Pod { return t.pod }

// State is the cluster that the trial began from.
func (t *Trial) State() *cluster.State { return t.state }

// Nodes lists the nodes as the trial has left them. Don't change the slice.
func (t *Trial) Nodes() []*cluster.Node { return t.nodes }

// Index finds a node, or returns -1.
func (t *Trial) Index(name string) int {
	i, found := cluster.FindNode(t.nodes[:t.real], name)
	if found {
		return i
	}
	if i = slices.IndexFunc(t.nodes[t.real:], func(n *cluster.Node) bool { return n.Name == name }); i >= 0 {
		return t.real + i
	}
	return -1
}

// Fits reports whether node i accepts the pod.
func (t *Trial) Fits(i int) bool {
	// Most refusals in a stuck cluster are for room, which costs least to see.
	if !t.HasRoom(i) {
		return false
	}
	t.scratch = t.judge(i, t.scratch[:0], false)
	return len(t.scratch) == 0
}

// Open reports whether node i matches the pod's selector and has no cordon or taint against it.
func (t *Trial) Open(i int) bool {
	return t.taints.admits(t.nodes[i]) && t.selector.admits(i)
}

// Blockers lists all that stops the pod on node i, in the scheduler's order.
func (t *Trial) Blockers(i int) []report.Blocker { return t.judge(i, []report.Blocker{}, true) }

// Verdicts gives every node's Blockers.
func (t *Trial) Verdicts() [][]report.Blocker {
	const chunk, headroom = 256, 16
	verdicts := make([][]report.Blocker, len(t.nodes))
	var arena []report.Blocker
	for i := range t.nodes {
		if cap(arena) < headroom {
			arena = make([]report.Blocker, 0, min(chunk, headroom+len(t.nodes)))
		}
		found := t.judge(i, arena, true)
		verdicts[i], arena = slices.Clip(found), found[len(found):]
	}
	return verdicts
}

// judge follows the scheduler: a node must pass both with its nominated pods and without them.
func (t *Trial) judge(i int, blockers []report.Blocker, all bool) []report.Blocker {
	if waiting := t.nominated[i]; len(waiting) > 0 {
		t.suppose(i, +1, waiting...)
		blockers = t.runFilters(t.awake, i, blockers, all)
		t.suppose(i, -1, waiting...)
		if len(blockers) > 0 {
			return blockers
		}
	}
	return t.runFilters(t.filters, i, blockers, all)
}

func (t *Trial) runFilters(filters []filter, i int, blockers []report.Blocker, all bool) []report.Blocker {
	for _, f := range filters {
		if blockers = f.check(i, t.nodes[i], blockers); !all && len(blockers) > 0 {
			break
		}
	}
	return blockers
}

// Add puts a pod on node i, whether it fits or not. If it is the pod on trial, it also takes the
// volumes and devices that it would be given there.
func (t *Trial) Add(p *cluster.Pod, i int) {
	if p == t.pod {
		t.volumes.take(i)
		t.devices.take(i)
	}
	t.devices.hold(p)
	t.shift(i, +1, p)
}

// Remove takes a pod off node i and frees its own devices. It undoes Add, and Add undoes it.
// The pod must be the very pointer that the node holds.
func (t *Trial) Remove(p *cluster.Pod, i int) {
	if slices.Contains(t.nodes[i].Pods, p) {
		t.volumes.release(p)
		t.devices.release(p)
		t.shift(i, -1, p)
	}
}

// Evict removes real pods from wherever they are bound or nominated.
func (t *Trial) Evict(pods ...*cluster.Pod) {
	for _, p := range pods {
		if p.Nominated != "" && t.nominated != nil {
			i := t.Index(p.Nominated)
			t.nominated[i] = slices.DeleteFunc(t.nominated[i], func(other *cluster.Pod) bool { return other == p })
		}
		if i := t.Index(p.Node); i >= 0 {
			t.Remove(p, i)
		}
	}
}

// AddNode adds a node with the pods that it holds, and returns its index.
func (t *Trial) AddNode(n *cluster.Node) int {
	i := len(t.nodes)
	t.nodes = append(t.nodes, n)
	t.noteVictims(n)
	t.selector.matches = append(t.selector.matches, notTried)
	t.spread.enrol(i)
	for _, p := range n.Pods {
		for _, c := range t.counters {
			c.count(p, i, +1)
		}
	}
	return i
}

func (t *Trial) shift(i, delta int, pods ...*cluster.Pod) {
	t.move(i, delta, pods)
	for _, p := range pods {
		for _, c := range t.counters {
			c.count(p, i, delta)
		}
	}
}

// suppose is shift as the scheduler does it while judging node i, for nominated pods and victims.
// It must be undone before another node is judged.
func (t *Trial) suppose(i, delta int, pods ...*cluster.Pod) {
	t.move(i, delta, pods)
	for _, p := range pods {
		t.inUse.count(p, i, delta)
		t.affinity.count(p, i, delta)
		t.spread.suppose(p, i, delta)
	}
}

func (t *Trial) move(i, delta int, pods []*cluster.Pod) {
	if delta > 0 {
		t.nodes[i] = t.nodes[i].With(pods...)
	} else {
		t.nodes[i] = t.nodes[i].Without(pods...)
	}
	t.noteVictims(t.nodes[i])
}
