package workload

import (
	"iter"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// list collects workloads once each, in the order in which they come.
type list struct {
	seen      map[report.Workload]bool
	workloads []report.Workload
}

func (l *list) add(w report.Workload) {
	if l.seen == nil {
		l.seen = map[report.Workload]bool{}
	}
	if !l.seen[w] {
		l.seen[w], l.workloads = true, append(l.workloads, w)
	}
}

// Stuck lists the workloads with a Pending pod, or one that can't be created.
func Stuck(state *cluster.State) []report.Workload {
	var stuck list
	var last *cluster.Pod
	for p := range state.Pending() {
		if last == nil || p.Owner != last.Owner || p.Namespace != last.Namespace || p.Owner.Kind == "" {
			stuck.add(Of(state, p))
		}
		last = p
	}
	addRejected := func(o *cluster.Owner) {
		if o != nil && RejectionBy(state, o) != nil {
			stuck.add(Top(state, o.Namespace, o.Ref))
		}
	}
	for set := range cluster.Kind[*cluster.Owner]("ReplicaSet").All(state) {
		if set.Failure != "" {
			addRejected(set)
		}
	}
	for e := range cluster.Events.All(state) {
		if e.Reason == "FailedCreate" {
			addRejected(state.Owner(e.Namespace, e.About))
		}
	}
	return stuck.workloads
}

// Listed gives the workloads that a person could mean in a namespace, or with "" in all: those
// with a built-in controller at or below the top, and whatever else has a Pending pod.
func Listed(state *cluster.State, namespace string) []report.Workload {
	return listed(state, namespace, func(report.Workload) bool { return true })
}

func listed(state *cluster.State, namespace string, wanted func(report.Workload) bool) []report.Workload {
	var all list
	add := func(w report.Workload) {
		if wanted(w) {
			all.add(w)
		}
	}
	for _, kind := range cluster.OwnerKinds {
		for o := range ownersIn(state, kind, namespace) {
			if top := o.Controller; top == (cluster.Ref{}) {
				add(report.Workload{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
			} else if !slices.Contains(cluster.OwnerKinds, top.Kind) {
				add(report.Workload{Kind: top.Kind, Namespace: o.Namespace, Name: top.Name})
			}
		}
	}
	for _, w := range Stuck(state) {
		if namespace == "" || w.Namespace == namespace {
			add(w)
		}
	}
	return all.workloads
}

func ownersIn(state *cluster.State, kind, namespace string) iter.Seq[*cluster.Owner] {
	if namespace == "" {
		return cluster.Kind[*cluster.Owner](kind).All(state)
	}
	return cluster.Kind[*cluster.Owner](kind).In(state, namespace)
}
