package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// ClaimState is how far a pod's claim has got.
type ClaimState int

// The states of a claim.
const (
	// Bound has its volume.
	Bound ClaimState = iota
	// Late binds once a node is chosen.
	Late
	// Future doesn't exist yet, and will be provisioned as soon as it does.
	Future
	// Unbound must bind before any node is considered.
	Unbound
	// Missing is absent, lost or being deleted.
	Missing
	// Unseen is one that we may not read.
	Unseen
)

// Claim is one of a pod's claims as the cluster has it.
type Claim struct {
	Name  string
	State ClaimState
	// Fault says what is wrong with an Unbound or Missing claim, to follow "claim NAME".
	Fault  string
	Object *corev1.PersistentVolumeClaim
	// Class is nil when the claim names none, or one that doesn't exist.
	Class  *storagev1.StorageClass
	Volume *corev1.PersistentVolume
}

// Cause is the code for a claim that stops the pod on every node, or "".
func (c *Claim) Cause() report.Code {
	switch c.State {
	case Missing:
		return report.MissingClaim
	case Unbound:
		return report.UnboundClaim
	default:
		return ""
	}
}

// ClaimsOf looks up a pod's claims.
func ClaimsOf(state *cluster.State, pod *cluster.Pod) []Claim {
	claims := make([]Claim, len(pod.Claims))
	for i, ref := range pod.Claims {
		c := &claims[i]
		c.Name, c.Object = ref.Name, cluster.Claims.Get(state, pod.Namespace, ref.Name)
		planned := c.Object == nil && ref.Template != nil && pod.Wait == nil
		if planned {
			c.Object = planClaim(state, pod.Namespace, ref)
		}
		if c.Object != nil {
			c.Class = cluster.StorageClasses.Get(state, "", volumehelpers.GetPersistentVolumeClaimClass(c.Object))
			c.Volume = cluster.Volumes.Get(state, "", c.Object.Spec.VolumeName)
		}
		c.State, c.Fault = c.classify(state, planned)
		if ref.Ephemeral != "" && pod.UID != "" && c.Object != nil && !planned && !ownedBy(c.Object, pod) {
			c.State, c.Fault = Missing, "belongs to another pod"
		}
	}
	return claims
}

func (c *Claim) classify(state *cluster.State, planned bool) (ClaimState, string) {
	unreadable := func(kind string) bool { return state.Unreadable(kind) != "" }
	switch {
	case c.Object == nil && unreadable(string(cluster.Claims)):
		return Unseen, ""
	case c.Object == nil:
		return Missing, "doesn't exist"
	case c.Object.DeletionTimestamp != nil:
		return Missing, "is being deleted"
	case c.Object.Status.Phase == corev1.ClaimLost:
		return Missing, "has lost its volume " + c.Object.Spec.VolumeName
	case isBound(c.Object) && c.Volume == nil && unreadable(string(cluster.Volumes)):
		return Unseen, ""
	case isBound(c.Object):
		return Bound, ""
	case c.Class == nil && unreadable(string(cluster.StorageClasses)):
		return Unseen, ""
	case c.Object.Spec.VolumeName == "" && c.Class != nil && ptr.Deref(c.Class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return Late, ""
	case planned && canProvision(c.Class):
		return Future, ""
	default:
		return Unbound, "is not bound"
	}
}

func isBound(claim *corev1.PersistentVolumeClaim) bool {
	_, completed := claim.Annotations[volumehelpers.AnnBindCompleted]
	return claim.Spec.VolumeName != "" && (completed || claim.Status.Phase == corev1.ClaimBound)
}

func canProvision(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != "" && class.Provisioner != volumehelpers.NotSupportedProvisioner
}

func ownedBy(claim *corev1.PersistentVolumeClaim, pod *cluster.Pod) bool {
	for _, owner := range claim.OwnerReferences {
		if owner.UID == pod.UID {
			return true
		}
	}
	return false
}

// planClaim makes the claim that a controller would create, with the class that admission would give it.
func planClaim(state *cluster.State, namespace string, ref cluster.Claim) *corev1.PersistentVolumeClaim {
	claim := ref.Template.DeepCopy()
	claim.Namespace, claim.Name = namespace, ref.Name
	if class := DefaultClass(state); class != nil && !volumehelpers.PersistentVolumeClaimHasClass(claim) {
		claim.Spec.StorageClassName = &class.Name
	}
	return claim
}

// DefaultClass returns the newest StorageClass that is marked as the default, or nil.
func DefaultClass(state *cluster.State) *storagev1.StorageClass {
	var newest *storagev1.StorageClass
	for class := range cluster.StorageClasses.All(state) {
		marks := []string{class.Annotations["storageclass.kubernetes.io/is-default-class"], class.Annotations["storageclass.beta.kubernetes.io/is-default-class"]}
		if slices.Contains(marks, "true") && (newest == nil || class.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = class
		}
	}
	return newest
}
