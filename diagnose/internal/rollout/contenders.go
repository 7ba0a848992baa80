package rollout

import (
	"iter"
	"slices"
	"strconv"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// contender is a kind of Pending pod, not of the new template, that may take room before a new pod does.
type contender struct {
	pod   *cluster.Pod
	trial *fit.Trial
	nodes []int
}

// contenderFor returns nil if a pod of ours can get no node even once the leaving pods have gone.
func (sc *scene) contenderFor(p *cluster.Pod, leaving []*cluster.Pod) *contender {
	c := &contender{pod: p, trial: sc.trial(p)}
	defer vacate(c.trial, leaving)()
	spec := p.Spec.Decode()
	eases := len(spec.TopologySpreadConstraints) > 0 || len(sc.traits.together) > 0
	for i := range c.trial.Nodes() {
		if !c.trial.HasRoom(i) || !c.trial.Open(i) {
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
