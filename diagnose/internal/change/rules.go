package change

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/fit"
)

// rule is a change to where a pod may go, which reads the same in a template and an admitted pod.
type rule interface {
	Change
	// edit reports whether the spec was any different.
	edit(spec *corev1.PodSpec) bool
}

// strongestPreference is the highest weight that a preferred term may have.
const strongestPreference = 100

func (c Tolerate) toleration() corev1.Toleration {
	toleration := corev1.Toleration{Key: c.Key, Operator: corev1.TolerationOpEqual, Value: c.Value, Effect: c.Effect}
	if c.Value == "" {
		toleration.Operator = corev1.TolerationOpExists
	}
	return toleration
}

func (c Tolerate) edit(spec *corev1.PodSpec) bool {
	toleration := c.toleration()
	covered := c.Value != "" && c.Effect != "" && !fit.Repels(corev1.Taint{Key: c.Key, Value: c.Value, Effect: c.Effect}, spec.Tolerations)
	if covered || slices.Contains(spec.Tolerations, toleration) {
		return false
	}
	spec.Tolerations = append(spec.Tolerations, toleration)
	return true
}

func (c Select) edit(spec *corev1.PodSpec) bool {
	if value, found := spec.NodeSelector[c.Key]; found && value == c.Value {
		return false
	}
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	spec.NodeSelector[c.Key] = c.Value
	return true
}

func (c Unselect) edit(spec *corev1.PodSpec) bool {
	_, changed := spec.NodeSelector[string(c)]
	delete(spec.NodeSelector, string(c))
	terms := NodeTerms(spec)
	for i := range terms {
		term, had := &terms[i], len(terms[i].MatchExpressions)
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == string(c) })
		if len(term.MatchExpressions) == had {
			continue
		}
		// Terms are alternatives, so one that asks for nothing lets every node pass.
		if changed = true; len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			return NodeAffinity.edit(spec)
		}
	}
	return changed
}

// NodeTerms lists the terms of a spec's required node affinity.
func NodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

func (c Drop) edit(spec *corev1.PodSpec) bool {
	switch a := ptr.Deref(spec.Affinity, corev1.Affinity{}); {
	case c == Spread:
		return softenSpread(spec)
	case c == HostPort:
		return dropHostPorts(spec)
	case c == NodeAffinity && len(NodeTerms(spec)) > 0:
		a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		return true
	case c == PodAffinity && a.PodAffinity != nil:
		return soften(&a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	case c == PodAntiAffinity && a.PodAntiAffinity != nil:
		return soften(&a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	default:
		return false
	}
}

func soften(required *[]corev1.PodAffinityTerm, preferred *[]corev1.WeightedPodAffinityTerm) bool {
	terms := *required
	for _, term := range terms {
		*preferred = append(*preferred, corev1.WeightedPodAffinityTerm{Weight: strongestPreference, PodAffinityTerm: term})
	}
	*required = nil
	return len(terms) > 0
}

// IsHard reports whether a spread constraint can refuse a node.
func IsHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable != corev1.ScheduleAnyway
}

func softenSpread(spec *corev1.PodSpec) bool {
	all := spec.TopologySpreadConstraints
	soft := slices.DeleteFunc(slices.Clone(all), IsHard)
	changed := len(soft) < len(all)
	for _, c := range all {
		// The API server refuses two soft constraints on one key, and minDomains on a soft one.
		if !slices.ContainsFunc(soft, func(other corev1.TopologySpreadConstraint) bool { return other.TopologyKey == c.TopologyKey }) {
			c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
			soft = append(soft, c)
		}
	}
	spec.TopologySpreadConstraints = soft
	return changed
}

func dropHostPorts(spec *corev1.PodSpec) (changed bool) {
	for _, c := range containersOf(spec) {
		for i := range c.Ports {
			if port := &c.Ports[i]; port.HostPort != 0 {
				port.HostPort, port.HostIP, changed = 0, "", true
			}
		}
	}
	return changed
}

func editSpread(spec *corev1.PodSpec, edit func(*corev1.TopologySpreadConstraint) bool) (changed bool) {
	for i, c := range spec.TopologySpreadConstraints {
		if IsHard(c) && edit(&spec.TopologySpreadConstraints[i]) {
			changed = true
		}
	}
	return changed
}

func (c TaintsPolicy) edit(spec *corev1.PodSpec) bool {
	policy := corev1.NodeInclusionPolicy(c)
	return editSpread(spec, func(s *corev1.TopologySpreadConstraint) bool {
		if ptr.Deref(s.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == policy {
			return false
		}
		s.NodeTaintsPolicy = &policy
		return true
	})
}

func (c MinDomains) edit(spec *corev1.PodSpec) bool {
	some := slices.ContainsFunc(spec.TopologySpreadConstraints, func(s corev1.TopologySpreadConstraint) bool { return s.MinDomains != nil })
	return editSpread(spec, func(s *corev1.TopologySpreadConstraint) bool {
		if some && s.MinDomains == nil || ptr.Deref(s.MinDomains, 1) == int32(c) {
			return false
		}
		s.MinDomains = new(int32(c))
		return true
	})
}

func (c MaxSkew) edit(spec *corev1.PodSpec) bool {
	return editSpread(spec, func(s *corev1.TopologySpreadConstraint) bool {
		changed := s.MaxSkew != int32(c)
		s.MaxSkew = int32(c)
		return changed
	})
}
