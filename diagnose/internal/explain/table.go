package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

const (
	// Up to ungrouped nodes get a row each. Past that, mostGroups rows stand for them all.
	ungrouped, mostGroups = 8, 5
	barWidth              = 10
)

// group is the nodes that fail alike, shown by the closest of them.
type group struct {
	closest, size, holds int
	distance             float64
	// varied is set when the nodes have different values of the label that they fail on.
	varied bool
}

// likeness is what the nodes of a group have in common: up to three blockers, without their numbers.
type likeness struct {
	blockers [3]struct {
		code    report.Code
		subject string
	}
	// alone keeps a small cluster's nodes apart.
	alone int
}

func likenessOf(verdict []report.Blocker) (l likeness) {
	verdict = telling(verdict)
	for i := range min(len(verdict), len(l.blockers)) {
		l.blockers[i].code, l.blockers[i].subject = verdict[i].Code, cmp.Or(string(verdict[i].Resource), verdict[i].Key)
	}
	return l
}

// telling drops what is beside the point on a node that the pod doesn't want or is fenced from.
func telling(verdict []report.Blocker) []report.Blocker {
	tier := fit.TierOf(verdict)
	if tier == fit.Usable {
		return verdict
	}
	i := 0
	if tier == fit.Unwanted {
		i = slices.IndexFunc(verdict, func(b report.Blocker) bool { return b.Code == report.NodeAffinity })
	}
	return verdict[i : i+1]
}

func (f *Finding) groups() []*group {
	var groups []*group
	byLikeness := map[likeness]*group{}
	var last likeness
	var g *group
	for i, verdict := range f.Verdicts {
		if f.Pod.Pin != "" && f.nodeName(i) != f.Pod.Pin && f.trial.Index(f.Pod.Pin) >= 0 {
			continue
		}
		l := likenessOf(verdict)
		if len(f.Verdicts) <= ungrouped && (fit.TierOf(verdict) != fit.Unwanted || f.Lead.Code == report.NodeAffinity) {
			l.alone = i + 1
		}
		if g == nil || l != last {
			if g, last = byLikeness[l], l; g == nil {
				g = &group{distance: math.Inf(1)}
				byLikeness[l], groups = g, append(groups, g)
			}
		}
		if g.size++; g.size > 1 && fit.TierOf(verdict) == fit.Unwanted {
			g.varied = g.varied || telling(verdict)[0].Value != telling(f.Verdicts[g.closest])[0].Value
		}
		g.holds += f.Report.Nodes[i].Holds
		// Among nodes that fit, one that has replicas tells the most.
		if distance := fit.Distance(verdict) - float64(min(f.Layout.PerNode[i], 1))/1e6; distance < g.distance {
			g.closest, g.distance = i, distance
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(f.rank(a.closest), f.rank(b.closest)), cmp.Compare(b.size, a.size))
	})
	return groups
}

// rank puts the rows of arithmetic first, then the nodes that rules close, nearest first.
func (f *Finding) rank(i int) int {
	if !slices.ContainsFunc(f.Verdicts[i], func(b report.Blocker) bool { return b.Code != report.InsufficientResource }) {
		return 0
	}
	return 1 + int(fit.TierOf(f.Verdicts[i]))
}

func (f *Finding) nodeSection() report.Section {
	groups, name := f.groups(), f.scarcest()
	section := report.Section{Title: "Nodes"}
	var rows [][]string
	if f.rank(groups[0].closest) == 0 {
		section.Title = "Nodes: " + words.Resource(name)
		rows = append(rows, []string{"node", "allocatable", "others", "replicas", "free", "holds", ""})
	}
	shown := len(groups)
	if len(f.Verdicts) > ungrouped {
		shown = min(shown, mostGroups)
	}
	for _, g := range groups[:shown] {
		label := f.nodeName(g.closest)
		if g.size > 1 {
			label += " +" + strconv.Itoa(g.size-1) + " alike"
		}
		if f.rank(g.closest) == 0 {
			rows = append(rows, append([]string{label}, f.arithmetic(g.closest, name)...))
		} else {
			rows = append(rows, []string{label, f.refusal(g)})
		}
	}
	rest := 0
	for _, g := range groups[shown:] {
		rest += g.size
	}
	if rest > 0 {
		rows = append(rows, []string{words.Count(rest, "other"), "fail in " + words.Count(len(groups)-shown, "other way")})
	}
	section.Table, section.Lines = words.Table(rows), []string{f.sum()}
	return section
}

// scarcest is the resource to draw: the one that leads, or else the one that runs out first.
func (f *Finding) scarcest() corev1.ResourceName {
	if f.Lead.Resource != "" {
		return f.Lead.Resource
	}
	n := f.empty.Nodes()[f.LeadNode]
	scarcest, fewest := corev1.ResourcePods, int64(math.MaxInt64)
	for name, want := range f.Pod.Spec.Requests.All() {
		if room := n.Free(name) / want; room < fewest {
			scarcest, fewest = name, room
		}
	}
	return scarcest
}

// owns reports whether a pod on a trial's node is the workload's: one of its own, or one that the layout placed.
func (f *Finding) owns(p *cluster.Pod) bool {
	return p.Node == "" || p.Namespace == f.subject.Namespace && slices.Contains(f.subject.Pods, p)
}

