package fix

import (
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/replay"
)

// shrinkable are the resources that a fix may ask less of. A device is needed whole or not at all.
var shrinkable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// amounts has a figure for each of shrinkable.
type amounts [3]int64

func amountsOf(r *cluster.Resources) amounts { return amounts{r.CPU, r.Memory, r.Storage} }

// grain is the smallest step worth printing for each of shrinkable.
var grain = amounts{1, 1 << 20, 1 << 20}

// Size is the largest requests with which all of a workload's replicas fit on today's nodes.
type Size struct {
	// Requests has only the resources that have to shrink.
	Requests cluster.Resources

	have, most amounts
	floor      floor
	desired    int
}

// floor is the room on each node that only a shortage closes, with some or all of the workload's own pods gone.
type floor []plot

type plot struct {
	free amounts
	// most is how many replicas all else allows.
	most int64
}

// holds counts, up to enough, the replicas of a size that there is room for.
func (f floor) holds(size amounts, enough int) int {
	var total int64
	for i := 0; i < len(f) && total < int64(enough); i++ {
		n := f[i].most
		for r, want := range size {
			if free := f[i].free[r]; free < want {
				n = 0
				break
			} else if want > 0 {
				n = min(n, free/want)
			}
		}
		total += n
	}
	return int(min(total, int64(enough)))
}

func floorOf(o *replay.Outcome, gone []*cluster.Pod) floor {
	weightless := sized(o.Subject.Model, amounts{})
	subject := *o.Subject
	subject.Model = weightless
	trial := fit.New(o.State, weightless)
	trial.Evict(gone...)
	// Of a StatefulSet's replicas, the one that waits has the volume that matters.
	if len(subject.Replica(0).Claims) > len(weightless.Claims) && o.Layout.Desired == 1 {
		trial.Use(subject.Replica(0))
	}
	f := make(floor, 0, len(trial.Nodes()))
	for i, most := range trial.Holds() {
		if subject.Kind == "DaemonSet" {
			most = min(most, 1)
		}
		if n := trial.Nodes()[i]; most > 0 {
			has, used := &n.Allocatable, &n.Requested
			f = append(f, plot{amounts{max(has.CPU-used.CPU, 0), max(has.Memory-used.Memory, 0), max(has.Storage-used.Storage, 0)}, int64(most)})
		}
	}
	return f
}

// sized returns a pod that is the same to the scheduler but for its size. It is for arithmetic only.
func sized(p *cluster.Pod, size amounts) *cluster.Pod {
	return p.Edited(func(spec *corev1.PodSpec) {
		requests := cluster.RequestsOf(spec)
		for r, name := range shrinkable {
			requests[name] = cluster.QuantityOf(name, size[r])
		}
		for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
			for i := range containers {
				containers[i].Resources = corev1.ResourceRequirements{}
			}
		}
		spec.Resources, spec.Overhead = nil, requests
	})
}

// Largest finds the largest requests that fit. It returns nil when the replicas fit as they are,
// or when no smaller size would.
func Largest(o *replay.Outcome) *Size {
	if len(o.Layout.Unplaced) == 0 {
		return nil
	}
	s := &Size{have: amountsOf(&o.Subject.Model.Spec.Requests), floor: floorOf(o, o.Subject.Pods), desired: o.Layout.Desired}
	byArithmetic := func(size amounts) bool { return s.floor.holds(size, s.desired) == s.desired }
	byReplay := func(size amounts) bool {
		if !byArithmetic(size) {
			return false
		}
		return len(o.Subject.Retemplated(sized(o.Subject.Model, size)).Settle(o.State).Unplaced) == 0
	}
	var found bool
	if s.most, found = shrunk(s.have, byArithmetic); !found {
		return nil
	}
	// The arithmetic is only a ceiling where zones, spread or volumes tie replicas to places.
	if tied(o) && !byReplay(s.most) {
		if s.most, found = shrunk(s.have, byReplay); !found {
			return nil
		}
	}
	if s.most == s.have {
		return nil
	}
	cut := s.most
	for r := range cut {
		if cut[r] == s.have[r] {
			cut[r] = 0
		}
	}
	s.Requests = cluster.Resources{CPU: cut[0], Memory: cut[1], Storage: cut[2]}
	return s
}

// tied reports whether what one node can take depends on which replica it is, or on other nodes.
func tied(o *replay.Outcome) bool {
	spec, replica := o.Subject.Model.Spec.Decode(), o.Subject.Replica(0)
	return len(replica.Claims)+len(replica.Devices) > 0 || slices.ContainsFunc(spec.TopologySpreadConstraints, change.IsHard) ||
		spec.Affinity != nil && spec.Affinity.PodAffinity != nil ||
		slices.ContainsFunc(replica.Spec.AntiAffinity, func(t cluster.Term) bool { return t.TopologyKey != corev1.LabelHostname })
}

// shrunk finds the size that fits with the mildest cut: to one resource if that will do, else to several.
func shrunk(have amounts, fits func(amounts) bool) (best amounts, found bool) {
	const thousandths = 1000
	scaled := func(share int64) (size amounts) {
		for r := range size {
			size[r] = min(max(int64(float64(have[r])*float64(share)/thousandths)/grain[r], 1)*grain[r], have[r])
		}
		return size
	}
	if !fits(scaled(0)) {
		return best, false
	}
	// The same share of everything is a size that fits; from there each resource takes back all it can.
	best = scaled(highest(0, thousandths, func(share int64) bool { return fits(scaled(share)) }))
	for _, whole := range []bool{true, false} {
		for r := range best {
			with := func(value int64) amounts {
				size := best
				size[r] = value
				return size
			}
			switch {
			case best[r] == have[r]:
			case whole && fits(with(have[r])):
				best[r] = have[r]
			case !whole:
				best[r] = grain[r] * highest(best[r]/grain[r], have[r]/grain[r], func(n int64) bool { return fits(with(n * grain[r])) })
			}
		}
	}
	return best, true
}

// highest finds the last number from low to high that passes, given that low does.
func highest(low, high int64, passes func(int64) bool) int64 {
	return low + int64(sort.Search(int(high-low), func(i int) bool { return !passes(low + int64(i) + 1) }))
}

// roomy is a round size just below the largest, with room for one more replica if a modest cut gives that.
func (s *Size) roomy() amounts {
	const modest = 0.75
	first := below(s.most, s.have)
	for size := first; ; {
		if s.floor.holds(size, s.desired+1) > s.desired {
			return size
		}
		next := below(size, s.have)
		for r := range next {
			if float64(next[r]) < modest*float64(s.most[r]) || next == size {
				return first
			}
		}
		size = next
	}
}

// below gives the next round figure down for each resource that differs from what the pod has.
func below(size, have amounts) amounts {
	for r, value := range size {
		if value != have[r] && value > grain[r] {
			size[r] = roundDown(r, value-1)
		}
	}
	return size
}

// roundDown gives a figure that a person would write, at most a fifth less.
func roundDown(r int, value int64) int64 {
	unit := grain[r]
	if shrinkable[r] == corev1.ResourceCPU {
		for _, step := range []int64{5, 10, 25, 50, 100, 250, 500, 1000} {
			if step*5 <= value {
				unit = step
			}
		}
	}
	for shrinkable[r] != corev1.ResourceCPU && unit*10 <= value {
		unit *= 2
	}
	return max(value/unit*unit, grain[r])
}
