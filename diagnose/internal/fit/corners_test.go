package fit_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// Corners in which kube-scheduler does the unexpected, each seen in the differential test. Every
// cluster has the nodes a and b and a waiting pod p; an object is a line of "Kind: fields".
func TestSchedulerCorners(t *testing.T) {
	const (
		repelsAll   = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}, topologyKey: zone}]}}`
		mountsData  = `volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]`
		boundClaim  = `PersistentVolumeClaim: metadata: {name: data}, spec: {volumeName: disk, accessModes: [ReadWriteOncePod]}, status: {phase: Bound}`
		inTreeDisk  = `PersistentVolume: metadata: {name: disk, labels: {topology.kubernetes.io/zone: elsewhere}}, spec: {awsElasticBlockStore: {volumeID: vol-1}}`
		nominatedOn = `status: {nominatedNodeName: a}`
	)
	spreads := func(selector string) string {
		return `topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: ` + selector + `}]`
	}
	requires := func(terms string) string {
		return `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [` + terms + `]}}}`
	}
	names := func(operator, node string) string {
		return `{matchFields: [{key: metadata.name, operator: ` + operator + `, values: [` + node + `]}]}`
	}
	cpu := func(name, amount string) string {
		return `{name: ` + name + `, resources: {requests: {cpu: ` + amount + `}}}`
	}
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"a resize holds the larger figure of each container": {[]string{
			`Pod: metadata: {name: p}, spec: {containers: [` + cpu("x", "1") + `]}`,
			`Pod: metadata: {name: q}, spec: {nodeName: a, containers: [` + cpu("x", "2") + `, ` + cpu("z", "1") + `]}, ` +
				`status: {containerStatuses: [` + cpu("x", "1") + `, ` + cpu("z", "2") + `]}`,
		}, "a:[InsufficientResource] b:[]"},
		"an infeasible resize holds only what was granted": {[]string{
			`Pod: metadata: {name: p}, spec: {containers: [` + cpu("x", "1") + `]}`,
			`Pod: metadata: {name: q}, spec: {nodeName: a, containers: [` + cpu("x", "8") + `]}, ` +
				`status: {containerStatuses: [` + cpu("x", "1") + `], conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]}`,
		}, "a:[] b:[]"},
		"an in-tree volume is translated only for a node that has migrated": {[]string{
			`Pod: metadata: {name: p}, spec: {` + mountsData + `}`, boundClaim, inTreeDisk,
			`CSINode: metadata: {name: a, annotations: {storage.alpha.kubernetes.io/migrated-plugins: "kubernetes.io/gce-pd,kubernetes.io/aws-ebs"}}`,
		}, "a:[VolumeNodeAffinity] b:[]"},
		"a nominated pod's anti-affinity is unseen when no other term applies": {[]string{
			`Pod: metadata: {name: p}`,
			`Pod: metadata: {name: q}, spec: {` + repelsAll + `}, ` + nominatedOn,
		}, "a:[] b:[]"},
		"a nominated pod's anti-affinity is seen when another term applies": {[]string{
			`Pod: metadata: {name: p}`,
			`Pod: metadata: {name: q}, spec: {` + repelsAll + `}, ` + nominatedOn,
			`Pod: metadata: {name: r}, spec: {nodeName: b, ` + repelsAll + `}`,
		}, "a:[ExistingAntiAffinity] b:[ExistingAntiAffinity]"},
		"a nominated pod doesn't hold a ReadWriteOncePod claim": {[]string{
			`Pod: metadata: {name: p}, spec: {` + mountsData + `}`, boundClaim, inTreeDisk,
			`Pod: metadata: {name: q}, spec: {` + mountsData + `}, ` + nominatedOn,
		}, "a:[] b:[]"},
		"an empty spread selector counts nominated pods, and no others": {[]string{
			`Pod: metadata: {name: p}, spec: {` + spreads("{}") + `}`,
			`Pod: metadata: {name: q}, ` + nominatedOn,
			`Pod: metadata: {name: r}, spec: {nodeName: b}`,
		}, "a:[TopologySpread] b:[]"},
		"nodes are skipped when every term names another": {[]string{
			`Pod: metadata: {name: p}, spec: {` + requires(names("In", "a")+", "+names("In", "c")) + `}`,
		}, "a:[] b:[NodeAffinity] skipped"},
		"no node is skipped for a name that it must not have": {[]string{
			`Pod: metadata: {name: p}, spec: {` + requires(names("NotIn", "b")) + `}`,
		}, "a:[] b:[NodeAffinity]"},
		"evicting a terminating pod lowers a spread count that it was never in": {[]string{
			`Pod: metadata: {name: p, labels: {app: web}}, spec: {priority: 10, ` + spreads("{matchLabels: {app: web}}") + `, containers: [` + cpu("x", "1") + `]}`,
			`Pod: metadata: {name: q, labels: {app: web}}, spec: {priority: 10, nodeName: a}`,
			`Pod: metadata: {name: r, labels: {app: web}, deletionTimestamp: "2025-01-01T00:00:00Z"}, spec: {nodeName: a}`,
			`Pod: metadata: {name: s}, spec: {priority: 10, nodeName: b, containers: [` + cpu("x", "4") + `]}`,
		}, "a:[TopologySpread] b:[InsufficientResource] evict:r"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := cornerVerdict(t, c.objects); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func cornerVerdict(t *testing.T, objects []string) string {
	t.Helper()
	for _, name := range []string{"a", "b"} {
		objects = append(objects, fmt.Sprintf(`Node: metadata: {name: %s, labels: {zone: %[1]s}}, status: {allocatable: {cpu: 4, pods: 10}}`, name))
	}
	state := cluster.New()
	for _, line := range objects {
		kind, fields, _ := strings.Cut(line, ": ")
		version := "v1"
		if kind == "CSINode" {
			version = "storage.k8s.io/v1"
		}
		obj, _, err := scheme.Codecs.UniversalDeserializer().Decode(fmt.Appendf(nil, "--- {apiVersion: %s, kind: %s, %s}", version, kind, fields), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		state.Upsert(obj)
	}
	trial := fit.New(state, state.Pod("", "p"))
	var words []string
	for i, blockers := range trial.Verdicts() {
		var codes []string
		for _, b := range blockers {
			codes = append(codes, string(b.Code))
		}
		words = append(words, fmt.Sprint(trial.Nodes()[i].Name, ":", codes))
		if trial.Skips(i) {
			words = append(words, "skipped")
		}
	}
	for _, eviction := range trial.Preempt(fit.MaxCandidates) {
		for _, victim := range eviction.Victims {
			words = append(words, "evict:"+victim.Name)
		}
	}
	return strings.Join(words, " ")
}
