//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

// alertRig is a control plane, a separate NATS and a loopback Slack, with the settings that join them.
type alertRig struct {
	*harness.Cluster
	nats  *harness.NATS
	slack *slacktest.Server
	env   harness.Env
}

func newAlertRig(t *testing.T, options harness.Options, natsServers int, env harness.Env) *alertRig {
	t.Helper()
	// Built first, so that a scenario's pods and statuses don't age meanwhile.
	for _, program := range []string{"bot", "watcher", "nats-server"} {
		harness.Binary(t, program)
	}
	r := &alertRig{Cluster: harness.Start(t, options), nats: harness.StartNATS(t, natsServers), slack: slacktest.New(t)}
	r.env = harness.Env{
		"WHYPENDING_CLUSTER_NAME":         "prod",
		"WHYPENDING_NATS_URL":             r.nats.URL,
		"WHYPENDING_NATS_REPLICAS":        strconv.Itoa(natsServers),
		"WHYPENDING_SLACK_API_URL":        r.slack.URL(),
		"WHYPENDING_SLACK_BOT_TOKEN":      slacktest.BotToken,
		"WHYPENDING_SLACK_CHANNEL":        slacktest.Channel,
		"WHYPENDING_ALERTS_GRACE":         "3s",
		"WHYPENDING_ALERTS_RESOLVE_AFTER": "2s",
	}
	maps.Copy(r.env, env)
	return r
}

func (r *alertRig) start(t *testing.T, name string) *harness.Service {
	t.Helper()
	service := r.StartService(t, name, r.env)
	service.WaitReady()
	return service
}

// about lists the top-level messages that name a workload, given as namespace/name.
func (r *alertRig) about(workload string) []slacktest.Message {
	return slices.DeleteFunc(r.slack.TopLevel(slacktest.Channel), func(m slacktest.Message) bool {
		return !m.Contains(workload+":") && !m.Contains(workload+"*:")
	})
}

// await waits until a workload's only top-level message holds the texts.
func (r *alertRig) await(t *testing.T, workload string, texts ...string) (alert slacktest.Message) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("one message about %s with %q", workload, texts), func() error {
		found := r.about(workload)
		if len(found) != 1 || !found[0].Contains(texts...) {
			return fmt.Errorf("Slack holds:\n%s", r.slack.Transcript())
		}
		alert = found[0]
		return nil
	})
	return alert
}

// deploy creates a Deployment in the default namespace. With a pool, its pods need a node with
// the label pool.example.com/POOL.
func (r *alertRig) deploy(t *testing.T, name string, replicas int32, pool string, edits ...func(*corev1.PodSpec)) {
	t.Helper()
	labels := map[string]string{"app": name}
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app:1"}}}
	if pool != "" {
		spec.NodeSelector = map[string]string{"pool.example.com/" + pool: "true"}
	}
	for _, edit := range edits {
		edit(&spec)
	}
	_, err := r.Client.AppsV1().Deployments("default").Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
}

func (r *alertRig) undeploy(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, r.Client.AppsV1().Deployments("default").Delete(t.Context(), name, metav1.DeleteOptions{}))
}

// addPool adds a node for the workloads that were deployed with the pool.
func (r *alertRig) addPool(t *testing.T, pool string) {
	t.Helper()
	r.AddNodes(t, harness.Node("node-"+pool, "8", "32Gi", map[string]string{"pool.example.com/" + pool: "true"}))
}

// raise records an event about a pod, as another component would.
func (r *alertRig) raise(t *testing.T, pod corev1.Pod, component, reason, message string) {
	t.Helper()
	_, err := r.Client.CoreV1().Events(pod.Namespace).Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: component},
		Reason:         reason, Message: message, Type: corev1.EventTypeNormal,
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(), Count: 1,
	}, metav1.CreateOptions{})
	harness.Must(t, err)
}

// alertMetric adds up the series whose lines hold all the texts.
func alertMetric(s *harness.Service, name string, texts ...string) (sum float64) {
	body, _ := s.Get("/metrics") // A service that is down has no series.
	for line := range strings.Lines(body) {
		lacks := func(text string) bool { return !strings.Contains(line, text) }
		if (strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")) && !slices.ContainsFunc(texts, lacks) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			sum += value
		}
	}
	return sum
}

func awaitAlertMetric(t *testing.T, s *harness.Service, least float64, name string, texts ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(name, texts), func() error {
		if got := alertMetric(s, name, texts...); got < least {
			return fmt.Errorf("it is %v, want at least %v", got, least)
		}
		return nil
	})
}

func alertMustSay(t *testing.T, got fmt.Stringer, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(got.String()) {
			t.Errorf("no match for %q in:\n%s", pattern, got)
		}
	}
}
