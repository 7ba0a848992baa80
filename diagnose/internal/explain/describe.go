// Package explain turns the filters' verdicts into a cause, its evidence, and words.
package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Options are what a description needs besides the cluster.
type Options struct {
	Now time.Time
	// Schedulers names those, besides default-scheduler, that run the default filters.
	Schedulers []string
	// Hypothetical is set for a changed world, about which the real scheduler has said nothing.
	Hypothetical bool
}

// Finding is a report on today's nodes, with the working that the later steps go on from.
type Finding struct {
	Report *report.Report
	// Pod is the one that Verdicts are about: the waiting pod, a replica that finds no node, or
	// when all fit the Model, tried with the workload's own pods gone.
	Pod      *cluster.Pod
	Verdicts [][]report.Blocker
	// Lead is the leading blocker, on node LeadNode. It has no Code when Pod fits.
	Lead      report.Blocker
	LeadNode  int
	Layout    workload.Layout
	Evictions []fit.Eviction

	state   *cluster.State
	subject *workload.Subject
	opts    Options
	spec    *corev1.PodSpec
	// trial gave the Verdicts; empty has none of the workload's pods; shown is what the table draws.
	trial, empty, shown *fit.Trial
}

// Describe analyses a workload. It leaves the autoscaler, the rollout and fixes to its caller.
func Describe(state *cluster.State, subject *workload.Subject, opts Options) *Finding {
	f := &Finding{state: state, subject: subject, opts: opts, Layout: subject.Settle(state)}
	f.empty = fit.New(state, subject.Model)
	f.empty.Evict(subject.Pods...)
	f.judge()
	f.spec = f.Pod.Spec.Decode()
	f.Report = &report.Report{
		Workload: subject.Workload, Outlook: report.Healthy, Requests: canonical(cluster.RequestsOf(f.spec)),
		Replicas: report.Replicas{Desired: f.Layout.Desired, Fit: f.Layout.Fit},
		Nodes:    f.nodes(), ScaleUp: []report.ScaleUp{}, Fixes: []report.Fix{},
	}
	if f.isReal() {
		f.Report.Pod = f.Pod.Name
	}
	f.Report.Current = f.current()
	f.Report.RequestParts = f.requestParts()
	f.Report.Unchecked = f.unchecked()
	f.Report.Summary.Impact = Impact(subject, opts.Now)
	f.Report.Scheduler = f.schedulerView()
	f.conclude(f.diagnose())
	return f
}

// judge picks the pod to explain, and runs the filters for it.
func (f *Finding) judge() {
	try := func(trial *fit.Trial, pod *cluster.Pod) {
		trial.Use(pod)
		f.trial, f.Pod, f.Verdicts = trial, pod, trial.Verdicts()
		f.LeadNode, f.Lead = fit.Lead(f.Verdicts)
	}
	f.shown = f.Layout.Trial
	if waiting := f.subject.Waiting; waiting != nil {
		try(fit.New(f.state, waiting), waiting)
		if !f.opts.Hypothetical || f.Lead.Code != "" && len(f.Layout.Unplaced) > 0 {
			f.shown = f.trial
			return
		}
	}
	switch {
	case len(f.Layout.Unplaced) > 0:
		defer f.Layout.Trial.Use(f.subject.Model)
		try(f.Layout.Trial, f.Layout.Unplaced[0])
	case f.trial == nil || f.Lead.Code != "":
		try(f.empty, f.subject.Model)
		f.Lead = report.Blocker{} // Running replicas may sit on nodes that have closed since.
	}
}

// isReal says that Pod exists, so that its status and events count as evidence.
func (f *Finding) isReal() bool { return f.Pod == f.subject.Waiting }

func (f *Finding) nodes() []report.Node {
	holds := f.holds()
	nodes := make([]report.Node, len(f.Verdicts))
	for i, n := range f.state.Nodes() {
		nodes[i] = report.Node{Name: n.Name, Blockers: f.Verdicts[i], Holds: holds[i]}
	}
	return nodes
}

