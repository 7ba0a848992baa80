package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// volumeFilter is the scheduler's VolumeBinding.
type volumeFilter struct {
	t      *Trial
	claims []Claim
	bound  []boundClaim
	// late claims come smallest first, the order in which the scheduler matches them.
	late []*Claim
	// faults stop the pod on every node.
	faults []report.Blocker

	supplies map[string]*supply
	// promised holds, by claim name, what pods that the trial added were given.
	promised map[string]promise
	taken    map[string]*corev1.PersistentVolume
}

type boundClaim struct {
	*Claim
	affinity nodeTerms
	// For a volume of an in-tree plugin, translated replaces affinity on the nodes that have migrated.
	plugin     string
	translated nodeTerms
}

func newBoundClaim(c *Claim) boundClaim {
	bound := boundClaim{Claim: c, affinity: volumeAffinity(c.Volume)}
	if translated, plugin := asCSI(c.Volume); plugin != "" {
		bound.plugin, bound.translated = plugin, volumeAffinity(translated)
	}
	return bound
}

// promise is an existing volume or, when that is nil, one to be provisioned for the node.
type promise struct {
	to     *cluster.Pod
	node   string
	volume *corev1.PersistentVolume
}

func (f *volumeFilter) prepare() {
	f.claims, f.bound, f.late, f.faults = ClaimsOf(f.t.state, f.t.pod), nil, nil, nil
	for i := range f.claims {
		switch c := &f.claims[i]; {
		case c.Fault != "":
			f.faults = append(f.faults, noVolume(c, c.Fault))
		case c.State == Bound && c.Volume == nil:
			f.faults = append(f.faults, noVolume(c, "is bound to volume "+c.Object.Spec.VolumeName+", which doesn't exist"))
		case c.State == Bound:
			f.bound = append(f.bound, newBoundClaim(c))
		case c.State == Late:
			f.late = append(f.late, c)
		}
	}
	slices.SortStableFunc(f.late, func(a, b *Claim) int {
		return a.Object.Spec.Resources.Requests.Storage().Cmp(*b.Object.Spec.Resources.Requests.Storage())
	})
}

// Claims describes the claims of the pod on trial.
func (t *Trial) Claims() []Claim { return t.volumes.claims }

func noVolume(c *Claim, why string) report.Blocker {
	return report.Blocker{Code: report.NoVolume, Key: c.Name, Wants: why}
}

func volumeAffinity(volume *corev1.PersistentVolume) nodeTerms {
	if volume.Spec.NodeAffinity == nil {
		return nil
	}
	return compileTerms(volume.Spec.NodeAffinity.Required)
}

func (f *volumeFilter) check(i int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	for _, c := range f.bound {
		if c.plugin != "" && migrated(cluster.CSINodes.Get(f.t.state, "", n.Name), c.plugin) {
			c.affinity = c.translated
		}
		if rule := c.affinity.failedAt(f.t, i); rule != nil {
			blockers = append(blockers, report.Blocker{Code: report.VolumeNodeAffinity, Key: c.Name, Value: rule.valueAt(f.t, i), Wants: rule.text})
		}
	}
	blockers = append(blockers, f.faults...)
	if len(f.late) > 0 {
		_, blockers = f.bind(n, blockers)
	}
	return blockers
}

// bind finds each late claim a volume on the node, or says why it can't.
func (f *volumeFilter) bind(n *cluster.Node, blockers []report.Blocker) (map[string]promise, []report.Blocker) {
	found := map[string]promise{}
	for _, c := range f.late {
		p, promised := f.promised[c.Name]
		if promised {
			if !p.reaches(c, n) {
				blockers = append(blockers, noVolume(c, "is taken by another replica on "+p.node))
			}
			continue
		}
		volume, why := f.supplyOf(c).serve(c, n, f.taken)
		if why != "" {
			blockers = append(blockers, noVolume(c, why))
			continue
		}
		found[c.Name] = promise{f.t.pod, n.Name, volume}
		if volume != nil {
			f.taken[volume.Name] = volume
			defer delete(f.taken, volume.Name) // Only this pod's other claims must see it as taken.
		}
	}
	return found, blockers
}

// reaches says whether replicas that share a claim can also use it from another node. Where a new
// volume will be reachable can't be known, so one that a single node may write stays with that node.
func (p promise) reaches(c *Claim, n *cluster.Node) bool {
	if p.volume != nil {
		return volumeAffinity(p.volume).failed(n) == nil
	}
	modes := c.Object.Spec.AccessModes
	return p.node == n.Name || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

func (f *volumeFilter) supplyOf(c *Claim) *supply {
	if f.supplies == nil {
		f.supplies, f.promised, f.taken = map[string]*supply{}, map[string]promise{}, map[string]*corev1.PersistentVolume{}
	}
	name := volumehelpers.GetPersistentVolumeClaimClass(c.Object)
	if f.supplies[name] == nil {
		f.supplies[name] = newSupply(f.t.state, c.Class)
	}
	return f.supplies[name]
}

func (f *volumeFilter) take(i int) {
	found, _ := f.bind(f.t.nodes[i], nil)
	for name, p := range found {
		if f.promised[name] = p; p.volume != nil {
			f.taken[p.volume.Name] = p.volume
		}
	}
}

func (f *volumeFilter) release(pod *cluster.Pod) {
	maps.DeleteFunc(f.promised, func(_ string, p promise) bool {
		if p.to == pod && p.volume != nil {
			delete(f.taken, p.volume.Name)
		}
		return p.to == pod
	})
}
