package fix

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// deepestCut is how many times smaller a request may be made. Past it, the pod would run in name only.
const deepestCut = 10

func (sc *scene) resizes(largest *Size) []step {
	subject := sc.outcome.Subject
	if corrected := sc.unitSlip(); len(corrected.changes) > 0 {
		return []step{corrected}
	}
	have := amountsOf(&subject.Model.Spec.Requests)
	var steps []step
	if largest != nil {
		steps = append(steps, shrinkTo(subject, largest.roomy(), sc.outgrowsNodes()))
	}
	if size, found := sc.besideOldPods(have); found {
		steps = append(steps, shrinkTo(subject, size, false))
	}
	if sc.replay.Unaided || !sc.outcome.Fleet.Found() || sc.waiting[0].Pin != "" {
		return steps
	}
	var best amounts
	for _, room := range sc.outcome.Fleet.Rooms() {
		if size := capped(have, amountsOf(&room.Free)); room.Autoscaled && size != have && share(size, have) > share(best, have) {
			best = size
		}
	}
	if best != (amounts{}) && (largest == nil || share(best, have) > share(largest.most, have)) {
		steps = append(steps, shrinkTo(subject, below(best, have), sc.outgrowsNodes()))
	}
	return steps
}

// outgrowsNodes reports whether the pod is larger than every node, empty or not.
func (sc *scene) outgrowsNodes() bool {
	tooLarge := func(b report.Blocker) bool { return isShortage(b) && b.Requested > b.Capacity }
	return !slices.ContainsFunc(sc.verdicts, func(blockers []report.Blocker) bool { return !slices.ContainsFunc(blockers, tooLarge) })
}

func capped(size, most amounts) amounts {
	for r := range size {
		size[r] = max(min(size[r], most[r]), 0)
	}
	return size
}

// share is how much of its most cut resource a size keeps.
func share(size, have amounts) float64 {
	least := 1.0
	for r := range size {
		if have[r] > 0 {
			least = min(least, float64(size[r])/float64(have[r]))
		}
	}
	return least
}

// besideOldPods is a round size with which a rollout gets going before any old pod has left.
func (sc *scene) besideOldPods(have amounts) (best amounts, found bool) {
	if !sc.crowded {
		return best, false
	}
	// A StatefulSet replaces no old pod until all its missing ones run.
	o := sc.outcome
	if missing := o.Layout.Desired - o.Subject.Census().Running; missing > 1 && o.Subject.OwnerKind() == "StatefulSet" {
		room := floorOf(o, slices.DeleteFunc(slices.Clone(o.Subject.Pods), func(p *cluster.Pod) bool { return p.Node != "" && !p.Terminating }))
		best, found = shrunk(have, func(size amounts) bool { return room.holds(size, missing) == missing })
	}
	if !found || best == have {
		best, found = sc.largestGap(have)
	}
	for r := range best {
		if best[r] != have[r] {
			best[r] = roundDown(r, best[r])
		}
	}
	return best, found
}

// largestGap is the largest size with which one more pod finds a node.
func (sc *scene) largestGap(have amounts) (best amounts, found bool) {
	for i := range sc.verdicts {
		n := sc.trial.Nodes()[i]
		size := capped(have, amounts{n.Free(shrinkable[0]), n.Free(shrinkable[1]), n.Free(shrinkable[2])})
		if onlyShort(sc.verdicts[i]) && size != have && share(size, have) > share(best, have) {
			best, found = size, true
		}
	}
	return best, found
}

// unitSlip corrects "cpu: 500" and "memory: 512Gi" where no node is nearly that large.
func (sc *scene) unitSlip() step {
	slips := []struct {
		unit, meant, least int64
	}{{unit: 1000, meant: 1, least: 50}, {unit: 1 << 30, meant: 1 << 20, least: 100}}
	st := step{harm: harmSlip, slip: true}
	for r, slip := range slips {
		name := shrinkable[r]
		var largest int64
		for _, n := range sc.trial.Nodes() {
			largest = max(largest, n.Allocatable.Get(name))
		}
		for _, c := range slices.Concat(sc.spec.Containers, sc.spec.InitContainers) {
			value := cluster.ValueOf(name, c.Resources.Requests[name])
			// Nobody asks for 100 or 250 cores, however large the nodes.
			implausible := value > 3*largest || value > largest && name == corev1.ResourceCPU && value%(slip.least*slip.unit) == 0
			if value%slip.unit == 0 && value/slip.unit >= slip.least && implausible {
				st.changes = append(st.changes, change.Resize{Resource: name, Value: value / slip.unit * slip.meant, Container: c.Name})
			}
		}
	}
	return st
}

