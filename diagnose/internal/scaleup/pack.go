package scaleup

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// maxNewNodes is as many as Cluster Autoscaler adds to a group at once.
const maxNewNodes = 1000

// source is a unit as it stands for one pod.
type source struct {
	*unit
	group     *group
	templates []*template
	// coming is 0 once the unit has failed.
	coming int
	// barred is why it can't grow, whatever its size.
	barred obstacle
}

// allowance says which new nodes a packing may use.
type allowance int

const (
	alreadyComing allowance = iota
	withinLimits
	unlimited
)

// newNode is a node that a packing added.
type newNode struct {
	node     *cluster.Node
	source   *source
	template *template
	// coming is set if it had been asked for already.
	coming bool
	// passed is the obstacle that only an unlimited packing got past.
	passed obstacle
	// refusal is set if the pod wouldn't fit another node that the same unit might bring.
	refusal *template
	// rivals are the other workloads' pods that got there first.
	rivals []*cluster.Pod
}

// packer puts replicas on new nodes, first fit, and can take all of it back.
type packer struct {
	trial *fit.Trial
	// plain replicas are all alike and blind to each other, so that a node's room says how many it takes.
	plain bool
	// spreads is set if placing one replica can open a node to the next.
	spreads bool

	left  []*cluster.Pod
	added []newNode
	// open are the nodes that may take another replica.
	open    []int
	scanned bool
	onReal  []placement
	taken   map[*unit]int
	budgets map[*budget]*budget
	// fits remembers a plain pod's verdict on each template.
	fits map[*template]bool

	rivals []*rival
	seated map[*rival]int
}

type placement struct {
	pod  *cluster.Pod
	node int
}

func (q *question) newPacker() *packer {
	pod, spec := q.waiting[0], q.spec
	p := &packer{
		trial: q.trial, left: q.waiting, taken: map[*unit]int{}, budgets: map[*budget]*budget{}, fits: map[*template]bool{},
		rivals: q.rivals, seated: map[*rival]int{},
	}
	p.spreads = spec.Affinity != nil && spec.Affinity.PodAffinity != nil || slices.ContainsFunc(spec.TopologySpreadConstraints,
		func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable != corev1.ScheduleAnyway })
	p.plain = !p.spreads && len(pod.Claims)+len(pod.Devices)+len(pod.Spec.Ports)+len(pod.Spec.Disks)+len(pod.Spec.AntiAffinity) == 0
	return p
}

// pack places what it can of the replicas that are left, and counts them.
func (p *packer) pack(sources []*source, allow allowance) int {
	before, queue := len(p.left), p.left
	if !slices.ContainsFunc(sources, func(s *source) bool { return allow != alreadyComing || s.coming > 0 }) {
		return 0
	}
	p.left = nil
	for len(queue) > 0 {
		replica := queue[0]
		p.trial.Use(replica)
		i := p.findRoom()
		if i < 0 {
			if i = p.grow(sources, allow); i >= 0 && len(p.rivals) > 0 && !p.trial.Fits(i) {
				continue // The rivals have filled it.
			}
		}
		switch {
		case i >= 0 && p.plain:
			queue = queue[min(p.trial.Room(i), len(queue)):]
		case i >= 0:
			p.place(replica, i)
			queue = queue[1:]
		case slices.ContainsFunc(replica.Claims, func(c cluster.Claim) bool { return c.Template != nil && c.Ephemeral == "" }):
			p.left, queue = append(p.left, replica), queue[1:] // The next has volumes of its own.
		default:
			p.left, queue = append(p.left, queue...), nil
		}
	}
	return before - len(p.left)
}

func (p *packer) place(replica *cluster.Pod, i int) {
	p.trial.Add(replica, i)
	if first := len(p.trial.Nodes()) - len(p.added); i < first {
		p.onReal = append(p.onReal, placement{replica, i})
	} else if !slices.Contains(p.open, i) {
		p.open = append(p.open, i)
	}
}

