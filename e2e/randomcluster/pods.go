//go:build e2e

package randomcluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trait is something that a pod may have, and how many pods in a hundred do.
type trait struct {
	percent int
	apply   func(*corev1.Pod)
}

func (g *generator) pod(prefix string, traits ...trait) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: g.meta(prefix, pick(g, "red", pick(g, namespaces...))),
		Spec:       corev1.PodSpec{Containers: some(g, 2, g.container), Priority: new(pick(g, priorities...))},
	}
	if g.chance(95) {
		pod.Labels = map[string]string{"app": pick(g, apps...)}
		if g.chance(60) {
			pod.Labels["version"] = pick(g, "v1", "v2")
		}
	}
	common := []trait{{20, g.addInitContainers}, {12, g.addScarceResources}, {8, g.addOverhead}, {15, g.addHostPorts}, {8, g.addPodResources}}
	for _, t := range append(common, traits...) {
		if g.chance(t.percent) {
			t.apply(pod)
		}
	}
	return pod
}

func (g *generator) probe() *corev1.Pod {
	return g.pod("probe",
		trait{35, g.tolerate}, trait{8, g.selectNodes}, trait{15, g.requireNodes}, trait{15, g.grow},
		trait{15, g.attract}, trait{18, g.repel}, trait{25, g.spread}, trait{5, g.prefer},
		trait{30, g.mountClaims}, trait{6, g.mountDisk}, trait{6, g.mountEphemeral}, trait{2, g.mountBrokenClaim},
		trait{15, g.claimDevices}, trait{40, g.promote}, trait{7, neverPreempt})
}

func (g *generator) boundPod() *corev1.Pod {
	pod := g.pod("bound", trait{12, g.repel}, trait{5, g.attract}, trait{45, g.mountClaims}, trait{15, g.mountDisk})
	pod.Spec.NodeName = g.nodeName()
	g.keepClaimsExclusive(pod)
	g.keepPortsExclusive(pod)
	pod.Status = corev1.PodStatus{
		Phase:     pick(g, corev1.PodRunning, corev1.PodRunning, pick(g, corev1.PodRunning, corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed)),
		StartTime: g.moment(),
	}
	if pod.Status.Phase == corev1.PodRunning && pod.Spec.Resources == nil && g.chance(25) && g.minor >= 34 {
		g.resize(pod)
	}
	if g.chance(12) && (pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodPending) {
		pod.DeletionTimestamp = g.moment()
	}
	return pod
}

// nominatedPod may not preempt, because a failed attempt to do so would end its nomination.
func (g *generator) nominatedPod() *corev1.Pod {
	pod := g.pod("nominated", trait{25, g.repel}, trait{30, g.mountClaims}, trait{15, g.mountDisk}, trait{100, neverPreempt})
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, NominatedNodeName: g.nodeName()}
	return pod
}

func neverPreempt(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }

func (g *generator) container() corev1.Container {
	container := corev1.Container{Name: g.name("c"), Image: "app"}
	if g.chance(15) {
		container.Resources.Limits = g.requests() // which the API server copies to the requests
	} else {
		container.Resources.Requests = g.requests()
	}
	return container
}

func (g *generator) requests() corev1.ResourceList {
	list := corev1.ResourceList{}
	if g.chance(80) {
		list[corev1.ResourceCPU] = g.quantity("0", "100m", "250m", "250m", "500m", "500m", "1")
	}
	if g.chance(75) {
		list[corev1.ResourceMemory] = g.quantity("0", "128Mi", "256Mi", "500M", "1Gi", "2Gi")
	}
	return list
}

// need sets a request and its limit on the first container.
func need(pod *corev1.Pod, name corev1.ResourceName, amount resource.Quantity) {
	resources := &pod.Spec.Containers[0].Resources
	for _, list := range []*corev1.ResourceList{&resources.Requests, &resources.Limits} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = amount
	}
}

