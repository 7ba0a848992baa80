//go:build e2e

// Package randomcluster invents small, crowded clusters in which every scheduler filter matters.
// The same seed and features give the same cluster.
package randomcluster

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/e2e/harness"
)

// Cluster is what to create, in this order.
type Cluster struct {
	// Objects are nodes, storage, devices, budgets, and pods that are bound or nominated.
	Objects []harness.Object
	// Probes are the unbound pods to judge.
	Probes []*corev1.Pod
	// Owned holds, by probe name, the claims of its ephemeral volumes, which need the probe's UID.
	Owned map[string][]*corev1.PersistentVolumeClaim
}

// Resources names what a Cluster can hold.
var Resources = []string{
	"nodes", "pods", "poddisruptionbudgets", "persistentvolumes", "persistentvolumeclaims", "storageclasses", "csinodes",
	"csidrivers", "csistoragecapacities", "volumeattachments", "resourceclaims", "resourceslices", "deviceclasses",
}

var (
	namespaces = []string{"red", "green", "blue"}
	apps       = []string{"web", "db", "cache", "queue"}
	zones      = []string{"a", "b", "c"}
	priorities = []int32{-10, 0, 0, 100, 1000}
)

// Namespaces must exist before any Cluster is created.
func Namespaces() (list []*corev1.Namespace) {
	for i, name := range namespaces {
		list = append(list, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"tier": []string{"prod", "dev", "prod"}[i]},
		}})
	}
	return list
}

type generator struct {
	*rand.Rand
	Cluster
	// minor is the Kubernetes version. The API server drops the fields that it doesn't know; what
	// an older scheduler would silently ignore must be left out here.
	minor int
	nodes []*corev1.Node
	// claims and deviceClaims name, by namespace, what a pod may share with others.
	claims, deviceClaims map[string][]string
	// exclusive says of each ReadWriteOncePod claim and host port whether a bound pod has it.
	exclusive map[string]bool
	// freeDevices are those that no claim holds yet.
	freeDevices []device
	serial      int
}

// New invents a cluster for Kubernetes 1.minor.
func New(seed uint64, minor, probes int) Cluster {
	g := &generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), minor: minor,
		claims: map[string][]string{}, deviceClaims: map[string][]string{}, exclusive: map[string]bool{},
	}
	g.Owned = map[string][]*corev1.PersistentVolumeClaim{}
	for i := range g.between(2, 9) {
		g.addNode(fmt.Sprintf("n%d", i))
	}
	g.addStorage()
	g.addDevices()
	for range len(g.nodes) * g.between(1, 4) {
		g.add(g.boundPod())
	}
	for range pick(g, 0, 0, 1, 3) {
		g.add(g.nominatedPod())
	}
	for range g.between(0, 5) {
		g.add(g.budget())
	}
	for range probes {
		g.Probes = append(g.Probes, g.probe())
	}
	return g.Cluster
}

func (g *generator) add(obj harness.Object)    { g.Objects = append(g.Objects, obj) }
func (g *generator) chance(percent int) bool   { return g.IntN(100) < percent }
func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some returns between one and most values.
func some[T any](g *generator, most int, value func() T) (list []T) {
	for range pick(g, 1, g.between(1, most)) {
		list = append(list, value())
	}
	return list
}

func (g *generator) name(prefix string) string {
	g.serial++
	return fmt.Sprintf("%s-%d", prefix, g.serial)
}

func (g *generator) meta(prefix, namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: g.name(prefix), Namespace: namespace}
}

// moment never repeats, because the scheduler breaks ties between victims by chance.
func (g *generator) moment() *metav1.Time {
	g.serial++
	return new(metav1.NewTime(time.Date(2025, 1, g.between(1, 28), 0, 0, g.serial, 0, time.UTC)))
}

func (g *generator) budget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: g.meta("budget", pick(g, namespaces...)),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: g.podSelector(), MaxUnavailable: new(intstr.FromInt32(1))},
		Status:     policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: pick[int32](g, 0, 0, 1, 2)},
	}
}
