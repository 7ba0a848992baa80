package ask_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/source"
)

var (
	reportGen = diagnose.Workload{Kind: "Deployment", Namespace: "batch", Name: "report-gen"}
	onCall    = chat.Asker{User: "U0ONCALL", Team: "T0HOME", Channel: "C0ALERTS", ChannelName: "alerts"}
)

func scenario(t *testing.T, name string) []runtime.Object {
	t.Helper()
	data, err := os.ReadFile("../../testdata/scenarios/" + name + "/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	objects, err := source.Decode(name, bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// hugePod is a bare pod that no node has room for.
func hugePod(namespace, name string) runtime.Object {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + name)},
		Spec: corev1.PodSpec{
			SchedulerName: corev1.DefaultSchedulerName,
			Containers:    []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
}

func clusterOf(name string, objects ...runtime.Object) ask.Config {
	cluster := diagnose.NewCluster()
	for _, object := range objects {
		cluster.Upsert(object)
	}
	settings := config.Default()
	settings.Cluster.Name, settings.Analysis.Budget = name, time.Minute
	return ask.Config{
		Settings: settings,
		Snapshot: cluster.Snapshot,
		Options:  func() diagnose.Options { return settings.Options(cluster.Snapshot().Newest()) },
	}
}

func prod(t *testing.T, more ...runtime.Object) ask.Config {
	t.Helper()
	return clusterOf("prod", append(scenario(t, "one-replica-short"), more...)...)
}

// fleet is the bots that share a bus. A nil bot has fallen silent.
type fleet map[string]*ask.Service

func (f fleet) add(c ask.Config) *ask.Service {
	c.Peers = f
	f[c.Settings.Cluster.Name] = ask.New(c)
	return f[c.Settings.Cluster.Name]
}

func (f fleet) Clusters(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(f)), nil }

func (f fleet) Request(ctx context.Context, cluster string, data []byte) ([]byte, error) {
	if f[cluster] == nil {
		return nil, errors.New("no responders")
	}
	return f[cluster].Serve(ctx, data), nil
}

// incidents records what the incident loop is told.
type incidents struct {
	members []diagnose.Workload
	err     error
	told    []string
}

func (in *incidents) Recheck(_ context.Context, w diagnose.Workload) error {
	in.told = append(in.told, "recheck "+w.String())
	return in.err
}

func (in *incidents) Snooze(ctx context.Context, w diagnose.Workload, user string, until time.Time) error {
	return in.SnoozeDigest(ctx, w.String(), user, until)
}

func (in *incidents) SnoozeDigest(_ context.Context, id, user string, until time.Time) error {
	in.told = append(in.told, fmt.Sprintf("%s snoozes %s for %s", user, id, max(0, time.Until(until)).Round(time.Hour)))
	return in.err
}

func (in *incidents) Members(context.Context, string) ([]diagnose.Workload, error) {
	return in.members, in.err
}

func command(line string) chat.Request {
	name, text, _ := strings.Cut(line, " ")
	if name == "/whatif" {
		return chat.Request{Action: chat.WhatIf, Text: text, Asker: onCall}
	}
	return chat.Request{Action: chat.Explain, Text: text, Asker: onCall}
}

func click(action chat.Action) chat.Request {
	return chat.Request{Action: action, Cluster: "prod", Workload: reportGen, Asker: onCall}
}

// expect checks that the answer holds each text in order, and none of those that begin with "!".
func expect(t *testing.T, s *ask.Service, r chat.Request, texts ...string) chat.Response {
	t.Helper()
	response := s.Handle(t.Context(), r)
	answer := response.Message.String()
	rest := answer
	for _, text := range texts {
		if unwanted, ok := strings.CutPrefix(text, "!"); ok {
			if strings.Contains(answer, unwanted) {
				t.Errorf("%s %q: the answer holds %q:\n%s", r.Action, r.Text, unwanted, answer)
			}
		} else if _, rest, ok = strings.Cut(rest, text); !ok {
			t.Errorf("%s %q: the answer lacks %q at its place:\n%s", r.Action, r.Text, text, answer)
			break
		}
	}
	return response
}
