package fix

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

const fargateTaint = "eks.amazonaws.com/compute-type"

// nodeProblems are the conditions that node-problem-detector sets, upstream and in the clouds' builds,
// spelt as conditionName does. Remedy controllers copy them to taints.
var nodeProblems = []string{
	"kerneldeadlock", "readonlyfilesystem", "corruptdockeroverlay2", "xfsshutdown", "cperhardwareerrorfatal", "ntpproblem",
	"frequentkubeletrestart", "frequentdockerrestart", "frequentcontainerdrestart", "frequentunregisternetdevice",
	"kubeletproblem", "containerruntimeproblem", "filesystemcorruptionproblem",
	"vmeventscheduled", "freezescheduled", "rebootscheduled", "redeployscheduled", "terminatescheduled", "preemptscheduled",
}

var separators = strings.NewReplacer("-", "", "_", "")

// conditionName spells KernelDeadlock and example.com/kernel-deadlock alike.
func conditionName(key string) string { return separators.Replace(strings.ToLower(path.Base(key))) }

// conditionTaints lists the keys of the taints that mirror a condition which is true of their node.
func conditionTaints(state *cluster.State) []string {
	var keys []string
	for _, n := range state.Nodes() {
		for _, taint := range n.Taints {
			mirrored := func(c corev1.NodeCondition) bool {
				return c.Status == corev1.ConditionTrue && conditionName(string(c.Type)) == conditionName(taint.Key)
			}
			if !slices.Contains(keys, taint.Key) && slices.ContainsFunc(n.Object.Status.Conditions, mirrored) {
				keys = append(keys, taint.Key)
			}
		}
	}
	return keys
}

// intolerable reports whether no fix may tolerate a taint, by its name or by what it mirrors.
func (s *search) intolerable(key string) bool {
	return guardedTaint(key) || slices.Contains(s.conditionTaints, key)
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// guardedTaint reports whether a taint marks the control plane, a node that is sick, starting or leaving,
// or one that is made for a single pod.
func guardedTaint(key string) bool {
	lower := strings.ToLower(key)
	return fit.IsControlPlaneTaint(key) || isPlatformLabel(key) || key == fargateTaint || slices.Contains(nodeProblems, conditionName(key)) ||
		hasAnyPrefix(key, "node.kubernetes.io/", "node.alpha.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/",
			"readiness.k8s.io/", "CriticalAddonsOnly", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
			"karpenter.sh/disrupt", "karpenter.sh/unregistered", "aws-node-termination-handler/", "components.gke.io/") ||
		slices.ContainsFunc([]string{"not-ready", "notready", "unhealthy", "impending-node-termination", "-taint.cluster-autoscaler."},
			func(part string) bool { return strings.Contains(lower, part) })
}
