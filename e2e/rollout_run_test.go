//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/whypending/whypending/e2e/harness"
)

// rolloutRun is a case on the control plane.
type rolloutRun struct {
	*harness.Cluster
	*rolloutCase
	t      *testing.T
	tally  *rolloutTally
	probes int
}

func (r *rolloutRun) create() {
	create := func(obj harness.Object) {
		harness.Must(r.t, r.Create(r.t.Context(), obj.DeepCopyObject().(harness.Object)))
	}
	create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}})
	r.AddNodes(r.t, r.nodes...)
	for _, pod := range r.neighbours {
		create(pod)
	}
	if hard := r.workload.quota; hard != nil {
		r.WaitForPods(r.t, r.namespace, "", len(r.neighbours), 0)
		create(&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: rolloutApp}, Spec: corev1.ResourceQuotaSpec{Hard: hard}})
	}
	create(r.object())
	r.settle(1)
	for _, pod := range r.rivals {
		// Admission refuses it if the workload has used up the quota.
		if err := r.Create(r.t.Context(), pod); err != nil && !strings.Contains(err.Error(), "quota") {
			r.t.Fatal(err)
		}
		r.settle(1)
	}
}

// remove spares the scheduler the pods and nodes of a case that is over.
func (r *rolloutRun) remove() {
	ctx, now := r.t.Context(), *metav1.NewDeleteOptions(0)
	harness.Must(r.t, r.workloads().Delete(ctx, rolloutApp, now))
	harness.Must(r.t, r.Client.AppsV1().ReplicaSets(r.namespace).DeleteCollection(ctx, now, metav1.ListOptions{}))
	harness.Must(r.t, r.Client.CoreV1().Pods(r.namespace).DeleteCollection(ctx, now, metav1.ListOptions{}))
	harness.Must(r.t, r.Client.CoreV1().Nodes().DeleteCollection(ctx, now, r.ownNodes()))
}

func (r *rolloutRun) ownNodes() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: rolloutFence + "=" + r.namespace}
}

func (r *rolloutRun) workloads() dynamic.ResourceInterface {
	return r.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(strings.ToLower(string(r.workload.kind)) + "s")).Namespace(r.namespace)
}

func (r *rolloutRun) patch(patch []byte) {
	_, err := r.workloads().Patch(r.t.Context(), rolloutApp, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	harness.Must(r.t, err)
}

// objects reads the case as if it were the whole cluster.
func (r *rolloutRun) objects() []harness.Object {
	var objects []harness.Object
	add := func(list runtime.Object, err error) {
		harness.Must(r.t, err)
		harness.Must(r.t, meta.EachListItem(list, func(obj runtime.Object) error {
			kinds, _, err := scheme.Scheme.ObjectKinds(obj)
			if err == nil {
				obj.GetObjectKind().SetGroupVersionKind(kinds[0])
				objects = append(objects, obj.(harness.Object))
			}
			return err
		}))
	}
	ctx, core, apps, all := r.t.Context(), r.Client.CoreV1(), r.Client.AppsV1(), metav1.ListOptions{}
	add(r.Client.SchedulingV1().PriorityClasses().List(ctx, all))
	add(core.Nodes().List(ctx, r.ownNodes()))
	add(core.Pods(r.namespace).List(ctx, all))
	add(core.ResourceQuotas(r.namespace).List(ctx, all))
	add(core.Events(r.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"}))
	add(apps.Deployments(r.namespace).List(ctx, all))
	add(apps.ReplicaSets(r.namespace).List(ctx, all))
	add(apps.StatefulSets(r.namespace).List(ctx, all))
	add(apps.DaemonSets(r.namespace).List(ctx, all))
	return objects
}

// describe lists the pods, for a failure's message.
func (r *rolloutRun) describe() string {
	var lines []string
	for _, pod := range r.Pods(r.t, r.namespace, "") {
		lines = append(lines, fmt.Sprintf("%s %s on %q", pod.Name, pod.Spec.Containers[0].Resources.Requests.Cpu(), pod.Spec.NodeName))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
