package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// zoneLabels pairs each label that places a volume with the node label that can stand in for it.
var zoneLabels = [...]struct{ key, successor string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

// zoneFilter is the scheduler's VolumeZone, for volumes that are placed by label.
type zoneFilter []zoneRule

type zoneRule struct {
	claim, key, successor, text string
	values                      []string
}

func newZoneFilter(bound []boundClaim) zoneFilter {
	var f zoneFilter
	for _, c := range bound {
		for _, label := range zoneLabels {
			value := c.Volume.Labels[label.key]
			if values := strings.Split(value, "__"); !slices.Contains(values, "") {
				text := describeRule(corev1.NodeSelectorRequirement{Key: label.key, Operator: corev1.NodeSelectorOpIn, Values: values})
				f = append(f, zoneRule{c.Name, label.key, label.successor, text, values})
			}
		}
	}
	return f
}

func (f zoneFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	if len(f) == 0 || !isZoned(n) {
		return blockers
	}
	for _, rule := range f {
		value, found := n.Labels[rule.key]
		if !found {
			value = n.Labels[rule.successor]
		}
		if !slices.Contains(rule.values, value) {
			blockers = append(blockers, report.Blocker{Code: report.VolumeZone, Key: rule.claim, Value: value, Wants: rule.text})
		}
	}
	return blockers
}

// isZoned is false for a node of a single-zone cluster, which may use any volume.
func isZoned(n *cluster.Node) bool {
	for _, label := range zoneLabels {
		if _, found := n.Labels[label.key]; found {
			return true
		}
	}
	return false
}
