package fix

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// allowed keeps the steps that may be offered. Every candidate passes through here.
func (s *search) allowed(steps []step) []step {
	return slices.DeleteFunc(steps, func(st step) bool {
		return len(st.changes) == 0 || slices.ContainsFunc(st.changes, s.never) || slices.ContainsFunc(slices.Concat(s.Asked, st.changes), s.isVetoed)
	})
}

// never reports whether a change is one that no fix may hold, however well it would work.
// The vocabulary has no word at all for deleting a volume, or for nodeName.
func (s *search) never(c change.Change) bool {
	switch c := c.(type) {
	case change.Tolerate:
		return c.Key == "" || guardedTaint(c.Key)
	case change.Label:
		return s.guardedLabel(c.Key)
	case change.Resize:
		return !change.Overcommits(c.Resource) || c.Value <= 0
	case change.Priority:
		return c.Class == "" || isSystemClass(c.Class)
	case change.Move:
		return !s.movable(s.Before.State.Pod(c.Namespace, c.Name))
	case change.Uncordon:
		return !isReady(s.Before.State.Node(string(c))) || s.drains(string(c))
	case change.Replicas, change.Drain:
		return true
	default:
		return false
	}
}

// drains reports whether the what-if empties a node, which a fix may not undo.
func (s *search) drains(name string) bool {
	labels := s.Before.State.Node(name).Labels
	return slices.ContainsFunc(change.All[change.Drain](s.Asked), func(c change.Drain) bool {
		value, labelled := labels[c.Key]
		return c.Node == name || labelled && value == c.Value
	})
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// guardedTaint reports whether a taint marks the control plane, or a node that is sick, starting or leaving.
func guardedTaint(key string) bool {
	lower := strings.ToLower(key)
	return fit.IsControlPlaneTaint(key) || isPlatformLabel(key) ||
		hasAnyPrefix(key, "node.kubernetes.io/", "node.alpha.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/",
			"readiness.k8s.io/", "CriticalAddonsOnly", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
			"karpenter.sh/disrupt", "karpenter.sh/unregistered", "aws-node-termination-handler/", "components.gke.io/") ||
		slices.ContainsFunc([]string{"not-ready", "notready", "unhealthy", "impending-node-termination", "-taint.cluster-autoscaler."},
			func(part string) bool { return strings.Contains(lower, part) })
}

func isPlatformLabel(key string) bool {
	return slices.Contains([]string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild}, strings.TrimPrefix(key, "beta."))
}

// guardedLabel reports whether a label states a fact about a node: its place, platform, hardware or pool.
func (s *search) guardedLabel(key string) bool {
	domain, name, prefixed := strings.Cut(strings.ToLower(key), "/")
	if !prefixed {
		domain, name = "", domain
	}
	contains := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	spreads := slices.ContainsFunc(s.original.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key })
	return key == s.Before.Autoscaler.PoolLabel || spreads || slices.Contains([]string{"os", "arch", "rack"}, name) ||
		contains(name, "pool", "nodegroup", "node-group", "instancegroup", "instance-type", "zone", "region") ||
		contains(domain, "topology", "kubernetes.", "k8s.", "karpenter.", "amazonaws.com", "eksctl.io", "google.com", "gke.io", "nvidia.com", "amd.com")
}

func isSystemClass(name string) bool { return strings.HasPrefix(name, "system-") }

func isReady(n *cluster.Node) bool {
	return n != nil && !slices.ContainsFunc(n.Object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// protected reports whether evicting a pod would lose it or its data, or go against a disruption budget.
func protected(state *cluster.State, p *cluster.Pod) bool {
	budget, _ := change.Budget(state, p)
	return change.Bare(p) || p.Spec.LocalData || budget != ""
}

// movable reports whether another workload's pod can be made again elsewhere with nothing lost.
func (s *search) movable(p *cluster.Pod) bool {
	// systemPriority is where Kubernetes' own classes begin.
	const systemPriority = 2_000_000_000
	state := s.Before.State
	if p == nil || p.Terminating || p.Spec.Priority >= systemPriority || len(p.Claims)+len(p.Devices)+len(p.Spec.Disks) > 0 ||
		s.opts.Visible != nil && !s.opts.Visible(p.Namespace) || protected(state, p) ||
		p.Annotations.Get("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false" || p.Annotations.Get("karpenter.sh/do-not-disrupt") == "true" {
		return false
	}
	w := workload.Of(state, p)
	if w == s.Before.Subject.Workload || !slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, w.Kind) {
		return false
	}
	// A workload that is short already may not get this pod back.
	owner := workload.Count(state, w)
	if census := owner.Census(); census.Running < owner.Desired || census.Running < len(owner.Live()) || census.Outdated > 0 {
		return false
	}
	vetoes, _ := vetoesFor(change.World{State: state, Subject: owner}, nil)
	return !slices.Contains(vetoes, change.Veto{Kind: report.KindMove})
}

// evictsProtected reports whether a raised priority would do by preemption what no move may.
func evictsProtected(a *attempt) bool {
	raises := slices.ContainsFunc(a.steps, func(st step) bool { return st.changes.Has(report.KindPriority) })
	return raises && slices.ContainsFunc(a.outcome.Evicted(), func(p *cluster.Pod) bool { return protected(a.outcome.State, p) })
}

// Refusal says why the obvious way round a blocker is never offered, or returns "".
func Refusal(b report.Blocker) string {
	switch {
	case b.Code == report.Taint && fit.IsControlPlaneTaint(b.Key):
		return "Add a worker node: tolerating the control plane's taint would put the cluster at risk."
	case b.Code == report.Taint && guardedTaint(b.Key):
		return "Find out why the node has the taint " + b.Key + ": it is not safe to tolerate."
	case b.Code == report.NodeAffinity && isPlatformLabel(b.Key):
		return "Add a node with " + b.Wants + ", or change the selector if the image runs on today's nodes."
	default:
		return ""
	}
}
