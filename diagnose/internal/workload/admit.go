package workload

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// Admit does to a template's pod what its controller and the API server would: defaults,
// LimitRange, RuntimeClass, priority and the standard tolerations. Webhooks can't be foreseen.
func Admit(state *cluster.State, template *cluster.Pod) *cluster.Pod {
	labels := template.Labels.Map()
	switch template.Owner.Kind {
	case "Deployment":
		labels[appsv1.DefaultDeploymentUniqueLabelKey] = "next"
	case "StatefulSet", "DaemonSet":
		labels[appsv1.ControllerRevisionHashLabelKey] = "next"
	}
	admitted := template.Edited(func(spec *corev1.PodSpec) {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				defaultContainer(state, template.Namespace, &containers[i], spec.HostNetwork)
			}
		}
		if spec.Resources != nil {
			defaultPodLevel(spec)
		}
		applyRuntimeClass(state, spec)
		ResolvePriority(state, spec)
		addTolerations(spec, template.Owner.Kind == "DaemonSet")
		mergeLabelKeys(spec, labels)
	})
	admitted.Labels = cluster.NewLabels(template.Namespace, labels)
	return admitted
}

func defaultContainer(state *cluster.State, namespace string, c *corev1.Container, hostNetwork bool) {
	fillIn(&c.Resources.Requests, c.Resources.Limits)
	for limitRange := range cluster.LimitRanges.In(state, namespace) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				fillIn(&c.Resources.Limits, item.Default)
				fillIn(&c.Resources.Requests, item.DefaultRequest)
			}
		}
	}
	for i := range c.Ports {
		if port := &c.Ports[i]; hostNetwork && port.HostPort == 0 {
			port.HostPort = port.ContainerPort
		}
	}
}

// defaultPodLevel lets a pod-level limit stand as the request where no container asks for the resource.
func defaultPodLevel(spec *corev1.PodSpec) {
	asked := cluster.RequestsOf(&corev1.PodSpec{InitContainers: spec.InitContainers, Containers: spec.Containers})
	limits := maps.Clone(spec.Resources.Limits)
	for name := range asked {
		delete(limits, name)
	}
	fillIn(&spec.Resources.Requests, limits)
}

func fillIn(list *corev1.ResourceList, defaults corev1.ResourceList) {
	merged := corev1.ResourceList{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, *list)
	*list = merged
}

func applyRuntimeClass(state *cluster.State, spec *corev1.PodSpec) {
	class := cluster.RuntimeClasses.Get(state, "", ptr.Deref(spec.RuntimeClassName, ""))
	if class == nil {
		return
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling != nil {
		selector := map[string]string{}
		maps.Copy(selector, spec.NodeSelector)
		maps.Copy(selector, class.Scheduling.NodeSelector)
		spec.NodeSelector, spec.Tolerations = selector, append(spec.Tolerations, class.Scheduling.Tolerations...)
	}
}

// ResolvePriority sets the priority and preemption policy from the spec's class, or the default class.
func ResolvePriority(state *cluster.State, spec *corev1.PodSpec) {
	var chosen *schedulingv1.PriorityClass
	for class := range cluster.PriorityClasses.All(state) {
		if class.Name == spec.PriorityClassName || spec.PriorityClassName == "" && class.GlobalDefault && (chosen == nil || class.Value < chosen.Value) {
			chosen = class
		}
	}
	if chosen != nil {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = chosen.Name, &chosen.Value, chosen.PreemptionPolicy
	}
}

func addTolerations(spec *corev1.PodSpec, daemon bool) {
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	if daemon {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	}
	if daemon && spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}
