package diagnose_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

func TestStatusTellsHowTheNewestJobEnded(t *testing.T) {
	at := func(hour int) metav1.Time { return metav1.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC) }
	run := func(name string, hour int, end batchv1.JobConditionType, reason string) *batchv1.Job {
		return &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: name, CreationTimestamp: at(hour),
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "CronJob", Name: "report", Controller: new(true)}},
			},
			Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: end, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: at(hour + 1)}}},
		}
	}
	for end, want := range map[batchv1.JobConditionType]struct {
		ended   time.Time
		failure string
	}{
		batchv1.JobFailed:        {at(4).Time, "Reason"},
		batchv1.JobFailureTarget: {at(4).Time, "Reason"},
		batchv1.JobComplete:      {at(4).Time, ""},
		batchv1.JobSuspended:     {},
	} {
		s := snapshotOf(run("a", 1, batchv1.JobFailed, "Earlier"), run("b", 3, end, "Reason"), run("c", 2, batchv1.JobComplete, ""))
		got := s.Status(diagnose.Workload{Kind: "CronJob", Namespace: "shop", Name: "report"})
		if !got.JobEnded.Equal(want.ended) || got.JobFailure != want.failure {
			t.Errorf("%s: ended %v with %q", end, got.JobEnded, got.JobFailure)
		}
	}
}

func TestStatusTellsWhenAPodWasLastBound(t *testing.T) {
	const stamp = "2030-01-01T00:00:00Z"
	bound := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for pod, want := range map[*corev1.Pod]time.Time{
		build.Pod("shop/p", ""): {},
		build.Pod("shop/p", "", build.On("a"), build.Status("phase: Running, startTime: '"+stamp+"'")): bound,
		build.Pod("shop/p", "", build.On("a"),
			build.Status("phase: Pending, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '"+stamp+"'}]")): bound,
	} {
		if got := snapshotOf(pod).Status(diagnose.Workload{Kind: "Pod", Namespace: "shop", Name: "p"}).LastBound; !got.Equal(want) {
			t.Errorf("%+v: last bound at %v", pod.Status, got)
		}
	}
}
