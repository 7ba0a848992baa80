package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/rollout"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

type objects = []runtime.Object

type verdict string

const (
	nothing   verdict = ""
	completes verdict = "Completes"
	stalls    verdict = "Stalls"
	mayStall  verdict = "may stall"
)

// example is a cluster with a workload named web, a what-if, and how the rollout must end.
type example struct {
	name    string
	cluster []objects
	whatIf  string
	opts    rollout.Options
	want    verdict
	// says are parts of the result's sentences.
	says []string
}

func says(parts ...string) []string { return parts }

func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			w := e.world(t)
			r := rollout.Simulate(t.Context(), w.State, w.Subject, e.opts)
			text, got := strings.Join(append([]string{r.Summary}, r.Lines...), "\n"), verdict(r.Verdict)
			if r.Uncertain {
				got = mayStall
			}
			if got != e.want {
				t.Fatalf("got %q, want %q:\n%s", got, e.want, text)
			}
			for _, part := range e.says {
				if !strings.Contains(text, part) {
					t.Errorf("no %q in:\n%s", part, text)
				}
			}
		})
	}
}

func (e example) world(t testing.TB) change.World {
	t.Helper()
	state := build.State(slices.Concat(e.cluster...)...)
	w := change.World{State: state}
	for _, listed := range workload.Listed(state, "shop") {
		if listed.Name == "web" {
			w.Subject = workload.Find(state, listed)
		}
	}
	if e.whatIf == "" {
		return w
	}
	set, err := change.Parse(strings.Fields(e.whatIf))
	if err != nil {
		t.Fatal(err)
	}
	applied, err := set.Apply(w)
	if err != nil {
		t.Fatal(err)
	}
	return applied.World
}

// nodes are named a, b, c and so on, and each is a zone of its own.
func nodes(sizes ...string) (list objects) {
	for i, size := range sizes {
		name := string(rune('a' + i))
		list = append(list, build.Node(name, "memory=64Gi "+size, "zone="+name))
	}
	return list
}

func web(requests string, options ...build.Option) *corev1.Pod {
	return build.Pod("web", requests, options...)
}

var (
	hostPort = func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }
	refused  = build.Refused("0/2 nodes are available")
)

// places reads "aab-": two pods on node a, one on b, and one that waits.
func places(text string) (names []string) {
	for _, node := range text {
		names = append(names, strings.Trim(string(node), "-"))
	}
	return names
}

func deployment(like *corev1.Pod, on, spec string) objects {
	list := build.Deployment(like, places(on)...)
	build.From(list[0], "spec: {"+spec+"}")
	return list
}

func rolling(surge, unavailable string) string {
	return fmt.Sprintf("strategy: {rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}", surge, unavailable)
}

// midway adds a later ReplicaSet to a Deployment, which then wants so many replicas.
func midway(list objects, replicas int32, like *corev1.Pod, on string) objects {
	later := build.Deployment(like, places(on)...)
	d, set := list[0].(*appsv1.Deployment), later[1].(*appsv1.ReplicaSet)
	d.Spec.Replicas, d.Spec.Template.Spec = &replicas, like.Spec
	set.Name, set.CreationTimestamp = "web-def", metav1.NewTime(build.Start.Add(time.Hour))
	for i, obj := range later[2:] {
		pod := obj.(*corev1.Pod)
		pod.Name, pod.UID = fmt.Sprint("web-def-", i), "later-"+pod.UID
		pod.Labels["pod-template-hash"], pod.OwnerReferences = "def", build.Owner("apps/v1", "ReplicaSet", set.Name)
	}
	return append(list, later[1:]...)
}

// owned gives a controller of any kind, with pods web-0, web-1 and so on.
func owned(owner runtime.Object, kind string, like *corev1.Pod, on, spec string) objects {
	build.From(owner, "metadata: {namespace: shop, name: web}\nspec: {"+spec+"}")
	list := objects{owner}
	for i, node := range places(on) {
		pod := build.Pod(fmt.Sprint("web-", i), "", build.Labelled("app=web"), build.OwnedBy("apps/v1", kind, "web"))
		if pod.Spec = *like.Spec.DeepCopy(); node != "" {
			build.On(node)(pod)
		}
		list = append(list, pod)
	}
	return list
}

func template(like *corev1.Pod) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: build.Pairs("app=web")}, Spec: like.Spec}
}

func statefulSet(like *corev1.Pod, on, spec string) objects {
	set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(len(on))), Template: template(like)}}
	return owned(set, "StatefulSet", like, on, spec)
}

func daemonSet(like *corev1.Pod, on, spec string) objects {
	return owned(&appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: template(like)}}, "DaemonSet", like, on, spec)
}

func quota(hard string) objects {
	return objects{&corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "team"}, Spec: corev1.ResourceQuotaSpec{Hard: build.Resources(hard)},
	}}
}

// edited changes the i'th pod of a workload.
func edited(list objects, i int, options ...build.Option) objects {
	pods := slices.DeleteFunc(slices.Clone(list), func(obj runtime.Object) bool { _, is := obj.(*corev1.Pod); return !is })
	for _, option := range options {
		option(pods[i].(*corev1.Pod))
	}
	return list
}

func unready(p *corev1.Pod) { p.Status.Conditions = nil }
