// Package build makes the objects of the engine's tests.
package build

import (
	"maps"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// Start is when every object was created.
var Start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// State holds the objects.
func State(objects ...runtime.Object) *cluster.State {
	state := cluster.New()
	for _, obj := range objects {
		state.Upsert(obj)
	}
	return state
}

// From fills an object in from YAML, for the fields that have no builder.
func From[T runtime.Object](obj T, text string) T {
	if err := yaml.UnmarshalStrict([]byte(text), obj); err != nil {
		panic(err)
	}
	return obj
}

// Pairs reads "a=1 b=2".
func Pairs(text string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		pairs[key] = value
	}
	return pairs
}

// Resources reads "cpu=1 memory=2Gi".
func Resources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, quantity := range Pairs(text) {
		list[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return list
}

// meta reads "namespace/name", or a name in the namespace "shop".
func meta(name string) metav1.ObjectMeta {
	namespace, rest, qualified := strings.Cut(name, "/")
	if !qualified {
		namespace, rest = "shop", name
	}
	return metav1.ObjectMeta{Namespace: namespace, Name: rest, UID: types.UID("uid-" + rest), CreationTimestamp: metav1.NewTime(Start)}
}

// Node has 110 pod slots unless allocatable says otherwise. Taints read "key=value:Effect".
func Node(name, allocatable, labels string, taints ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: Pairs(corev1.LabelHostname + "=" + name + " " + labels)}}
	node.Status.Allocatable = Resources("pods=110 " + allocatable)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, taint := range taints {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return node
}

// Option changes a pod.
type Option func(*corev1.Pod)

// Pod has one container, "app", and waits for a node.
func Pod(name, requests string, options ...Option) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(name), Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: Resources(requests)}}}
	for _, option := range options {
		option(pod)
	}
	return pod
}

// On runs the pod on a node.
func On(node string) Option {
	return func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.Phase = node, corev1.PodRunning
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
}

// Refused gives the pod the scheduler's message.
func Refused(message string) Option {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}}
	}
}

// Labelled reads "a=1 b=2".
func Labelled(labels string) Option { return func(p *corev1.Pod) { p.Labels = Pairs(labels) } }

// Priority sets the resolved priority.
func Priority(value int32) Option { return func(p *corev1.Pod) { p.Spec.Priority = &value } }

// Spec overlays YAML on the pod's spec.
func Spec(text string) Option { return func(p *corev1.Pod) { From(p, "spec: {"+text+"}") } }

// Status overlays YAML on the pod's status.
func Status(text string) Option { return func(p *corev1.Pod) { From(p, "status: {"+text+"}") } }

// Terminating marks the pod as being deleted.
func Terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(Start)) }

// Mounts adds a claim.
func Mounts(claim string) Option {
	return func(p *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: source})
	}
}

// OwnedBy names the pod's controller.
func OwnedBy(apiVersion, kind, name string) Option {
	return func(p *corev1.Pod) { p.OwnerReferences = Owner(apiVersion, kind, name) }
}

// Owner is a controller reference.
func Owner(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

// Avoids is required anti-affinity to app=NAME.
func Avoids(app, topologyKey string) Option {
	return Spec("affinity: {podAntiAffinity: {" + term(app, topologyKey) + "}}")
}

// Joins is required affinity to app=NAME.
func Joins(app, topologyKey string) Option {
	return Spec("affinity: {podAffinity: {" + term(app, topologyKey) + "}}")
}

func term(app, topologyKey string) string {
	return "requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + topologyKey + ", labelSelector: {matchLabels: {app: " + app + "}}}]"
}

// Spreads is a spread of app=NAME with maxSkew 1, and any further fields.
func Spreads(app, topologyKey, more string) Option {
	return Spec("topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, topologyKey: " + topologyKey +
		", labelSelector: {matchLabels: {app: " + app + "}}, " + more + "}]")
}

// Deployment gives a Deployment named after the pod, its ReplicaSet, and a replica like the pod
// for each node. An empty node leaves that replica waiting.
func Deployment(like *corev1.Pod, nodes ...string) []runtime.Object {
	replicas := new(int32(len(nodes))) //nolint:gosec // Tests are small.
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: Pairs("app=" + like.Name)}, Spec: like.Spec}
	deployment := &appsv1.Deployment{ObjectMeta: meta(like.Namespace + "/" + like.Name), Spec: appsv1.DeploymentSpec{Replicas: replicas, Template: template}}
	template.Labels = Pairs("pod-template-hash=abc app=" + like.Name)
	set := &appsv1.ReplicaSet{ObjectMeta: meta(like.Namespace + "/" + like.Name + "-abc"), Spec: appsv1.ReplicaSetSpec{Replicas: replicas, Template: template}}
	set.OwnerReferences = Owner("apps/v1", "Deployment", like.Name)
	objects := []runtime.Object{deployment, set}
	for i, node := range nodes {
		pod := like.DeepCopy()
		pod.ObjectMeta = meta(set.Namespace + "/" + set.Name + "-" + strconv.Itoa(i))
		pod.Labels, pod.OwnerReferences = maps.Clone(template.Labels), Owner("apps/v1", "ReplicaSet", set.Name)
		if node != "" {
			On(node)(pod)
		}
		objects = append(objects, pod)
	}
	return objects
}

// Event is a Warning about an object in the namespace "shop".
func Event(kind, name, reason, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: meta(name + "." + reason), InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: "shop", Name: name},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message,
	}
}
