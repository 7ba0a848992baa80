package cluster

import (
	"cmp"
	"iter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// OwnerKinds are the controllers that the model knows.
var OwnerKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet", "ReplicationController"}

// Owner is a built-in controller's object.
type Owner struct {
	Ref
	Namespace           string
	UID                 types.UID
	Created             time.Time
	Controller          Ref
	Labels, Annotations *Labels
	// Replicas is how many pods it wants now. A DaemonSet's comes from its status.
	Replicas int
	// Template is its pod before admission: no defaults, and nothing injected.
	Template *Pod
	Strategy Strategy
	// Revision is a Deployment's or ReplicaSet's revision, a StatefulSet's update revision,
	// or a DaemonSet's template generation.
	Revision string
	// Updated counts a DaemonSet's pods of its present template. It is 0 while its status lags.
	Updated int
	// ClaimTemplates and FirstOrdinal are a StatefulSet's.
	ClaimTemplates []*corev1.PersistentVolumeClaim
	FirstOrdinal   int
	// Failure is the message of a ReplicaFailure condition, which began at FailedSince.
	Failure     string
	FailedSince time.Time
	// End is set once a Job's outcome is settled.
	End JobEnd
}

// JobEnd is when a Job ended. Failure is the condition's reason, and empty for a success.
type JobEnd struct {
	At      time.Time
	Failure string
}

// StrategyType says how a controller replaces its pods.
type StrategyType string

// The strategies. An owner that never replaces pods has none.
const (
	RollingUpdate StrategyType = "RollingUpdate"
	Recreate      StrategyType = "Recreate"
	OnDelete      StrategyType = "OnDelete"
)

// Strategy is an owner's update strategy, with defaults filled in.
type Strategy struct {
	Type                     StrategyType
	MaxUnavailable, MaxSurge intstr.IntOrString
	// Partition and Parallel are a StatefulSet's; Paused is a Deployment's.
	Partition        int
	Parallel, Paused bool
	// Unpartitioned marks a StatefulSet's RollingUpdate that lacks its rollingUpdate field. The
	// controller then makes a pod that someone deletes from the old template again.
	Unpartitioned bool
}

// NewOwner reduces a controller's object. It returns nil for any other.
func NewOwner(obj runtime.Object) *Owner {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return deploymentOwner(o)
	case *appsv1.ReplicaSet:
		return replicaSetOwner(o)
	case *appsv1.StatefulSet:
		return statefulSetOwner(o)
	case *appsv1.DaemonSet:
		return daemonSetOwner(o)
	case *batchv1.Job:
		job := newOwner("Job", o, &o.Spec.Template, jobWants(&o.Spec, &o.Status))
		job.End = jobEnd(&o.Status)
		return job
	case *batchv1.CronJob:
		job := &o.Spec.JobTemplate.Spec
		return newOwner("CronJob", o, &job.Template, jobWants(job, &batchv1.JobStatus{}))
	case *corev1.ReplicationController:
		return newOwner("ReplicationController", o, new(ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{})), ptr.Deref(o.Spec.Replicas, 1))
	default:
		return nil
	}
}

func newOwner(kind string, meta metav1.Object, template *corev1.PodTemplateSpec, replicas int32) *Owner {
	o := &Owner{
		Ref: Ref{kind, meta.GetName()}, Namespace: shared(meta.GetNamespace()), UID: meta.GetUID(),
		Created: meta.GetCreationTimestamp().Time, Controller: controllerOf(meta), Replicas: max(int(replicas), 0),
		Labels: NewLabels("", meta.GetLabels()), Annotations: NewLabels("", keptAnnotations(meta.GetAnnotations())),
		Template: NewPod(&corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: meta.GetNamespace(), Name: meta.GetName(), Labels: template.Labels, Annotations: template.Annotations,
		}}),
	}
	o.Template.Owner, o.Template.Wait = o.Ref, nil
	o.Revision = o.Annotations.Get("deployment.kubernetes.io/revision")
	if meta.GetDeletionTimestamp() != nil {
		o.Replicas = 0
	}
	return o
}

func deploymentOwner(d *appsv1.Deployment) *Owner {
	o := newOwner("Deployment", d, &d.Spec.Template, ptr.Deref(d.Spec.Replicas, 1))
	rolling, quarter := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	o.Strategy = Strategy{
		Type: strategyType(d.Spec.Strategy.Type), Paused: d.Spec.Paused,
		MaxUnavailable: ptr.Deref(rolling.MaxUnavailable, quarter), MaxSurge: ptr.Deref(rolling.MaxSurge, quarter),
	}
	return o
}

