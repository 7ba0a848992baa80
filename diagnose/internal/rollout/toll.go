package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// mostCounted bounds what one pod may be charged, since a probe places a stand-in for each place.
const mostCounted = 10_000

// toll bounds the places for new pods that are lost to a contender's pods. That can be more than
// there are replicas, as a probe counts spare places too.
type toll struct {
	// each is what one pod can take, and most what any number can.
	each, most int
}

// countable is false where only a search can decide.
func (t toll) countable() bool { return t.each <= mostCounted }

func (t toll) of(pods int) int { return min(pods*t.each, t.most) }

// or gives a toll that holds for any mix of two contenders' pods.
func (t toll) or(other toll) toll {
	return toll{max(t.each, other.each), min(t.most+other.most, unbounded)}
}

// loss is a sum of tolls.
type loss struct {
	places      int
	uncountable bool
}

func (l *loss) add(t toll, pods int) {
	l.places, l.uncountable = l.places+t.of(pods), l.uncountable || !t.countable()
}

func (sc *scene) tollOf(c *contender) toll {
	keys, own := repulsion(sc.state, sc.Model, c.pod), repulsion(sc.state, sc.Model, sc.Model)
	t := toll{each: 1}
	for _, i := range c.nodes {
		places := sc.placesOn(c.trial.Nodes()[i].Name)
		t.each, t.most = max(t.each, places), t.most+places
	}
	if !sc.traits.local() {
		t.most = unbounded // A pod counts in its domain even on a node that could hold no new one.
	}
	if clashes := len(keys) > 0 || len(c.pod.Spec.Ports) > 0 && len(sc.Model.Spec.Ports) > 0; !clashes {
		t.each = min(t.each, timesAsLarge(c.pod, sc.Model))
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if !isHostname(key) && !slices.Contains(own, key) { // Under one of our own keys, a domain is one place.
			t.each, t.most = t.each+sc.largestDomain(key, c), unbounded
		}
	}
	return t
}

// largestDomain counts the places in the largest of the domains that a contender can close.
func (sc *scene) largestDomain(key string, c *contender) int {
	places, nodes := map[string]int{}, c.trial.Nodes()
	for _, n := range nodes {
		if value, labelled := n.Labels[key]; labelled {
			places[value] += sc.placesOn(n.Name)
		}
	}
	largest := 0
	for _, i := range c.nodes {
		largest = max(largest, places[nodes[i].Labels[key]])
	}
	return largest
}

// placesOn bounds the new pods that a node could hold at any point of the rollout.
func (sc *scene) placesOn(name string) int {
	if sc.traits.onePerNode {
		return 1
	}
	if sc.vacated == nil {
		sc.vacated = map[string]*cluster.Node{}
		for _, n := range nodesWithout(sc.state, sc.placed(sc.Pods)) {
			sc.vacated[n.Name] = n
		}
	}
	n := sc.vacated[name]
	if n == nil {
		n = sc.state.Node(name)
	}
	if sc.opts.Preempt && sc.hasPrey(n) {
		n = &cluster.Node{Allocatable: n.Allocatable}
	}
	return int(holds(n, sc.Model, nil))
}

// timesAsLarge is how many pods like small it takes to ask for as much as p, of each thing that they ask for.
func timesAsLarge(p, small *cluster.Pod) int {
	var most int64
	for name, want := range small.Spec.Requests.All() {
		most = max(most, (p.Spec.Requests.Get(name)+want-1)/want)
	}
	return int(min(most, unbounded))
}
