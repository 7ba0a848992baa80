package workload

import (
	"cmp"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Subject is a workload under analysis. A what-if copies it and changes Desired, Strategy or,
// with Retemplated, its pod.
type Subject struct {
	report.Workload
	// Owner is the built-in controller whose template makes the pods: the workload itself, or for a
	// custom resource the Deployment or StatefulSet below it. It is nil for a bare pod, for a
	// controller that makes pods directly, and when the object is not in sight.
	Owner    *cluster.Owner
	Desired  int
	Strategy cluster.Strategy
	// Pods are all its pods, of any revision, those being deleted too.
	Pods []*cluster.Pod
	// Waiting is the real unbound pod to explain. It is nil if there is none, or after Retemplated.
	Waiting *cluster.Pod
	// Model is the pod that the controller would create next, as admission would leave it.
	// For a StatefulSet or DaemonSet it lacks what is one replica's own: see Replicas.
	Model *cluster.Pod
	// Changed is set by Retemplated: none of Pods is then of the Model's revision.
	Changed bool
	// Rejection is set while the API server refuses to create a replica.
	Rejection *Rejection
	// LastRun is how its newest Job ended, if it has.
	LastRun cluster.JobEnd

	// current tells the pods of the latest template from older ones.
	current func(*cluster.Pod) bool
}

// Find gathers a workload. It returns nil when neither its object nor any of its pods is in sight.
func Find(state *cluster.State, w report.Workload) *Subject {
	s := Count(state, w)
	if s == nil {
		return nil
	}
	s.Model = s.model(state)
	return s
}

// Count is Find without the Model, for callers that only count pods.
func Count(state *cluster.State, w report.Workload) *Subject {
	f := familyOf(state, w)
	if !f.exists() {
		return nil
	}
	s := &Subject{Workload: w, Pods: f.pods, Owner: templateOwner(w, f), current: func(*cluster.Pod) bool { return true }}
	s.Desired = len(s.Live())
	if s.Owner != nil {
		s.Strategy = s.Owner.Strategy
		s.current = revisionTest(state, s.Owner, s.Pods)
	}
	if wanted, known := wantedBy(w, f); known {
		s.Desired = wanted
	}
	if w.Kind == "DaemonSet" || s.Desired == 0 { // A status can lag, and pods can outlive the wish for them.
		s.Desired = max(s.Desired, distinctPlaces(s.Live()))
	}
	for _, p := range s.Live() {
		if p.Node == "" && (s.Waiting == nil || s.moreTelling(p, s.Waiting)) {
			s.Waiting = p
		}
	}
	s.Rejection, s.LastRun = rejectionOf(state, f), f.lastRun()
	return s
}

// templateOwner picks the one controller whose template and strategy govern all the pods.
func templateOwner(w report.Workload, f family) *cluster.Owner {
	if len(f.owners) > 0 && f.owners[0].Ref == RefOf(w) {
		return f.owners[0]
	}
	direct := slices.DeleteFunc(slices.Clone(f.owners), func(o *cluster.Owner) bool { return o.Controller != RefOf(w) })
	if len(direct) == 1 && direct[0].Kind != "ReplicaSet" {
		return direct[0]
	}
	return nil
}

// wantedBy sums the replicas that the controllers nearest the top ask for.
func wantedBy(w report.Workload, f family) (wanted int, known bool) {
	for _, o := range f.owners {
		if o.Ref == RefOf(w) && w.Kind != "CronJob" {
			return o.Replicas, true
		}
		if o.Controller == RefOf(w) {
			wanted, known = wanted+o.Replicas, true
		}
	}
	if w.Kind == "CronJob" && wanted == 0 && len(f.owners) > 0 {
		return f.owners[0].Replicas, true // Between runs, the next run is the question.
	}
	return wanted, known
}

func distinctPlaces(pods []*cluster.Pod) int {
	places := map[string]bool{}
	for _, p := range pods {
		places[cmp.Or(p.Pin, p.Name)] = true
	}
	return len(places)
}

// moreTelling prefers a pod that is not gated, then one of the latest template, then the longest
// waiting, so that the choice holds still while a rollout adds pods.
func (s *Subject) moreTelling(a, b *cluster.Pod) bool {
	if a.Spec.Gated != b.Spec.Gated {
		return b.Spec.Gated
	}
	if s.current(a) != s.current(b) {
		return s.current(a)
	}
	if (a.Nominated == "") != (b.Nominated == "") {
		return a.Nominated == ""
	}
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) < 0
}

// IsCurrent reports whether a pod was made from the template that the Model stands for.
func (s *Subject) IsCurrent(p *cluster.Pod) bool { return !s.Changed && s.current(p) }

// Live lists the pods that are not being deleted.
func (s *Subject) Live() []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(p *cluster.Pod) bool { return p.Terminating })
}

// OwnerKind is the kind of the controller that makes the pods, or "" when there is no Owner.
func (s *Subject) OwnerKind() string {
	if s.Owner == nil {
		return ""
	}
	return s.Owner.Kind
}

// Retemplated returns a copy whose template makes this pod, which is usually Model.Edited(…).
// The pod gets a revision of its own, as the controller would give it.
func (s *Subject) Retemplated(model *cluster.Pod) *Subject {
	next := *s
	next.Model, next.Changed, next.Waiting, next.Rejection = nextRevision(model), true, nil, nil
	return &next
}
