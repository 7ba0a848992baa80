//go:build e2e

package randomcluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// diskDriver has attach limits, and takes over the in-tree EBS volumes.
	diskDriver = "ebs.csi.aws.com"
	// poolDriver publishes its capacity.
	poolDriver = "pool.example.com"
)

var lateClasses = []string{"anywhere", "zonal", "pool", "local"}

func (g *generator) addStorage() {
	g.addClass("immediate", diskDriver).VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	g.addClass("anywhere", pick(g, diskDriver, diskDriver, "kubernetes.io/aws-ebs"))
	g.addClass("zonal", diskDriver).AllowedTopologies = []corev1.TopologySelectorTerm{
		{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: g.someZones()}}},
		{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "disk", Values: []string{"ssd"}}}},
	}[:g.between(1, 2)]
	g.addClass("pool", poolDriver)
	g.addClass("local", "kubernetes.io/no-provisioner")
	g.add(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: poolDriver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(g.chance(85))}})
	for _, node := range g.nodes {
		g.addNodeStorage(node.Name)
	}
	for range 14 {
		namespace := pick(g, "red", pick(g, namespaces...))
		g.claims[namespace] = append(g.claims[namespace], g.addClaim(g.meta("claim", namespace)).Name)
	}
}

func (g *generator) addClass(name, provisioner string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	g.add(class)
	return class
}

func (g *generator) addNodeStorage(node string) {
	if g.chance(80) {
		g.add(g.csiNode(node))
	}
	if g.chance(60) {
		capacity := &storagev1.CSIStorageCapacity{
			ObjectMeta: g.meta("capacity", "red"), StorageClassName: "pool", Capacity: new(g.quantity("0", "5Gi", "10Gi", "100Gi")),
			NodeTopology: pick(g,
				&metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}},
				pick(g, nil, &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: pick(g, zones...)}})),
		}
		if g.chance(30) {
			capacity.MaximumVolumeSize = new(g.quantity("1Gi", "20Gi"))
		}
		g.add(capacity)
	}
	for range pick(g, 0, 1, 2) {
		g.addFreeVolume(node)
	}
}

func (g *generator) csiNode(name string) *storagev1.CSINode {
	node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if g.chance(70) {
		node.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"}
	}
	for _, name := range []string{diskDriver, poolDriver} {
		driver := storagev1.CSINodeDriver{Name: name, NodeID: "id"}
		if g.chance(75) {
			driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(pick[int32](g, 0, 1, 2, 2, 3, 25))}
		}
		node.Spec.Drivers = append(node.Spec.Drivers, driver)
	}
	return node
}

func (g *generator) accessModes() []corev1.PersistentVolumeAccessMode {
	return []corev1.PersistentVolumeAccessMode{pick(g, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod)}
}

func (g *generator) addVolume(class string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: g.meta("volume", ""), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class, AccessModes: g.accessModes(),
		Capacity: corev1.ResourceList{corev1.ResourceStorage: g.quantity("5Gi", "10Gi", "50Gi")},
	}}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: pick(g, diskDriver, diskDriver, poolDriver), VolumeHandle: volume.Name}
	g.add(volume)
	return volume
}

// addFreeVolume adds one that a late-binding claim may take.
func (g *generator) addFreeVolume(node string) {
	volume := g.addVolume(pick(g, "local", "local", "local", "pool", "zonal"))
	volume.Labels = map[string]string{"speed": pick(g, "fast", "slow")}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelHostname, node)}
	volume.Status.Phase = pick(g, corev1.VolumeAvailable, corev1.VolumeAvailable, corev1.VolumeAvailable, corev1.VolumeReleased)
	if g.chance(10) {
		volume.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	}
}

func (g *generator) claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(pick(g, lateClasses...)), AccessModes: g.accessModes(),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: g.quantity("1Gi", "5Gi", "10Gi", "20Gi")}},
	}
}

