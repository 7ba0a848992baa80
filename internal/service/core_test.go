package service

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/slacktest"
	"github.com/whypending/whypending/internal/watch"
)

// rig is the real engine, bus and Slack client, on an embedded NATS and a loopback Slack.
type rig struct {
	core
	tb    testing.TB
	slack *slacktest.Server
}

func newRig(tb testing.TB) *rig {
	r := &rig{tb: tb, slack: slacktest.New(tb), core: core{
		config: config.Default(), cluster: diagnose.NewCluster(), cache: recording{}, log: slog.New(slog.DiscardHandler), now: time.Now,
	}}
	r.slack.LiftRates()
	r.poster = chat.NewClient(chat.Config{BotToken: slacktest.BotToken, APIURL: r.slack.URL()})
	r.config.Slack.Channel = slacktest.Channel
	r.config.Alerts.Grace, r.config.Alerts.ResolveAfter, r.config.Alerts.Sweep = 0, 0, 0
	var err error
	if r.bus, err = bus.Connect(bus.Config{Logger: r.log}); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(r.bus.Close)
	return r
}

func (r *rig) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.tb.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.tb.Cleanup(stop)
	return stop
}

func (r *rig) startBot() (answers *ask.Service, stop func()) {
	loop, answers := r.assemble()
	return answers, r.background(loop.Run)
}

// show puts objects before the bot's cache and a watcher.
func (r *rig) show(objects []runtime.Object) {
	for _, object := range objects {
		r.cluster.Upsert(object)
	}
	r.background(watch.New(r.config.Cluster.Name, watch.Recorded(objects), r.bus, r.log).Run)
}

func (r *rig) awaitThread() slacktest.Message {
	alert := r.slack.AwaitMessage("batch/report-gen", "5 of 6 running")
	r.slack.Await("the thread", func() bool { return len(r.slack.Replies(alert)) > 0 })
	return alert
}

func (r *rig) showExample() []runtime.Object {
	objects, err := loadExample(DefaultExample)
	if err != nil {
		r.tb.Fatal(err)
	}
	r.show(objects)
	return objects
}

func TestTwoReplicasPostOnceThroughSlacksErrors(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.slack.FailNext("chat.postMessage", slacktest.RateLimited, slacktest.FailAfterSuccess, slacktest.Unavailable, slacktest.FailAfterSuccess)
	_, stopFirst := r.startBot()
	r.startBot()
	objects := r.showExample()
	alert := r.awaitThread()

	stopFirst()
	for _, object := range objects {
		r.cluster.Delete(object)
	}
	r.slack.AwaitMessage("Resolved", "deleted")
	if len(r.slack.TopLevel(slacktest.Channel)) != 1 || len(r.slack.Replies(alert)) != 1 {
		t.Errorf("want one alert with one reply:\n%s", r.slack.Transcript())
	}
}

func TestASnoozeBringsADeletedAlertBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	answers, _ := r.startBot()
	r.showExample()
	r.slack.Delete(r.awaitThread())
	answers.Handle(t.Context(), chat.Request{
		Action: chat.Snooze, Cluster: r.config.Cluster.Name, Asker: chat.Asker{User: "U0ONCALL"},
		Workload: diagnose.Workload{Kind: "Deployment", Namespace: "batch", Name: "report-gen"},
	})
	r.slack.AwaitMessage("5 of 6 running", "Snoozed")
}

// replicaSet gives a ReplicaSet and its pods. place names each one's node, if it has any.
func replicaSet(name string, replicas int32, cpu string, place func(i int32) string) []runtime.Object {
	labels := map[string]string{"app": name}
	spec := corev1.PodSpec{Containers: []corev1.Container{{
		Name: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
	}}}
	owner := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
	objects := []runtime.Object{owner}
	for i := range replicas {
		pod := &corev1.Pod{Spec: spec, Status: corev1.PodStatus{Phase: corev1.PodRunning}, ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprint(name, "-", i), UID: types.UID(fmt.Sprint(name, "-", i)), Labels: labels, CreationTimestamp: metav1.Now(),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))},
		}}
		if pod.Spec.NodeName = place(i); pod.Spec.NodeName == "" {
			pod.Status.Phase = corev1.PodPending
		}
		objects = append(objects, pod)
	}
	return objects
}

// BenchmarkStorm times 10,000 pods of 500 workloads, stuck at once among 5,000 nodes and 150,000
// pods, from their first sight to the digest of all 500, while a user asks again and again.
func BenchmarkStorm(b *testing.B) {
	const nodes = 5000
	var slowest time.Duration
	for b.Loop() {
		b.StopTimer()
		r := newRig(b)
		size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourcePods: resource.MustParse("110")}
		for n := range int32(nodes) {
			r.cluster.Upsert(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", n)}, Status: corev1.NodeStatus{Allocatable: size}})
			for _, object := range replicaSet(fmt.Sprint("app-", n), 30, "500m", func(i int32) string { return fmt.Sprint("node-", (n+i)%nodes) }) {
				r.cluster.Upsert(object)
			}
		}
		var storm []runtime.Object
		for n := range 500 {
			storm = slices.Concat(storm, replicaSet(fmt.Sprint("storm-", n), 20, "2", func(int32) string { return "" }))
		}
		answers, stopBot := r.startBot()
		b.StartTimer()

		r.show(storm)
		stopAsking := r.background(func(ctx context.Context) {
			for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
				asked := time.Now()
				answers.Type(context.WithoutCancel(ctx), "/whypending shop/storm-7")
				slowest = max(slowest, time.Since(asked))
			}
		})
		r.slack.AwaitMessage("500 workloads stuck")
		b.StopTimer()
		stopAsking()
		stopBot()
		b.StartTimer()
	}
	b.ReportMetric(slowest.Seconds(), "s/slowest-answer")
}