// findRoom looks among the new nodes and, since filling those can ease a spread, among today's.
func (p *packer) findRoom() int {
	if p.spreads && !p.scanned && len(p.added) > 0 {
		p.scanned = true
		for i := range len(p.trial.Nodes()) - len(p.added) {
			if p.trial.Room(i) > 0 && p.trial.Open(i) {
				p.open = append(p.open, i)
			}
		}
	}
	for k := range slices.Backward(p.open) {
		i := p.open[k]
		if p.trial.Fits(i) {
			return i
		}
		if p.trial.Room(i) == 0 || !p.spreads && len(p.trial.Pod().Claims) == 0 {
			p.open = slices.Delete(p.open, k, k+1)
		}
	}
	return -1
}

// grow adds a node that the pod on trial fits, and returns its index or -1.
func (p *packer) grow(sources []*source, allow allowance) int {
	if len(p.added) >= maxNewNodes {
		return -1
	}
	for _, s := range sources {
		coming := p.taken[s.unit] < s.coming
		if allow == alreadyComing && !coming {
			continue
		}
		for _, t := range s.templates {
			n := newNode{source: s, template: t, coming: coming}
			if !coming {
				n.passed = p.obstacleTo(s, t)
			}
			if n.passed.kind == spent || n.passed.kind != none && allow != unlimited || !p.tries(t) {
				continue
			}
			if s.group.pool == nil { // Karpenter chooses the node for the pod; a group's size says nothing of which comes.
				if k := slices.IndexFunc(s.templates, func(other *template) bool { return other != t && !p.tries(other) }); k >= 0 {
					n.refusal = s.templates[k]
				}
			}
			return p.add(n)
		}
	}
	return -1
}

func (p *packer) obstacleTo(s *source, t *template) obstacle {
	if s.group.pool != nil && s.name != "" {
		return obstacle{kind: spent}
	}
	if s.sized && s.target+p.taken[s.unit]-s.coming >= s.max {
		return obstacle{kind: groupMaximum}
	}
	if s.budget != nil {
		if l := p.budgetOf(s).exceeded(t.capacity()); l != nil {
			return obstacle{kind: totalLimit, detail: l.String()}
		}
	}
	return s.barred
}

func (p *packer) budgetOf(s *source) *budget {
	if p.budgets[s.budget] == nil {
		p.budgets[s.budget] = s.budget.clone()
	}
	return p.budgets[s.budget]
}

func (p *packer) tries(t *template) bool {
	fits, known := p.fits[t]
	if known && p.plain {
		return fits
	}
	if left := t.left(); left.CPU >= p.trial.Pod().Spec.Requests.CPU && left.Memory >= p.trial.Pod().Spec.Requests.Memory {
		i, _ := enter(p.trial, t, "candidate")
		fits = p.trial.Fits(i)
		p.trial.DropNode()
	}
	p.fits[t] = fits
	return fits
}

func (p *packer) add(n newNode) int {
	var i int
	i, n.node = enter(p.trial, n.template, n.source.group.name)
	p.seatRivals(&n, i)
	p.added = append(p.added, n)
	if p.taken[n.source.unit]++; !n.coming && n.source.budget != nil {
		p.budgetOf(n.source).spend(n.template.capacity(), 1)
	}
	return i
}

// enter adds a template's node to a trial, under a name that no real node can have.
func enter(trial *fit.Trial, t *template, group string) (int, *cluster.Node) {
	node := t.stamp("new_" + group + "_" + strconv.Itoa(len(trial.Nodes())))
	trial.CopyDevices(t.sample(), node.Name)
	return trial.AddNode(node), node
}

// undo leaves the trial's nodes as they were.
func (p *packer) undo() {
	for _, placed := range p.onReal {
		p.trial.Remove(placed.pod, placed.node)
	}
	for range p.added {
		p.trial.DropNode()
	}
}
