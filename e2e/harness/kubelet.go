//go:build e2e

package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// HoldAnnotation on a pod makes the Kubelet leave it alone: it neither starts nor finishes terminating.
const HoldAnnotation = "e2e.whypending.io/hold"

// Kubelet stands in for every node's kubelet. It marks bound pods Running and Ready, finishes
// their deletion, and taints cordoned nodes as the node lifecycle controller would.
type Kubelet struct {
	client kubernetes.Interface
	lag    time.Duration
	stop   func()
}

// Start does nothing if the Kubelet is running.
func (k *Kubelet) Start() {
	if k.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	factory := informers.NewSharedInformerFactory(k.client, 0)
	var workers sync.WaitGroup
	reconcile(ctx, &workers, factory.Core().V1().Pods().Informer(), k.syncPod)
	reconcile(ctx, &workers, factory.Core().V1().Nodes().Informer(), k.syncNode)
	factory.Start(ctx.Done())
	k.stop = func() {
		cancel()
		workers.Wait()
	}
}

// Stop leaves pods as they are until the next Start.
func (k *Kubelet) Stop() {
	if k.stop != nil {
		k.stop()
		k.stop = nil
	}
}

// reconcile calls sync for each object that changes, and again after an error.
func reconcile[T metav1.Object](ctx context.Context, workers *sync.WaitGroup, informer cache.SharedIndexInformer, sync func(context.Context, T) error) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(obj any) { queue.Add(cache.MetaObjectToName(obj.(T)).String()) }
	// Only a stopped informer refuses a handler.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }})
	work := func() {
		for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
			obj, exists, err := informer.GetStore().GetByKey(key)
			if exists {
				err = sync(ctx, obj.(T))
			}
			if err != nil && !apierrors.IsNotFound(err) {
				queue.AddRateLimited(key)
			} else {
				queue.Forget(key)
			}
			queue.Done(key)
		}
	}
	for range 32 { // Enough that one pod's lag seldom holds up another.
		workers.Go(work)
	}
}

func (k *Kubelet) syncPod(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.NodeName == "" || metav1.HasAnnotation(pod.ObjectMeta, HoldAnnotation) {
		return nil
	}
	if k.lag > 0 && (pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending) {
		time.Sleep(rand.N(k.lag))
	}
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		now := metav1.NewDeleteOptions(0)
		now.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		return pods.Delete(ctx, pod.Name, *now)
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	pod = pod.DeepCopy()
	MarkRunning(pod)
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// MarkRunning gives a pod the status of one that has just become Ready.
func MarkRunning(pod *corev1.Pod) {
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime, pod.Status.Conditions = corev1.PodRunning, &now, nil
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
}

func (k *Kubelet) syncNode(ctx context.Context, node *corev1.Node) error {
	isCordon := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable }
	if slices.ContainsFunc(node.Spec.Taints, isCordon) == node.Spec.Unschedulable {
		return nil
	}
	node = node.DeepCopy()
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isCordon)
	if node.Spec.Unschedulable {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	_, err := k.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}
