package words

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Label reads like "key=value", or "key" when there is no value.
func Label(key, value string) string {
	if value == "" {
		return key
	}
	return key + "=" + value
}

// Blocker says what stops a pod on one node, as a phrase that starts in lower case.
func Blocker(b report.Blocker) string {
	switch b.Code {
	case report.Cordoned:
		return "cordoned"
	case report.Taint:
		return "taint " + Label(b.Key, b.Value) + ":" + b.Wants
	case report.NodeAffinity:
		if b.Key == metav1.ObjectNameField && !strings.HasPrefix(b.Wants, b.Key) {
			return "the pod is for node " + b.Wants
		}
		return "doesn't match " + b.Wants + has(b)
	case report.HostPort:
		return fmt.Sprintf("host port %s is held by %s", b.Key, Pod(b.Pod))
	case report.InsufficientResource:
		return shortage(b)
	case report.VolumeInUse:
		return fmt.Sprintf("%s %s is in use by %s", b.Wants, b.Key, Pod(b.Pod))
	case report.VolumeLimit:
		return fmt.Sprintf("has %d of %d %s volumes attached, and the pod needs %d more", b.Used, b.Capacity, b.Key, b.Requested)
	case report.VolumeNodeAffinity, report.VolumeZone:
		return fmt.Sprintf("the volume of claim %s needs %s", b.Key, b.Wants)
	case report.NoVolume:
		return fmt.Sprintf("claim %s %s", b.Key, b.Wants)
	case report.TopologySpread:
		return skew(b)
	case report.PodAffinity:
		if b.Value == "" {
			return fmt.Sprintf("pod affinity to %s needs the node label %s", b.Wants, b.Key)
		}
		return fmt.Sprintf("pod affinity needs a pod with %s %s", b.Wants, Within(b.Key, b.Value))
	case report.PodAntiAffinity:
		return fmt.Sprintf("anti-affinity to %s: %s is %s", b.Wants, Pod(b.Pod), Within(b.Key, b.Value))
	case report.ExistingAntiAffinity:
		return fmt.Sprintf("%s repels pods with %s %s", Pod(b.Pod), b.Wants, Within(b.Key, b.Value))
	case report.Device:
		return fmt.Sprintf("device claim %s %s", b.Key, b.Wants)
	default:
		return string(b.Code)
	}
}

// Pod names a pod by its key. One that only a simulation placed has no name worth printing.
func Pod(key string) string {
	if strings.Contains(key, cluster.Planned) {
		return "another replica"
	}
	original, _, _ := strings.Cut(key, cluster.StandIn)
	return original
}

// Within names a topology domain, as in "on this node" or "in zone=a".
func Within(key, value string) string {
	if key == corev1.LabelHostname {
		return "on this node"
	}
	return "in " + Label(key, value)
}

func has(b report.Blocker) string {
	if b.Value == "" {
		return ""
	}
	return " (has " + b.Value + ")"
}

func shortage(b report.Blocker) string {
	switch {
	case b.Capacity == 0:
		return "has no " + Resource(b.Resource)
	case b.Resource == corev1.ResourcePods:
		return fmt.Sprintf("all %d pod slots are taken", b.Capacity)
	default:
		return fmt.Sprintf("needs %s, has %s free", Amount(b.Resource, b.Requested), Quantity(b.Resource, max(b.Capacity-b.Used, 0)))
	}
}

func skew(b report.Blocker) string {
	if b.Capacity == 0 {
		return "lacks the spread's label " + b.Key
	}
	return fmt.Sprintf("spread allows %d %s, which has %d", b.Capacity, Within(b.Key, b.Value), b.Used)
}
