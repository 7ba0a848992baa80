package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/report"
)

// The messages are forms that schedulers from 1.5 on have printed.
var messages = map[string]string{
	"pod (test-1) failed to fit in any node\nfit failure summary on nodes : Insufficient pods (2), PodToleratesNodeTaints (1)":                            "1 Taint, 2 short of pods",
	"No nodes are available that match all of the following predicates:: PodFitsHostPorts (1), PodToleratesNodeTaints (1).":                               "1 HostPort, 1 Taint",
	"No nodes are available that match all of the predicates: Insufficient cpu (1), MatchNodeSelector (1).":                                               "1 NodeAffinity, 1 short of cpu",
	"0/60 nodes are available: 2 Insufficient cpu, 60 ExistingPodsAntiAffinityRulesNotMatch, 60 MatchInterPodAffinity.":                                   "2 short of cpu, 60 ExistingAntiAffinity",
	"0/5 nodes are available: 1 node(s) were out of disk space, 2 node(s) were not ready, 3 node(s) didn't find available persistent volumes to bind.":    "3 NoVolume, 3 Taint",
	"0/3 nodes are available: 1 node(s) had taints that the pod didn't tolerate, 2 node(s) exceed max volume count.":                                      "1 Taint, 2 VolumeLimit",
	"0/2 nodes are available: 1 Too many pods, 1 node(s) had taint {node.kubernetes.io/unreachable: }, that the pod didn't tolerate.":                     "1 Taint, 1 short of pods",
	"0/1 nodes are available: 1 Insufficient nvidia.com/gpu. preemption: 0/1 nodes are available: 1 Insufficient nvidia.com/gpu..":                        "1 short of nvidia.com/gpu",
	"0/6 nodes are available: 3 node(s) didn't match pod topology spread constraints, 3 node(s) had untolerated taint(s).":                                "3 Taint, 3 TopologySpread",
	"0/2 nodes are available: 2 cannot allocate all claims. still not schedulable, preemption: 0/2 nodes are available: 2 Preemption is not helpful.":     "2 Device",
	"0/3 nodes are available: 1 node(s) didn’t match pod anti-affinity rules,\n │ 2 node(s) had volume node affinity conflict":                            "1 PodAntiAffinity, 2 VolumeNodeAffinity",
	"0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate, preempt":  "1 Cordoned, 2 NodeAffinity",
	"0/5 nodes are available: 2 node(s) didn't match pod affinity rules, 3 no enough nodes.":                                                              `2 PodAffinity, 3 "no enough nodes"`,
	"0/6 nodes are available: 6 pod has unbound immediate PersistentVolumeClaims.":                                                                        "6 NoVolume",
	`0/4 nodes are available: persistentvolumeclaim "a-0" bound to non-existent persistentvolume "b". preemption: 0/4 nodes are available: 4 Preemption.`: "",
	"0/2 nodes are available: resource claim default/gpu is in the process of being allocated. no new claims to deallocate, preemption: 0/2 nodes":        "",
	"pod has unbound immediate PersistentVolumeClaims (repeated 3 times)":                                                                                 "",
	`running PreBind plugin "VolumeBinding": binding volumes: timed out waiting for the condition`:                                                        "",
	"preemption: not eligible due to a terminating pod on the nominated node":                                                                             "",
	"no nodes available to schedule pods": "",
}

func TestEveryFormOfMessageIsTallied(t *testing.T) {
	for text, want := range messages {
		var items []string
		for r, n := range parseMessage(text).tally {
			items = append(items, fmt.Sprint(n, " ", r))
		}
		if slices.Sort(items); strings.Join(items, ", ") != want {
			t.Errorf("%s\n got %q\nwant %q", text, items, want)
		}
	}
}

func TestDisagreement(t *testing.T) {
	cpu := report.Blocker{Code: report.InsufficientResource, Resource: "cpu"}
	verdicts := [][]report.Blocker{{cpu}, {{Code: report.Taint}, {Code: report.Taint}, cpu}}
	for text, want := range map[string]string{
		"0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).":                 "",
		"0/2 nodes are available: 1 Insufficient cpu.":                                                     "",
		"No nodes are available that match all of the predicates: Insufficient cpu (2), NodeNotReady (1).": "",
		"0/2 nodes are available: 1 Insufficient memory, 1 node(s) had untolerated taint(s).":              "1 short of memory where we count 0",
		"0/2 nodes are available: 2 no enough nodes.":                                                      `2 "no enough nodes" where we count 0`,
		"0/3 nodes are available: 3 Insufficient cpu.":                                                     "saw 3 nodes and there are now 2",
	} {
		if got := disagreement(parseMessage(text), verdicts, func(int) bool { return false }); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func FuzzParseMessage(f *testing.F) {
	for text := range messages {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		alone, followed := parseMessage(text), parseMessage(text+" preemption: 0/9 nodes are available: 9 Insufficient x")
		if _, counted := followed.tally[reason{report.InsufficientResource, "x"}]; counted && !strings.Contains(text, "x") {
			t.Errorf("the half on preemption was counted: %v, and without it %v", followed.tally, alone.tally)
		}
	})
}