// shrinkTo brings a pod's requests down to a size. The step is empty if that can't be done, or takes
// more than deepestCut and is not unavoidable.
func shrinkTo(subject *workload.Subject, size amounts, unavoidable bool) step {
	spec, template, have := subject.Model.Spec.Decode(), change.Template(subject), amountsOf(&subject.Model.Spec.Requests)
	st := step{harm: harmResize}
	for r, target := range size {
		if target >= have[r] {
			continue
		}
		cuts := split(spec, template, r, have[r], target)
		if target < have[r]/deepestCut && !unavoidable || len(cuts) == 0 {
			return step{}
		}
		st.changes = append(st.changes, cuts...)
	}
	// Each container is then named once.
	slices.SortStableFunc(st.changes, func(a, b change.Change) int {
		return cmp.Compare(a.(change.Resize).Container, b.(change.Resize).Container)
	})
	return st
}

// split shares a cut among the containers: the largest takes it alone if it is most of the pod, and
// otherwise all take their share. An injected sidecar is cut only if it outweighs the template's own,
// or they would lose over half.
func split(spec, template *corev1.PodSpec, r int, total, target int64) change.Set {
	name := shrinkable[r]
	request := func(c corev1.Container) int64 { return cluster.ValueOf(name, c.Resources.Requests[name]) }
	overhead := cluster.ValueOf(name, spec.Overhead[name])
	if change.Contributor(spec, name) == "" {
		return change.Set{change.Resize{Resource: name, Value: target - overhead}}
	}
	written := func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(template.Containers, template.InitContainers), func(w corev1.Container) bool { return w.Name == c.Name })
	}
	running, sidecars := slices.Clone(spec.Containers), int64(0)
	for _, c := range spec.InitContainers {
		if cluster.IsSidecar(&c) {
			running, sidecars = append(running, c), sidecars+request(c)
		}
	}
	excess, ours := overhead-target, int64(0)
	for _, c := range running {
		if excess += request(c); written(c) {
			ours += request(c)
		}
	}
	own := ours
	annotated := func(c corev1.Container) bool {
		return max(2*excess, request(c)) > own && change.Annotates(c.Name, name)
	}
	running = slices.DeleteFunc(running, func(c corev1.Container) bool { return !written(c) && !annotated(c) || request(c) == 0 })
	for _, c := range running {
		if !written(c) {
			ours += request(c)
		}
	}
	if i := slices.IndexFunc(running, func(c corev1.Container) bool { return 3*request(c) >= 2*ours && 2*excess <= request(c) }); i >= 0 {
		running, ours = running[i:i+1], request(running[i])
	}
	if excess >= ours && excess > 0 {
		return nil
	}
	var cuts change.Set
	for _, c := range running {
		if excess > 0 {
			value := int64(float64(request(c)) * float64(ours-excess) / float64(ours) * (1 + 1e-12))
			if request(c) != total {
				value = tidy(r, value)
			}
			cuts = append(cuts, change.Resize{Resource: name, Value: value, Container: c.Name})
		}
	}
	for _, c := range spec.InitContainers {
		if most := target - overhead - sidecars; !cluster.IsSidecar(&c) && request(c) > most {
			cuts = append(cuts, change.Resize{Resource: name, Value: most, Container: c.Name})
		}
	}
	return cuts
}

// tidy rounds one container's share down a little, so that it reads as if someone had chosen it.
func tidy(r int, value int64) int64 {
	unit := grain[r]
	if shrinkable[r] == corev1.ResourceCPU && value >= 25 {
		unit = 5
	}
	return value / unit * unit
}

// peakUsage is the most that a container now uses in any of the workload's pods.
func peakUsage(w change.World, r change.Resized) (peak int64, known bool) {
	if r.Resource != corev1.ResourceCPU && r.Resource != corev1.ResourceMemory {
		return 0, false
	}
	for _, p := range w.Subject.Pods {
		usage := cluster.PodUsage.Get(w.State, p.Namespace, p.Name)
		if usage == nil {
			continue
		}
		var used cluster.Resources
		for _, c := range usage.Containers {
			if r.Container == "" || c.Name == r.Container {
				used.CPU, used.Memory, known = used.CPU+c.CPU, used.Memory+c.Memory, true
			}
		}
		peak = max(peak, used.Get(r.Resource))
	}
	return peak, known
}
