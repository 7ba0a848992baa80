package scaleup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The values read "groups/pool/ground/code" for each reason.
var refusals = map[string]string{
	"pod didn't trigger scale-up (it wouldn't fit if a new node is added)": "",
	"pod didn't trigger scale-up: ":                                        "",
	"pod didn't trigger scale-up (it wouldn't fit if a new node is added): 1 node(s) didn't match node selector, 2 max limit reached":                                     "1//misfit/NodeAffinity 2//full/",
	"pod didn’t trigger scale-up (it wouldn’t fit if a new node is added): 3 max cluster cpu, memory limit reached":                                                       "3//resources/",
	"pod didn't trigger scale-up: 12 node(s) didn't match Pod's node affinity/selector, 3 max node group size reached.":                                                   "12//misfit/NodeAffinity 3//full/",
	"pod didn't trigger scale-up: 1 node(s) had taint {dedicated: secret}, that the pod didn't tolerate, 1 in backoff after failed scale-up":                              "1//misfit/Taint 1//backoff/",
	`pod didn't trigger scale-up: 2 running "VolumeBinding" filter plugin for pod "p": pod has unbound immediate PersistentVolumeClaims`:                                  "2//misfit/NoVolume",
	"pod didn't trigger scale-up: 1 node(s) had volume node affinity conflict, 1 node(s) didn't match pod anti-affinity rules, 1 Too many pods, 1 not ready for scale-up": "1//misfit/VolumeNodeAffinity 1//misfit/PodAntiAffinity 1//misfit/InsufficientResource 1//unready/",
	`pod didn't trigger scale-up: 1 exceeded quota: "cluster-wide", resources: cpu, memory, 4 expansion options filtered out and no longer considered`:                    "1//resources/ 4//other/",
	"pod didn't trigger scale-up: max total nodes in cluster reached":                                                                                                     "0//nodes/",
}

var karpenterRefusals = map[string]string{
	`Failed to schedule pod, incompatible with nodepool "a", daemonset overhead={"cpu":"685m","pods":"9"}, did not tolerate team=secret:NoSchedule; incompatible with nodepool "b", daemonset overhead={"cpu":"1"}, no instance type satisfied resources {"cpu":"30"}`: "0/a/misfit/Taint 0/b/other/",
	`Failed to schedule pod, incompatible requirements, label "workload" does not have known values (typo of "workload-class"?)`:                                                                                                                                       "0//misfit/NodeAffinity",
	`Failed to schedule pod, did not tolerate taint (taint=team=secret:NoSchedule); all available instance types exceed limits for nodepool (NodePool=b)`:                                                                                                              "0//misfit/Taint 0/b/resources/",
	`all available instance types exceed limits for nodepool: "big"`:                                                         "0/big/resources/",
	`Could not schedule pod, all available instance types exceed provisioner limits`:                                         "0//resources/",
	`Failed to schedule pod, unsatisfiable topology constraint for topology spread, key=zone (counts = a: 1, podDomains = x`: "0//misfit/TopologySpread",
}

func TestRefusals(t *testing.T) {
	names := map[ground]string{otherGround: "other", misfit: "misfit", groupFull: "full", backedOff: "backoff", notReady: "unready", resourceLimit: "resources", nodeLimit: "nodes"}
	check := func(messages map[string]string, parse func(string) []reason) {
		for message, want := range messages {
			var got []string
			for _, r := range parse(message) {
				got = append(got, fmt.Sprintf("%d/%s/%s/%s", r.groups, r.pool, names[r.ground], r.code))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s\n got %s\nwant %s", message, got, want)
			}
			if text := listReasons(parse(message), 9); strings.Contains(text, "secret") {
				t.Errorf("a taint's value is in %q", text)
			}
		}
	}
	check(refusals, parseRefusal)
	check(karpenterRefusals, parseKarpenterRefusal)
}

func TestResizesAndFailures(t *testing.T) {
	for message, want := range map[string][]resize{
		"pod triggered scale-up: [{a 3->5 (max: 6)} {https://x/b-grp 0->1 (max: 9)}]": {{"a", 3, 5, 6}, {"https://x/b-grp", 0, 1, 9}},
		"Scale-up: setting group a size to 5 instead of 3 (max: 6)":                   {{"a", 3, 5, 6}},
		"Scale-up: group a size set to 5 instead of 3 (max: 6)":                       {{"a", 3, 5, 6}},
	} {
		if got := parseResizes(message); !slices.Equal(got, want) {
			t.Errorf("%s gives %v", message, got)
		}
	}
	for message, want := range map[string]string{
		"Scale-up failed for group https://x/a: no quota":                         "https://x/a|no quota",
		"Failed adding 2 nodes to group a due to OutOfResource; source errors: x": "a|OutOfResource; source errors: x",
		"Nodes added to group a failed to register within 15m":                    "a|failed to register within 15m",
	} {
		if group, cause := parseGroupFailure(message); group+"|"+cause != want {
			t.Errorf("%s gives %q, %q", message, group, cause)
		}
	}
	zones, cause := parseZonalFailure("Node scale up in zones  associated with this pod failed: Internal error. Pod is at risk of not being scheduled.")
	if len(zones) > 0 || cause != "Internal error" {
		t.Errorf("blank zones give %q, %q", zones, cause)
	}
}

func fuzzReasons(f *testing.F, seeds map[string]string, parse func(string) []reason) {
	for message := range seeds {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		for _, r := range parse(message) {
			if r.text == "" || r.groups < 0 || strings.Contains(r.text, "\n") {
				t.Errorf("%+v", r)
			}
		}
		parseResizes(message)
		parseGroupFailure(message)
		parseZonalFailure(message)
	})
}

func FuzzRefusal(f *testing.F)          { fuzzReasons(f, refusals, parseRefusal) }
func FuzzKarpenterRefusal(f *testing.F) { fuzzReasons(f, karpenterRefusals, parseKarpenterRefusal) }