func (f *Finding) arithmetic(i int, name corev1.ResourceName) []string {
	n := f.shown.Nodes()[i]
	var count int
	var own int64
	for _, p := range n.Pods {
		if f.owns(p) {
			count++
			own += p.Requests.Get(name)
		}
	}
	quantity := func(value int64) string { return words.Quantity(name, value) }
	replicas, each := quantity(own), f.Pod.Spec.Requests.Get(name)
	if count > 0 && own == int64(count)*each {
		replicas = fmt.Sprintf("%d×%s", count, quantity(each))
	}
	size, others := n.Allocatable.Get(name), n.Requested.Get(name)-own
	notes := []string{bar(size, others, own)}
	for _, b := range f.Verdicts[i] {
		if b.Resource != name {
			notes = append(notes, "short of "+words.Resource(b.Resource))
		}
	}
	return []string{quantity(size), quantity(others), replicas, quantity(n.Free(name)), strconv.Itoa(f.Report.Nodes[i].Holds), strings.Join(notes, "  ")}
}

// bar draws others' requests as █, the workload's as ▓, and what is free as ░.
func bar(size, others, own int64) string {
	cells := func(amount int64) int {
		return min(int(math.Round(barWidth*float64(amount)/float64(max(size, 1)))), barWidth)
	}
	if size == 0 {
		return ""
	}
	taken := cells(others + own)
	return strings.Repeat("█", cells(others)) + strings.Repeat("▓", taken-cells(others)) + strings.Repeat("░", barWidth-taken)
}

func (f *Finding) refusal(g *group) string {
	verdict := f.Verdicts[g.closest]
	if g.size > 1 {
		if verdict = slices.Clone(telling(verdict)); g.varied {
			verdict[0].Value = ""
		}
	}
	text := reasons(verdict, 4)
	// One step must open the node: an uncordon, or tolerations that it is safe to add.
	fenceOnly := !slices.ContainsFunc(verdict, func(b report.Blocker) bool {
		if verdict[0].Code == report.Cordoned {
			return b.Code != report.Cordoned && b.Key != corev1.TaintNodeUnschedulable
		}
		return b.Code != report.Taint || fit.IsHealthTaint(b.Key) || fit.IsControlPlaneTaint(b.Key)
	})
	spec := f.Pod.Spec
	roomDecides := len(spec.Ports)+len(spec.AntiAffinity)+len(f.spec.TopologySpreadConstraints)+len(f.Pod.Claims)+len(f.Pod.Devices) == 0
	if fenceOnly && roomDecides && g.size == 1 && f.Pod.Pin == "" {
		lifted := "tolerated"
		if verdict[0].Code == report.Cordoned {
			lifted = "uncordoned"
		}
		text += fmt.Sprintf("; holds 0 (%d if %s)", f.empty.Room(g.closest), lifted)
	}
	return text
}

func reasons(verdict []report.Blocker, most int) string {
	var phrases []string
	for i, b := range verdict {
		cordonsTaint := b.Key == corev1.TaintNodeUnschedulable && verdict[0].Code == report.Cordoned
		mutual := b.Code == report.ExistingAntiAffinity && i > 0 && verdict[i-1].Pod == b.Pod
		if !cordonsTaint && !mutual {
			phrases = append(phrases, words.Blocker(b))
		}
	}
	if len(phrases) > most {
		phrases = append(phrases[:most], fmt.Sprintf("%d more", len(phrases)-most))
	}
	return strings.Join(phrases, "; ")
}

// sum adds up what the nodes hold, as in "4 + 0 + 1 = 5 of 6 replicas fit."
func (f *Finding) sum() string {
	replicas := f.Report.Replicas
	plain := fmt.Sprintf("%d of %s", replicas.Fit, words.Count(replicas.Desired, "replica"))
	total, terms, holders := 0, "", 0
	for i, n := range f.Report.Nodes {
		if total, holders = total+n.Holds, holders+min(n.Holds, 1); i < ungrouped {
			terms += " + " + strconv.Itoa(n.Holds)
		}
	}
	if terms = strings.TrimPrefix(terms, " + ") + " = "; len(f.Verdicts) > ungrouped || holders < 2 {
		terms = ""
	}
	switch {
	case f.subject.Kind == "DaemonSet":
		return fmt.Sprintf("It fits on %d of its %s. Each pod is for one node, so room elsewhere doesn't help.", replicas.Fit, words.Count(replicas.Desired, "node"))
	case total == replicas.Fit:
		return "Room for " + terms + plain + "."
	case replicas.Fit == replicas.Desired && total > replicas.Fit && f.sharesNothing():
		return fmt.Sprintf("Room for %s%s, and it wants %d.", terms, words.Count(total, "replica"), replicas.Desired)
	default:
		return "Room for " + plain + " at once."
	}
}

// sharesNothing says that what one node holds doesn't depend on the others, so that holds add up.
func (f *Finding) sharesNothing() bool {
	acrossNodes := slices.ContainsFunc(f.Pod.Spec.AntiAffinity, func(t cluster.Term) bool { return t.TopologyKey != corev1.LabelHostname })
	return !acrossNodes && len(f.trial.Spreads())+len(f.Pod.Claims) == 0 && (f.spec.Affinity == nil || f.spec.Affinity.PodAffinity == nil)
}

// AllNodes gives a row for each node of a report, closest first.
func AllNodes(r *report.Report) report.Section {
	nodes := slices.Clone(r.Nodes)
	slices.SortStableFunc(nodes, func(a, b report.Node) int { return compareDistance(a.Blockers, b.Blockers) })
	rows := [][]string{{"node", "holds", "what stops the next pod"}}
	for _, n := range nodes {
		rows = append(rows, []string{n.Name, strconv.Itoa(n.Holds), cmp.Or(reasons(n.Blockers, len(n.Blockers)), "nothing: it fits")})
	}
	return report.Section{Title: "All " + words.Count(len(nodes), "node"), Table: words.Table(rows)}
}
