package diagnose

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Owner follows an object, such as a Pod or ReplicaSet, to its top owner. It reports false when
// the object is unknown, or when uid is set and is not the object's.
func (s *Snapshot) Owner(kind, namespace, name string, uid types.UID) (Workload, bool) {
	if kind == "Pod" {
		if pod := s.state.Pod(namespace, name); pod != nil && (uid == "" || uid == pod.UID) {
			return workload.Of(s.state, pod), true
		}
	} else if owner := s.state.Owner(namespace, cluster.Ref{Kind: kind, Name: name}); owner != nil && (uid == "" || uid == owner.UID) {
		return workload.Top(s.state, namespace, owner.Ref), true
	}
	return Workload{}, false
}
