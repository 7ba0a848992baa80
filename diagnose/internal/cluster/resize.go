package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// heldRequests is what a pod holds during a resize, and nil otherwise.
//
// kube-scheduler 1.34 takes each container's largest figure and adds those up. The library's
// UseStatusResources compares the pod's totals, which is less when containers move in opposite ways.
func heldRequests(full *corev1.Pod) *Resources {
	if len(full.Status.ContainerStatuses)+len(full.Status.InitContainerStatuses) == 0 {
		return nil
	}
	infeasible, resizing := resourcehelper.IsPodResizeInfeasible(full), false
	hold := func(c *corev1.Container, statuses []corev1.ContainerStatus) {
		i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
		if i < 0 || statuses[i].Resources == nil {
			return
		}
		held := largest(statuses[i].Resources.Requests, statuses[i].AllocatedResources)
		if !infeasible {
			held = largest(held, c.Resources.Requests)
		}
		resizing = resizing || !maps.EqualFunc(held, c.Resources.Requests, resource.Quantity.Equal)
		c.Resources.Requests = held
	}
	spec := full.Spec
	spec.Containers, spec.InitContainers = slices.Clone(spec.Containers), slices.Clone(spec.InitContainers)
	for i := range spec.Containers {
		hold(&spec.Containers[i], full.Status.ContainerStatuses)
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; IsSidecar(c) {
			hold(c, full.Status.InitContainerStatuses)
		}
	}
	if !resizing {
		return nil
	}
	held := ResourcesOf(RequestsOf(&spec))
	held.Pods = 1
	return &held
}

// largest takes the greater amount of each resource, and changes neither list.
func largest(a, b corev1.ResourceList) corev1.ResourceList {
	if maps.EqualFunc(a, b, resource.Quantity.Equal) {
		return a
	}
	both := corev1.ResourceList{}
	maps.Copy(both, a)
	for name, amount := range b {
		if amount.Cmp(both[name]) > 0 {
			both[name] = amount
		}
	}
	return both
}
