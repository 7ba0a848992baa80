package change

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// Displaced is a pod that a move or a drain evicts.
type Displaced struct {
	Pod *cluster.Pod
	// To is where its replacement would go. It is empty when there is no room, or no replacement.
	To string
}

// Bare reports whether nothing would make a pod again.
func Bare(p *cluster.Pod) bool { return p.Owner == cluster.Ref{} }

// Fixed reports whether a pod belongs to its node, so that neither a drain nor a move shifts it.
func Fixed(p *cluster.Pod) bool { return p.Mirror || p.Owner.Kind == "DaemonSet" }

// Budget names a PodDisruptionBudget that covers a pod, and says how many evictions it allows now.
func Budget(state *cluster.State, p *cluster.Pod) (name string, allowed int) {
	for b := range cluster.Budgets.In(state, p.Namespace) {
		if cluster.Selector(b.Spec.Selector).Matches(p.Labels) {
			return b.Name, int(b.Status.DisruptionsAllowed)
		}
	}
	return "", 0
}

// displace evicts pods, and finds other workloads' replacements a node. The subject's own are left waiting.
func (a *Applied) displace() error {
	evicted, closed, err := a.evictions()
	if err != nil {
		return err
	}
	own := map[*cluster.Pod]int{}
	if a.Subject != nil && len(evicted) > 0 {
		a.Subject.Pods = slices.Clone(a.Subject.Pods)
		for i, p := range a.Subject.Pods {
			own[p] = i
		}
	}
	var others []*cluster.Pod
	for _, p := range evicted {
		a.fork().DeletePod(p.Namespace, p.Name)
		switch i, isOwn := own[p]; {
		case isOwn:
			a.Subject.Pods[i] = p.Sibling(p.Name)
			a.Subject.Pods[i].Terminating = p.Terminating
			a.State.SetPod(a.Subject.Pods[i])
		case p.Terminating:
		case Bare(p):
			a.Displaced = append(a.Displaced, Displaced{Pod: p})
		default:
			others = append(others, p)
		}
	}
	for _, batch := range batches(a.State, others) {
		a.Displaced = append(a.Displaced, rehome(a.State, batch, closed)...)
	}
	return nil
}

// evictions lists the pods that leave, and the nodes that are cordoned while moved pods find another.
func (a *Applied) evictions() (evicted []*cluster.Pod, closed map[string]bool, err error) {
	for _, name := range a.Drained {
		evicted = append(evicted, slices.DeleteFunc(slices.Clone(a.State.Node(name).Pods), Fixed)...)
	}
	closed = map[string]bool{}
	for _, c := range All[Move](a.Set) {
		p := a.State.Pod(c.Namespace, c.Name)
		switch {
		case p == nil:
			return nil, nil, NoSuchPod(c)
		case p.Node == "":
			return nil, nil, fmt.Errorf("%s: that pod has no node to leave", c)
		case Fixed(p):
			return nil, nil, fmt.Errorf("%s: that pod belongs to node %s, and would come straight back", c, p.Node)
		case !fit.Repels(cordonTaint, p.Spec.Decode().Tolerations):
			a.Manual = true
			a.notef("%s tolerates a cordon, so nothing keeps it from landing on %s again.", p.Key, p.Node)
		}
		if closed[p.Node] = true; !slices.Contains(evicted, p) {
			evicted = append(evicted, p)
		}
	}
	return evicted, closed, nil
}

// NoSuchPod is the error for moving a pod that doesn't exist, or that the asker may not see.
func NoSuchPod(c Move) error {
	return fmt.Errorf("%s: there is no pod %s in namespace %s", c, c.Name, c.Namespace)
}

// batches groups pods that one trial can place, highest priority first as in the scheduler's queue.
func batches(state *cluster.State, pods []*cluster.Pod) [][]*cluster.Pod {
	if len(pods) == 0 {
		return nil
	}
	type kind struct {
		spec   *cluster.Spec
		labels *cluster.Labels
	}
	shared, index := map[kind]kind{}, map[kind]int{}
	var all [][]*cluster.Pod
	for _, p := range pods {
		own := kind{p.Spec, p.Labels}
		if _, known := shared[own]; !known {
			shared[own] = own
			if rules := plainRules(state, p); rules != nil {
				shared[own] = kind{spec: rules}
			}
		}
		i, known := index[shared[own]]
		if !known {
			i, index[shared[own]], all = len(all), len(all), append(all, nil)
		}
		all[i] = append(all[i], p)
	}
	slices.SortStableFunc(all, func(a, b []*cluster.Pod) int { return cmp.Compare(b[0].Spec.Priority, a[0].Spec.Priority) })
	return all
}

// plainRules reduces a pod that no other pod has a say in to what its nodes must be, or returns nil.
// A zone holds thousands of workloads, and only a few such sets of rules.
func plainRules(state *cluster.State, p *cluster.Pod) *cluster.Spec {
	spec := p.Spec.Decode()
	social := spec.Affinity != nil && (spec.Affinity.PodAffinity != nil || spec.Affinity.PodAntiAffinity != nil) ||
		slices.ContainsFunc(spec.TopologySpreadConstraints, IsHard)
	for range state.Repellers(p.Labels) {
		return nil
	}
	if social || len(p.Claims)+len(p.Devices)+len(p.Spec.Disks) > 0 {
		return nil
	}
	return cluster.NewSpec(&corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, Priority: spec.Priority})
}

// rehome binds a replacement for each pod in the state. Like the scheduler, it takes the emptiest
// of a sample of the nodes that fit.
func rehome(state *cluster.State, pods []*cluster.Pod, closed map[string]bool) []Displaced {
	const sample = 32
	trial := fit.New(state, pods[0].Sibling(pods[0].Name))
	displaced := make([]Displaced, len(pods))
	cursor, nodes := 0, trial.Nodes()
	for k, p := range pods {
		displaced[k].Pod = p
		replacement := p.Sibling(p.Name)
		trial.Use(replacement)
		best := -1
		for tried, found := 0, 0; tried < len(nodes) && found < sample; tried, cursor = tried+1, (cursor+1)%len(nodes) {
			if !trial.Fits(cursor) || closed[nodes[cursor].Name] {
				continue
			}
			if found++; best < 0 || emptiness(nodes[cursor]) > emptiness(nodes[best]) {
				best = cursor
			}
		}
		if best >= 0 {
			trial.Add(replacement, best)
			displaced[k].To = nodes[best].Name
			bound := replacement.On(nodes[best].Name)
			bound.Ready = p.Ready
			state.SetPod(bound)
		}
	}
	return displaced
}

func emptiness(n *cluster.Node) float64 {
	share := func(name corev1.ResourceName) float64 {
		return float64(n.Free(name)) / float64(max(n.Allocatable.Get(name), 1))
	}
	return share(corev1.ResourceCPU) + share(corev1.ResourceMemory)
}
