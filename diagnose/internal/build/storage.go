package build

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Class binds late.
func Class(name, provisioner string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

// Claim asks a class for 10Gi. With a volume's name it is bound.
func Claim(name, class, volume string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class, VolumeName: volume, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: Resources("storage=10Gi")},
	}}
	if volume != "" {
		claim.Status.Phase = corev1.ClaimBound
	}
	return claim
}

// Volume is 10Gi of the driver "disk.example", for nodes with the label "key=value" if one is given.
func Volume(name, class, label string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class, Capacity: Resources("storage=10Gi"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
	}}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.example", VolumeHandle: name}
	volume.Status.Phase = corev1.VolumeAvailable
	for key, value := range Pairs(label) {
		From(volume, "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "+key+", operator: In, values: ["+value+"]}]}]}}}")
	}
	return volume
}
