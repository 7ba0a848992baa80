package fix

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// allowed keeps the steps that may be offered. Every candidate passes through here.
func (s *search) allowed(steps []step) []step {
	return slices.DeleteFunc(steps, func(st step) bool {
		return len(st.changes) == 0 || slices.ContainsFunc(st.changes, s.never) || slices.ContainsFunc(slices.Concat(s.Asked, st.changes), s.isVetoed)
	})
}

// never reports whether a change is one that no fix may hold, however well it would work.
// The vocabulary has no word at all for deleting a volume, or for nodeName.
func (s *search) never(c change.Change) bool {
	switch c := c.(type) {
	case change.Tolerate:
		return c.Key == "" || s.intolerable(c.Key)
	case change.Label:
		return s.guardedLabel(c.Key)
	case change.Resize:
		return !change.Overcommits(c.Resource) || c.Value <= 0
	case change.Priority:
		return c.Class == "" || isSystemClass(c.Class)
	case change.Move:
		return !s.movable(s.Before.State.Pod(c.Namespace, c.Name))
	case change.Uncordon:
		return !isReady(s.Before.State.Node(string(c))) || s.drains(string(c))
	case change.Replicas, change.Drain:
		return true
	default:
		return false
	}
}

// drains reports whether the what-if empties a node, which a fix may not undo.
func (s *search) drains(name string) bool {
	return slices.ContainsFunc(change.All[change.Drain](s.Asked), func(c change.Drain) bool { return c.Empties(s.Before.State.Node(name)) })
}

func isPlatformLabel(key string) bool {
	return slices.Contains([]string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild}, strings.TrimPrefix(key, "beta."))
}

// guardedLabel reports whether a label states a fact about a node: its place, platform, hardware or pool.
func (s *search) guardedLabel(key string) bool {
	domain, name, prefixed := strings.Cut(strings.ToLower(key), "/")
	if !prefixed {
		domain, name = "", domain
	}
	contains := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	spreads := slices.ContainsFunc(s.original.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key })
	return key == s.Before.Autoscaler.PoolLabel || spreads || slices.Contains([]string{"os", "arch", "rack"}, name) ||
		contains(name, "pool", "nodegroup", "node-group", "instancegroup", "instance-type", "zone", "region") ||
		contains(domain, "topology", "kubernetes.", "k8s.", "karpenter.", "amazonaws.com", "eksctl.io", "google.com", "gke.io", "nvidia.com", "amd.com")
}

func isSystemClass(name string) bool { return strings.HasPrefix(name, "system-") }

func isReady(n *cluster.Node) bool {
	return n != nil && !slices.ContainsFunc(n.Object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}
