package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/report"
)

// Tier says how far a node is from being one that the pod could really use.
type Tier int

// The tiers, nearest first.
const (
	// Usable nodes match the selector, and have no cordon or taint against the pod.
	Usable Tier = iota
	// Fenced nodes match the selector, and are cordoned or tainted.
	Fenced
	// Unwanted nodes don't match the selector.
	Unwanted
)

// TierOf places a node by its blockers.
func TierOf(blockers []report.Blocker) Tier {
	tier := Usable
	for i := range blockers {
		switch blockers[i].Code {
		case report.NodeAffinity:
			return Unwanted
		case report.Cordoned, report.Taint:
			tier = Fenced
		default:
		}
	}
	return tier
}

// Distance orders nodes by how close the pod is to fitting: by tier, then by how much must change.
// It is 0 for a node that fits.
func Distance(blockers []report.Blocker) float64 {
	const perTier = 1e6
	distance := float64(TierOf(blockers)) * perTier
	for i := range blockers {
		b := &blockers[i]
		if i == 0 || b.Code != blockers[i-1].Code {
			distance += 10
		}
		distance += hardness(b)
	}
	return distance
}

// hardness ranks blockers that stand alone: a node that is merely short is closer than one that a
// rule keeps the pod from, and that is closer than one which could never take it.
func hardness(b *report.Blocker) float64 {
	const byRule, byPlace, never = 3, 6, 25
	switch b.Code {
	case report.InsufficientResource:
		if b.Capacity == 0 {
			return 2 * never
		}
		short := min(float64(b.Requested+b.Used-b.Capacity)/float64(b.Requested), 1)
		if b.Requested > b.Capacity {
			return byPlace + short
		}
		return short
	case report.Cordoned:
		return 0
	case report.Taint:
		if b.Key == corev1.TaintNodeUnschedulable {
			return -10 // It comes with the cordon, and goes with it.
		}
		if IsControlPlaneTaint(b.Key) {
			return never
		}
		return byRule
	case report.VolumeNodeAffinity, report.VolumeZone, report.NoVolume, report.Device:
		return byPlace
	default:
		return byRule
	}
}

// IsControlPlaneTaint reports whether a taint's key keeps workloads off the control plane.
func IsControlPlaneTaint(key string) bool {
	return key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master" ||
		key == "node-role.kubernetes.io/controlplane" || key == "node-role.kubernetes.io/etcd"
}

// IsHealthTaint reports whether Kubernetes sets a taint on nodes that are unhealthy or still starting.
func IsHealthTaint(key string) bool {
	return key != corev1.TaintNodeUnschedulable &&
		(strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/"))
}

// Lead picks, from Verdicts, the node closest to fitting and the blocker that is the cause.
// The node is -1 when there are none, and the blocker has no Code when the pod fits.
func Lead(verdicts [][]report.Blocker) (node int, lead report.Blocker) {
	node = -1
	var nearest float64
	for i, blockers := range verdicts {
		if d := Distance(blockers); node < 0 || d < nearest {
			node, nearest = i, d
		}
	}
	if node < 0 || len(verdicts[node]) == 0 {
		return node, lead
	}
	blockers := verdicts[node]
	if TierOf(blockers) == Unwanted {
		return node, blockers[slices.IndexFunc(blockers, func(b report.Blocker) bool { return b.Code == report.NodeAffinity })]
	}
	if blockers[0].Code == report.InsufficientResource && blockers[0].Requested <= blockers[0].Capacity {
		// Room is beside the point while one rule closes every node that the pod could use.
		for _, b := range blockers {
			if b.Code != report.InsufficientResource && closesAll(b, verdicts) {
				return node, b
			}
		}
	}
	return node, blockers[0]
}

func closesAll(rule report.Blocker, verdicts [][]report.Blocker) bool {
	return !slices.ContainsFunc(verdicts, func(blockers []report.Blocker) bool {
		return TierOf(blockers) == Usable && !slices.ContainsFunc(blockers, func(b report.Blocker) bool { return b.Code == rule.Code && b.Key == rule.Key })
	})
}
