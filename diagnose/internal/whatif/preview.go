package whatif

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Preview reports on each workload among some objects as if they were applied. Each one finds the
// room that those before it have left.
func Preview(ctx context.Context, w change.World, objects []runtime.Object, opts Options) []*report.Report {
	p := &preview{World: w, claims: map[cluster.Ref]*corev1.PersistentVolumeClaim{}}
	p.State = w.State.Fork()
	var workloads []runtime.Object
	for _, obj := range objects {
		meta, named := obj.(metav1.Object)
		_, isPod := obj.(*corev1.Pod)
		claim, isClaim := obj.(*corev1.PersistentVolumeClaim)
		switch isWorkload := isPod || cluster.NewOwner(obj) != nil; {
		case !named || isWorkload && metav1.GetControllerOfNoCopy(meta) != nil:
		case isWorkload:
			workloads = append(workloads, obj)
		case isClaim:
			p.claims[cluster.Ref{Kind: claim.Namespace, Name: claim.Name}] = claim
		default:
			p.State.Upsert(obj)
		}
	}
	var reports []*report.Report
	for _, obj := range workloads {
		reports = append(reports, p.report(ctx, obj, opts))
	}
	slices.SortStableFunc(reports, func(a, b *report.Report) int {
		if a.Runs == b.Runs {
			return 0
		} else if a.Runs {
			return 1
		}
		return -1
	})
	return reports
}

type preview struct {
	change.World
	// claims are the manifest's, by namespace and name. One that exists already stays as it is.
	claims map[cluster.Ref]*corev1.PersistentVolumeClaim
}

func (p *preview) report(ctx context.Context, obj runtime.Object, opts Options) *report.Report {
	w := p.World
	var live *workload.Subject
	if pod, isPod := obj.(*corev1.Pod); isPod {
		w.Subject = unborn(p.State, cluster.NewPod(pod))
		if live = workload.Find(p.State, w.Subject.Workload); live != nil {
			w.Subject = updated(live, w.Subject.Model, false)
		}
	} else {
		w.Subject, live = p.controlled(obj)
	}
	model := *w.Subject.Model
	model.Claims = slices.Clone(model.Claims)
	for i, c := range model.Claims {
		model.Claims[i].Template = cmp.Or(c.Template, p.claims[cluster.Ref{Kind: model.Namespace, Name: c.Name}])
	}
	w.Subject.Model = &model

	applied := &change.Applied{World: w, Before: w}
	var was *workload.Layout
	if live != nil {
		was = new(live.Settle(p.State))
		if from, to := words.Requests(&live.Model.Spec.Requests), words.Requests(&model.Spec.Requests); from != to {
			applied.Notes = []string{"Each pod would request " + to + ", in place of " + from + "."}
		} else if !w.Subject.Changed {
			applied.Notes = []string{"Its images and scheduling fields match the live ones. A change to env or args, which are not read, would still start a rollout."}
		}
	}
	c := compare(ctx, applied, was, opts)
	c.conclude(ctx, w, nil)
	for i := range c.Fixes {
		// The commands would edit the live object, which is not yet what the manifest says.
		if f := &c.Fixes[i]; f.YAML != "" {
			f.Commands = []string{}
			f.Notes = append(f.Notes, "Make the change in the manifest before you apply it.")
		}
	}
	p.occupy(w.Subject, c.outcome.Layout)
	return c.Report
}

// controlled puts a controller in the state, and returns it as it will be and, if it exists, as it is.
func (p *preview) controlled(obj runtime.Object) (next, live *workload.Subject) {
	owner := cluster.NewOwner(obj)
	id := report.Workload{Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name}
	live = workload.Find(p.State, id)
	if live == nil || live.Owner == nil {
		p.State.SetOwner(owner)
		return workload.Find(p.State, id), nil
	}
	if leavesReplicas(obj) {
		owner.Replicas = live.Desired
	}
	owner.UID, owner.Revision = live.Owner.UID, live.Owner.Revision
	p.State.SetOwner(owner)
	model := workload.Admit(p.State, owner.Template)
	same := normalised(model) == normalised(workload.Admit(p.State, live.Owner.Template))
	next = updated(live, withInjected(model, live), same)
	next.Owner, next.Desired, next.Strategy = owner, owner.Replicas, owner.Strategy
	return next, live
}

func updated(live *workload.Subject, model *cluster.Pod, same bool) *workload.Subject {
	if same || normalised(model) == normalised(live.Model) {
		return new(*live)
	}
	return live.Retemplated(model)
}

// leavesReplicas reports whether a manifest leaves the replica count to the cluster, as for an HPA.
func leavesReplicas(obj runtime.Object) bool {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return o.Spec.Replicas == nil
	case *appsv1.StatefulSet:
		return o.Spec.Replicas == nil
	default:
		_, daemon := obj.(*appsv1.DaemonSet)
		return daemon
	}
}

// normalised evens out the defaults that the API server writes into a stored template.
func normalised(p *cluster.Pod) *cluster.Spec {
	return p.Edited(func(spec *corev1.PodSpec) {
		spec.SchedulerName, spec.Volumes = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName), nil
		for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
			for i := range c.Ports {
				c.Ports[i].Protocol = cmp.Or(c.Ports[i].Protocol, corev1.ProtocolTCP)
			}
		}
	}).Spec
}

// withInjected adds the containers that a webhook gave the live pods, as it will the new ones.
func withInjected(model *cluster.Pod, live *workload.Subject) *cluster.Pod {
	admitted, template := live.Model.Spec.Decode(), change.Template(live)
	return model.Edited(func(spec *corev1.PodSpec) {
		written := slices.Concat(template.Containers, template.InitContainers, spec.Containers, spec.InitContainers)
		isWritten := func(c corev1.Container) bool {
			return slices.ContainsFunc(written, func(w corev1.Container) bool { return w.Name == c.Name })
		}
		spec.Containers = append(spec.Containers, slices.DeleteFunc(admitted.Containers, isWritten)...)
		spec.InitContainers = append(slices.DeleteFunc(admitted.InitContainers, isWritten), spec.InitContainers...)
	})
}

// occupy leaves a workload's replicas in the state, for the next one to find.
func (p *preview) occupy(s *workload.Subject, l workload.Layout) {
	p.State = p.State.Fork()
	for _, old := range s.Pods {
		p.State.DeletePod(old.Namespace, old.Name)
	}
	for i := range l.PerNode {
		n := l.Trial.Nodes()[i]
		for _, pod := range n.Pods {
			if pod.Node == "" || slices.Contains(s.Pods, pod) {
				p.State.SetPod(pod.On(n.Name))
			}
		}
	}
}
