package ask_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
)

func TestAnyBotAnswersForAnyCluster(t *testing.T) {
	bots := fleet{}
	bots.add(prod(t, hugePod("ml", "train")))
	bots.add(clusterOf("staging", hugePod("ml", "train")))
	dev := bots.add(clusterOf("dev"))
	for line, want := range map[string][]string{
		"/whypending report-gen":              {"prod · batch/report-gen: 5 of 6", "Fix 1", "!staging"},
		"/whypending train":                   {"Which workload", "prod · ml/train", "staging · ml/train"},
		"/whypending train --cluster Staging": {"staging · ml/train", "!prod"},
		"/whypending":                         {"3 workloads are stuck", "staging · ml/train", "prod · batch/report-gen"},
		"/whypending -n shop":                 {"Nothing is Pending in namespace shop of dev, prod or staging."},
		"/whypending report-gne":              {"No workload in dev, prod or staging", "prod · batch/report-gen"},
		"/whatif replicas=5 -n batch":         {"prod · batch/report-gen with replicas=5"},
		"/whatif cpu=1 -n shop":               {"Which cluster", "dev", "prod", "staging"},
	} {
		expect(t, dev, command(line), want...)
	}
	if current := expect(t, dev, click(chat.OpenForm)).Current; len(current) == 0 {
		t.Error("the form's values were lost on the way")
	}
}

func TestAChannelsRouteChoosesTheCluster(t *testing.T) {
	bots := fleet{}
	bots.add(prod(t, hugePod("ml", "train")))
	staging := clusterOf("staging", hugePod("ml", "train"))
	staging.Settings.Routes = []config.Route{{Cluster: "staging", Channel: "#alerts"}}
	s := bots.add(staging)
	expect(t, s, command("/whypending train"), "staging · ml/train", "!prod")
	expect(t, s, command("/whypending report-gen"), "prod · batch/report-gen")
}

func TestTheAnsweringClustersRulesHold(t *testing.T) {
	bots := fleet{}
	bots.add(restricted(prod(t)))
	dev := bots.add(clusterOf("dev"))
	expect(t, dev, click(chat.AllNodes), "may not ask")
	expect(t, dev, command("/whypending"), "!report-gen")
}

func TestASilentClusterIsNamed(t *testing.T) {
	s := fleet{"edge": nil}.add(prod(t))
	for _, line := range []string{"/whypending", "/whypending report-gen", "/whypending other", "/whypending -n shop", "/whypending --cluster edge"} {
		expect(t, s, command(line), "Cluster edge didn't answer")
	}
	expect(t, s, command("/whypending report-gen"), "5 of 6")
}

// peer is one other cluster, whose bot is a function.
type peer func(ctx context.Context) ([]byte, error)

func (peer) Clusters(context.Context) ([]string, error) { return []string{"prod"}, nil }

func (p peer) Request(ctx context.Context, _ string, _ []byte) ([]byte, error) { return p(ctx) }

func behind(p peer) *ask.Service {
	c := clusterOf("dev", hugePod("ml", "train"))
	c.Peers = p
	return ask.New(c)
}

func TestAHungClusterIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := func(ctx context.Context) ([]byte, error) {
			<-ctx.Done()
			return nil, errors.New("timeout")
		}
		expect(t, behind(hung), command("/whypending"), "dev · ml/train", "Cluster prod didn't answer")
	})
}

// Bots of different releases share a bus: never edit the version 1 samples.
func TestVersion1Opens(t *testing.T) {
	request, err := os.ReadFile("testdata/request-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s := ask.New(prod(t))
	if answer := string(s.Serve(t.Context(), request)); !strings.Contains(answer, `"answered":true`) || !strings.Contains(answer, "replicas=5") {
		t.Errorf("the request was answered with %s", answer)
	}
	if answer := string(s.Serve(t.Context(), []byte(`{"version":2}`))); !strings.Contains(answer, "Upgrade") {
		t.Errorf("a later version was answered with %s", answer)
	}

	old := behind(func(context.Context) ([]byte, error) { return os.ReadFile("testdata/reply-v1.json") })
	expect(t, old, click(chat.Explain), "prod · batch/report-gen: 5 of 6", "stale", "Nodes", "node-a", "… and 2 more", "[All nodes]")
	expect(t, old, command("/whypending"), "2 workloads", "dev · ml/train", "prod · batch/report-gen (Deployment): 5 of 6", "Needs CPU")
}

func FuzzServe(f *testing.F) {
	f.Add([]byte(`{"version":1,"request":{"action":"whatif","text":"train cpu=1"}}`))
	f.Add([]byte(`{"version":1,"message":[{"kind":"table","lines":[[{"text":"x"}]]}],"total":3,"missing":true}`))
	s := ask.New(clusterOf("prod", hugePod("ml", "train")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if answer := s.Serve(t.Context(), data); !json.Valid(answer) || strings.Contains(string(answer), "hit a bug") {
			t.Errorf("answered %s", answer)
		}
		expect(t, behind(func(context.Context) ([]byte, error) { return data, nil }), command("/whypending"), "\n")
	})
}
