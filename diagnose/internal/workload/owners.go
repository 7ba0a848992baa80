// Package workload gathers pods under their top owner, and works out the pods that it would create.
package workload

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// maxDepth ends the walk round an ownership cycle.
const maxDepth = 8

// Of returns a pod's top owner.
func Of(state *cluster.State, p *cluster.Pod) report.Workload {
	if p.Owner == (cluster.Ref{}) {
		return report.Workload{Kind: "Pod", Namespace: p.Namespace, Name: p.Name}
	}
	if p.Owner.Kind == "ReplicaSet" && state.Owner(p.Namespace, p.Owner) == nil {
		// The ReplicaSet is not in the file, or not in the cache yet, but its name gives its Deployment's.
		if name, found := strings.CutSuffix(p.Owner.Name, "-"+p.Labels.Get(appsv1.DefaultDeploymentUniqueLabelKey)); found {
			return Top(state, p.Namespace, cluster.Ref{Kind: "Deployment", Name: name})
		}
	}
	return Top(state, p.Namespace, p.Owner)
}

// Top follows a controller to its top owner. The walk ends at the first custom controller.
func Top(state *cluster.State, namespace string, ref cluster.Ref) report.Workload {
	for range maxDepth {
		owner := state.Owner(namespace, ref)
		if owner == nil || owner.Controller == (cluster.Ref{}) {
			break
		}
		ref = owner.Controller
	}
	return report.Workload{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
}

// RefOf names a workload within its namespace.
func RefOf(w report.Workload) cluster.Ref { return cluster.Ref{Kind: w.Kind, Name: w.Name} }

// family is an object with everything below it.
type family struct {
	// owners come parents first.
	owners []*cluster.Owner
	pods   []*cluster.Pod
}

func familyOf(state *cluster.State, w report.Workload) family {
	var f family
	if w.Kind == "Pod" {
		if p := state.Pod(w.Namespace, w.Name); p != nil {
			f.pods = append(f.pods, p)
		}
		return f
	}
	if top := state.Owner(w.Namespace, RefOf(w)); top != nil {
		f.owners = append(f.owners, top)
	}
	f.gather(state, w.Namespace, RefOf(w), maxDepth)
	if w.Kind == "Deployment" {
		for p := range state.PodsOfAny(w.Namespace, "ReplicaSet", w.Name+"-") {
			known := slices.ContainsFunc(f.owners, func(o *cluster.Owner) bool { return o.Ref == p.Owner })
			if !known && Of(state, p) == w {
				f.pods = append(f.pods, p)
			}
		}
	}
	return f
}

func (f *family) exists() bool { return len(f.owners)+len(f.pods) > 0 }

// lastRun is the end of the newest Job. Of Jobs that were made together, a failed one counts.
func (f *family) lastRun() cluster.JobEnd {
	var newest *cluster.Owner
	for _, o := range f.owners {
		if o.Kind == "Job" && (newest == nil || o.Created.After(newest.Created) || o.Created.Equal(newest.Created) && o.End.Failure != "") {
			newest = o
		}
	}
	if newest == nil {
		return cluster.JobEnd{}
	}
	return newest.End
}

func (f *family) gather(state *cluster.State, namespace string, ref cluster.Ref, depth int) {
	f.pods = slices.AppendSeq(f.pods, state.PodsOf(namespace, ref))
	for child := range state.Children(namespace, ref) {
		if depth > 0 && !slices.Contains(f.owners, child) {
			f.owners = append(f.owners, child)
			f.gather(state, namespace, child.Ref, depth-1)
		}
	}
}
