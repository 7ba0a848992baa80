package whatif

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// NewPod reports on a pod that doesn't exist, and has only what the changes give it.
func NewPod(ctx context.Context, w change.World, set change.Set, namespace string, opts Options) (*report.Report, error) {
	namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	blank := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "new-pod"}}
	for _, r := range change.All[change.Resize](set) {
		if name := cmp.Or(r.Container, "main"); len(blank.Spec.Containers) == 0 || blank.Spec.Containers[len(blank.Spec.Containers)-1].Name != name {
			blank.Spec.Containers = append(blank.Spec.Containers, corev1.Container{Name: name})
		}
	}
	w.Subject = unborn(w.State, cluster.NewPod(blank))
	applied, err := apply(w, set, opts)
	if err != nil {
		return nil, err
	}
	// The changes describe the pod: there is no earlier one to compare it with, or to fix.
	applied.Resized, applied.Notes, applied.Subject.Changed, opts.sizeOnly = nil, nil, false, true
	c := compare(ctx, applied, nil, opts)
	c.conclude(ctx, w, set)
	return c.Report, nil
}

// unborn makes a subject of a bare pod that has yet to be created.
func unborn(state *cluster.State, p *cluster.Pod) *workload.Subject {
	scratch := cluster.New()
	model := workload.Admit(state, p).Sibling(p.Name)
	scratch.SetPod(model)
	subject := workload.Find(scratch, report.Workload{Kind: "Pod", Namespace: p.Namespace, Name: p.Name})
	subject.Pods, subject.Waiting = nil, nil
	return subject
}
