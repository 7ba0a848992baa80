package fit

import (
	"slices"

	"github.com/go-logr/logr"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// limitFilter is the scheduler's NodeVolumeLimits.
type limitFilter struct {
	t      *Trial
	wanted []attachment
	// lingering lists, by node, what VolumeAttachments say is attached, even if no pod uses it now.
	lingering map[string][]string
	ofPod     map[*cluster.Pod][]attachment
}

// attachment is one CSI volume. A claim with no volume yet stands in for its handle.
type attachment struct{ driver, handle string }

func (f *limitFilter) prepare() {
	if f.lingering == nil {
		f.lingering, f.ofPod = map[string][]string{}, map[*cluster.Pod][]attachment{}
		for a := range cluster.Attachments.All(f.t.state) {
			if volume := a.Spec.Source.PersistentVolumeName; volume != nil {
				f.lingering[a.Spec.NodeName] = append(f.lingering[a.Spec.NodeName], *volume)
			}
		}
	}
	f.wanted = f.attachmentsOf(f.t.pod)
}

func (f *limitFilter) attachmentsOf(p *cluster.Pod) []attachment {
	all, known := f.ofPod[p]
	if known || len(p.Claims)+len(p.Spec.Disks) == 0 {
		return all
	}
	add := func(driver, handle string) {
		if a := (attachment{driver, handle}); !slices.Contains(all, a) {
			all = append(all, a)
		}
	}
	translator := csitranslation.New()
	for _, c := range ClaimsOf(f.t.state, p) {
		if c.Volume != nil {
			if volume, _ := asCSI(c.Volume); volume.Spec.CSI != nil {
				add(volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)
			}
		} else if c.Class != nil {
			driver, err := translator.GetCSINameFromInTreeName(c.Class.Provisioner)
			if err != nil {
				driver = c.Class.Provisioner // It is a CSI driver's name already.
			}
			add(driver, "claim "+p.Namespace+"/"+c.Name)
		}
	}
	for i := range p.Spec.Disks {
		if volume, err := translator.TranslateInTreeInlineVolumeToCSI(logr.Discard(), &p.Spec.Disks[i], p.Namespace); err == nil {
			add(volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)
		}
	}
	f.ofPod[p] = all
	return all
}

func (f *limitFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	csiNode := cluster.CSINodes.Get(f.t.state, "", n.Name)
	if csiNode == nil {
		return blockers
	}
	for _, driver := range csiNode.Spec.Drivers {
		if driver.Allocatable == nil || driver.Allocatable.Count == nil {
			continue
		}
		limit := int(*driver.Allocatable.Count)
		if n.Volumes+len(f.lingering[n.Name])+len(f.wanted) <= limit {
			continue // It would fit even if every volume were this driver's.
		}
		if needed, attached := f.tally(n, driver.Name); needed > 0 && needed+attached > limit {
			blockers = append(blockers, report.Blocker{
				Code: report.VolumeLimit, Key: driver.Name, Requested: int64(needed), Used: int64(attached), Capacity: int64(limit),
			})
		}
	}
	return blockers
}

// tally counts a driver's volumes that the pod would add to a node, and those that the node has.
func (f *limitFilter) tally(n *cluster.Node, driver string) (needed, attached int) {
	handles := map[string]bool{}
	for _, p := range n.Pods {
		for _, a := range f.attachmentsOf(p) {
			if a.driver == driver {
				handles[a.handle] = true
			}
		}
	}
	for _, a := range f.wanted {
		if a.driver == driver && !handles[a.handle] {
			needed++
		}
	}
	for _, name := range f.lingering[n.Name] {
		if v := cluster.Volumes.Get(f.t.state, "", name); v != nil && v.Spec.CSI != nil && v.Spec.CSI.Driver == driver {
			handles[v.Spec.CSI.VolumeHandle] = true
		}
	}
	return needed, len(handles)
}
