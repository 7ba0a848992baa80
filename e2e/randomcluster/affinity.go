//go:build e2e

package randomcluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, "disk"}

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	return pod.Spec.Affinity
}

func (g *generator) podSelector() *metav1.LabelSelector {
	switch {
	case g.chance(65):
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(g, apps...)}}
	case g.chance(25):
		return pick(g, nil, &metav1.LabelSelector{}) // no pod, and every pod
	}
	return &metav1.LabelSelector{MatchExpressions: some(g, 2, func() metav1.LabelSelectorRequirement {
		requirement := metav1.LabelSelectorRequirement{Key: "app", Operator: pick(g, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)}
		if g.chance(75) {
			requirement.Operator = pick(g, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
			requirement.Values = some(g, 3, func() string { return pick(g, apps...) })
		}
		return requirement
	})}
}

// selectorFrom often matches the pod itself, as real ones do.
func (g *generator) selectorFrom(pod *corev1.Pod) *metav1.LabelSelector {
	if app := pod.Labels["app"]; app != "" && g.chance(45) {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	}
	return g.podSelector()
}

func (g *generator) terms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return some(g, 2, func() corev1.PodAffinityTerm {
		term := corev1.PodAffinityTerm{LabelSelector: g.selectorFrom(pod), TopologyKey: pick(g, corev1.LabelHostname, pick(g, topologyKeys...))}
		if g.chance(20) {
			term.Namespaces = []string{pick(g, namespaces...)}
		}
		if g.chance(25) {
			term.NamespaceSelector = pick(g, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{"tier": pick(g, "prod", "dev", "none")}})
		}
		if term.LabelSelector != nil && g.chance(20) {
			*pick(g, &term.MatchLabelKeys, &term.MismatchLabelKeys) = []string{"version"}
		}
		return term
	})
}

func (g *generator) attract(pod *corev1.Pod) {
	affinityOf(pod).PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: g.terms(pod)}
}

func (g *generator) repel(pod *corev1.Pod) {
	affinityOf(pod).PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: g.terms(pod)}
}

// prefer adds a wish, which must block nothing.
func (g *generator) prefer(pod *corev1.Pod) {
	affinityOf(pod).PodAntiAffinity = &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: g.terms(pod)[0]}},
	}
}

func (g *generator) spread(pod *corev1.Pod) {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(g, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	for _, i := range g.Perm(len(topologyKeys))[:pick(g, 1, 1, 2)] {
		constraint := corev1.TopologySpreadConstraint{
			TopologyKey: topologyKeys[i], MaxSkew: pick[int32](g, 1, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: g.selectorFrom(pod), NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}
		if g.chance(10) {
			constraint.WhenUnsatisfiable = corev1.ScheduleAnyway
		} else if g.chance(25) {
			constraint.MinDomains = new(int32(g.between(1, 5)))
		}
		if constraint.LabelSelector != nil && g.chance(25) {
			constraint.MatchLabelKeys = []string{"version"}
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}
