//go:build e2e

package randomcluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/whypending/whypending/e2e/harness"
)

const (
	gpu       corev1.ResourceName = "example.com/gpu"
	hugePages corev1.ResourceName = "hugepages-2Mi"
)

func (g *generator) quantity(choices ...string) resource.Quantity {
	return resource.MustParse(pick(g, choices...))
}

func (g *generator) addNode(name string) {
	node := harness.Node(name, pick(g, "2", "3920m", "4", "8"), pick(g, "4Gi", "8Gi", "16G"), nil)
	if g.chance(90) {
		node.Labels[corev1.LabelTopologyZone] = pick(g, zones...)
	}
	if g.chance(15) {
		node.Labels[corev1.LabelFailureDomainBetaZone] = pick(g, zones...)
	}
	if g.chance(30) {
		node.Labels[corev1.LabelTopologyRegion] = pick(g, "east", "west")
	}
	if g.chance(70) {
		node.Labels["disk"] = pick(g, "ssd", "hdd", "")
	}
	if g.chance(70) {
		node.Labels["generation"] = pick(g, "1", "2", "3", "10", "new")
	}
	if g.chance(5) {
		node.Labels[corev1.LabelHostname] = "n0" // nothing makes this label unique
	}

	size := node.Status.Allocatable
	size[corev1.ResourcePods] = g.quantity("3", "5", "110", "110", "110")
	size[corev1.ResourceEphemeralStorage] = g.quantity("10Gi", "50Gi")
	if g.chance(50) {
		size[gpu] = g.quantity("0", "1", "2", "4")
	}
	if g.chance(50) {
		size[hugePages] = g.quantity("128Mi", "512Mi")
	}
	node.Status.Capacity = size

	for _, key := range []string{"dedicated", "spot"} {
		if g.chance(12) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: pick(g, "", "ml", "batch"), Effect: g.effect()})
		}
	}
	node.Spec.Unschedulable = g.chance(7)
	if node.Spec.Unschedulable && g.chance(70) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	g.nodes = append(g.nodes, node)
	g.add(node)
}

func (g *generator) nodeName() string { return pick(g, g.nodes...).Name }

func (g *generator) effect() corev1.TaintEffect {
	return pick(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
}

func (g *generator) tolerate(pod *corev1.Pod) {
	pod.Spec.Tolerations = some(g, 3, func() corev1.Toleration {
		toleration := corev1.Toleration{Key: pick(g, "dedicated", "spot", corev1.TaintNodeUnschedulable, ""), Operator: corev1.TolerationOpExists}
		if toleration.Key != "" && g.chance(50) {
			toleration.Operator, toleration.Value = pick(g, corev1.TolerationOpEqual, ""), pick(g, "", "ml", "batch")
		}
		if g.chance(50) {
			toleration.Effect = g.effect()
		}
		return toleration
	})
}

func (g *generator) selectNodes(pod *corev1.Pod) {
	pod.Spec.NodeSelector = pick(g,
		map[string]string{"disk": pick(g, "ssd", "hdd", "")},
		map[string]string{corev1.LabelTopologyZone: pick(g, zones...), corev1.LabelOSStable: "linux"})
}

func (g *generator) requireNodes(pod *corev1.Pod) {
	terms := some(g, 3, func() corev1.NodeSelectorTerm {
		switch {
		case g.chance(15):
			operator := pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
			return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: operator, Values: []string{g.nodeName()}}}}
		case g.chance(3):
			return corev1.NodeSelectorTerm{} // matches no node
		}
		return corev1.NodeSelectorTerm{MatchExpressions: some(g, 2, g.nodeRequirement)}
	})
	affinityOf(pod).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

func (g *generator) nodeRequirement() corev1.NodeSelectorRequirement {
	type requirement = corev1.NodeSelectorRequirement
	return pick(g,
		requirement{Key: corev1.LabelTopologyZone, Operator: pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: g.someZones()},
		requirement{Key: "disk", Operator: pick(g, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
		requirement{Key: "generation", Operator: pick(g, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{fmt.Sprint(g.between(1, 4))}})
}

func (g *generator) someZones() []string {
	return slices.Compact(some(g, 2, func() string { return pick(g, zones...) }))
}

func nodesWith(key string, values ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
	}}}
}
