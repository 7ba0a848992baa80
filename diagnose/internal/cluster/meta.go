package cluster

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptPrefixes name the annotations that an analysis reads. Others can be large, or hold secrets.
var keptPrefixes = []string{
	"whypending.io/", "kubernetes.io/limit-ranger", "controller.kubernetes.io/pod-deletion-cost",
	"cluster-autoscaler.kubernetes.io/", "capacity.cluster-autoscaler.kubernetes.io/", "cluster.x-k8s.io/",
	"karpenter.sh/", "autoscaling.x-k8s.io/", "scheduler.alpha.kubernetes.io/",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/", "storage.alpha.kubernetes.io/",
	"storageclass.kubernetes.io/", "storageclass.beta.kubernetes.io/",
	"deployment.kubernetes.io/", "deprecated.daemonset.template.generation",
	"meta.helm.sh/", "argocd.argoproj.io/tracking-id",
}

func keptAnnotations(all map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if slices.ContainsFunc(keptPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[shared(key)] = value
		}
	}
	return kept
}

func reduceMeta(full metav1.Object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Name: full.GetName(), Namespace: shared(full.GetNamespace()), UID: full.GetUID(),
		CreationTimestamp: full.GetCreationTimestamp(), DeletionTimestamp: full.GetDeletionTimestamp().DeepCopy(),
		Annotations: keptAnnotations(full.GetAnnotations()), OwnerReferences: slices.Clone(full.GetOwnerReferences()),
	}
	if all := full.GetLabels(); len(all) > 0 {
		meta.Labels = make(map[string]string, len(all))
		for key, value := range all {
			meta.Labels[shared(key)] = shared(value)
		}
	}
	return meta
}
