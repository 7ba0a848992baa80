//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/e2e/harness"
)

const (
	rolloutApp    = "web"
	rolloutGPU    = "nvidia.com/gpu"
	rolloutUrgent = "urgent"
	rolloutTaint  = "reserved"
	// rolloutFence is the node label that keeps a case's pods on its own nodes.
	rolloutFence = "case"
)

// rolloutCase is a small, tight cluster with one workload. The same seed gives the same case.
type rolloutCase struct {
	dice      *rand.Rand
	namespace string
	nodes     []*corev1.Node
	// neighbours are bound before the workload comes, and rivals wait for a node after it.
	neighbours, rivals []*corev1.Pod
	workload           rolloutWorkload
}

type rolloutWorkload struct {
	kind               rolloutKind
	replicas           int
	recreate, parallel bool
	// terse leaves out a StatefulSet's rollingUpdate, as many charts do.
	terse              bool
	surge, unavailable intstr.IntOrString
	// millicores is its CPU request.
	millicores, gpus int
	hostPort         bool
	// These are topology keys.
	apart, together, spread string
	perRevision             bool
	quota                   corev1.ResourceList
}

func rolloutPick[T any](c *rolloutCase, choices ...T) T { return choices[c.dice.IntN(len(choices))] }

func (c *rolloutCase) chance(percent int) bool { return c.dice.IntN(100) < percent }

func newRolloutCase(seed int) *rolloutCase {
	c := &rolloutCase{dice: rand.New(rand.NewPCG(uint64(seed), 0)), namespace: fmt.Sprint("case-", seed)}
	w := &c.workload
	w.kind = rolloutPick(c, rolloutDeployment, rolloutDeployment, rolloutDeployment, rolloutStatefulSet, rolloutStatefulSet, rolloutDaemonSet)
	w.millicores, w.hostPort, w.parallel = rolloutPick(c, 500, 700, 1000, 1500), c.chance(15), c.chance(50)
	if c.chance(20) {
		w.gpus = 1
	}
	if w.kind != rolloutDaemonSet && c.chance(20) {
		w.apart = rolloutPick(c, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone)
	}
	if w.kind != rolloutDaemonSet && c.chance(30) {
		w.spread, w.perRevision = rolloutPick(c, corev1.LabelHostname, corev1.LabelTopologyZone), w.kind == rolloutDeployment && c.chance(30)
	}
	if w.kind != rolloutDaemonSet && w.apart+w.spread == "" && c.chance(15) {
		w.together = corev1.LabelTopologyZone
	}
	room := 0
	for i := range 2 + c.dice.IntN(3) {
		room += c.addNode(i)
	}
	w.replicas = min(max(room+rolloutPick(c, -3, -2, -1, -1, 0, 0, 0, 1), 1), 9)
	if w.kind == rolloutDaemonSet {
		w.replicas = len(c.nodes)
	}
	w.surge, w.unavailable = c.pace()
	w.recreate = w.kind == rolloutDeployment && c.chance(10)
	w.terse = c.chance(50)
	if c.chance(20) {
		c.rivals = append(c.rivals, c.pod("rival", rolloutPick(c, 500, 1000, 1500), ""))
	}
	if c.chance(25) {
		c.addQuota()
	}
	return c
}

// addNode returns about how many replicas the node holds.
func (c *rolloutCase) addNode(i int) int {
	w, cores, gpus := c.workload, 2+c.dice.IntN(3), 1+c.dice.IntN(3)
	node := harness.Node(fmt.Sprint(c.namespace, "-", i), fmt.Sprint(cores), "16Gi",
		map[string]string{rolloutFence: c.namespace, corev1.LabelTopologyZone: fmt.Sprint("zone-", rolloutPick(c, i, i%2))})
	node.Status.Allocatable[rolloutGPU] = *resource.NewQuantity(int64(gpus), resource.DecimalSI)
	node.Status.Capacity = node.Status.Allocatable
	c.nodes = append(c.nodes, node)
	taken := rolloutPick(c, 0, 300, 500, 1000, 1500)
	if taken > 0 {
		c.neighbours = append(c.neighbours, c.pod(fmt.Sprint("neighbour-", i), taken, node.Name))
	}
	room := (cores*1000 - taken) / w.millicores
	switch cordoned := i > 0 && c.chance(8); {
	case cordoned:
		node.Spec.Unschedulable = true
		return 0
	case i > 0 && c.chance(8):
		node.Spec.Taints = []corev1.Taint{{Key: rolloutTaint, Effect: corev1.TaintEffectNoSchedule}}
		return 0
	case w.hostPort || w.apart != "":
		return min(room, 1)
	case w.gpus > 0:
		return min(room, gpus)
	default:
		return room
	}
}

