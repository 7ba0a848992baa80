//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

// soakSeries is one figure of one process, sampled through the run.
type soakSeries struct {
	name string
	read func() float64
	// slack is the growth, besides a tenth, that is put down to chance.
	slack   float64
	samples []float64
}

// TestSoak runs for E2E_SOAK_MINUTES. Every name is new, so whatever is kept by name shows as growth.
func TestSoak(t *testing.T) {
	minutes := harness.Setting(t, "E2E_SOAK_MINUTES", 0)
	if minutes == 0 {
		t.Skip("set E2E_SOAK_MINUTES")
	}
	r := newAlertRig(t, harness.Options{}, 1, harness.Env{
		"WHYPENDING_ALERTS_RELAPSE": "10s", "WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken,
	})
	for i := range 20 {
		r.addPool(t, fmt.Sprint("general-", i))
	}
	embedded := r.StartService(t, "bot", harness.Env{
		"WHYPENDING_ALERTS_GRACE": "3s", "WHYPENDING_ALERTS_RELAPSE": "10s", "WHYPENDING_NATS_STORE_DIR": t.TempDir(),
	})
	embedded.WaitReady()
	bot := r.start(t, "bot")
	series := slices.Concat(soakFigures("bot", bot), soakFigures("watcher", r.start(t, "watcher")), soakFigures("bot with embedded NATS", embedded))
	r.slack.Await("the socket", func() bool { return r.slack.Sockets() > 0 })

	ticks := time.Tick(time.Second)
	for second := range minutes * 60 {
		<-ticks
		soakChurn(t, r, second)
		if second%15 == 14 {
			for _, s := range series {
				s.samples = append(s.samples, s.read())
			}
		}
	}

	t.Logf("%d minutes, %d alerts, %v resolved; medians of each quarter:", minutes,
		len(r.slack.TopLevel(slacktest.Channel)), alertMetric(bot, "whypending_decisions_total", `"Resolved"`))
	for _, s := range series {
		var medians []float64
		for quarter := range slices.Chunk(s.samples, minutes) {
			medians = append(medians, slices.Sorted(slices.Values(quarter))[minutes/2])
		}
		t.Logf("%-40s %.1f", s.name, medians)
		// The first quarter fills the queues and the relapse window.
		if medians[1] == 0 || medians[3] > 1.1*medians[1]+s.slack {
			t.Errorf("%s is not flat", s.name)
		}
	}
	if alerts := len(r.slack.TopLevel(slacktest.Channel)); alerts < minutes*5 {
		t.Errorf("only %d alerts", alerts)
	}
}

func soakFigures(name string, s *harness.Service) []*soakSeries {
	const mib = 1 << 20
	return []*soakSeries{
		{name: name + ", resident MiB", slack: 2, read: func() float64 { now, _ := s.Memory(); return float64(now) / mib }},
		{name: name + ", heap goal MiB", slack: 1, read: func() float64 { return alertMetric(s, "go_memstats_next_gc_bytes") / mib }},
		{name: name + ", goroutines", read: func() float64 { return alertMetric(s, "go_goroutines") }},
	}
}

// soakChurn is one second's work: three pods start and three end; every five seconds a workload
// gets stuck and an older one is deleted; every ten a user asks.
func soakChurn(t *testing.T, r *alertRig, second int) {
	const life = 30
	pods := r.Client.CoreV1().Pods("default")
	for i := range 3 {
		name := func(second int) string { return fmt.Sprintf("job-%d-%d", second, i) }
		_, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name(second), Labels: map[string]string{"run": name(second)}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app:1"}}},
		}, metav1.CreateOptions{})
		harness.Must(t, err)
		if second >= life {
			harness.Must(t, pods.Delete(t.Context(), name(second-life), *metav1.NewDeleteOptions(0)))
		}
	}
	if second%5 == 0 {
		name := fmt.Sprint("stuck-", second)
		r.deploy(t, name, 3, name)
		if second >= life {
			r.undeploy(t, fmt.Sprint("stuck-", second-life))
		}
	}
	if second%10 == 9 {
		r.slack.OverSocket().Type("/whypending")
	}
}