func replicaSetOwner(rs *appsv1.ReplicaSet) *Owner {
	o := newOwner("ReplicaSet", rs, &rs.Spec.Template, ptr.Deref(rs.Spec.Replicas, 1))
	for _, c := range rs.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
			o.Failure, o.FailedSince = c.Message, c.LastTransitionTime.Time
		}
	}
	return o
}

func statefulSetOwner(set *appsv1.StatefulSet) *Owner {
	o := newOwner("StatefulSet", set, &set.Spec.Template, ptr.Deref(set.Spec.Replicas, 1))
	rolling := ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	o.Strategy = Strategy{
		Type: strategyType(set.Spec.UpdateStrategy.Type), MaxUnavailable: ptr.Deref(rolling.MaxUnavailable, intstr.FromInt32(1)),
		Partition: int(ptr.Deref(rolling.Partition, 0)), Parallel: set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement,
		Unpartitioned: set.Spec.UpdateStrategy == appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
	}
	o.Revision = set.Status.UpdateRevision
	o.FirstOrdinal = int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	for i := range set.Spec.VolumeClaimTemplates {
		t := &set.Spec.VolumeClaimTemplates[i]
		o.ClaimTemplates = append(o.ClaimTemplates, &corev1.PersistentVolumeClaim{ObjectMeta: reduceMeta(t), Spec: *t.Spec.DeepCopy()})
	}
	return o
}

func daemonSetOwner(ds *appsv1.DaemonSet) *Owner {
	o := newOwner("DaemonSet", ds, &ds.Spec.Template, ds.Status.DesiredNumberScheduled)
	rolling := ptr.Deref(ds.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	o.Strategy = Strategy{
		Type:           strategyType(ds.Spec.UpdateStrategy.Type),
		MaxUnavailable: ptr.Deref(rolling.MaxUnavailable, intstr.FromInt32(1)), MaxSurge: ptr.Deref(rolling.MaxSurge, intstr.FromInt32(0)),
	}
	o.Revision = ds.Annotations[appsv1.DeprecatedTemplateGeneration]
	if ds.Status.ObservedGeneration == ds.Generation {
		o.Updated = int(ds.Status.UpdatedNumberScheduled)
	}
	return o
}

func strategyType[S ~string](name S) StrategyType {
	if name == "" {
		return RollingUpdate
	}
	return StrategyType(name)
}

// jobEnd also reads FailureTarget, which comes as the pods are deleted and well before Failed.
func jobEnd(status *batchv1.JobStatus) JobEnd {
	for _, c := range status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			return JobEnd{c.LastTransitionTime.Time, cmp.Or(c.Reason, string(batchv1.JobFailed))}
		case c.Type == batchv1.JobComplete:
			return JobEnd{At: c.LastTransitionTime.Time}
		}
	}
	return JobEnd{}
}

func jobWants(spec *batchv1.JobSpec, status *batchv1.JobStatus) int32 {
	for _, c := range status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return 0
		}
	}
	parallelism := ptr.Deref(spec.Parallelism, 1)
	switch {
	case ptr.Deref(spec.Suspend, false):
		return 0
	case spec.Completions != nil:
		return min(parallelism, *spec.Completions-status.Succeeded)
	case status.Succeeded > 0:
		return status.Active // A work queue starts no more pods after its first success.
	default:
		return parallelism
	}
}

// Owner returns a controller's object, or nil.
func (s *State) Owner(namespace string, ref Ref) *Owner {
	return Kind[*Owner](ref.Kind).Get(s, namespace, ref.Name)
}

// Children yields the owners that an object controls, such as a Deployment's ReplicaSets.
func (s *State) Children(namespace string, parent Ref) iter.Seq[*Owner] {
	return run(s.children, &Owner{Namespace: namespace, Controller: parent}, func(o *Owner) bool {
		return o.Namespace == namespace && o.Controller == parent
	})
}

// SetOwner adds a controller's object or replaces it.
func (s *State) SetOwner(o *Owner) {
	s.put(entry{o.Kind, o.Namespace, o.Name, o})
	if o.Controller != (Ref{}) {
		s.children.Set(o)
	}
}
