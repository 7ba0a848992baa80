package rollout

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// probe counts room for new pods by placing stand-ins. A rollout can stall only when every node is
// full, and under a relaxation the number of pods that fill the nodes doesn't hang on their order.
type probe struct {
	*board
	relaxation
	sc *scene
	// next numbers the stand-ins. It starts past the real replicas, so that each has claims of its own.
	next int
	// like, when set, is the replica whose volumes say which nodes count.
	like *cluster.Pod
	// shunned nodes count for nothing, and perNode bounds what any other counts for.
	shunned map[int]bool
	perNode int
	// evicts lets stand-ins preempt.
	evicts bool
}

// cell is the old pods that share room, in the order in which they leave, and the room that each frees.
type cell struct {
	pods  []*cluster.Pod
	gains []int
}

func (sc *scene) probe(r relaxation) *probe {
	b := sc.board(r.pod)
	return &probe{board: b, relaxation: r, sc: sc, perNode: unbounded, evicts: b.preempts}
}

// cautious makes a probe count only what no contender can spoil for more than one pod: a single
// place on each node that has no old pod. Large clusters need no more.
func (p *probe) cautious() *probe {
	p.shunned, p.perNode, p.evicts = map[int]bool{}, 1, false
	for _, old := range p.sc.leaving() {
		p.shunned[p.trial.Index(old.Node)] = true
	}
	return p
}

// relaxed gives a replica the relaxation's spec.
func (p *probe) relaxed(replica *cluster.Pod) *cluster.Pod {
	if replica.Spec == p.pod.Spec {
		return replica
	}
	standIn := *replica
	standIn.Spec, standIn.Requests = p.pod.Spec, p.pod.Requests
	return &standIn
}

// fill places stand-ins on the nodes until it has placed enough, and returns how many it placed.
func (p *probe) fill(nodes []int, enough int) int {
	placed := p.fillBy(nodes, enough, false)
	if p.evicts && p.trial.MayFindVictims() {
		placed += p.fillBy(nodes, enough-placed, true)
	}
	return placed
}

func (p *probe) fillBy(nodes []int, enough int, evicting bool) int {
	placed := 0
	standIn := p.standIn()
	for _, i := range nodes {
		for here := 0; placed < enough && here < p.perNode; here++ {
			spot, found := p.spot(cmp.Or(p.like, standIn), i, evicting)
			if !found || p.shunned[i] || p.ctx.Err() != nil {
				break
			}
			p.take(standIn, spot)
			p.next, placed = p.next+1, placed+1
			standIn = p.standIn()
		}
		if placed >= enough {
			break
		}
	}
	return placed
}

func (p *probe) standIn() *cluster.Pod {
	if p.sc.OwnerKind() == "StatefulSet" {
		return p.relaxed(p.sc.replica(p.sc.wanted() + len(p.sc.Pods) + p.next))
	}
	return p.relaxed(p.sc.replica(p.next))
}

func (p *probe) spot(judge *cluster.Pod, i int, evicting bool) (fit.Eviction, bool) {
	if p.fits(judge, i) {
		return fit.Eviction{Node: i}, true
	}
	if !evicting {
		return fit.Eviction{}, false
	}
	e := p.preempt(judge, i)
	return e, len(e.Victims) > 0
}

// vacate removes old pods from full nodes, a cell at a time, and fills the room that each frees.
func (p *probe) vacate(olds []*cluster.Pod, enough int) []cell {
	var cells []cell
	places := map[string]int{}
	for _, old := range slices.SortedStableFunc(slices.Values(olds), smallestFirst) {
		name := p.cellName(old)
		if _, listed := places[name]; !listed {
			places[name], cells = len(cells), append(cells, cell{})
		}
		cells[places[name]].pods = append(cells[places[name]].pods, old)
	}
	for i := range cells {
		c := &cells[i]
		for k, old := range c.pods {
			// Which of a wider cell's pods goes first matters, so nothing counts until all have gone.
			if p.leave(old); p.wide() && k < len(c.pods)-1 {
				c.gains = append(c.gains, 0)
			} else {
				c.gains = append(c.gains, p.fill(p.around(old), enough))
			}
		}
	}
	return cells
}

func smallestFirst(a, b *cluster.Pod) int {
	return cmp.Or(cmp.Compare(a.Requests.CPU, b.Requests.CPU), cmp.Compare(a.Requests.Memory, b.Requests.Memory))
}

func (p *probe) leave(old *cluster.Pod) { p.remove(old, p.trial.Index(old.Node)) }

func (p *probe) wide() bool { return p.cell != "" || p.sc.traits.exclusive }

func (p *probe) cellName(old *cluster.Pod) string {
	if p.sc.traits.exclusive {
		return ""
	}
	if value, labelled := p.sc.state.Node(old.Node).Labels[p.cell]; labelled {
		return p.cell + "=" + value
	}
	return old.Node
}

// around lists the nodes on which an old pod's leaving can make room.
func (p *probe) around(old *cluster.Pod) []int {
	if p.wide() {
		return p.all
	}
	return []int{p.trial.Index(old.Node)}
}

// leastFreed gives, for each number of pods that leave the cells, the least room that they free.
func leastFreed(cells []cell) []int {
	const exactUpTo = 3000 // The exact answer takes time by the square of the pods.
	var gains []int
	for _, c := range cells {
		gains = append(gains, c.gains...)
	}
	if len(gains) > exactUpTo {
		slices.Sort(gains)
		return runningSums(gains)
	}
	least := []int{0}
	for _, c := range cells {
		next := slices.Repeat([]int{unbounded}, len(least)+len(c.gains))
		for here, freed := range runningSums(c.gains) {
			for elsewhere, rest := range least {
				next[here+elsewhere] = min(next[here+elsewhere], freed+rest)
			}
		}
		least = next
	}
	return least
}

func runningSums(values []int) []int {
	sums := make([]int, len(values)+1)
	for i, v := range values {
		sums[i+1] = sums[i] + v
	}
	return sums
}
