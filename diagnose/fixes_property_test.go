package diagnose_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

// dice makes a small cluster, with the workload shop/web, from a seed.
type dice struct{ *rand.Rand }

func (d dice) of(options ...string) string { return options[d.IntN(len(options))] }

func (d dice) node(name string) objects {
	labels := zoneLabel + "=" + d.of("z1", "z2") + " disk=" + d.of("ssd", "hdd") + d.of("", " "+poolLabel+"=apps")
	switch d.IntN(8) {
	case 0:
		return cordonedNode(name, labels)
	case 1, 2:
		return smallNode(name, labels, d.of("team=ml:NoSchedule", "spot:NoExecute", "node-role.kubernetes.io/control-plane:NoSchedule"))
	default:
		return smallNode(name, labels)
	}
}

func (d dice) rules() []build.Option {
	return slices.DeleteFunc([]build.Option{
		build.Avoids("web", d.of(corev1.LabelHostname, zoneLabel)), build.Joins("api", corev1.LabelHostname),
		build.Spreads("web", zoneLabel, d.of("", "minDomains: 3")), build.Spec("nodeSelector: {disk: " + d.of("ssd", "sdd", "nvme") + "}"),
		build.Spec("containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 1}}}, {name: proxy, resources: {requests: {cpu: 700m}}}]"),
		build.Spec("initContainers: [{name: migrate, resources: {requests: {memory: 15Gi}}}]"),
	}, func(build.Option) bool { return d.IntN(5) > 0 })
}

func (d dice) cluster() objects {
	var all objects
	var api, web []string
	for _, name := range []string{"a", "b", "c", "d"}[:1+d.IntN(4)] {
		all = append(all, d.node(name)...)
		api, web = append(api, strings.Fields(d.of("", name))...), append(web, strings.Fields(d.of("", name))...)
	}
	if len(api) > 0 {
		all = append(all, deployed("api", d.of("cpu=500m", "cpu=1 memory=6Gi"), strings.Join(api, " "))...)
	}
	for _, extra := range []objects{priorityClass("high", 10), budgetFor("api"), autoscaled(1 + d.IntN(4))} {
		if d.IntN(3) == 0 {
			all = append(all, extra...)
		}
	}
	requests, homes := "cpu="+d.of("1", "2200m", "3")+" memory="+d.of("1Gi", "9Gi"), strings.Join(append(web, d.of("-", "- -", "- - -")), " ")
	switch kind := d.of("Deployment", "Deployment", "Deployment", "StatefulSet", "Job", "Pod"); kind {
	case "Deployment":
		return append(all, deployed("web", requests, homes, d.rules()...)...)
	case "Pod":
		return append(all, build.Pod("web", requests, append(d.rules(), build.Labelled("app=web"), build.Refused(""))...))
	default:
		return append(all, controlledBy(kind, requests, homes)...)
	}
}

func (d dice) change() string {
	return d.of("cpu=800m", "cpu=3500m", "memory=12Gi", "replicas=5", "maxSurge=0", "tolerate=team", "selector=-disk",
		"drop=spread", "priority=7", "drain=a", "uncordon=a", "label=a:disk=ssd", "add-nodes=a:1", "move=shop/api-abc-0")
}

func TestEveryFixRunsWhenAskedAsAWhatIf(t *testing.T) {
	const clusters = 100
	replayed := 0
	for seed := range uint64(clusters) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		all := d.cluster()
		s := snapshotOf(all...)
		d.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, asked := range [][]string{nil, {d.change()}} {
			answer, err := tryWhatIf(t.Context(), s, "web", asked)
			again, _ := tryWhatIf(t.Context(), snapshotOf(all...), "web", asked)
			if err != nil && asked == nil {
				t.Fatalf("seed %d: %v", seed, err)
			} else if err != nil {
				continue // Not every change applies to every workload.
			}
			if first, second := textOf(answer), textOf(again); first != second {
				t.Errorf("seed %d, %v: the order of objects changes the answer:\n%s\n\n%s", seed, asked, first, second)
			}
			for _, f := range answer.Reports[0].Fixes {
				replayed++
				if fault := replayFault(t.Context(), s, f); fault != "" {
					t.Errorf("seed %d, %v: the fix %v %s", seed, asked, f.WhatIf, fault)
				}
			}
		}
	}
	if replayed < clusters {
		t.Errorf("only %d fixes were offered", replayed)
	}
}

func replayFault(ctx context.Context, s *diagnose.Snapshot, f diagnose.Fix) string {
	answer, err := tryWhatIf(ctx, s, "web", f.WhatIf)
	if err != nil {
		return "is refused: " + err.Error()
	}
	r := answer.Reports[0]
	// A what-if deletes no pod, where a fix's commands do: it must then lead with those same commands.
	byHand := len(r.Fixes) > 0 && slices.Equal(r.Fixes[0].WhatIf, f.WhatIf) && slices.Equal(r.Fixes[0].Commands, f.Commands)
	switch {
	case !r.Runs && !byHand:
		return "doesn't run:\n" + textOf(answer)
	case f.Cost == "" || len(f.Commands)+len(f.Notes) == 0:
		return "has no cost, or no steps"
	default:
		return ""
	}
}
