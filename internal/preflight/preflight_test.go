package preflight

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/slacktest"
	"github.com/whypending/whypending/internal/source"
)

func TestEachFailureHasItsLine(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "missing"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	slack := slacktest.New(t)
	slack.AddChannel("C0LEFT", "left")
	slack.Kick("C0LEFT")
	c := config.Default()
	c.Slack = config.Slack{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, APIURL: slack.URL(), Channel: slacktest.Channel}
	c.Routes = []config.Route{{Channel: "C0LEFT"}, {Cluster: "another", Channel: "C0ELSEWHERE"}}

	var out strings.Builder
	if err := Run(t.Context(), c, &out); err == nil || err.Error() != "2 checks failed" {
		t.Errorf("error = %v", err)
	}
	for _, want := range []string{
		"FAIL  API server: no cluster is configured: set KUBECONFIG",
		"warn  embedded server", "Set nats.store_dir",
		"ok    bot token", "ok    channel " + slacktest.Channel, "FAIL  channel C0LEFT", "ok    app token",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), slacktest.BotToken) || len(slack.All()) > 0 {
		t.Errorf("it printed a token, or posted:\n%s%s", &out, slack.Transcript())
	}
}

func TestPermissionsAreGrouped(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	got := permissions([]source.Trial{
		{Resource: source.Resource{Name: "nodes"}},
		{Resource: source.Resource{Name: "pods"}, Verb: "watch", Err: forbidden},
		{Resource: source.Resource{Name: "configmaps"}, Object: "a/b", Verb: "list", Err: forbidden},
		{Resource: source.Resource{Name: "jobs", Group: "batch"}, Verb: "list", Err: forbidden},
		{Resource: source.Resource{Name: "nodepools", Group: "karpenter.sh", AddOn: true}, Absent: true},
		{Resource: source.Resource{Name: "nodeclaims", Group: "karpenter.sh", AddOn: true}, Absent: true},
	})
	want := []finding{
		{failed, "permissions", "may not list configmaps a/b, jobs.batch", grantRemedy},
		{failed, "permissions", "may not watch pods", grantRemedy},
		{passed, "not in this cluster", "Karpenter", ""},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(finding{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStoreFolder(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "records")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := checkStore(filepath.Join(folder, "new")); got.result != passed {
		t.Errorf("a new folder: %+v", got)
	}
	if got := checkStore(file); got.result != failed {
		t.Errorf("a file: %+v", got)
	}
	if got := checkStore(folder); got.result != failed {
		t.Errorf("a file in place of the records: %+v", got)
	}
}
