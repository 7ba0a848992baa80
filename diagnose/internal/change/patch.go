package change

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// object is part of a strategic merge patch, in which nil removes a field.
type object map[string]any

// put sets a field below others, which it makes as needed.
func (o object) put(value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		next, found := o[key].(object)
		if !found {
			next = object{}
			o[key] = next
		}
		o = next
	}
	o[path[len(path)-1]] = value
}

// replacement is a list that takes the place of the old one, where a patch would merge the two.
type replacement []any

func replacing[T any](items []T, directive bool) replacement {
	var list replacement
	for _, item := range items {
		list = append(list, item)
	}
	if directive {
		list = append(list, object{"$patch": "replace"})
	}
	return list
}

func (o object) json() string {
	encoded, err := json.Marshal(o)
	if err != nil {
		panic(err) // It holds only API types, strings and numbers.
	}
	return string(encoded)
}

// YAML is the part of the manifest to change, with null for a field to remove. It is empty when
// the changes are not to the workload.
func (a *Applied) YAML() string {
	patch := a.patch(false)
	if len(patch) == 0 {
		return ""
	}
	// JSON allows characters that YAML doesn't, so it is decoded rather than converted.
	var tree map[string]any
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(kjson.Unmarshal([]byte(patch.json()), &tree), encoder.Encode(tree)); err != nil {
		panic(err) // It holds only what JSON can.
	}
	return text.String()
}

// patch holds the template, strategy and replicas together, so that no half-changed rollout starts.
func (a *Applied) patch(directives bool) object {
	patch := object{}
	if a.template == nil {
		return patch
	}
	kind := Controller(a.Subject).Kind
	spec := []string{"spec"}
	if kind == "CronJob" {
		spec = []string{"spec", "jobTemplate", "spec"}
	}
	pod := slices.Concat(spec, []string{"template"})
	if kind == "Pod" {
		pod = nil
	}
	if fields := a.specPatch(directives); len(fields) > 0 {
		patch.put(fields, slices.Concat(pod, []string{"spec"})...)
	}
	if annotations := a.sidecarPatch(); len(annotations) > 0 {
		patch.put(annotations, slices.Concat(pod, []string{"metadata", "annotations"})...)
	}
	if a.Subject.Desired != a.Before.Subject.Desired && kind != "Pod" {
		count := "replicas"
		if kind == "Job" || kind == "CronJob" {
			count = "parallelism"
		}
		patch.put(a.Subject.Desired, slices.Concat(spec, []string{count})...)
	}
	a.patchStrategy(patch, kind)
	return patch
}

func (a *Applied) patchStrategy(patch object, kind string) {
	from, to := a.Before.Subject.Strategy, a.Subject.Strategy
	field := "updateStrategy"
	if kind == "Deployment" {
		field = "strategy"
	}
	if to.Type != from.Type {
		patch.put(to.Type, "spec", field, "type")
	}
	if to.Type != from.Type && to.Type == cluster.Recreate {
		patch.put(nil, "spec", field, "rollingUpdate")
	}
	if to.MaxUnavailable != from.MaxUnavailable {
		patch.put(to.MaxUnavailable, "spec", field, "rollingUpdate", "maxUnavailable")
	}
	if to.MaxSurge != from.MaxSurge {
		patch.put(to.MaxSurge, "spec", field, "rollingUpdate", "maxSurge")
	}
}

func differ[T any](a, b T) bool { return !equality.Semantic.DeepEqual(a, b) }

func (a *Applied) specPatch(directives bool) object {
	from, to, patch := Template(a.Before.Subject), a.template, object{}
	for field, lists := range map[string][2][]corev1.Container{
		"containers": {from.Containers, to.Containers}, "initContainers": {from.InitContainers, to.InitContainers},
	} {
		var changed []object
		for i, c := range lists[1] {
			fields := a.resourcesPatch(c.Name)
			if !slices.Equal(lists[0][i].Ports, c.Ports) {
				fields["ports"] = replacing(c.Ports, directives)
			}
			if len(fields) > 0 {
				fields["name"], changed = c.Name, append(changed, fields)
			}
		}
		if len(changed) > 0 {
			patch[field] = changed
		}
	}
	maps.Copy(patch, a.resourcesPatch(""))
	patchSelector(patch, from.NodeSelector, to.NodeSelector)
	patchAffinity(patch, ptr.Deref(from.Affinity, corev1.Affinity{}), ptr.Deref(to.Affinity, corev1.Affinity{}))
	if len(from.Tolerations) != len(to.Tolerations) {
		patch["tolerations"] = to.Tolerations
	}
	if differ(from.TopologySpreadConstraints, to.TopologySpreadConstraints) {
		patch["topologySpreadConstraints"] = replacing(to.TopologySpreadConstraints, directives)
	}
	if from.PriorityClassName != to.PriorityClassName {
		patch["priorityClassName"] = to.PriorityClassName
		if from.Priority != nil || from.PreemptionPolicy != nil {
			patch["priority"], patch["preemptionPolicy"] = nil, nil
		}
	}
	return patch
}

func (a *Applied) resourcesPatch(container string) object {
	patch := object{}
	for _, r := range a.Resized {
		if r.Container != container {
			continue
		}
		patch.put(words.Exact(r.Resource, r.Value), "resources", "requests", string(r.Resource))
		if r.Limit {
			patch.put(words.Exact(r.Resource, r.Value), "resources", "limits", string(r.Resource))
		}
	}
	return patch
}

func patchSelector(patch object, from, to map[string]string) {
	for key := range from {
		if _, kept := to[key]; !kept {
			patch.put(nil, "nodeSelector", key)
		}
	}
	for key, value := range to {
		if old, had := from[key]; !had || old != value {
			patch.put(value, "nodeSelector", key)
		}
	}
}

func patchAffinity(patch object, from, to corev1.Affinity) {
	const required, preferred = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
	if differ(from.NodeAffinity, to.NodeAffinity) {
		patch.put(to.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, "affinity", "nodeAffinity", required)
	}
	if differ(from.PodAffinity, to.PodAffinity) {
		patch.put(object{required: nil, preferred: to.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution}, "affinity", "podAffinity")
	}
	if differ(from.PodAntiAffinity, to.PodAntiAffinity) {
		patch.put(object{required: nil, preferred: to.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution}, "affinity", "podAntiAffinity")
	}
}