// pace gives a pair that the API server accepts for the kind.
func (c *rolloutCase) pace() (surge, unavailable intstr.IntOrString) {
	some := func() intstr.IntOrString {
		return intstr.Parse(rolloutPick(c, "1", "1", "2", "3", "10%", "25%", "25%", "50%", "100%"))
	}
	switch none := intstr.FromInt32(0); {
	case c.workload.kind == rolloutStatefulSet:
		return none, some()
	case c.workload.kind == rolloutDeployment && c.chance(50):
		return some(), some()
	case c.chance(50):
		return some(), none
	default:
		return none, some()
	}
}

// addQuota always limits pods, since that count shows when the quota's status has caught up.
func (c *rolloutCase) addQuota() {
	w := &c.workload
	pods, millicores := w.replicas+rolloutPick(c, 0, 0, 1, 2), 0
	others := slices.Concat(c.neighbours, c.rivals)
	for _, p := range others {
		millicores += int(p.Spec.Containers[0].Resources.Requests.Cpu().MilliValue())
	}
	w.quota = corev1.ResourceList{corev1.ResourcePods: resource.MustParse(fmt.Sprint(pods + len(others)))}
	if c.chance(60) {
		w.quota[corev1.ResourcePods] = resource.MustParse("100")
		w.quota[corev1.ResourceRequestsCPU] = resource.MustParse(fmt.Sprint(millicores+pods*w.millicores+rolloutPick(c, 0, 300), "m"))
	}
}

func (c *rolloutCase) podSpec(millicores int) corev1.PodSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(fmt.Sprint(millicores, "m"))}
	return corev1.PodSpec{
		NodeSelector: map[string]string{rolloutFence: c.namespace},
		Containers:   []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}}},
	}
}

func (c *rolloutCase) pod(name string, millicores int, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name}, Spec: c.podSpec(millicores)}
	pod.Spec.NodeName = node
	return pod
}

func (c *rolloutCase) template(selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	w := c.workload
	spec := c.podSpec(w.millicores)
	if w.gpus > 0 {
		spec.Containers[0].Resources.Limits = corev1.ResourceList{rolloutGPU: resource.MustParse(fmt.Sprint(w.gpus))}
	}
	if w.hostPort {
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	if w.apart != "" {
		terms := []corev1.PodAffinityTerm{{TopologyKey: w.apart, LabelSelector: selector}}
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
	if w.together != "" {
		terms := []corev1.PodAffinityTerm{{TopologyKey: w.together, LabelSelector: selector}}
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
	if w.spread != "" {
		rule := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: w.spread, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector}
		if w.perRevision {
			rule.MatchLabelKeys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
		}
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{rule}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: spec}
}

func (c *rolloutCase) object() harness.Object {
	w, meta := c.workload, metav1.ObjectMeta{Namespace: c.namespace, Name: rolloutApp}
	selector, replicas := &metav1.LabelSelector{MatchLabels: map[string]string{"app": rolloutApp}}, new(int32(w.replicas))
	switch w.kind {
	case rolloutDeployment:
		strategy := appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &w.surge, MaxUnavailable: &w.unavailable}}
		if w.recreate {
			strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: c.template(selector), Strategy: strategy}}
	case rolloutStatefulSet:
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: c.template(selector)}}
		if w.parallel {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		if w.terse {
			set.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		}
		return set
	default:
		strategy := appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: &w.surge, MaxUnavailable: &w.unavailable}}
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: c.template(selector), UpdateStrategy: strategy}}
	}
}
