package workload

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// MaxReplicas bounds the pods that one analysis places. It is Kubernetes' limit for a whole cluster.
const MaxReplicas = 150_000

// model takes the newest admitted pod of the latest template, which shows what was injected or
// defaulted, and with no such pod admits the template.
func (s *Subject) model(state *cluster.State) *cluster.Pod {
	var newest *cluster.Pod
	for _, p := range s.Pods {
		if (s.current(p) || s.Owner == nil) && (newest == nil || p.Created.After(newest.Created)) {
			newest = p
		}
	}
	switch {
	case s.Waiting != nil && (s.current(s.Waiting) || s.Owner == nil):
		newest = s.Waiting // Running pods may have been resized in place, or be of another role.
	case newest == nil && s.Owner != nil:
		model := Admit(state, s.Owner.Template)
		if len(s.Pods) > 0 {
			model = nextRevision(model)
		}
		return model
	case newest == nil:
		return Admit(state, slices.MaxFunc(familyOf(state, s.Workload).owners, byRevision).Template)
	}
	model := newest.Sibling(s.Name)
	switch s.OwnerKind() {
	case "StatefulSet":
		model.Claims = slices.DeleteFunc(model.Claims, func(c cluster.Claim) bool {
			return slices.ContainsFunc(s.Owner.ClaimTemplates, func(t *corev1.PersistentVolumeClaim) bool { return c.Name == t.Name+"-"+newest.Name })
		})
	case "DaemonSet":
		model = Unpinned(model, s.Owner)
	}
	return model
}

// Unpinned gives a DaemonSet's pod its template's node affinity back, which the controller replaces
// with one node's name.
func Unpinned(p *cluster.Pod, daemonSet *cluster.Owner) *cluster.Pod {
	var original *corev1.NodeAffinity
	if a := daemonSet.Template.Spec.Decode().Affinity; a != nil {
		original = a.NodeAffinity
	}
	free := p.Edited(func(spec *corev1.PodSpec) {
		if spec.Affinity != nil {
			spec.Affinity.NodeAffinity = original
		}
	})
	free.Pin = ""
	return free
}

// Replicas returns the unbound pods that the controller would create from nothing: Desired of
// them, a StatefulSet's by ordinal with their claims, a DaemonSet's pinned to each node that it selects.
func (s *Subject) Replicas(state *cluster.State) []*cluster.Pod {
	var replicas []*cluster.Pod
	if s.OwnerKind() == "DaemonSet" {
		trial := fit.New(state, s.Model)
		for i, n := range trial.Nodes() {
			if trial.Open(i) {
				replica := s.Replica(i)
				replica.Pin = n.Name
				replicas = append(replicas, replica)
			}
		}
		return replicas
	}
	for i := range min(s.Desired, MaxReplicas) {
		replicas = append(replicas, s.Replica(i))
	}
	return replicas
}

// Replica returns the i'th of Replicas, without a DaemonSet's Pin. Any i will do, for surge pods.
func (s *Subject) Replica(i int) *cluster.Pod {
	if s.OwnerKind() != "StatefulSet" {
		return s.Model.Sibling(s.Name + cluster.Planned + strconv.Itoa(i))
	}
	replica := s.Model.Sibling(s.Owner.Name + "-" + strconv.Itoa(s.Owner.FirstOrdinal+i))
	for _, template := range s.Owner.ClaimTemplates {
		replica.Claims = append(replica.Claims, cluster.Claim{Name: template.Name + "-" + replica.Name, Template: template})
	}
	return replica
}

// nextRevision marks a pod as made from a new template, which matters to matchLabelKeys.
func nextRevision(p *cluster.Pod) *cluster.Pod {
	labels := p.Labels.Map()
	for _, key := range []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey} {
		if _, labelled := labels[key]; labelled {
			labels[key] = "next"
		}
	}
	next := p.Edited(func(spec *corev1.PodSpec) { mergeLabelKeys(spec, labels) })
	next.Labels = cluster.NewLabels(p.Namespace, labels)
	return next
}

// mergeLabelKeys writes matchLabelKeys and mismatchLabelKeys into their selectors, as the API
// server does, replacing what it merged for an earlier pod.
func mergeLabelKeys(spec *corev1.PodSpec, labels map[string]string) {
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, labelled := labels[key]; labelled && selector != nil {
				others := slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key && r.Operator == operator })
				selector.MatchExpressions = slices.Concat(others, []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: []string{value}}})
			}
		}
	}
	for _, c := range spec.TopologySpreadConstraints {
		merge(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	var terms []corev1.PodAffinityTerm
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		terms = append(terms, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms = append(terms, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	for _, term := range terms {
		merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
}
