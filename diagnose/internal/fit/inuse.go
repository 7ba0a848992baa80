package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// inUseFilter is the scheduler's VolumeRestrictions: ReadWriteOncePod claims, and inline disks.
type inUseFilter struct {
	t         *Trial
	exclusive []string
	// users lists, by claim name, the pods of the namespace that have a node. It is built when first needed.
	users map[string][]*cluster.Pod
}

func (f *inUseFilter) prepare() {
	f.exclusive = nil
	for _, c := range f.t.volumes.claims {
		if c.Object != nil && slices.Contains(c.Object.Spec.AccessModes, corev1.ReadWriteOncePod) {
			f.exclusive = append(f.exclusive, c.Name)
		}
	}
	if len(f.exclusive) == 0 || f.users != nil {
		return
	}
	f.users = map[string][]*cluster.Pod{}
	for i, n := range f.t.nodes {
		for j := 0; n.Volumes > 0 && j < len(n.Pods); j++ {
			f.count(n.Pods[j], i, +1)
		}
	}
}

// idle reports that the pod has no disk of a kind that can conflict, and no claim that is in use.
func (f *inUseFilter) idle() bool {
	return !slices.ContainsFunc(f.exclusive, func(name string) bool { return len(f.users[name]) > 0 }) &&
		!slices.ContainsFunc(f.t.pod.Spec.Disks, func(v corev1.Volume) bool {
			return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
		})
}

func (f *inUseFilter) count(p *cluster.Pod, _, delta int) {
	if f.users == nil || p.Namespace != f.t.pod.Namespace {
		return
	}
	for _, c := range p.Claims {
		if delta > 0 {
			f.users[c.Name] = append(f.users[c.Name], p)
		} else {
			f.users[c.Name] = slices.DeleteFunc(f.users[c.Name], func(user *cluster.Pod) bool { return user == p })
		}
	}
}

func (f *inUseFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	for i := range f.t.pod.Spec.Disks {
		disk := &f.t.pod.Spec.Disks[i]
		for _, p := range n.Pods {
			if slices.ContainsFunc(p.Spec.Disks, func(held corev1.Volume) bool { return disksConflict(disk, &held) }) {
				blockers = append(blockers, report.Blocker{Code: report.VolumeInUse, Key: disk.Name, Wants: "disk", Pod: p.Key})
				break
			}
		}
	}
	for _, name := range f.exclusive {
		if users := f.users[name]; len(users) > 0 {
			blockers = append(blockers, report.Blocker{Code: report.VolumeInUse, Key: name, Wants: "ReadWriteOncePod claim", Pod: users[0].Key})
		}
	}
	return blockers
}

func disksConflict(a, b *corev1.Volume) bool {
	switch {
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		x, y := a.GCEPersistentDisk, b.GCEPersistentDisk
		return x.PDName == y.PDName && (!x.ReadOnly || !y.ReadOnly)
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		x, y := a.RBD, b.RBD
		sameCluster := slices.ContainsFunc(x.CephMonitors, func(m string) bool { return slices.Contains(y.CephMonitors, m) })
		return sameCluster && x.RBDPool == y.RBDPool && x.RBDImage == y.RBDImage && (!x.ReadOnly || !y.ReadOnly)
	default:
		return false
	}
}
