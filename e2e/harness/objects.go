//go:build e2e

package harness

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node describes a Ready Linux node with 110 pod slots.
func Node(name, cpu, memory string, labels map[string]string) *corev1.Node {
	all := map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(all, labels)
	size := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
		corev1.ResourceEphemeralStorage: resource.MustParse("90Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: all},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size.DeepCopy(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
}

// AddNodes registers nodes, with their status.
func (c *Cluster) AddNodes(t testing.TB, nodes ...*corev1.Node) {
	t.Helper()
	for _, node := range nodes {
		_, err := c.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
		Must(t, err)
	}
}

// Pods lists a namespace's pods that match a label selector. Either may be empty, for all.
func (c *Cluster) Pods(t testing.TB, namespace, selector string) []corev1.Pod {
	t.Helper()
	list, err := c.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	Must(t, err)
	return list.Items
}

// WaitForPods waits until the matching pods are exactly so many Running and so many Unschedulable.
func (c *Cluster) WaitForPods(t testing.TB, namespace, selector string, running, unschedulable int) {
	t.Helper()
	type tally struct{ running, unschedulable, other int }
	want := tally{running: running, unschedulable: unschedulable}
	Eventually(t, fmt.Sprintf("pods %q in namespace %q", selector, namespace), func() error {
		var got tally
		for _, pod := range c.Pods(t, namespace, selector) {
			switch {
			case pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil:
				got.running++
			case Unschedulable(&pod):
				got.unschedulable++
			default:
				got.other++
			}
		}
		if got != want {
			return fmt.Errorf("have %+v, want %+v", got, want)
		}
		return nil
	})
}

// Scheduled returns a pod's PodScheduled condition, or the zero value.
func Scheduled(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Unschedulable reports whether the scheduler has tried the pod and found no node.
func Unschedulable(pod *corev1.Pod) bool {
	return Scheduled(pod).Reason == corev1.PodReasonUnschedulable
}
