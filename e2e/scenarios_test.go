//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/whypending/whypending/e2e/harness"
)

// Other tests rely on a recording staying as it was once the live controllers own it.
func TestControllersKeepLoadedScenarios(t *testing.T) {
	c := harness.Start(t, harness.Options{})
	for _, name := range harness.Scenarios(t) {
		t.Run(name, func(t *testing.T) {
			c.LoadScenario(t, name)
			before := podIdentities(t, c)
			waitForControllers(t, c)
			if diff := cmp.Diff(before, podIdentities(t, c)); diff != "" {
				t.Errorf("the controllers changed the pods:\n%s", diff)
			}
		})
	}
}

func podIdentities(t *testing.T, c *harness.Cluster) (identities []string) {
	for _, pod := range c.Pods(t, "", "") {
		identities = append(identities, fmt.Sprint(pod.Name, pod.UID, pod.Spec.NodeName, pod.DeletionTimestamp))
	}
	return identities
}

// waitForControllers waits until each workload's controller has acted on its current spec.
func waitForControllers(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Eventually(t, "the controllers", func() error {
		for _, resource := range []string{"deployments", "replicasets", "statefulsets", "daemonsets"} {
			list, err := c.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).List(t.Context(), metav1.ListOptions{})
			harness.Must(t, err)
			for _, obj := range list.Items {
				if observed, _, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration"); observed != obj.GetGeneration() {
					return fmt.Errorf("%s/%s is not yet observed", resource, obj.GetName())
				}
			}
		}
		return nil
	})
}
