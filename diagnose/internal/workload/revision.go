package workload

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	revisionHash       = appsv1.ControllerRevisionHashLabelKey
	templateGeneration = "pod-template-generation"
)

// revisionTest tells the pods that an owner made from its present template.
func revisionTest(state *cluster.State, owner *cluster.Owner, pods []*cluster.Pod) func(*cluster.Pod) bool {
	byLabel := func(key string) func(*cluster.Pod) bool {
		return func(p *cluster.Pod) bool {
			revision, labelled := p.Labels.Lookup(key)
			return !labelled || owner.Revision == "" || revision == owner.Revision
		}
	}
	switch owner.Kind {
	case "StatefulSet":
		return byLabel(revisionHash)
	case "DaemonSet":
		byGeneration, hash := byLabel(templateGeneration), daemonSetHash(owner, pods)
		return func(p *cluster.Pod) bool { return byGeneration(p) || hash != "" && p.Labels.Get(revisionHash) == hash }
	case "Deployment":
		if sets := slices.Collect(state.Children(owner.Namespace, owner.Ref)); len(sets) > 0 {
			latest := slices.MaxFunc(sets, byRevision)
			return func(p *cluster.Pod) bool { return p.Owner == latest.Ref || state.Owner(p.Namespace, p.Owner) == nil }
		}
	}
	return func(*cluster.Pod) bool { return true }
}

func byRevision(a, b *cluster.Owner) int {
	x, _ := strconv.Atoi(a.Revision) // A missing revision is the oldest.
	y, _ := strconv.Atoi(b.Revision)
	return cmp.Or(cmp.Compare(x, y), a.Created.Compare(b.Created))
}

// daemonSetHash finds the present template's hash, or returns "". A rollback starts a new generation
// and keeps the pods with that hash. Until a pod is made, only the status's count shows which they are.
func daemonSetHash(owner *cluster.Owner, pods []*cluster.Pod) string {
	counts := map[string]int{}
	for _, p := range pods {
		if p.Labels.Get(templateGeneration) == owner.Revision {
			return p.Labels.Get(revisionHash)
		}
		counts[p.Labels.Get(revisionHash)]++
	}
	found := ""
	for hash, count := range counts {
		if count != owner.Updated {
			continue
		}
		if found != "" {
			return ""
		}
		found = hash
	}
	return found
}