// grow makes a pod so large that it is likely to need preemption.
func (g *generator) grow(pod *corev1.Pod) {
	pod.Spec.Resources = nil
	need(pod, corev1.ResourceCPU, g.quantity("2", "3", "3500m", "6", "7"))
	g.promote(pod)
}

func (g *generator) promote(pod *corev1.Pod) {
	pod.Spec.Priority = new(pick[int32](g, 100, 1000, 2000))
}

func (g *generator) addScarceResources(pod *corev1.Pod) {
	switch g.IntN(3) {
	case 0:
		need(pod, gpu, g.quantity("0", "1", "1", "2"))
	case 1:
		need(pod, corev1.ResourceEphemeralStorage, g.quantity("4Gi", "8Gi", "30Gi"))
	default:
		need(pod, corev1.ResourceMemory, g.quantity("128Mi")) // huge pages alone are invalid
		need(pod, hugePages, g.quantity("64Mi", "128Mi", "256Mi"))
	}
}

func (g *generator) addInitContainers(pod *corev1.Pod) {
	pod.Spec.InitContainers = some(g, 4, func() corev1.Container {
		container := g.container()
		if g.chance(50) {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		return container
	})
}

func (g *generator) addOverhead(pod *corev1.Pod) {
	pod.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: g.quantity("250m", "500m"), corev1.ResourceMemory: g.quantity("120Mi", "1Gi")}
}

// addPodResources asks for more than the containers' sum, as validation demands.
func (g *generator) addPodResources(pod *corev1.Pod) {
	name := pick(g, corev1.ResourceCPU, corev1.ResourceMemory)
	total := g.quantity("500m", "1")
	if name == corev1.ResourceMemory {
		total = g.quantity("1Gi", "3Gi")
	}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for _, container := range containers {
			total.Add(container.Resources.Requests[name])
			total.Add(container.Resources.Limits[name])
		}
	}
	pod.Spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{name: total}}
}

func (g *generator) addHostPorts(pod *corev1.Pod) {
	container := &pod.Spec.Containers[0]
	if len(pod.Spec.InitContainers) > 0 && g.minor >= 34 {
		container = &pod.Spec.InitContainers[0] // counts only if it is a sidecar
	}
	number := pick[int32](g, 80, 80, 443)
	port := corev1.ContainerPort{
		ContainerPort: number, Protocol: pick(g, "", corev1.ProtocolTCP, corev1.ProtocolUDP), HostIP: pick(g, "", "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
	}
	if pod.Spec.HostNetwork = g.chance(20); !pod.Spec.HostNetwork && g.chance(90) {
		port.HostPort = number
	}
	container.Ports = []corev1.ContainerPort{port}
}

// keepPortsExclusive takes from a bound pod the host ports that its node has given out, since no
// kubelet would run both pods.
func (g *generator) keepPortsExclusive(pod *corev1.Pod) {
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			containers[i].Ports = slices.DeleteFunc(containers[i].Ports, func(port corev1.ContainerPort) bool {
				key := fmt.Sprint(pod.Spec.NodeName, "/", port.ContainerPort, port.Protocol == corev1.ProtocolUDP)
				taken := g.exclusive[key]
				g.exclusive[key] = true
				return taken
			})
		}
	}
}

// resize leaves a pod part of the way to its spec's requests.
func (g *generator) resize(pod *corev1.Pod) {
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, container := range containers {
			actual := g.requests()
			list = append(list, corev1.ContainerStatus{
				Name: container.Name, Resources: &corev1.ResourceRequirements{Requests: actual}, AllocatedResources: pick(g, actual, g.requests()),
			})
		}
		return list
	}
	pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses = statuses(pod.Spec.Containers), statuses(pod.Spec.InitContainers)
	condition := corev1.PodCondition{Type: corev1.PodResizeInProgress, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(1e9, 0)}
	if g.chance(70) {
		condition.Type, condition.Reason = corev1.PodResizePending, pick(g, corev1.PodReasonDeferred, corev1.PodReasonInfeasible)
	}
	pod.Status.Conditions = append(pod.Status.Conditions, condition)
}
