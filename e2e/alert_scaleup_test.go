//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

// The test plays Cluster Autoscaler, with its events and its status, for this group.
const generalGroup = "eks-general-7ac51e02-93b4-4d1f-8e60-2b9f04c7a315"

func TestAlertWaitsForANodeOnItsWay(t *testing.T) {
	const shortWait = 20 * time.Second
	r := newAlertRig(t, harness.Options{Scenario: "autoscaler-will-help"}, 1, harness.Env{"WHYPENDING_ALERTS_GRACE": "2s"})
	r.start(t, "watcher")
	bot := r.start(t, "bot")

	t.Log("the nodes arrive")
	r.autoscalerSays(t, "TriggeredScaleUp", triggered(2, 5))
	awaitAlertMetric(t, bot, 1, "whypending_decisions_total", "NodeOnItsWay")
	for i := range 3 {
		r.copyNode(t, "general-0", fmt.Sprint("general-", 2+i))
	}
	r.WaitForPods(t, "shop", "", 9, 0)
	awaitAlertMetric(t, bot, 1, "whypending_decisions_total", "NothingWaits")

	t.Log("the next is overdue, but only for a second bot that expects it sooner")
	hastySlack := slacktest.New(t)
	hasty := slackBot(t, r.Cluster, hastySlack, harness.Env{"WHYPENDING_AUTOSCALER_PROVISION_TIME": shortWait.String()})
	r.Kubectl(t, "-n", "shop", "scale", "deploy/checkout", "--replicas=12")
	r.WaitForPods(t, "shop", "", 10, 2)
	asked := time.Now().Truncate(time.Second)
	r.autoscalerSays(t, "TriggeredScaleUp", triggered(5, 6))
	late := hastySlack.AwaitMessage("prod · shop/checkout", "2 Pending", "overdue")
	if waited := late.Posted.Sub(asked); waited < shortWait {
		t.Errorf("the alert came %v after the scale-up:\n%s", waited, hastySlack.Transcript())
	}
	hasty.Kill()
	awaitAlertMetric(t, bot, 2, "whypending_decisions_total", "NodeOnItsWay")
	if len(r.slack.All()) > 0 {
		t.Fatalf("while nodes were on their way, the bot posted:\n%s", r.slack.Transcript())
	}

	t.Log("it fails")
	r.backOff(t, "VcpuLimitExceeded")
	r.autoscalerSays(t, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 in backoff after failed scale-up, 1 Insufficient cpu")
	r.await(t, "shop/checkout", "2 Pending", "backoff")
	r.slack.AwaitMessage("Why *shop/checkout* is waiting", "VcpuLimitExceeded")
}

func triggered(from, to int) string {
	return fmt.Sprintf("pod triggered scale-up: [{%s %d->%d (max: 10)}]", generalGroup, from, to)
}

// autoscalerSays raises an event about each pod that the scheduler has refused.
func (r *alertRig) autoscalerSays(t *testing.T, reason, message string) {
	t.Helper()
	for _, pod := range r.Pods(t, "", "") {
		if harness.Unschedulable(&pod) {
			r.raise(t, pod, "cluster-autoscaler", reason, message)
		}
	}
}

func (r *alertRig) copyNode(t *testing.T, from, name string) {
	t.Helper()
	node, err := r.Client.CoreV1().Nodes().Get(t.Context(), from, metav1.GetOptions{})
	harness.Must(t, err)
	node.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: node.Labels}
	node.Labels["kubernetes.io/hostname"] = name
	r.AddNodes(t, node)
}

// backOff rewrites the autoscaler's status, in which the general group comes last.
func (r *alertRig) backOff(t *testing.T, cloudError string) {
	t.Helper()
	configMaps := r.Client.CoreV1().ConfigMaps("kube-system")
	status, err := configMaps.Get(t.Context(), "cluster-autoscaler-status", metav1.GetOptions{})
	harness.Must(t, err)
	others, general, _ := strings.Cut(status.Data["status"], generalGroup)
	general = strings.NewReplacer(
		": 2\n", ": 5\n",
		"status: NoActivity", "status: Backoff\n    backoffInfo: {errorCode: OutOfResource, errorMessage: "+cloudError+"}",
	).Replace(general)
	times, now := regexp.MustCompile(`\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d`), time.Now().UTC()
	status.Data["status"] = times.ReplaceAllString(others+generalGroup+general, now.Format(time.DateOnly)+"${1}"+now.Format(time.TimeOnly))
	status.Annotations = nil
	_, err = configMaps.Update(t.Context(), status, metav1.UpdateOptions{})
	harness.Must(t, err)
}
