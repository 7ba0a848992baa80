package scaleup

import (
	"errors"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/whypending/whypending/diagnose/internal/build"
)

// checkSurvey surveys a cluster that holds some doubtful objects, and checks that its prediction hangs together.
func checkSurvey(t *testing.T, cluster ...objects) {
	t.Helper()
	state := build.State(slices.Concat(append(cluster, web(2, "cpu=1"))...)...)
	fleet := Survey(state, Settings{}, at(1))
	p := predict(fleet, state)
	if p.Helped < 0 || p.Helped > 2 || len(p.Nodes) > 2 || fleet.Found() && p.Sentence() == "" {
		t.Errorf("%d helped by %d nodes:\n%s", p.Helped, len(p.Nodes), prose(p))
	}
	for _, r := range p.Remedies() {
		if r.Count <= 0 {
			t.Errorf("remedy %+v", r)
		}
		fleet.Command(r, "")
	}
	p.Section()
	fleet.Describe()
}

func FuzzKarpenterObjects(f *testing.F) {
	f.Add(`{"limits": {"cpu": "8"}, "weight": 5, "template": {"spec": {"requirements": [{"key": "karpenter.k8s.aws/instance-cpu", "operator": "Lt", "values": ["9"]}]}}}`,
		`{"allocatable": {"cpu": "4", "pods": "9"}, "conditions": [{"type": "Launched", "status": "True"}]}`)
	f.Add(`{"template": {"spec": {"requirements": [{"key": "a", "operator": "Gt"}], "taints": [{"key": "a"}]}}}`, `{"conditions": 7}`)
	f.Fuzz(func(t *testing.T, poolSpec, claimStatus string) {
		var spec, status map[string]any
		if errors.Join(kjson.Unmarshal([]byte(poolSpec), &spec), kjson.Unmarshal([]byte(claimStatus), &status)) != nil {
			return
		}
		pool, claim := poolObject("main", "", ""), claimObject("")
		pool[0].(*unstructured.Unstructured).Object["spec"] = spec
		claim[0].(*unstructured.Unstructured).Object["status"] = status
		checkSurvey(t, launched, pool, claim)
	})
}

func FuzzClusterAPIAnnotations(f *testing.F) {
	f.Add("4", "8", "32G", "tier=gpu,zone=a", "gpu=yes:NoSchedule")
	f.Add("-1", "", "1m", "=,,", ":,=:")
	f.Fuzz(func(t *testing.T, most, cpu, memory, labels, taints string) {
		machines := custom(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, spec: {replicas: 0}, metadata: {namespace: fleet, name: md}}`)
		machines[0].(*unstructured.Unstructured).SetAnnotations(map[string]string{
			maxSizeAnnotation: most, capacityPrefix + "cpu": cpu, capacityPrefix + "memory": memory, capacityPrefix + "labels": labels, capacityPrefix + "taints": taints,
		})
		checkSurvey(t, machines)
	})
}

func FuzzConfigMaps(f *testing.F) {
	f.Add("nodeGroups:\n"+entry(vmss("apps"), 1, 1, 5, "")+entry(vmss("batch"), 1, 2, 5, "InProgress"), "10: ['.*batch.*']")
	f.Add(textStatusSample, "1: ['(']")
	f.Fuzz(func(t *testing.T, status, priorities string) {
		checkSurvey(t, apps, batch, configMap("cluster-autoscaler-status", "status", status), configMap("cluster-autoscaler-priority-expander", "priorities", priorities))
	})
}
