package source

import (
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// identifying is a Store that notes the UID of kube-system, which lasts as long as its cluster.
type identifying struct {
	Store
	uid atomic.Pointer[types.UID]
}

func (s *identifying) Upsert(obj runtime.Object) {
	if namespace, is := obj.(*corev1.Namespace); is && namespace.Name == metav1.NamespaceSystem {
		s.uid.Store(new(namespace.UID))
	}
	s.Store.Upsert(obj)
}

// ClusterUID tells this cluster from any other. It is empty while namespaces can't be read.
func (w *Watch) ClusterUID() types.UID { return ptr.Deref(w.store.uid.Load(), "") }
