package watch

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// API is what the watcher reads of a cluster.
type API interface {
	PendingPods() cache.ListerWatcher
	Events(reason string) cache.ListerWatcher
}

// Live reads from an API server, which does the filtering.
func Live(config *rest.Config) (API, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return live{client.RESTClient()}, nil
}

type live struct{ client rest.Interface }

// PendingPods selects by phase, not by node: a watch of unbound pods would show a binding as a deletion.
func (l live) PendingPods() cache.ListerWatcher {
	return cache.NewListWatchFromClient(l.client, "pods", metav1.NamespaceAll, fields.OneTermEqualSelector("status.phase", string(corev1.PodPending)))
}

func (l live) Events(reason string) cache.ListerWatcher {
	return cache.NewListWatchFromClient(l.client, "events", metav1.NamespaceAll, fields.OneTermEqualSelector("reason", reason))
}

// Recorded is a cluster that never changes.
type Recorded []runtime.Object

// PendingPods implements API.
func (r Recorded) PendingPods() cache.ListerWatcher {
	list := &corev1.PodList{}
	for _, object := range r {
		if pod, ok := object.(*corev1.Pod); ok && pod.Status.Phase == corev1.PodPending {
			list.Items = append(list.Items, *pod)
		}
	}
	return unchanging(list)
}

// Events implements API.
func (r Recorded) Events(reason string) cache.ListerWatcher {
	list := &corev1.EventList{}
	for _, object := range r {
		if event, ok := object.(*corev1.Event); ok && event.Reason == reason {
			list.Items = append(list.Items, *event)
		}
	}
	return unchanging(list)
}

func unchanging(list runtime.Object) cache.ListerWatcher {
	return &cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) { return list, nil },
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
			return apiwatch.NewFake(), nil
		},
	}
}
