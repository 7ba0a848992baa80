package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

const zone = corev1.LabelTopologyZone

type objects = []runtime.Object

func at(minutes int) time.Time { return build.Start.Add(time.Duration(minutes) * time.Minute) }

// full gives nodes a pod that takes all their CPU.
func full(nodes ...*corev1.Node) objects {
	var all objects
	for _, n := range nodes {
		all = append(all, n, build.Pod("other/on-"+n.Name, "cpu="+n.Status.Allocatable.Cpu().String(), build.On(n.Name)))
	}
	return all
}

func poolNode(name, pool, more string, taints ...string) *corev1.Node {
	return build.Node(name, "cpu=4 memory=16Gi", aksLabel+"="+pool+" "+more, taints...)
}

func vmss(pool string) string { return "aks-" + pool + "-12345678-vmss" }

// web is the Deployment shop/web, all of whose replicas wait.
func web(replicas int, requests string, options ...build.Option) objects {
	return build.Deployment(build.Pod("web", requests, append([]build.Option{build.Refused("")}, options...)...), make([]string, replicas)...)
}

// entry is a group in the YAML status. Its state changed at the start.
func entry(name string, registered, target, most int, state string) string {
	return fmt.Sprintf(`- name: %s
  health: {status: Healthy, nodeCounts: {registered: {total: %d}}, cloudProviderTarget: %d, minSize: 0, maxSize: %d}
  scaleUp: {lastTransitionTime: "%s", status: %s}
`, name, registered, target, most, build.Start.Format(time.RFC3339), cmp.Or(state, "NoActivity"))
}

func statusAt(minutes int, entries ...string) objects {
	return configMap("cluster-autoscaler-status", "status",
		fmt.Sprintf("time: %s\nautoscalerStatus: Running\nnodeGroups:\n%s", at(minutes), strings.Join(entries, "")))
}

func configMap(name, key, value string) objects {
	return objects{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}, Data: map[string]string{key: value}}}
}

func said(source string, minutes int, reason, message string) objects {
	return saidOf("Pod", "web-abc-0", source, minutes, reason, message)
}

func saidOf(kind, name, source string, minutes int, reason, message string) objects {
	e := build.Event(kind, name, reason, message)
	e.Source.Component, e.LastTimestamp = source, metav1.NewTime(at(minutes))
	return objects{e}
}

func custom(text string) objects { return objects{build.From(&unstructured.Unstructured{}, text)} }

func daemonSet(name, requests string, options ...build.Option) objects {
	pod := build.Pod("kube-system/"+name, requests, options...)
	return objects{&appsv1.DaemonSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}}}}
}

func daemonPod(name, requests, node string) objects {
	return objects{build.Pod("kube-system/"+name+"-"+node, requests, build.On(node), build.OwnedBy("apps/v1", "DaemonSet", name))}
}

func volumeIn(label string) objects {
	return objects{build.Class("disk", "disk.example"), build.Volume("pv", "disk", label), build.Claim("data", "disk", "pv")}
}

func predict(f *Fleet, state *cluster.State) *Prediction {
	subject := workload.Find(state, report.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"})
	layout := subject.Settle(state)
	return f.Predict(layout.Trial, layout.Unplaced, subject.Waiting)
}

// outcomes reads like "big:WouldScale+2 small:WouldNotFit(InsufficientResource)".
func outcomes(p *Prediction) string {
	var all []string
	for _, s := range p.ScaleUps() {
		text := s.Group + ":" + string(s.Outcome)
		if s.NewNodes > 0 {
			text += fmt.Sprintf("+%d", s.NewNodes)
		}
		parts := []string{text}
		for _, b := range s.Blockers {
			parts = append(parts, "("+string(b.Code)+")")
		}
		all = append(all, strings.Join(parts, ""))
	}
	return strings.Join(all, " ")
}

func prose(p *Prediction) string {
	return strings.Join(slices.Concat([]string{p.Sentence()}, p.Section().Table, p.Section().Lines), "\n")
}

// story is a cluster with the Deployment web, and what must be predicted for it.
type story struct {
	name     string
	cluster  []objects
	settings Settings
	// now and due are minutes from the start. A due of 0 means that no node is due.
	now, due int

	want     string
	outlook  report.Outlook
	helped   int
	remedies string
	says     []string
}

func tell(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			state := build.State(slices.Concat(s.cluster...)...)
			p := predict(Survey(state, s.settings, at(s.now)), state)
			t.Log("\n" + prose(p))
			if got := outcomes(p); got != s.want {
				t.Errorf("outcomes = %q, want %q", got, s.want)
			}
			if p.Outlook != s.outlook || p.Helped != s.helped {
				t.Errorf("%s with %d helped, want %s with %d", p.Outlook, p.Helped, s.outlook, s.helped)
			}
			if p.NodeDue.IsZero() != (s.due == 0) || s.due != 0 && !p.NodeDue.Equal(at(s.due)) {
				t.Errorf("due at %v, want minute %d", p.NodeDue, s.due)
			}
			var remedies []string
			for _, r := range p.Remedies() {
				remedies = append(remedies, fmt.Sprintf("%s=%s:%d", r.Kind, r.Group, r.Count))
			}
			if got := strings.Join(remedies, " "); got != s.remedies {
				t.Errorf("remedies = %q, want %q", got, s.remedies)
			}
			for _, phrase := range s.says {
				if !strings.Contains(prose(p), phrase) {
					t.Errorf("the text lacks %q", phrase)
				}
			}
		})
	}
}
