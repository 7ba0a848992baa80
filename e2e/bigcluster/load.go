//go:build e2e

package bigcluster

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/whypending/whypending/e2e/harness"
)

// Churn replaces pods until ctx ends, and returns the number a second that it reached. Each
// replacement is three changes: a deletion, a new pod on the same node, and its start.
func (c *Cluster) Churn(ctx context.Context, perSecond int) (float64, error) {
	// Small steps, because the API server closes a watch that a burst overruns.
	const tick, mostAtOnce = 25 * time.Millisecond, 10
	start, done := time.Now(), 0
	for ctx.Err() == nil {
		time.Sleep(tick)
		var old, created, started []harness.Object
		due := int(time.Since(start).Seconds() * float64(perSecond))
		for ; done < due && len(old) < mostAtOnce; done++ {
			app, replica := done%c.nodes, done/c.nodes%PodsPerNode
			old = append(old, c.replica(app, replica))
			c.apps[app].generations[replica]++
			running := c.replica(app, replica)
			pending := *running
			pending.Status = corev1.PodStatus{Phase: corev1.PodPending}
			created, started = append(created, &pending), append(started, running)
		}
		if err := errors.Join(c.Discard(old...), c.Store(created...), c.Store(started...)); err != nil {
			return 0, err
		}
	}
	return float64(done) / time.Since(start).Seconds(), nil
}

// Storm adds workloads whose pods are all too large for any node's room, each by its own amount
// and with each Rule in turn. It returns one of them, and the time from which all of them wait.
func (c *Cluster) Storm(t testing.TB, workloads, replicas int) (*App, time.Time) {
	// Writing them takes a while, so all are dated after that, and come due at the same moment.
	const writingTime = 30 * time.Second
	since := metav1.NewTime(time.Now().Add(writingTime).Truncate(time.Second))
	var owners, pods []harness.Object
	var app *App
	for i := range workloads {
		app = c.newApp(fmt.Sprintf("storm-%d", i), namespace(i), Rules[i%len(Rules)], int32(replicas), 5000+int64(i))
		owners = append(owners, app.deployment, app.ReplicaSet)
		for replica := range replicas {
			pod := app.Pod(fmt.Sprint(replica))
			pod.UID, pod.CreationTimestamp = uuid.NewUUID(), since
			pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: since},
			}}
			pods = append(pods, pod)
		}
	}
	// A revision each, as the API server writes them: a watch that resumes skips the rest of a revision.
	var writers errgroup.Group
	writers.SetLimit(8)
	for _, obj := range append(owners, pods...) {
		writers.Go(func() error { return c.Store(obj) })
	}
	harness.Must(t, writers.Wait())
	if time.Now().After(since.Time) {
		t.Fatalf("writing the storm took more than %s", writingTime)
	}
	return app, since.Time
}
