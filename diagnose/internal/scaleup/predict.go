package scaleup

import (
	"cmp"
	"slices"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Prediction is what the autoscalers would do for some waiting replicas.
type Prediction struct {
	// Helped counts the replicas that would surely get a node.
	Helped int
	// Nodes are those that would come for them, with only their DaemonSet pods.
	Nodes []*cluster.Node
	// NodeDue is set while nodes for all the replicas are on their way, or about to be asked for.
	NodeDue time.Time
	// Outlook is Wait when all are helped, Unsure when a node is not ruled out, and else Act.
	Outlook report.Outlook

	// Ahead are the other workloads' pods that take new nodes first: see Behind.
	Ahead []*cluster.Pod

	fleet *Fleet
	// alone is the prediction without Ahead, if there are any.
	alone *Prediction
	// q is nil when nothing waits.
	q *question
	// verdicts come most hopeful first, and chosen are those that Nodes come from.
	verdicts, chosen []*verdict
	added            []newNode
}

// Predict says what new nodes would do for the waiting replicas, and leaves the trial as it was.
// Asked is the real pod whose events and age count, or nil once a what-if has changed the template.
func (f *Fleet) Predict(trial *fit.Trial, waiting []*cluster.Pod, asked *cluster.Pod) *Prediction {
	if len(waiting) == 0 {
		return &Prediction{fleet: f, Outlook: report.Wait}
	}
	return f.ask(trial, waiting, asked).predict()
}

// AfterPreemption tells the sentences that preemption serves the workload's other Pending pods.
func (p *Prediction) AfterPreemption() {
	if p.alone != nil {
		p.alone.AfterPreemption()
	}
	p.q.preempts = true
}

func (q *question) predict() *Prediction {
	p := &Prediction{fleet: q.Fleet, q: q, Outlook: report.Wait}
	defer q.trial.Use(q.trial.Pod())
	for _, g := range slices.Concat(q.groups, p.q.standIns()) {
		p.verdicts = append(p.verdicts, p.q.judge(g))
	}
	p.q.rank(p.verdicts)
	p.choose()
	switch {
	case p.Helped == len(q.waiting):
		p.NodeDue = p.due()
	case !p.isOverdue() && slices.ContainsFunc(p.verdicts, p.q.isOpen):
		p.Outlook = report.Unsure
	default:
		p.Outlook = report.Act
	}
	return p
}

// standIns makes a group of each kind of ungrouped node that the pod may use.
func (q *question) standIns() []*group {
	const most = 6
	var groups []*group
	q.trial.Use(q.pod)
	for _, nodes := range q.loose {
		i := slices.IndexFunc(nodes, func(n *cluster.Node) bool {
			i := q.trial.Index(n.Name)
			return i >= 0 && q.trial.Open(i)
		})
		if i >= 0 && q.pod.Pin == "" {
			if groups = append(groups, q.standIn(nodes[i])); len(groups) == most {
				break
			}
		}
	}
	if len(groups) > 0 || q.pod.Pin != "" {
		return groups
	}
	const mostAiling = 20
	for _, n := range q.ailing[:min(len(q.ailing), mostAiling)] {
		if g := q.standIn(n); fit.TierOf(q.blockersOn(g.likeliest())) == fit.Usable {
			return []*group{g}
		}
	}
	return nil
}

func (f *Fleet) standIn(n *cluster.Node) *group {
	g := &group{name: n.Name, alike: true, members: []*cluster.Node{n}}
	g.units = []*unit{{members: g.members, templates: []*template{f.copyOf(g, g.members)}}}
	return g
}

// isOverdue reports whether the autoscaler waits for a late node, and so adds no other.
func (p *Prediction) isOverdue() bool {
	return slices.ContainsFunc(p.verdicts, func(v *verdict) bool { return !v.due.IsZero() && p.q.now.After(v.due) })
}

// choose takes the best group or, if that is not enough, all that can be counted on.
func (p *Prediction) choose() {
	sure := slices.DeleteFunc(slices.Clone(p.verdicts), func(v *verdict) bool { return v.helped == 0 || v.doubt.text != "" })
	if len(sure) == 0 || p.isOverdue() {
		return
	}
	p.Helped, p.added, p.chosen = sure[0].helped, sure[0].nodes, sure[:1]
	if len(sure) > 1 && (p.Helped < len(p.q.waiting) || !sure[1].due.IsZero() && !sure[0].promised) {
		var sources []*source
		for _, v := range sure {
			sources = append(sources, v.sources...)
		}
		together := p.q.newPacker()
		p.Helped = together.pack(sources, alreadyComing) + together.pack(sources, withinLimits)
		together.undo()
		p.added, p.chosen = together.added, slices.DeleteFunc(sure, func(v *verdict) bool { return countIn(together.added, v.group) == 0 })
	}
	for _, n := range p.added {
		p.Nodes = append(p.Nodes, n.node)
	}
}

func countIn(nodes []newNode, g *group) int {
	count := 0
	for _, n := range nodes {
		if n.source.group == g {
			count++
		}
	}
	return count
}

// due is the first deadline: for a node on its way to arrive, or else for one to be asked for.
func (p *Prediction) due() time.Time {
	var first time.Time
	for _, v := range p.chosen {
		if !v.due.IsZero() && (first.IsZero() || v.due.Before(first)) {
			first = v.due
		}
	}
	return cmp.Or(first, p.q.askBy(p.chosen[0].group))
}

// Remedy is max-size=Group:Count or add-nodes=Group:Count.
type Remedy struct {
	Kind  report.ChangeKind
	Group string
	Count int
}

// Remedies lists the changes to groups that would give waiting replicas a node, best first.
func (p *Prediction) Remedies() []Remedy {
	var raises, additions []Remedy
	for _, v := range p.verdicts {
		needed := slices.Concat(v.nodes, v.extra)
		switch g := v.group; {
		case len(needed) == 0 || v.outcome == report.Backoff || v.outcome == report.Unknown:
		case v.outcome != report.Ignored && (v.obstacle.kind == groupMaximum || v.obstacle.kind == totalLimit && g.pool != nil):
			if size, known := g.sizeFor(needed); known {
				raises = append(raises, Remedy{report.KindMaxSize, g.name, size})
			}
		case g.pool == nil && v.obstacle.kind == none && !v.isSure() && v.due.IsZero():
			additions = append(additions, Remedy{report.KindAddNodes, nameFor(needed), len(needed)})
		}
	}
	return append(raises, additions...)
}

// sizeFor is the maximum at which a group could add these nodes.
func (g *group) sizeFor(needed []newNode) (size int, known bool) {
	more := map[*unit]int{}
	for _, n := range needed {
		if !n.coming {
			more[n.source.unit]++
		}
	}
	if g.pool != nil {
		return g.pool.nodes + more[g.units[0]], true
	}
	for _, u := range g.units {
		size = max(size, u.target+more[u])
	}
	_, _, known = g.size()
	return size * len(g.units), known // A pool's zones share one maximum.
}

// nameFor names the group or, where not every node of it would do, the node to copy.
func nameFor(needed []newNode) string {
	n := needed[0]
	if picky := n.refusal != nil || n.template != n.source.group.likeliest(); picky && n.template.sample() != "" && len(n.source.members) > 0 {
		return n.template.sample()
	}
	return n.source.group.name
}

// Room is the largest requests that a new node holds.
type Room struct {
	Group string
	Free  cluster.Resources
	// Autoscaled is false where only add-nodes would bring the node.
	Autoscaled bool
}

// Rooms says what a new node of each group has left after its DaemonSets.
func (f *Fleet) Rooms() []Room {
	var rooms []Room
	for _, g := range f.groups {
		if t := g.likeliest(); t != nil {
			whole := template{node: t.node.With(t.late...)}
			rooms = append(rooms, Room{g.name, whole.left(), g.manager != nobody})
		}
	}
	return rooms
}
