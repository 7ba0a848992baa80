//go:build e2e

package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ScenarioDir is the folder of a recording, with its cluster.yaml and case.json.
func ScenarioDir(name string) string { return filepath.Join(Root(), "testdata", "scenarios", name) }

// Scenarios names every recording.
func Scenarios(t testing.TB) []string {
	t.Helper()
	entries, err := os.ReadDir(ScenarioDir(""))
	Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// LoadScenario replaces the cluster's contents with a recording: the same pods on the same nodes,
// owned by live controllers. It returns once the scheduler has refused the waiting pods again.
//
// The autoscaler's status and events are dated now, and metrics are left out. If no scheduler had
// looked at a recorded pod, the scheduler is left stopped.
func (c *Cluster) LoadScenario(t testing.TB, name string) {
	t.Helper()
	c.clear(t)
	c.load(t, name)
}

func (c *Cluster) load(t testing.TB, name string) {
	t.Helper()
	objects := readRecording(t, name)
	l := loader{Cluster: c, t: t}
	for _, k := range kinds {
		for _, obj := range objects[k.name] {
			if !builtIn(obj) && !raisedAgain(obj) {
				l.create(k, obj)
			}
		}
		delete(objects, k.name)
	}
	delete(objects, "NodeMetrics")
	for unknown := range objects {
		t.Fatalf("%s holds a %s, which the harness can't load", name, unknown)
	}
	c.resume(!slices.ContainsFunc(l.pods, func(pod corev1.Pod) bool { return Scheduled(&pod).Status == "" }))
	if !c.options.NoScheduler {
		Eventually(t, "the pods of "+name, func() error {
			if diff := cmp.Diff(placements(l.pods), placements(c.Pods(t, "", "")), cmpopts.EquateEmpty()); diff != "" {
				return fmt.Errorf("-recorded +live:\n%s", diff)
			}
			return nil
		})
	}
}

func placements(pods []corev1.Pod) map[string]string {
	byName := map[string]string{}
	for _, pod := range pods {
		byName[pod.Namespace+"/"+pod.Name] = fmt.Sprintf("%s %s%s", pod.Status.Phase, pod.Spec.NodeName, Scheduled(&pod).Reason)
	}
	return byName
}

// readRecording returns the objects by kind, oldest first.
func readRecording(t testing.TB, name string) map[string][]*unstructured.Unstructured {
	t.Helper()
	file, err := os.Open(filepath.Join(ScenarioDir(name), "cluster.yaml"))
	Must(t, err)
	defer file.Close()
	byKind := map[string][]*unstructured.Unstructured{}
	add := func(item runtime.Object) error {
		obj := item.(*unstructured.Unstructured)
		byKind[obj.GetKind()] = append(byKind[obj.GetKind()], obj)
		return nil
	}
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var document unstructured.Unstructured
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		Must(t, err)
		if document.IsList() {
			Must(t, document.EachListItem(add))
		} else {
			Must(t, add(&document))
		}
	}
	for _, objects := range byKind {
		slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
			return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
		})
	}
	return byKind
}

// raisedAgain reports whether the object is an event that the live control plane will raise itself.
func raisedAgain(obj *unstructured.Unstructured) bool {
	source, _, _ := unstructured.NestedString(obj.Object, "source", "component")
	return obj.GetKind() == "Event" && source != "cluster-autoscaler"
}

type loader struct {
	*Cluster
	t testing.TB
	// uids alternates recorded and live UIDs.
	uids []string
	pods []corev1.Pod
}

// recordedTime matches both RFC 3339 and the form that the autoscaler's status uses.
var recordedTime = regexp.MustCompile(`\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d`)

// refresh gives a copy of a recorded object live references and today's dates.
func (l *loader) refresh(recorded *unstructured.Unstructured) *unstructured.Unstructured {
	data, err := json.Marshal(recorded)
	Must(l.t, err)
	text := strings.NewReplacer(l.uids...).Replace(string(data))
	text = recordedTime.ReplaceAllString(text, time.Now().UTC().Format("2006-01-02")+"${1}"+time.Now().UTC().Format(time.TimeOnly))
	obj := &unstructured.Unstructured{}
	Must(l.t, obj.UnmarshalJSON([]byte(text)))
	obj.SetUID("")
	obj.SetResourceVersion("")
	return obj
}

func (l *loader) create(k kind, recorded *unstructured.Unstructured) {
	l.t.Helper()
	obj := l.refresh(recorded)
	objects := l.resource(k).Namespace(obj.GetNamespace())
	var live *unstructured.Unstructured
	// Admission reads from caches, which may not yet hold the pod's priority class.
	Eventually(l.t, "the API server to take "+k.name+" "+obj.GetName(), func() (err error) {
		live, err = objects.Create(l.t.Context(), obj, metav1.CreateOptions{})
		return err
	})
	if uid := recorded.GetUID(); uid != "" {
		l.uids = append(l.uids, string(uid), string(live.GetUID()))
	}
	if k.name == "Pod" {
		var pod corev1.Pod
		Must(l.t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod))
		l.pods = append(l.pods, pod)
		if Unschedulable(&pod) && !l.options.NoScheduler {
			return // the live scheduler gives the verdict
		}
	}
	if status, ok := obj.Object["status"].(map[string]any); ok {
		delete(status, "observedGeneration") // generations start again at 1
		live.Object["status"] = status
		_, err := objects.UpdateStatus(l.t.Context(), live, metav1.UpdateOptions{})
		Must(l.t, err)
	}
}
