package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

// traits are the ways in which a replica on one node bears on a replica on another.
type traits struct {
	// apart lists the topology keys, other than the host name, over which replicas repel each other.
	apart []string
	// onePerNode is set when a port or anti-affinity keeps two new pods off one node.
	onePerNode bool
	// exclusive is set when replicas on any nodes compete for one claim or one pool of devices.
	exclusive bool
	// spreads are the hard constraints that count the new pods themselves.
	spreads []spread
	// together are the affinity terms, when the new pods satisfy them for each other.
	together []cluster.Term
	// tangled is set when room hangs on the order of placement in a way that no count captures.
	tangled bool
	// attached names a shared ReadWriteOnce claim, whose volume only one node can attach.
	attached string
}

type spread struct {
	// declared is its place in the spec, and enforced its place in Trial.Spreads.
	declared, enforced int
	key                string
	selector           labels.Selector
}

func traitsOf(sc *scene) traits {
	t := traits{onePerNode: len(sc.Model.Spec.Ports) > 0}
	spec, olds := sc.Model.Spec.Decode(), samples(sc.old)
	t.readRepulsion(sc, olds)
	t.readAttraction(sc, spec, olds)
	t.readSpreads(sc.Model, spec)
	t.readClaims(sc)
	t.exclusive = t.exclusive || len(sc.Model.Devices) > 0 && hasRemoteDevices(sc.state)
	return t
}

// local reports whether what a node accepts hangs only on the pods of that node.
func (t *traits) local() bool {
	return len(t.apart)+len(t.spreads)+len(t.together) == 0 && !t.exclusive && !t.tangled
}

// samples picks one pod for each spec and set of labels.
func samples(pods []*cluster.Pod) []*cluster.Pod {
	type kind struct {
		spec   *cluster.Spec
		labels *cluster.Labels
	}
	const most = 64 // A StatefulSet's pods differ in their labels, though in none that a term would name.
	seen := map[kind]bool{}
	specs := map[*cluster.Spec]bool{}
	return only(pods, func(p *cluster.Pod) bool {
		fresh := !specs[p.Spec] || len(seen) < most && !seen[kind{p.Spec, p.Labels}]
		seen[kind{p.Spec, p.Labels}], specs[p.Spec] = true, true
		return fresh
	})
}

// repulsion lists the topology keys over which either of two pods repels the other.
func repulsion(state *cluster.State, a, b *cluster.Pod) []string {
	var keys []string
	for _, pair := range [...][2]*cluster.Pod{{a, b}, {b, a}} {
		for i := range pair[0].Spec.AntiAffinity {
			if term := &pair[0].Spec.AntiAffinity[i]; term.Matches(state, pair[0].Namespace, pair[1]) {
				keys = append(keys, term.TopologyKey)
			}
		}
	}
	return keys
}

// wideRepulsion leaves out the host name.
func wideRepulsion(state *cluster.State, a, b *cluster.Pod) []string {
	return slices.DeleteFunc(repulsion(state, a, b), isHostname)
}

func (t *traits) readRepulsion(sc *scene, olds []*cluster.Pod) {
	keys := repulsion(sc.state, sc.Model, sc.Model)
	t.onePerNode = t.onePerNode || len(keys) > 0
	for _, p := range olds {
		keys = append(keys, repulsion(sc.state, sc.Model, p)...)
	}
	slices.Sort(keys)
	t.apart = slices.DeleteFunc(slices.Compact(keys), isHostname)
}

func isHostname(key string) bool { return key == corev1.LabelHostname }

func (t *traits) readAttraction(sc *scene, spec *corev1.PodSpec, olds []*cluster.Pod) {
	if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
		return
	}
	terms := cluster.Terms(spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	attracts := func(p *cluster.Pod) bool { return len(terms) > 0 && matchesAll(sc, terms, p) }
	if attracts(sc.Model) {
		t.together = terms
	} else if slices.ContainsFunc(olds, attracts) {
		t.tangled = true
	}
}

func matchesAll(sc *scene, terms []cluster.Term, p *cluster.Pod) bool {
	return !slices.ContainsFunc(terms, func(term cluster.Term) bool { return !term.Matches(sc.state, sc.Namespace, p) })
}

func (t *traits) readSpreads(model *cluster.Pod, spec *corev1.PodSpec) {
	enforced := 0
	for declared, c := range spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.ScheduleAnyway {
			continue
		}
		same := labels.Set{}
		for _, key := range c.MatchLabelKeys {
			if value, found := model.Labels.Lookup(key); found {
				same[key] = value
			}
		}
		requirements, _ := labels.SelectorFromValidatedSet(same).Requirements()
		if selector := cluster.Selector(c.LabelSelector).Add(requirements...); !selector.Empty() && selector.Matches(model.Labels) {
			t.spreads = append(t.spreads, spread{declared, enforced, c.TopologyKey, selector})
		}
		enforced++
	}
}

// readClaims looks at the claims that all replicas share.
func (t *traits) readClaims(sc *scene) {
	for i, c := range fit.ClaimsOf(sc.state, sc.Model) {
		if c.Object == nil || sc.Model.Claims[i].Template != nil {
			continue
		}
		modes := c.Object.Spec.AccessModes
		switch {
		case slices.Contains(modes, corev1.ReadWriteOncePod):
			t.exclusive = true
		case slices.Contains(modes, corev1.ReadWriteMany), slices.Contains(modes, corev1.ReadOnlyMany):
		case c.State == fit.Late:
			t.tangled = t.tangled || sc.Desired > 1
		case c.Volume != nil && attaches(sc.state, c.Volume) && !readyOnSeveralNodes(sc.Pods):
			t.attached = c.Name
		}
	}
}

func attaches(state *cluster.State, v *corev1.PersistentVolume) bool {
	if csi := v.Spec.CSI; csi != nil {
		driver := cluster.CSIDrivers.Get(state, "", csi.Driver)
		return driver == nil || ptr.Deref(driver.Spec.AttachRequired, true)
	}
	return v.Spec.AWSElasticBlockStore != nil || v.Spec.GCEPersistentDisk != nil || v.Spec.AzureDisk != nil ||
		v.Spec.Cinder != nil || v.Spec.VsphereVolume != nil || v.Spec.RBD != nil || v.Spec.ISCSI != nil || v.Spec.FC != nil
}

func readyOnSeveralNodes(pods []*cluster.Pod) bool {
	ready := only(pods, isReady)
	return slices.ContainsFunc(ready, func(p *cluster.Pod) bool { return p.Node != ready[0].Node })
}

func hasRemoteDevices(state *cluster.State) bool {
	for slice := range cluster.DeviceSlices.All(state) {
		if ptr.Deref(slice.Spec.NodeName, "") == "" {
			return true
		}
	}
	return false
}
