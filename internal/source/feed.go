package source

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	defaultStatusConfigMap = "kube-system/cluster-autoscaler-status"
	priorityExpander       = "cluster-autoscaler-priority-expander"
)

// Options say where to look in a live cluster.
type Options struct {
	// StatusConfigMap is Cluster Autoscaler's, as "namespace/name"; its default when empty.
	StatusConfigMap string
}

// ConfigMaps names the only ConfigMaps that are read: the autoscaler's status, then its priorities.
func (o Options) ConfigMaps() []types.NamespacedName {
	namespace, name, _ := strings.Cut(cmp.Or(o.StatusConfigMap, defaultStatusConfigMap), "/")
	return []types.NamespacedName{{Namespace: namespace, Name: name}, {Namespace: namespace, Name: priorityExpander}}
}

// feed is one list-and-watch: a resource, or a part of one.
type feed struct {
	Resource
	// namespace and object narrow the feed when they are set.
	namespace, object string
	// secondary feeds don't speak for their kind when they can't be read.
	secondary bool
}

func feeds(o Options) []feed {
	var all []feed
	for _, r := range Resources {
		if r.Kind != "ConfigMap" {
			all = append(all, feed{Resource: r})
			continue
		}
		for i, configMap := range o.ConfigMaps() {
			all = append(all, feed{Resource: r, namespace: configMap.Namespace, object: configMap.Name, secondary: i > 0})
		}
	}
	return all
}

// routineEvents are most of a busy cluster's events. Field selectors have no "or", so the server
// leaves these out and wanted sifts the rest.
const routineEvents = "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,reason!=Killing," +
	"reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob,reason!=Unhealthy"

func (f feed) fieldSelector() string {
	switch {
	case f.object != "":
		return "metadata.name=" + f.object
	case f.Kind == "Event":
		return routineEvents
	default:
		return ""
	}
}

// covers reports whether a listing of the feed would hold the object, if it existed.
func (f feed) covers(namespace, name string) bool {
	return (f.namespace == "" || f.namespace == namespace) && (f.object == "" || f.object == name)
}

// autoscalerReasons are the events of type Normal that the engine reads.
var autoscalerReasons = []string{"NotTriggerScaleUp", "TriggeredScaleUp", "ScaledUpGroup", "Nominated"}

// containerReasons are warnings about running containers, which quote their commands and output.
var containerReasons = []string{"Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"}

func wanted(obj runtime.Object) bool {
	event, ok := obj.(*corev1.Event)
	return !ok || event.Type == corev1.EventTypeWarning && !slices.Contains(containerReasons, event.Reason) ||
		event.InvolvedObject.Kind == "PersistentVolumeClaim" ||
		event.Source.Component == "cluster-autoscaler" && event.Reason == "" ||
		slices.Contains(autoscalerReasons, event.Reason)
}
