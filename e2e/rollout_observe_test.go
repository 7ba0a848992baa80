//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/e2e/harness"
)

type rolloutKind string

const (
	rolloutDeployment  rolloutKind = "Deployment"
	rolloutStatefulSet rolloutKind = "StatefulSet"
	rolloutDaemonSet   rolloutKind = "DaemonSet"
)

var rolloutKinds = []rolloutKind{rolloutDeployment, rolloutStatefulSet, rolloutDaemonSet}

// rolloutStanding is what a controller says of its workload.
type rolloutStanding struct {
	// observed says that the counts are about the latest spec.
	observed                     bool
	wanted, pods, updated, ready int32
}

func (s rolloutStanding) finished() bool {
	return s.observed && s.pods == s.wanted && s.updated == s.wanted && s.ready == s.wanted
}

func rolloutStandingOf(t *testing.T, c *harness.Cluster, kind rolloutKind, namespace, name string) rolloutStanding {
	apps := c.Client.AppsV1()
	switch kind {
	case rolloutDeployment:
		d, err := apps.Deployments(namespace).Get(t.Context(), name, metav1.GetOptions{})
		harness.Must(t, err)
		s := d.Status
		return rolloutStanding{s.ObservedGeneration == d.Generation, *d.Spec.Replicas, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas}
	case rolloutStatefulSet:
		d, err := apps.StatefulSets(namespace).Get(t.Context(), name, metav1.GetOptions{})
		harness.Must(t, err)
		s := d.Status
		return rolloutStanding{s.ObservedGeneration == d.Generation, *d.Spec.Replicas, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas}
	default:
		d, err := apps.DaemonSets(namespace).Get(t.Context(), name, metav1.GetOptions{})
		harness.Must(t, err)
		s := d.Status
		return rolloutStanding{
			s.ObservedGeneration == d.Generation, s.DesiredNumberScheduled,
			s.CurrentNumberScheduled + s.NumberMisscheduled, s.UpdatedNumberScheduled, s.NumberReady,
		}
	}
}

// rolloutUntried replaces a waiting pod's message, which the scheduler restores when it tries again.
const rolloutUntried = "not tried since"

// rolloutView is one look at a case.
type rolloutView struct {
	rolloutStanding
	// places changes whenever a pod comes, goes or gets a node.
	places  string
	waiting []string
	// busy says what is known to be under way.
	busy error
	// mixed is set while the pods are of several revisions, or not one for each that is wanted.
	mixed bool
}

func (r *rolloutRun) look() rolloutView {
	v := rolloutView{rolloutStanding: rolloutStandingOf(r.t, r.Cluster, r.workload.kind, r.namespace, rolloutApp)}
	var places []string
	var own, ready int32
	pods := r.Pods(r.t, r.namespace, "")
	for _, pod := range pods {
		places = append(places, fmt.Sprint(pod.UID, pod.Spec.NodeName))
		running := pod.Status.Phase == corev1.PodRunning
		switch {
		case pod.DeletionTimestamp != nil, !running && !harness.Unschedulable(&pod), harness.Scheduled(&pod).Message == rolloutUntried:
			v.busy = fmt.Errorf("pod %s is on its way", pod.Name)
		case !running:
			v.waiting = append(v.waiting, pod.Name)
		}
		if pod.Labels["app"] == rolloutApp {
			if own++; running {
				ready++
			}
		}
	}
	slices.Sort(places)
	v.places, v.mixed = strings.Join(places, " "), own != v.wanted || ready != own
	// A DaemonSet counts nodes, and a node can have two of its pods.
	if !v.observed || r.workload.kind != rolloutDaemonSet && (v.pods != own || v.ready != ready) {
		v.busy = fmt.Errorf("the controller is at %+v, with %d pods of which %d run", v.rolloutStanding, own, ready)
	}
	if r.workload.quota != nil {
		quota, err := r.Client.CoreV1().ResourceQuotas(r.namespace).Get(r.t.Context(), rolloutApp, metav1.GetOptions{})
		harness.Must(r.t, err)
		if used := quota.Status.Used.Pods().Value(); used != int64(len(pods)) {
			v.busy = fmt.Errorf("the quota counts %d of %d pods", used, len(pods))
		}
	}
	return v
}

// settle waits until the rollout has finished or stalled, and reports whether it finished.
//
// It has stalled when nothing is under way, and no pod changed while the controller was made to
// sync again and the scheduler tried each waiting pod again, so many times in a row.
func (r *rolloutRun) settle(probes int) (finished bool) {
	// A ReplicaSet gives no sign of having synced, so a probe also takes this long at least.
	const leastProbe = 3 * time.Second
	var places string
	var probed time.Time
	quiet := 0
	harness.Within(r.t, 4*harness.Patience, "the rollout to finish or stall", func() error {
		v := r.look()
		if v.places != places {
			places, quiet = v.places, 0
		}
		switch finished = v.finished() && !v.mixed; {
		case v.busy != nil:
			return v.busy
		case finished && len(v.waiting) == 0:
			return nil
		case time.Since(probed) < leastProbe:
		case quiet == probes:
			return nil
		default:
			r.probe(v.waiting)
			probed, quiet = time.Now(), quiet+1
		}
		return errors.New("it keeps changing")
	})
	return finished
}

// probe cuts short the controllers' back-off, and marks the waiting pods as untried.
func (r *rolloutRun) probe(waiting []string) {
	ctx, options := r.t.Context(), metav1.PatchOptions{}
	r.probes++
	// The field is harmless, and a new generation makes the controller say when it has synced.
	r.patch(fmt.Appendf(nil, `{"spec":{"revisionHistoryLimit":%d}}`, 100+r.probes))
	sets := r.Client.AppsV1().ReplicaSets(r.namespace)
	for _, set := range r.replicaSets() {
		_, err := sets.Patch(ctx, set.Name, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"probe":"%d"}}}`, r.probes), options)
		harness.Must(r.t, err)
	}
	pods := r.Client.CoreV1().Pods(r.namespace)
	for _, name := range waiting {
		mark := fmt.Appendf(nil, `[{"op":"test","path":"/status/conditions/0/reason","value":%q},{"op":"replace","path":"/status/conditions/0/message","value":%q}]`,
			corev1.PodReasonUnschedulable, rolloutUntried)
		// A pod that has gone or got a node meanwhile is seen by the next look.
		if _, err := pods.Patch(ctx, name, types.JSONPatchType, mark, options, "status"); !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) {
			harness.Must(r.t, err)
		}
	}
}

func (r *rolloutRun) replicaSets() []appsv1.ReplicaSet {
	list, err := r.Client.AppsV1().ReplicaSets(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	harness.Must(r.t, err)
	return list.Items
}
