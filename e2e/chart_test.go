//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
	"github.com/whypending/whypending/internal/source"
)

var chartDir = filepath.Join(harness.Root(), "deploy", "chart")

const chartSurroundings = `
apiVersion: v1
kind: Namespace
metadata:
  name: whypending
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: disk}
`

// chartInstall is one release, on a cluster with a stuck workload.
type chartInstall struct {
	*harness.Cluster
	t     *testing.T
	slack *slacktest.Server
}

func newChartInstall(t *testing.T) chartInstall {
	c := harness.Start(t, harness.Options{Scenario: "pool-at-maximum"})
	c.Apply(t, chartSurroundings)
	return chartInstall{c, t, slacktest.New(t)}
}

func (i chartInstall) createSecret(name string, data map[string]string) {
	harness.Must(i.t, i.Create(i.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "whypending", Name: name}, StringData: data}))
}

// run installs the chart, and runs each pod that the cluster admits and schedules.
func (i chartInstall) run(pods int, values ...string) (bots, all []*harness.Service) {
	t := i.t
	values = append(values, "slack.existingSecret=slack", "slack.channel="+slacktest.Channel,
		"settings.slack.api_url="+i.slack.URL(), "settings.alerts.grace=1s")
	_, err := i.Run("", harness.Tool(t, "helm"), "install", "whypending", chartDir, "--namespace=whypending", "--set="+strings.Join(values, ","))
	harness.Must(t, err)
	i.WaitForPods(t, "whypending", "", pods, 0)
	for _, pod := range i.Pods(t, "whypending", "") {
		service := i.StartPod(t, &pod)
		if all = append(all, service); pod.Spec.Containers[0].Name == "bot" {
			bots = append(bots, service)
		}
	}
	for _, service := range all {
		service.WaitReady()
	}
	return bots, all
}

func (i chartInstall) expectService(user slacktest.User, services []*harness.Service) {
	i.slack.AwaitMessage("media/render")
	// The group's maximum is known only from the autoscaler's ConfigMap.
	answer := user.Type("/whypending media/render")
	if !answer.Contains("max") || strings.Contains(strings.ToLower(answer.String()), "unchecked") {
		i.t.Errorf("the answer is incomplete:\n%s", answer)
	}
	for _, service := range services {
		if strings.Contains(strings.ToLower(service.Log()), "forbidden") {
			i.t.Error("the API server refused a service something")
		}
	}
}

// grants lists what a ClusterRole allows, as "resource.group verb" and any names.
func (i chartInstall) grants(name string) (grants []string) {
	role, err := i.Client.RbacV1().ClusterRoles().Get(i.t.Context(), name, metav1.GetOptions{})
	harness.Must(i.t, err)
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, group := range rule.APIGroups {
				grants = append(grants, fmt.Sprint(source.Resource{Group: group, Name: resource}, rule.Verbs, rule.ResourceNames))
			}
		}
	}
	return slices.Sorted(slices.Values(grants))
}

func TestChartEmbedded(t *testing.T) {
	i := newChartInstall(t)
	i.createSecret("slack", map[string]string{"bot-token": slacktest.BotToken, "app-token": slacktest.AppToken})
	bots, _ := i.run(1)
	i.expectService(i.slack.OverSocket(), bots)

	t.Run("bot check passes", func(t *testing.T) {
		check := harness.NewProcess(t, harness.Binary(t, "bot"), bots[0].Env, "check")
		check.Start()
		harness.Must(t, check.Wait())
	})

	t.Run("the role grants what is read and no more", func(t *testing.T) {
		var want []string
		for _, resource := range source.Resources {
			var names []string
			if resource.Kind == "ConfigMap" {
				names = []string{"cluster-autoscaler-status", "cluster-autoscaler-priority-expander"}
			}
			want = append(want, fmt.Sprint(resource, resource.Verbs(), names))
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), i.grants("whypending-bot")); diff != "" {
			t.Errorf("-read +granted:\n%s", diff)
		}
	})

	t.Run("the token can't read Secrets", func(t *testing.T) {
		_, err := i.Run("", harness.Tool(t, "kubectl"), "--kubeconfig", bots[0].Env["KUBECONFIG"], "-n", "whypending", "get", "secrets")
		if err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("got %v, want Forbidden", err)
		}
	})
}

func TestChartReplicated(t *testing.T) {
	i := newChartInstall(t)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	harness.Must(t, err)
	pem := filepath.Join(t.TempDir(), "nats.pem")
	harness.Must(t, os.WriteFile(pem, slices.Concat(certificate, key), 0o600))
	nats := harness.StartNATS(t, 1, "--user=whypending", "--pass=sesame", "--tls", "--tlscert="+pem, "--tlskey="+pem)

	i.createSecret("slack", map[string]string{"bot-token": slacktest.BotToken, "signing-secret": slacktest.SigningSecret})
	i.createSecret("nats", map[string]string{"user": "whypending", "password": "sesame", "ca.crt": string(certificate)})
	bots, all := i.run(3, "nats.url="+nats.URL, "nats.existingSecret=nats", "nats.tls.caSecret=nats",
		"ingress.enabled=true", "ingress.host=whypending.example.com", "ingress.tlsSecret=web")
	i.expectService(i.slack.OverHTTP(bots[1].URL), all)

	if diff := cmp.Diff([]string{"events [list watch] []", "pods [list watch] []"}, i.grants("whypending-watcher")); diff != "" {
		t.Errorf("the watcher's role:\n%s", diff)
	}
}

func TestChartNamesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"slack.chanel=C1":                     "chanel",
		"slack.existingSecret=slack":          "set slack.channel",
		"slack.channel=C1":                    "set slack.existingSecret",
		"bot.replicas=0":                      "replicas",
		"nats.url=nats://user:sesame@nats":    "nats.existingSecret",
		"settings.slack.bot_token=xoxb-token": "slack.existingSecret",
		"settings.http.addr=:9090":            "8080",
		"settings.alerts.grase=5m":            "grase",
		"settings.alerts.grace=5":             "grace",
		"ingress.enabled=true":                "set ingress.host",
	} {
		out, err := exec.Command(harness.Tool(t, "helm"), "template", chartDir, "--set="+values).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s gave %v, want an error with %q:\n%.300s", values, err, want, out)
		}
	}
}

func TestManifestsAreCurrent(t *testing.T) {
	fresh := t.TempDir()
	render := exec.Command(filepath.Join(harness.Root(), "scripts", "manifests"), fresh)
	render.Env = append(os.Environ(), "E2E_BIN="+filepath.Dir(harness.Tool(t, "helm")))
	for _, cmd := range []*exec.Cmd{render, exec.Command("diff", "-ru", filepath.Join(harness.Root(), "deploy", "manifests"), fresh)} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v; run scripts/manifests\n%s", err, out)
		}
	}
}