func (f *Finding) holds() []int {
	// A StatefulSet's replicas have volumes of their own, so a node closed to one may be open to another.
	const ordinalsTried = 6
	if owner := f.subject.Owner; owner != nil && len(owner.ClaimTemplates) > 0 {
		defer f.empty.Use(f.subject.Model)
		holds := make([]int, len(f.Verdicts))
		for ordinal := range min(max(f.subject.Desired, 1), ordinalsTried) {
			f.empty.Use(f.subject.Replica(ordinal))
			for i, n := range f.empty.Holds() {
				holds[i] = max(holds[i], n)
			}
		}
		return holds
	}
	holds := f.empty.Holds()
	for i := 0; f.subject.Kind == "DaemonSet" && i < len(holds); i++ {
		holds[i] = min(holds[i], 1)
	}
	return holds
}

func canonical(list corev1.ResourceList) corev1.ResourceList {
	out := corev1.ResourceList{}
	for name, q := range list {
		out[name] = cluster.QuantityOf(name, cluster.ValueOf(name, q))
	}
	return out
}

// current spells today's size as the words that would leave it unchanged.
func (f *Finding) current() []string {
	var current []string
	for name, value := range f.Pod.Spec.Requests.All() {
		if name != corev1.ResourcePods {
			var largest int64
			for _, c := range allContainers(f.spec) {
				largest = max(largest, cluster.ValueOf(name, c.Resources.Requests[name]))
			}
			if largest == 0 {
				largest = value
			}
			current = append(current, string(name)+"="+words.Exact(name, largest))
		}
	}
	if kind := f.subject.OwnerKind(); kind != "" && kind != "DaemonSet" {
		current = append(current, fmt.Sprintf("replicas=%d", f.subject.Desired))
	}
	return current
}

// diagnosis is a cause in words. Each cause has a function that returns one.
type diagnosis struct {
	code report.Code
	// key is the evidence that other workloads with the same cause share.
	key string
	// cause is the alert's second line; shared is the same without this workload's own numbers.
	cause, shared string
	action        string
	outlook       report.Outlook
	evidence      []string
	advice        []string
	// offNode is set when the nodes are no part of the story.
	offNode bool
}

func (f *Finding) conclude(d diagnosis) {
	r := f.Report
	r.Cause, r.Advice, r.Outlook = d.code, d.advice, d.outlook
	r.Summary.Cause, r.Summary.Shared, r.Summary.Action = d.cause, d.shared, d.action
	if d.code != "" {
		r.CauseKey = string(d.code) + " " + d.key
	}
	if !d.offNode && len(f.Verdicts) > 0 {
		r.Sections = append(r.Sections, f.nodeSection())
	}
	if lines := slices.Concat(d.evidence, f.requestLines()); len(lines) > 0 {
		r.Sections = append(r.Sections, report.Section{Title: "Evidence", Lines: lines})
	}
	if f.Lead.Code != "" && !d.offNode {
		r.Sections = append(r.Sections, report.Section{Title: "Preemption", Lines: []string{f.preempt()}})
	}
	if view := r.Scheduler; view != nil && view.Disagreement != "" && d.code != report.Unexplained {
		r.Sections = append(r.Sections, report.Section{Title: "The scheduler disagrees", Lines: []string{view.Disagreement, "It said: " + words.Quote(view.Message)}})
	}
}

// diagnose asks, in order, what could stop a pod before, at and after the filters.
func (f *Finding) diagnose() diagnosis {
	waits := f.isReal() && (!f.opts.Hypothetical || f.Pod.Spec.Gated)
	if f.subject.Rejection != nil && (f.subject.Waiting == nil || f.Pod.Spec.Gated) {
		return f.rejected()
	}
	if f.Pod.Spec.Gated && waits {
		return f.gated()
	}
	if waits || f.Lead.Code != "" || len(f.Layout.Unplaced) > 0 {
		for _, cause := range []func() (diagnosis, bool){f.noNodes, f.faultyClaim, f.preempting, f.blocked} {
			if d, found := cause(); found {
				return d
			}
		}
	}
	if waits {
		return f.fitsYetWaits()
	}
	if d, found := f.notStarted(); found {
		return d
	}
	return diagnosis{outlook: report.Healthy, cause: "No pod is waiting for a node", action: "Nothing to do"}
}
