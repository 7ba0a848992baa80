//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/e2e/randomcluster"
)

// fitJudge learns kube-scheduler's verdicts without letting it act on them. It is an extender that
// notes the nodes which passed the filters, and the victims that preemption chose, and refuses all.
type fitJudge struct {
	cluster *harness.Cluster
	minor   int

	mu       sync.Mutex
	feasible map[types.UID][]string
	victims  map[types.UID]map[string]fitVictims
}

type fitVictims struct {
	Pods             []struct{ UID types.UID }
	NumPDBViolations int
}

// fitVerdict is all that the scheduler made of one pod.
type fitVerdict struct {
	pod      *corev1.Pod
	feasible []string
	// victims is by node.
	victims map[string]fitVictims
}

const (
	fitRefusal = "refused by the test"

	// The long back-off keeps the scheduler from judging a pod twice.
	fitSchedulerConfig = `percentageOfNodesToScore: 100
parallelism: 1
podInitialBackoffSeconds: 600
podMaxBackoffSeconds: 600
extenders: [{urlPrefix: %q, filterVerb: filter, preemptVerb: preempt, nodeCacheCapable: true, httpTimeout: 3m}]`

	// Without these a pod states its own priority and overhead, and a write costs less.
	fitAdmission = "--disable-admission-plugins=Priority,RuntimeClass,LimitRanger,ResourceQuota,PodSecurity," +
		"DefaultStorageClass,StorageObjectInUseProtection,DefaultTolerationSeconds"
)

func newFitJudge(t *testing.T) *fitJudge {
	j := &fitJudge{}
	extender := httptest.NewServer(j)
	t.Cleanup(extender.Close)
	j.cluster = harness.Start(t, harness.Options{
		NoScheduler: true, NoControllers: true, NoKubelet: true,
		SchedulerConfig: fmt.Sprintf(fitSchedulerConfig, extender.URL), APIServerArgs: []string{fitAdmission},
	})
	j.cluster.Scheduler.Env = harness.Env{"GOGC": "400"}
	version, err := j.cluster.Client.Discovery().ServerVersion()
	harness.Must(t, err)
	j.minor, err = strconv.Atoi(version.Minor)
	harness.Must(t, err)
	for _, namespace := range randomcluster.Namespaces() {
		harness.Must(t, j.cluster.Create(t.Context(), namespace))
	}
	return j
}

func (j *fitJudge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Pod                   metav1.PartialObjectMetadata
		NodeNames             []string
		NodeNameToMetaVictims map[string]fitVictims
	}
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	refused := map[string]string{}
	for _, node := range call.NodeNames {
		refused[node] = fitRefusal
	}
	j.mu.Lock()
	if r.URL.Path == "/filter" {
		j.feasible[call.Pod.UID] = call.NodeNames
	} else {
		j.victims[call.Pod.UID] = call.NodeNameToMetaVictims
	}
	j.mu.Unlock()
	// This serves for both verbs. A failed write shows as a pod without a verdict.
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"FailedAndUnresolvableNodes": refused})
}

// judge creates the cluster, and returns what the API server stored and the verdict on each probe.
func (j *fitJudge) judge(t *testing.T, random randomcluster.Cluster) (stored []harness.Object, verdicts []fitVerdict) {
	c := j.cluster
	c.Erase(t, append([]string{"events"}, randomcluster.Resources...)...)
	j.mu.Lock()
	j.feasible, j.victims = map[types.UID][]string{}, map[types.UID]map[string]fitVictims{}
	j.mu.Unlock()

	// A scheduler that starts after the writes can't judge by a cache that lacks some of them.
	// Probes with ephemeral volumes come now too, because their claims need their UIDs.
	var later []*corev1.Pod
	fitCreateAll(t, c, random.Objects)
	stored = random.Objects
	for _, probe := range random.Probes {
		if len(random.Owned[probe.Name]) == 0 {
			later = append(later, probe)
			continue
		}
		probe.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/claims"}}
		harness.Must(t, c.Create(t.Context(), probe))
		for _, claim := range random.Owned[probe.Name] {
			claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(probe, probe.GroupVersionKind())}
			harness.Must(t, c.Create(t.Context(), claim))
			stored = append(stored, claim)
		}
	}
	c.Scheduler.Start()
	defer c.Scheduler.Kill()
	// Some of its plugins' caches fill just after its own, so the probes wait for a first verdict.
	scout := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "scout", Namespace: "default"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	harness.Must(t, c.Create(t.Context(), scout))
	j.await(t, scout.ResourceVersion, []*corev1.Pod{scout})

	fitCreateAll(t, c, later)
	for _, probe := range random.Probes {
		if len(probe.Spec.SchedulingGates) > 0 {
			probe.Spec.SchedulingGates = nil
			_, err := c.Client.CoreV1().Pods(probe.Namespace).Update(t.Context(), probe, metav1.UpdateOptions{})
			harness.Must(t, err)
		}
	}
	judged := j.await(t, scout.ResourceVersion, random.Probes)

	j.mu.Lock()
	defer j.mu.Unlock()
	for _, probe := range random.Probes {
		pod := judged[probe.UID]
		pod.TypeMeta = probe.TypeMeta
		verdicts = append(verdicts, fitVerdict{pod, j.feasible[pod.UID], j.victims[pod.UID]})
	}
	for _, namespace := range randomcluster.Namespaces() {
		live, err := c.Client.CoreV1().Namespaces().Get(t.Context(), namespace.Name, metav1.GetOptions{})
		harness.Must(t, err)
		live.APIVersion, live.Kind = "v1", "Namespace"
		stored = append(stored, live)
	}
	return stored, verdicts
}

func fitCreateAll[T harness.Object](t *testing.T, c *harness.Cluster, objects []T) {
	var group errgroup.Group
	group.SetLimit(8)
	for _, obj := range objects {
		group.Go(func() error { return c.Create(t.Context(), obj) })
	}
	harness.Must(t, group.Wait())
}

// await returns the pods as they were when the scheduler first refused each.
func (j *fitJudge) await(t *testing.T, since string, pods []*corev1.Pod) map[types.UID]*corev1.Pod {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	watch, err := j.cluster.Client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: since})
	harness.Must(t, err)
	defer watch.Stop()
	waiting, judged := map[types.UID]string{}, map[types.UID]*corev1.Pod{}
	for _, pod := range pods {
		waiting[pod.UID] = pod.Name
	}
	for event := range watch.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || waiting[pod.UID] == "" || !harness.Unschedulable(pod) && harness.Scheduled(pod).Reason != corev1.PodReasonSchedulerError {
			continue
		}
		judged[pod.UID] = pod
		if delete(waiting, pod.UID); len(waiting) == 0 {
			return judged
		}
	}
	t.Fatalf("the scheduler gave no verdict on %v", waiting)
	return nil
}
