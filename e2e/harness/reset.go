//go:build e2e

package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// kinds lists what scheduling reads, each after what it refers to. Quotas and limit ranges follow
// pods, so that they don't judge pods which were admitted once already.
var kinds = []kind{
	{"Namespace", "v1", "namespaces"},
	{"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses"},
	{"RuntimeClass", "node.k8s.io/v1", "runtimeclasses"},
	{"StorageClass", "storage.k8s.io/v1", "storageclasses"},
	{"CSIDriver", "storage.k8s.io/v1", "csidrivers"},
	{"CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities"},
	{"Node", "v1", "nodes"},
	{"CSINode", "storage.k8s.io/v1", "csinodes"},
	{"ConfigMap", "v1", "configmaps"},
	{"PersistentVolumeClaim", "v1", "persistentvolumeclaims"},
	{"PersistentVolume", "v1", "persistentvolumes"},
	{"CronJob", "batch/v1", "cronjobs"},
	{"Job", "batch/v1", "jobs"},
	{"Deployment", "apps/v1", "deployments"},
	{"ReplicaSet", "apps/v1", "replicasets"},
	{"StatefulSet", "apps/v1", "statefulsets"},
	{"DaemonSet", "apps/v1", "daemonsets"},
	{"ControllerRevision", "apps/v1", "controllerrevisions"},
	{"Pod", "v1", "pods"},
	{"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"},
	{"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers"},
	{"LimitRange", "v1", "limitranges"},
	{"ResourceQuota", "v1", "resourcequotas"},
	{"Event", "v1", "events"},
}

type kind struct{ name, apiVersion, resource string }

func (c *Cluster) resource(k kind) dynamic.NamespaceableResourceInterface {
	return c.Dynamic.Resource(schema.FromAPIVersionAndKind(k.apiVersion, k.name).GroupVersion().WithResource(k.resource))
}

// builtIn reports whether the API server itself maintains the object.
func builtIn(obj *unstructured.Unstructured) bool {
	switch name := obj.GetName(); obj.GetKind() {
	case "Namespace":
		return name == "default" || strings.HasPrefix(name, "kube-")
	case "PriorityClass":
		return strings.HasPrefix(name, "system-")
	case "ConfigMap":
		return name == "extension-apiserver-authentication" || strings.HasPrefix(name, "kube-apiserver-")
	}
	return false
}

// Reset removes every node, workload, volume and namespace. It costs far less than a new Start.
func (c *Cluster) Reset(t testing.TB) {
	t.Helper()
	c.clear(t)
	c.resume(true)
}

func (c *Cluster) clear(t testing.TB) {
	t.Helper()
	c.pause()
	for _, k := range slices.Backward(kinds) {
		Eventually(t, k.resource+" to go", func() error {
			list, err := c.resource(k).List(t.Context(), metav1.ListOptions{})
			Must(t, err)
			var left error
			for _, obj := range list.Items {
				if !builtIn(&obj) {
					left = fmt.Errorf("%s remains: %w", obj.GetName(), c.remove(t, k, &obj))
				}
			}
			return left
		})
	}
}

// remove deletes an object or, if that was done already, drops the finalizers that keep it.
func (c *Cluster) remove(t testing.TB, k kind, obj *unstructured.Unstructured) error {
	objects := c.resource(k).Namespace(obj.GetNamespace())
	if k.name == "Namespace" && obj.GetDeletionTimestamp() != nil {
		unstructured.RemoveNestedField(obj.Object, "spec", "finalizers")
		_, _ = objects.Update(t.Context(), obj, metav1.UpdateOptions{}, "finalize") // the caller lists again
	}
	if len(obj.GetFinalizers()) > 0 {
		_, _ = objects.Patch(t.Context(), obj.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	return objects.Delete(t.Context(), obj.GetName(), metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}
