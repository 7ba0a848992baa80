package fix

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// maxClasses is how many differently blocked sets of nodes get candidates.
const maxClasses = 8

// classes groups the nodes that the same rules close to the pod, nearest first.
func (sc *scene) classes() [][]int {
	// There are few classes, and each is told from the others by its first node.
	const mostCompared = 64
	sameRule := func(a, b report.Blocker) bool {
		return a.Code == b.Code && a.Key == b.Key && a.Resource == b.Resource && (a.Code != report.Taint || a.Value == b.Value)
	}
	var classes [][]int
	for i, blockers := range sc.verdicts {
		if onlyShort(blockers) || slices.ContainsFunc(blockers, sc.hopeless) {
			continue
		}
		c := slices.IndexFunc(classes, func(nodes []int) bool { return slices.EqualFunc(sc.verdicts[nodes[0]], blockers, sameRule) })
		if c >= 0 {
			classes[c] = append(classes[c], i)
		} else if len(classes) < mostCompared {
			classes = append(classes, []int{i})
		}
	}
	slices.SortStableFunc(classes, func(a, b []int) int {
		return cmp.Compare(fit.Distance(sc.verdicts[a[0]]), fit.Distance(sc.verdicts[b[0]]))
	})
	return classes[:min(len(classes), maxClasses)]
}

// hopeless reports whether no change that may be offered lifts a blocker.
func (s *search) hopeless(b report.Blocker) bool {
	switch b.Code {
	case report.InsufficientResource:
		return b.Capacity == 0
	case report.Taint:
		return b.Key != corev1.TaintNodeUnschedulable && s.intolerable(b.Key)
	case report.NodeAffinity:
		return b.Key == metav1.ObjectNameField || b.Key == ""
	case report.VolumeInUse, report.VolumeLimit, report.VolumeNodeAffinity, report.NoVolume, report.VolumeZone, report.Device:
		return true
	default:
		return false
	}
}
