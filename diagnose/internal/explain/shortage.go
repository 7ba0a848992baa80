package explain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// room sums one resource over the nodes where only room is lacking.
type room struct {
	nodes, short       int
	total, largest     int64
	mostFree           int64
	roomiest, greatest string
}

func (f *Finding) roomOf(name corev1.ResourceName) room {
	r := room{mostFree: -1}
	for i, verdict := range f.Verdicts {
		if i != f.LeadNode && slices.ContainsFunc(verdict, func(b report.Blocker) bool { return b.Code != report.InsufficientResource }) {
			continue
		}
		n := f.trial.Nodes()[i]
		free := max(n.Free(name), 0)
		if n.Allocatable.Get(name) > 0 {
			r.nodes++
		}
		if r.total += free; free < f.Pod.Spec.Requests.Get(name) {
			r.short++
		}
		if free > r.mostFree {
			r.mostFree, r.roomiest = free, n.Name
		}
		if size := n.Allocatable.Get(name); size > r.largest {
			r.largest, r.greatest = size, n.Name
		}
	}
	return r
}

// short leads with the closest node's shortage that the most nodes share, which holds still as pods come and go.
func (f *Finding) short() diagnosis {
	var r room
	var shortages []string
	for _, b := range f.Verdicts[f.LeadNode] {
		if b.Code == report.InsufficientResource {
			shortages = append(shortages, words.Amount(b.Resource, max(b.Capacity-b.Used, 0)))
			if candidate := f.roomOf(b.Resource); candidate.short > r.short {
				f.Lead, r = b, candidate
			}
		}
	}
	name, want := f.Lead.Resource, f.Lead.Requested
	d := diagnosis{key: string(name) + " " + f.wanted(), shared: "Not enough unrequested " + words.Resource(name)}
	if wanted := f.wanted(); wanted != "" {
		d.shared += " on nodes with " + wanted
	}
	needs := "Needs " + words.Amount(name, want)
	switch {
	case r.largest == 0:
		d.cause = needs + ", and no node it may use has any"
		if closed := f.closedSupplier(); closed != "" {
			d.cause += closed
		} else {
			d.advice = []string{"Check that nodes with " + string(name) + " exist, and that their device plugin or driver is running."}
		}
	case want > r.largest:
		d.cause = fmt.Sprintf("%s, more than any node it may use has: the largest, %s, has %s", needs, r.greatest, words.Quantity(name, r.largest))
		d.evidence = []string{"Bigger than any node: it wouldn't fit even on an empty one." + unitHint(name, want, r.largest)}
	case r.mostFree >= want || len(shortages) > 1:
		d.cause = fmt.Sprintf("Needs %s on one node; the closest, %s, has only %s unrequested", words.Requests(&f.Pod.Spec.Requests), f.nodeName(f.LeadNode), words.List(shortages, 4))
	case name == corev1.ResourcePods:
		d.cause = fmt.Sprintf("Every node it may use is at its limit of pods (%s allows %d)", f.nodeName(f.LeadNode), f.Lead.Capacity)
		d.evidence = []string{"The limit counts pods, whatever their size, so a smaller request won't help."}
	case f.Pod.Pin != "":
		d.cause = fmt.Sprintf("%s on its own node, %s, which has %s unrequested", needs, f.Pod.Pin, words.Quantity(name, r.mostFree))
	default:
		d.cause = fmt.Sprintf("%s; the most unrequested on a node it may use is %s (%s)", needs, words.Quantity(name, r.mostFree), r.roomiest)
	}
	if d.evidence == nil && r.nodes > 1 && r.mostFree < want {
		d.evidence = []string{fullness(name, want, r)}
	}
	if r.largest > 0 && want <= r.largest {
		d.evidence = slices.Concat(d.evidence, f.reservations(name), f.usage(name))
	}
	return d
}

// closedSupplier names the closest node that has enough of the leading resource, and what closes it to the pod.
func (f *Finding) closedSupplier() string {
	closest := -1
	for i, n := range f.trial.Nodes()[:len(f.Verdicts)] {
		if n.Allocatable.Get(f.Lead.Resource) >= f.Lead.Requested && (closest < 0 || compareDistance(f.Verdicts[i], f.Verdicts[closest]) < 0) {
			closest = i
		}
	}
	if closest < 0 {
		return ""
	}
	return fmt.Sprintf("; %s has, but refuses it (%s)", f.nodeName(closest), reasons(telling(f.Verdicts[closest]), 1))
}

func fullness(name corev1.ResourceName, want int64, r room) string {
	if r.total >= want {
		return fmt.Sprintf("Fragmented: %s is unrequested across %d nodes, but no one of them has %s.", words.Amount(name, r.total), r.nodes, words.Quantity(name, want))
	}
	if r.total == 0 {
		return fmt.Sprintf("Full: the %d nodes it may use have no %s unrequested.", r.nodes, words.Resource(name))
	}
	return fmt.Sprintf("Full: even together, the %d nodes it may use have only %s unrequested.", r.nodes, words.Amount(name, r.total))
}

func unitHint(name corev1.ResourceName, want, largest int64) string {
	const core, leastSuspect = 1000, 50
	if cores := want / core; name == corev1.ResourceCPU && want%core == 0 && cores >= leastSuspect && cores <= largest {
		return fmt.Sprintf(" \"cpu: %d\" means %d cores; was %dm meant?", cores, cores, cores)
	}
	return ""
}

// reservations names the other workloads that have asked for the most on the closest node.
func (f *Finding) reservations(name corev1.ResourceName) []string {
	type share struct {
		workload report.Workload
		pods     int
		amount   int64
	}
	var shares []share
	n := f.trial.Nodes()[f.LeadNode]
	for _, p := range n.Pods {
		if f.owns(p) {
			continue // The table has them.
		}
		w := workload.Of(f.state, p)
		i := slices.IndexFunc(shares, func(s share) bool { return s.workload == w })
		if i < 0 {
			i, shares = len(shares), append(shares, share{workload: w})
		}
		shares[i].pods++
		shares[i].amount += p.Requests.Get(name)
	}
	slices.SortFunc(shares, func(a, b share) int {
		return cmp.Or(cmp.Compare(b.amount, a.amount), cmp.Compare(a.workload.Name, b.workload.Name))
	})
	var named []string
	for _, s := range shares {
		if text := s.workload.String() + " " + words.Quantity(name, s.amount); s.amount > 0 {
			if s.pods > 1 && name != corev1.ResourcePods {
				text += " in " + words.Count(s.pods, "pod")
			}
			named = append(named, text)
		}
	}
	if len(named) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Others' biggest requests for %s on %s: %s.", words.Resource(name), n.Name, words.List(named, 3))}
}

func (f *Finding) usage(name corev1.ResourceName) []string {
	n := f.trial.Nodes()[f.LeadNode]
	usage := cluster.NodeUsage.Get(f.state, "", n.Name)
	if usage == nil || f.opts.Hypothetical || name != corev1.ResourceCPU && name != corev1.ResourceMemory {
		return nil
	}
	used := cluster.Resources{CPU: usage.CPU, Memory: usage.Memory}
	percent := func(r *cluster.Resources) float64 {
		return 100 * float64(r.Get(name)) / float64(max(n.Allocatable.Get(name), 1))
	}
	return []string{fmt.Sprintf("%s on %s is %.0f%% used, %.0f%% requested, and only requests count.", words.Resource(name), n.Name, percent(&used), percent(&n.Requested))}
}

func compareDistance(a, b []report.Blocker) int { return cmp.Compare(fit.Distance(a), fit.Distance(b)) }
