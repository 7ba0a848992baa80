package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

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
// and keeps the pods with that hash. Until a pod is made, only their looks and the status's count
// show which they are.
func daemonSetHash(owner *cluster.Owner, pods []*cluster.Pod) string {
	if i := slices.IndexFunc(pods, func(p *cluster.Pod) bool { return p.Labels.Get(templateGeneration) == owner.Revision }); i >= 0 {
		return pods[i].Labels.Get(revisionHash)
	}
	if owner.Updated == 0 {
		return ""
	}
	byHash := map[string][]*cluster.Pod{}
	for _, p := range pods {
		hash := p.Labels.Get(revisionHash)
		byHash[hash] = append(byHash[hash], p)
	}
	// The status leaves out pods on nodes that the DaemonSet no longer selects, so there may be more.
	maps.DeleteFunc(byHash, func(_ string, made []*cluster.Pod) bool { return len(made) < owner.Updated })
	alike := maps.Clone(byHash)
	if maps.DeleteFunc(alike, func(_ string, made []*cluster.Pod) bool { return !resembles(made[0], owner.Template) }); len(alike) > 0 {
		byHash = alike // With none alike, a webhook has changed them, and only the count is left.
	}
	if len(byHash) > 1 {
		maps.DeleteFunc(byHash, func(_ string, made []*cluster.Pod) bool { return len(made) != owner.Updated })
	}
	if hashes := slices.Collect(maps.Keys(byHash)); len(hashes) == 1 {
		return hashes[0]
	}
	return ""
}

// resembles reports whether a pod has a template's images, resources and node selector. Admission may add to each.
func resembles(p, template *cluster.Pod) bool {
	made, wanted := p.Spec.Decode(), template.Spec.Decode()
	for _, w := range wanted.Containers {
		if !slices.ContainsFunc(made.Containers, func(c corev1.Container) bool {
			return c.Name == w.Name && c.Image == w.Image && equality.Semantic.DeepDerivative(w.Resources, c.Resources)
		}) {
			return false
		}
	}
	return equality.Semantic.DeepDerivative(wanted.NodeSelector, made.NodeSelector)
}