func (g *generator) addClaim(meta metav1.ObjectMeta) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: g.claimSpec()}
	if claim.Spec.AccessModes[0] == corev1.ReadWriteOncePod {
		g.exclusive[claim.Name] = false
	}
	switch {
	case g.chance(55):
		g.bind(claim)
	case g.chance(15):
		claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": g.nodeName()}
	case g.chance(12):
		claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"speed": "fast"}}
	case g.chance(10):
		reserved := g.addVolume(*claim.Spec.StorageClassName)
		reserved.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
		reserved.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelTopologyZone, g.someZones()...)}
		reserved.Status.Phase = corev1.VolumeAvailable
	}
	g.add(claim)
	return claim
}

func (g *generator) bind(claim *corev1.PersistentVolumeClaim) {
	volume := g.addVolume(*claim.Spec.StorageClassName)
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	volume.Status.Phase, claim.Status.Phase = corev1.VolumeBound, corev1.ClaimBound
	claim.Spec.VolumeName, claim.Annotations = volume.Name, map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	if g.chance(15) {
		volume.Spec.CSI, volume.Spec.AWSElasticBlockStore = nil, &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + volume.Name}
	}
	switch g.IntN(6) {
	case 0, 1:
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelTopologyZone, g.someZones()...)}
	case 2:
		volume.Labels = map[string]string{pick(g, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone): strings.Join(g.someZones(), "__")}
	case 3:
		volume.Labels = map[string]string{pick(g, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion): "east"}
	}
	if volume.Spec.CSI != nil && g.minor >= 32 && g.chance(25) {
		g.add(&storagev1.VolumeAttachment{ObjectMeta: g.meta("attachment", ""), Spec: storagev1.VolumeAttachmentSpec{
			Attacher: volume.Spec.CSI.Driver, NodeName: g.nodeName(), Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
		}})
	}
}

func (g *generator) mount(pod *corev1.Pod, source corev1.VolumeSource) string {
	name := g.name("v")
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	return name
}

func (g *generator) mountClaim(pod *corev1.Pod, claim string) {
	g.mount(pod, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}})
}

func (g *generator) mountClaims(pod *corev1.Pod) {
	if shared := g.claims[pod.Namespace]; len(shared) > 0 {
		claims := some(g, 3, func() string { return pick(g, shared...) })
		slices.Sort(claims)
		for _, claim := range slices.Compact(claims) {
			g.mountClaim(pod, claim)
		}
	}
}

// keepClaimsExclusive takes from a bound pod the ReadWriteOncePod claims that another one has,
// since no scheduler would have placed both.
func (g *generator) keepClaimsExclusive(pod *corev1.Pod) {
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		if v.PersistentVolumeClaim == nil {
			return false
		}
		taken, exclusive := g.exclusive[v.PersistentVolumeClaim.ClaimName]
		if exclusive {
			g.exclusive[v.PersistentVolumeClaim.ClaimName] = true
		}
		return taken
	})
}

// mountDisk names a disk in the pod itself, which only readers may share.
func (g *generator) mountDisk(pod *corev1.Pod) {
	g.mount(pod, pick(g,
		corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: pick(g, "vol-1", "vol-2"), ReadOnly: g.chance(50)}},
		corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: "storage.example", IQN: "iqn.2020-01.com.example:disk", ReadOnly: g.chance(50)}}))
}

// mountEphemeral sometimes leaves the claim uncreated, or owned by nobody.
func (g *generator) mountEphemeral(pod *corev1.Pod) {
	spec := g.claimSpec()
	volume := g.mount(pod, corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: spec}}})
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: pod.Name + "-" + volume, Namespace: pod.Namespace}, Spec: spec}
	switch {
	case g.chance(85):
		g.Owned[pod.Name] = append(g.Owned[pod.Name], claim)
	case g.chance(50):
		g.add(claim)
	}
}

func (g *generator) mountBrokenClaim(pod *corev1.Pod) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: g.meta("broken", pod.Namespace), Spec: g.claimSpec()}
	g.mountClaim(pod, claim.Name)
	switch g.IntN(4) {
	case 0:
		return
	case 1:
		claim.Finalizers, claim.DeletionTimestamp = []string{"kubernetes.io/pvc-protection"}, g.moment()
	default:
		claim.Spec.StorageClassName = pick(g, nil, new("immediate"))
	}
	g.add(claim)
}
