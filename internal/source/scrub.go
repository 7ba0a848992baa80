package source

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptAnnotations are the prefixes of those that bear on scheduling, autoscaling or who manages an object.
var keptAnnotations = []string{
	"whypending.io/",
	"cluster-autoscaler.kubernetes.io/", "capacity.cluster-autoscaler.kubernetes.io/", "cluster.x-k8s.io/", "autoscaling.x-k8s.io/", "karpenter.sh/",
	"deployment.kubernetes.io/", "deprecated.daemonset.template.generation", "controller.kubernetes.io/", "batch.kubernetes.io/",
	"kubernetes.io/config.mirror", "kubernetes.io/config.source", "kubernetes.io/limit-ranger", "kubectl.kubernetes.io/default-container",
	"scheduler.alpha.kubernetes.io/", "resource.kubernetes.io/",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/", "storage.alpha.kubernetes.io/",
	"storageclass.kubernetes.io/", "storageclass.beta.kubernetes.io/",
	"meta.helm.sh/", "argocd.argoproj.io/tracking-id",
}

// scrub removes from an object what can hold a secret and has no bearing on an answer.
func scrub(obj object) {
	scrubMeta(obj)
	switch obj := obj.(type) {
	case *corev1.Pod:
		scrubPodSpec(&obj.Spec)
		scrubPodStatus(&obj.Status)
	case *appsv1.Deployment:
		scrubTemplate(&obj.Spec.Template)
	case *appsv1.ReplicaSet:
		scrubTemplate(&obj.Spec.Template)
	case *appsv1.DaemonSet:
		scrubTemplate(&obj.Spec.Template)
	case *appsv1.StatefulSet:
		scrubTemplate(&obj.Spec.Template)
		for i := range obj.Spec.VolumeClaimTemplates {
			scrubMeta(&obj.Spec.VolumeClaimTemplates[i])
		}
	case *batchv1.Job:
		scrubTemplate(&obj.Spec.Template)
	case *batchv1.CronJob:
		scrubMeta(&obj.Spec.JobTemplate)
		scrubTemplate(&obj.Spec.JobTemplate.Spec.Template)
	case *corev1.ReplicationController:
		if obj.Spec.Template != nil {
			scrubTemplate(obj.Spec.Template)
		}
	case *corev1.Node:
		obj.Status.Images, obj.Status.Addresses = nil, nil
	case *corev1.PersistentVolume:
		scrubPersistentVolume(&obj.Spec)
	case *storagev1.StorageClass:
		obj.Parameters, obj.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		obj.Status.AttachmentMetadata = nil
		if inline := obj.Spec.Source.InlineVolumeSpec; inline != nil {
			scrubPersistentVolume(inline)
		}
	}
}

func scrubMeta(meta metav1.Object) {
	meta.SetManagedFields(nil)
	annotations := meta.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	meta.SetAnnotations(annotations)
}

func scrubTemplate(template *corev1.PodTemplateSpec) {
	scrubMeta(template)
	scrubPodSpec(&template.Spec)
}

func scrubPodSpec(spec *corev1.PodSpec) {
	spec.EphemeralContainers, spec.HostAliases = nil, nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			// A list of what stays, so that a field added to Kubernetes later is left out.
			containers[i] = corev1.Container{
				Name: c.Name, Image: c.Image, Resources: c.Resources, Ports: c.Ports,
				RestartPolicy: c.RestartPolicy, ResizePolicy: c.ResizePolicy,
				VolumeMounts: c.VolumeMounts, VolumeDevices: c.VolumeDevices,
			}
		}
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.CSI != nil:
			volume.CSI.VolumeAttributes = nil
		case volume.FlexVolume != nil:
			volume.FlexVolume.Options = nil
		case volume.GitRepo != nil:
			volume.GitRepo.Repository = ""
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			scrubMeta(volume.Ephemeral.VolumeClaimTemplate)
		}
	}
}

// scrubPodStatus removes termination messages, which can be the tail of a container's log.
func scrubPodStatus(status *corev1.PodStatus) {
	status.EphemeralContainerStatuses = nil
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		for _, ended := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
			if ended != nil {
				ended.Message = ""
			}
		}
	}
}

// scrubPersistentVolume removes driver options, where an SMB or NFS password can stand.
func scrubPersistentVolume(spec *corev1.PersistentVolumeSpec) {
	spec.MountOptions = nil
	if spec.CSI != nil {
		spec.CSI.VolumeAttributes = nil
	}
	if spec.FlexVolume != nil {
		spec.FlexVolume.Options = nil
	}
}
