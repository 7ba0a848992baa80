package scaleup

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Shapes describes a healthy member of each group that has one.
func (f *Fleet) Shapes() []Shape {
	var shapes []Shape
	for _, g := range f.groups {
		t := g.likeliest()
		if g.pool != nil || t == nil || len(f.samples(t.peers[:min(len(t.peers), 1)])) == 0 {
			continue
		}
		const placeholder = "new_node"
		object := t.stamp(placeholder).Object.DeepCopy()
		maps.DeleteFunc(object.Labels, func(_, value string) bool { return value == placeholder })
		shapes = append(shapes, Shape{g.name, object.Labels, object.Spec.Taints, object.Status.Capacity, object.Status.Allocatable})
	}
	return shapes
}

// Describe says, a line each, which autoscalers and groups are in sight.
func (f *Fleet) Describe() []string {
	var lines []string
	if f.hasClusterAutoscaler {
		lines = append(append(lines, "Cluster Autoscaler, with "+words.Count(f.count(clusterAutoscaler), "node group")+"."), f.statusNotes()...)
	}
	if f.hasKarpenter {
		lines = append(lines, "Karpenter, with "+words.Count(f.count(karpenter), "NodePool")+".")
	}
	if !f.Found() {
		lines = append(lines, "Autoscaler: "+f.absence())
	}
	for _, g := range f.groups {
		lines = append(lines, g.describe())
	}
	return lines
}

func (f *Fleet) count(m manager) int {
	return len(slices.DeleteFunc(slices.Clone(f.groups), func(g *group) bool { return g.manager != m }))
}

func (g *group) describe() string {
	line := g.name + ": " + words.Count(len(g.members), "node")
	switch _, most, known := g.size(); {
	case g.manager == nobody:
		line += ", not autoscaled"
	case g.pool != nil && g.pool.unused != "":
		line += "; " + g.pool.unused
	case g.pool != nil:
		line += ", a NodePool"
	case known:
		line += fmt.Sprintf(", max %d", most)
	default:
		line += ", maximum unknown"
	}
	if t := g.likeliest(); t != nil {
		line += fmt.Sprintf("; a new node has %s and %s for pods",
			words.Amount(corev1.ResourceCPU, t.left().CPU), words.Amount(corev1.ResourceMemory, t.left().Memory))
	} else if g.pool == nil {
		line += "; a new node's shape is unknown"
	}
	if g.guess != "" {
		line += "; matched to " + g.units[0].name + " by a guess from " + g.guess
	}
	return line + "."
}

// absence says that no autoscaler was found, and what was not looked at.
func (f *Fleet) absence() string {
	for _, kind := range []string{string(cluster.ConfigMaps), string(cluster.NodePools)} {
		if why := f.state.Unreadable(kind); why != "" && (kind == string(cluster.ConfigMaps) || slices.ContainsFunc(f.groups, isKarpenters)) {
			return "None found, but " + kind + "s could not be read (" + words.Quote(why) + ")."
		}
	}
	if slices.ContainsFunc(f.groups, isKarpenters) {
		return "None found, though some nodes are Karpenter's: no NodePool is in sight."
	}
	return "None found."
}

func isKarpenters(g *group) bool { return g.label == karpenterLabel }

// statusNotes say how far Cluster Autoscaler's status can be trusted.
func (f *Fleet) statusNotes() []string {
	var notes []string
	if f.hasClusterAutoscaler && f.statusFault != "" {
		notes = append(notes, fmt.Sprintf("The autoscaler's status (ConfigMap %s) %s, so maximum sizes and backoffs may be missing.", f.settings.StatusConfigMap, f.statusFault))
	}
	if f.isStale() {
		notes = append(notes, "The autoscaler's status is stale: it was written "+words.Duration(f.now.Sub(f.status.written))+" ago. Check that the autoscaler is running.")
	}
	return notes
}
