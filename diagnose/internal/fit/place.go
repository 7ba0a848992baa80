package fit

import (
	"slices"
	"strconv"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Place adds as many of the replicas as fit, spreading them as the scheduler tends to, and
// returns each one's node, or -1. Afterwards the same pod as before is on trial.
func (t *Trial) Place(replicas []*cluster.Pod) []int {
	defer t.Use(t.pod)
	placed := make([]int, len(replicas))
	ring := placer{t: t}
	var refused *cluster.Pod
	for r, replica := range replicas {
		placed[r] = -1
		if refused != nil && interchangeable(refused, replica) {
			continue
		}
		t.Use(replica)
		if placed[r] = ring.next(); placed[r] < 0 {
			refused = replica
			continue
		}
		t.Add(replica, placed[r])
		refused = nil
	}
	return placed
}

// interchangeable replicas get the same verdict everywhere, so one refusal does for all.
func interchangeable(a, b *cluster.Pod) bool {
	return a.Pin == b.Pin && slices.EqualFunc(a.Claims, b.Claims, func(x, y cluster.Claim) bool {
		return x.Name == y.Name || x.Ephemeral != ""
	})
}

// placer goes round the nodes that are open and have room.
type placer struct {
	t      *Trial
	nodes  []int
	cursor int
}

func (p *placer) next() int {
	t := p.t
	if t.pod.Pin != "" {
		if i := t.Index(t.pod.Pin); i >= 0 && t.Fits(i) {
			return i
		}
		return -1
	}
	if p.nodes == nil {
		p.nodes = t.roomy()
	}
	for range p.nodes {
		i := p.nodes[p.cursor]
		if p.cursor = (p.cursor + 1) % len(p.nodes); t.Fits(i) {
			return i
		}
	}
	return -1
}

func (t *Trial) roomy() []int {
	nodes := []int{}
	for i := range t.nodes {
		if t.HasRoom(i) && t.Open(i) {
			nodes = append(nodes, i)
		}
	}
	if t.affinity.isFirst() { // The rest must follow the first replica.
		slices.SortStableFunc(nodes, func(a, b int) int { return t.Room(b) - t.Room(a) })
	}
	return nodes
}

// Room is how many more replicas node i's free resources would hold, whatever else stops them.
func (t *Trial) Room(i int) int { return roomFor(&t.pod.Spec.Requests, t.nodes[i]) }

// Holds says how many more replicas each node could take, if the others took what they can.
// Evict the workload's pods first to count them too.
func (t *Trial) Holds() []int {
	holds := make([]int, len(t.nodes))
	apart := t.affinity.selfRepelling()
	for i := range t.nodes {
		if holds[i] = t.holds(i); holds[i] < 2 {
			continue
		}
		for _, key := range apart {
			if key.domain(i) != cluster.NoDomain {
				holds[i] = 1
			}
		}
	}
	t.spread.limit(holds)
	return holds
}

func (t *Trial) holds(i int) int {
	if !t.HasRoom(i) || !t.Open(i) {
		return 0
	}
	room := t.Room(i)
	t.scratch = t.judge(i, t.scratch[:0], true)
	for _, b := range t.scratch {
		// Skew eases as other domains fill, so the spread filter has the last word on it.
		if b.Code != report.TopologySpread || b.Requested == 0 {
			return 0
		}
	}
	if len(t.pod.Spec.Ports) > 0 || len(t.pod.Spec.Disks) > 0 && disksConflict(&t.pod.Spec.Disks[0], &t.pod.Spec.Disks[0]) {
		return 1
	}
	if waiting := t.nominated[i]; len(waiting) > 0 {
		room = roomFor(&t.pod.Spec.Requests, t.nodes[i].With(waiting...))
	}
	if len(t.pod.Devices) > 0 {
		return t.devicesHold(i, room)
	}
	if len(t.inUse.exclusive) > 0 && !slices.ContainsFunc(t.pod.Claims, func(c cluster.Claim) bool { return c.Template != nil }) {
		return 1
	}
	return room
}

// devicesHold counts, up to most, the replicas whose device claims node i can serve.
func (t *Trial) devicesHold(i, most int) int {
	pod := t.pod
	var served []*cluster.Pod
	for len(served) < most {
		t.pod = pod.Sibling(pod.Name + "-" + strconv.Itoa(len(served)))
		if t.devices.prepare(); len(t.devices.check(i, t.nodes[i], nil)) > 0 {
			break
		}
		t.devices.take(i)
		served = append(served, t.pod)
	}
	for _, p := range served {
		t.devices.release(p)
	}
	t.pod = pod
	t.devices.prepare()
	return len(served)
}
