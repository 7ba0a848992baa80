package scaleup

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	maxSizeAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	capacityPrefix    = "capacity.cluster-autoscaler.kubernetes.io/"
)

// machineGroupOf follows a Cluster API node's annotations to its MachineDeployment, or returns "".
func (f *Fleet) machineGroupOf(n *cluster.Node) string {
	notes := n.Object.Annotations
	owner, namespace := notes["cluster.x-k8s.io/owner-name"], notes["cluster.x-k8s.io/cluster-namespace"]
	if namespace == "" && owner == "" {
		return ""
	}
	for _, obj := range []*unstructured.Unstructured{
		cluster.Machines.Get(f.state, namespace, notes["cluster.x-k8s.io/machine"]), cluster.MachineSets.Get(f.state, namespace, owner),
	} {
		if obj != nil {
			if name := text(obj, "metadata", "labels", clusterAPILabel); name != "" {
				return name
			}
		}
	}
	// Machines often live in another cluster. A MachineSet's name is its deployment's and a suffix.
	if i := strings.LastIndexByte(owner, '-'); i > 0 && notes["cluster.x-k8s.io/owner-kind"] == "MachineSet" {
		for _, entry := range f.status.groups {
			if strings.HasPrefix(entry.name, "MachineSet/") && strings.HasSuffix(entry.name, "/"+owner) {
				return owner
			}
		}
		return owner[:i]
	}
	return owner
}

// machineGroups lists the Cluster API objects that are marked for autoscaling.
func (f *Fleet) machineGroups() []groupStatus {
	var groups []groupStatus
	for _, kind := range []cluster.Kind[*unstructured.Unstructured]{cluster.MachineDeployments, cluster.MachineSets, cluster.MachinePools} {
		for obj := range kind.All(f.state) {
			most, err := strconv.Atoi(obj.GetAnnotations()[maxSizeAnnotation])
			if err != nil || kind == cluster.MachineSets && len(obj.GetOwnerReferences()) > 0 {
				continue // A deployment copies its annotations to its sets.
			}
			replicas, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
			name := string(kind) + "/" + obj.GetNamespace() + "/" + obj.GetName()
			groups = append(groups, groupStatus{name: name, sized: true, target: int(replicas), max: most})
		}
	}
	return groups
}

// annotatedShape reads what a Cluster API group says of its nodes for scaling from zero. It may return nil.
func (f *Fleet) annotatedShape(statusName string) *Shape {
	parts := strings.Split(statusName, "/")
	if len(parts) != 3 {
		return nil
	}
	obj := cluster.Kind[*unstructured.Unstructured](parts[0]).Get(f.state, parts[1], parts[2])
	if obj == nil {
		return nil
	}
	notes := obj.GetAnnotations()
	get := func(key string) string { return strings.TrimSpace(notes[capacityPrefix+key]) }
	shape := &Shape{Allocatable: corev1.ResourceList{}, Labels: map[string]string{}}
	gpu := corev1.ResourceName(cmp.Or(get("gpu-type"), nvidiaGPU))
	for name, key := range map[corev1.ResourceName]string{
		corev1.ResourceCPU: "cpu", corev1.ResourceMemory: "memory", corev1.ResourceEphemeralStorage: "ephemeral-disk",
		corev1.ResourcePods: "maxPods", gpu: "gpu-count",
	} {
		if amount, err := resource.ParseQuantity(get(key)); err == nil {
			shape.Allocatable[name] = amount
		}
	}
	if shape.Allocatable.Cpu().IsZero() || shape.Allocatable.Memory().IsZero() {
		return nil
	}
	for pair := range strings.SplitSeq(get("labels"), ",") {
		if key, value, found := strings.Cut(strings.TrimSpace(pair), "="); found {
			shape.Labels[key] = value
		}
	}
	for taint := range strings.SplitSeq(get("taints"), ",") {
		if pair, effect, found := strings.Cut(strings.TrimSpace(taint), ":"); found {
			key, value, _ := strings.Cut(pair, "=")
			shape.Taints = append(shape.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	if zone := text(obj, "spec", "template", "spec", "failureDomain"); zone != "" && cluster.ZoneOf(shape.Labels) == "" {
		shape.Labels[corev1.LabelTopologyZone] = zone
	}
	return shape
}

// text returns a string field, or "" where there is none.
func text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}
