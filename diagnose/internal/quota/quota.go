// Package quota does ResourceQuota admission's arithmetic for pods and the claims made for them.
package quota

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Unlimited is the Room of a pod that no quota counts.
const Unlimited = math.MaxInt32

// Line is one limit of one quota, set against a pod. Amounts are millicores, bytes or counts.
type Line struct {
	Quota string
	// Key is the limit's name in the quota, such as "requests.cpu".
	Key corev1.ResourceName
	// Each is what one more such pod would add to Used.
	Hard, Used, Each int64
	// Unset names a container that lacks the request or limit, which the quota then refuses outright.
	Unset string
}

// Room counts the further pods that the limit admits.
func (l Line) Room() int {
	switch {
	case l.Unset != "":
		return 0
	case l.Each == 0:
		return Unlimited
	default:
		return int(min(max(l.Hard-l.Used, 0)/l.Each, Unlimited))
	}
}

// Quantity spells an amount in the limit's unit.
func (l Line) Quantity(value int64) string { return words.Quantity(unitOf(l.Key), value) }

// String reads like "quota compute has 3500m of 4000m requests.cpu in use, and a pod needs 1000m".
func (l Line) String() string {
	if l.Unset != "" {
		return fmt.Sprintf("quota %s requires %s, which container %s doesn't set", l.Quota, l.Key, l.Unset)
	}
	return fmt.Sprintf("quota %s has %s of %s %s in use, and a pod needs %s",
		l.Quota, l.Quantity(l.Used), l.Quantity(l.Hard), l.Key, l.Quantity(l.Each))
}

// Ledger is a namespace's quotas, to which pods can be added and from which they can be removed.
// It is for one goroutine.
type Ledger struct {
	state   *cluster.State
	limits  []limit
	charges map[*cluster.Spec][]charge
}

type limit struct {
	quota      *corev1.ResourceQuota
	key        corev1.ResourceName
	hard, used int64
}

// Open reads a namespace's quotas. What is in use comes from their status, which doesn't follow
// a forked State; a quota with no status, as in a manifest, is charged with the pods in sight.
func Open(state *cluster.State, namespace string) *Ledger {
	l := &Ledger{state: state, charges: map[*cluster.Spec][]charge{}}
	var uncounted []int
	for q := range cluster.Quotas.In(state, namespace) {
		for _, key := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
			used, counted := q.Status.Used[key]
			if !counted {
				uncounted = append(uncounted, len(l.limits))
			}
			l.limits = append(l.limits, limit{q, key, cluster.ValueOf(unitOf(key), q.Spec.Hard[key]), cluster.ValueOf(unitOf(key), used)})
		}
	}
	for _, i := range uncounted {
		for p := range state.PodsIn(namespace) {
			l.limits[i].used += l.chargesOf(p.Spec)[i].amount
		}
	}
	return l
}

// Lines lists the limits that count a pod.
func (l *Ledger) Lines(p *cluster.Pod) []Line {
	var lines []Line
	for i := range l.limits {
		if line := l.line(i, p); line.Each > 0 || line.Unset != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Share is how much of a line's limit a pod takes.
func (l *Ledger) Share(p *cluster.Pod, of Line) int64 {
	for i := range l.limits {
		if l.limits[i].quota.Name == of.Quota && l.limits[i].key == of.Key {
			return l.line(i, p).Each
		}
	}
	return 0
}

// Room counts the further pods like p that would be admitted, and gives the limit that is tightest.
func (l *Ledger) Room(p *cluster.Pod) (room int, tightest Line) {
	room = Unlimited
	for i := range l.limits {
		if line := l.line(i, p); line.Room() < room {
			room, tightest = line.Room(), line
		}
	}
	return room, tightest
}

// Add charges a pod, whether there is room or not, with the claims that would be made for it.
func (l *Ledger) Add(p *cluster.Pod) { l.shift(p, +1) }

// Remove undoes Add, or releases what a real pod holds. Claims that exist stay charged.
func (l *Ledger) Remove(p *cluster.Pod) { l.shift(p, -1) }

func (l *Ledger) shift(p *cluster.Pod, times int64) {
	for i := range l.limits {
		l.limits[i].used += times * l.line(i, p).Each
	}
}

func (l *Ledger) line(i int, p *cluster.Pod) Line {
	limit, charge := &l.limits[i], l.chargesOf(p.Spec)[i]
	return Line{
		Quota: limit.quota.Name, Key: limit.key, Hard: limit.hard, Used: limit.used,
		Each: charge.amount + claimCharge(l.state, p, limit), Unset: charge.unset,
	}
}

func (l *Ledger) chargesOf(spec *cluster.Spec) []charge {
	charges, known := l.charges[spec]
	if !known {
		use := usageOf(spec.Decode())
		for _, limit := range l.limits {
			charges = append(charges, use.under(limit.quota, limit.key))
		}
		l.charges[spec] = charges
	}
	return charges
}
