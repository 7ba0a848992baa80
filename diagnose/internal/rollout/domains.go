package rollout

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// liftedHold proves that what the relaxation lifted can't stall the rollout either. At a stall at
// most `most` pods of the workload have a node, and contenders have spoilt at most `loss` places.
func (p *probe) liftedHold(most, loss int) bool {
	p.rewind(0)
	switch {
	case p.lifted != nil:
		return p.spreadHolds(most, loss)
	case len(p.sc.traits.together) > 0:
		return p.affinityHolds(loss)
	default:
		return true
	}
}

// spreadHolds rests on this: the emptiest domain always accepts a pod unless it is full. So at a
// stall each domain is full, or maxSkew above one that is. That must take more pods than there are.
func (p *probe) spreadHolds(most, loss int) bool {
	state := p.trial.Spreads()[p.lifted.enforced]
	rule := p.sc.Model.Spec.Decode().TopologySpreadConstraints[p.lifted.declared]
	skew := int(rule.MaxSkew)
	if len(state.Domains) == 0 {
		return false
	}
	counted := func(pod *cluster.Pod) bool { return p.lifted.selector.Matches(pod.Labels) }
	if !slices.ContainsFunc(slices.Concat(p.sc.old, p.sc.kept), counted) {
		most = min(most, p.sc.wanted()-1)
	}
	olds, own := p.byNode(p.sc.old), p.byNode(only(slices.Concat(p.sc.old, p.sc.kept, p.sc.current), counted))
	others, total := make([]int, len(state.Domains)), most
	for d, domain := range state.Domains {
		others[d] = domain.Pods - len(podsOn(own, domain.Nodes))
		total += others[d]
	}
	level := total/len(state.Domains) + 1 + skew
	full := make([]int, len(state.Domains))
	for d, domain := range state.Domains {
		full[d] = p.leastWhenFull(domain, podsOn(olds, domain.Nodes), counted, level+loss) - loss
	}
	floor := max(slices.Min(full), 0)
	if len(state.Domains) < int(ptr.Deref(rule.MinDomains, 1)) {
		floor = 0
	}
	needed := 0
	for d := range full {
		needed += max(min(full[d], floor+skew)-others[d], 0)
	}
	return needed > most
}

// leastWhenFull is the lowest count at which a domain can be full, or else at least level.
func (p *probe) leastWhenFull(domain fit.Domain, olds []*cluster.Pod, counted func(*cluster.Pod) bool, level int) int {
	count := domain.Pods - len(only(olds, counted))
	if count += p.fill(domain.Nodes, level-count); count >= level || p.shunned != nil || p.wide() {
		return count
	}
	for _, c := range p.vacate(olds, level) {
		staying := len(only(only(c.pods, counted), p.spared))
		least := staying
		for k, old := range c.pods {
			if staying += c.gains[k]; counted(old) && p.spared(old) {
				staying--
			}
			least = min(least, staying)
		}
		count += least
	}
	return count
}

// spared reports whether no stand-in has preempted a pod.
func (p *probe) spared(old *cluster.Pod) bool { return !slices.Contains(p.evicted, old) }

// affinityHolds is for replicas that want each other: every domain that they may be drawn to must
// have room for them all.
func (p *probe) affinityHolds(loss int) bool {
	terms, enough := p.sc.traits.together, p.sc.wanted()+loss
	if slices.ContainsFunc(terms, func(t cluster.Term) bool { return t.TopologyKey != terms[0].TopologyKey }) {
		return false
	}
	domains := map[string][]int{}
	for i, n := range p.trial.Nodes() {
		if value, labelled := n.Labels[terms[0].TopologyKey]; labelled {
			domains[value] = append(domains[value], i)
		}
	}
	drawn := map[string]bool{}
	for _, namespace := range terms[0].Scope(p.sc.state, p.sc.Namespace) {
		for pod := range p.sc.state.Matching(namespace, terms[0].Selector) {
			if n := p.sc.state.Node(pod.Node); n != nil {
				drawn[n.Labels[terms[0].TopologyKey]] = true
			}
		}
	}
	roomy := false
	for _, value := range slices.SortedFunc(maps.Keys(domains), strings.Compare) {
		room := p.fill(domains[value], enough)
		if room < enough && (room > 0 || drawn[value] || p.shunned != nil) {
			return false
		}
		roomy = roomy || room > 0
	}
	return roomy
}

func (p *probe) byNode(pods []*cluster.Pod) map[int][]*cluster.Pod {
	placed := map[int][]*cluster.Pod{}
	for _, pod := range only(pods, isBound) {
		i := p.trial.Index(pod.Node)
		placed[i] = append(placed[i], pod)
	}
	return placed
}

func podsOn(byNode map[int][]*cluster.Pod, nodes []int) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, i := range nodes {
		pods = append(pods, byNode[i]...)
	}
	return pods
}
