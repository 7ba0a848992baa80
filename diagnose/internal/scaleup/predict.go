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
	// A cordoned node may be the only one of the zone or kind that the pod needs.
	takes := func(g *group) bool { return len(q.blockersOn(g.likeliest())) == 0 }
	if q.pod.Pin != "" || len(q.ailing) == 0 || slices.ContainsFunc(groups, takes) {
		return groups
	}
	const mostAiling = 20
	for _, n := range q.ailing[:min(len(q.ailing), mostAiling)] {
		if g := q.standIn(n); takes(g) || len(groups) == 0 && fit.TierOf(q.blockersOn(g.likeliest())) == fit.Usable {
			return append(groups, g)
		}
	}
	return groups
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
