//go:build e2e

// Package bigcluster fills a control plane for the benchmark: 30 pods to a node, 30 replicas to an
// app, 50 namespaces, and hostname anti-affinity on one app in twenty. Objects go straight into
// etcd, and no controller or kubelet acts on them.
package bigcluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/whypending/whypending/e2e/harness"
)

// PodsPerNode is also the number of replicas in an app, and so the fewest nodes.
const PodsPerNode = 30

const (
	namespaces = 50
	// An ordinary node has 4 of its 16 cores unrequested.
	nodeCores, appMillicores = 16, 400
	// A probe's running replicas sit on nodes that are larger by just their size.
	probeCores, probeReplicas = 6, 5
)

// Rule is what, besides its size, limits where a pod may go.
type Rule string

// The rules.
const (
	NoRule       Rule = "no room"
	AntiAffinity Rule = "anti-affinity"
	ZoneSpread   Rule = "zone spread"
)

// Rules lists them all.
var Rules = []Rule{NoRule, AntiAffinity, ZoneSpread}

// Cluster is a filled control plane.
type Cluster struct {
	*harness.Cluster
	// Probes are Deployments whose sixth replica, once created, has room on no node.
	Probes map[Rule]*App

	nodes int
	apps  []*App
	// mould is a Running pod as the API server stored it, with its defaults and managed fields.
	mould *corev1.Pod
}

// App is a Deployment with one ReplicaSet.
type App struct {
	*appsv1.ReplicaSet
	deployment *appsv1.Deployment
	// generations counts the replacements of each replica.
	generations [PodsPerNode]int
}

// Target names the Deployment in a command.
func (a *App) Target() string { return a.Namespace + "/" + a.deployment.Name }

// Fill starts a control plane with so many nodes, and leaves its scheduler stopped.
func Fill(t testing.TB, nodes int) *Cluster {
	if nodes < PodsPerNode {
		t.Fatalf("the benchmark needs at least %d nodes", PodsPerNode)
	}
	c := &Cluster{nodes: nodes, Probes: map[Rule]*App{}}
	c.Cluster = harness.Start(t, harness.Options{NoScheduler: true, NoControllers: true, NoKubelet: true})
	for i := range namespaces {
		harness.Must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(i)}}))
	}
	c.mould = c.makeMould(t)

	// One listing after a restart costs the API server less than following every write.
	c.APIServer.Kill()
	harness.Must(t, c.Store(c.nodeObjects()...))
	harness.Must(t, c.Store(c.probeObjects()...))
	var batch []harness.Object
	for i := range nodes {
		rule := NoRule
		if i%20 == 0 {
			rule = AntiAffinity
		}
		app := c.newApp(fmt.Sprintf("app-%d", i), namespace(i), rule, PodsPerNode, appMillicores)
		c.apps, batch = append(c.apps, app), append(batch, app.deployment, app.ReplicaSet)
		for replica := range PodsPerNode {
			batch = append(batch, c.replica(i, replica))
		}
		if len(batch) > 2000 || i == nodes-1 {
			harness.Must(t, c.Store(batch...))
			batch = nil
		}
	}
	c.APIServer.Start()
	c.APIServer.WaitReady()
	harness.Eventually(t, "the API server's cache of pods", func() error {
		_, err := c.Client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		return err
	})
	return c
}

func namespace(i int) string { return fmt.Sprintf("team-%d", i%namespaces) }
func nodeName(i int) string  { return fmt.Sprintf("node-%05d", i) }

func stamp(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.UID, meta.CreationTimestamp, meta.Generation = uuid.NewUUID(), metav1.Now(), 1
	return meta
}

func (c *Cluster) makeMould(t testing.TB) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "mould"},
		Spec:       corev1.PodSpec{NodeName: nodeName(0), Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
	harness.MarkRunning(pod)
	harness.Must(t, c.Create(t.Context(), pod))
	harness.Must(t, c.Discard(pod))
	return pod
}

func (c *Cluster) nodeObjects() (nodes []harness.Object) {
	for i := range c.nodes {
		cores := nodeCores
		if i < len(Rules)*probeReplicas {
			cores += probeCores
		}
		node := harness.Node(nodeName(i), fmt.Sprint(cores), "64Gi", map[string]string{
			corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", i%3), corev1.LabelInstanceTypeStable: fmt.Sprintf("standard-%d", cores),
			"eks.amazonaws.com/nodegroup": fmt.Sprintf("pool-%d", cores),
		})
		node.ObjectMeta = stamp(node.ObjectMeta)
		nodes = append(nodes, node)
	}
	return nodes
}

func (c *Cluster) probeObjects() (objects []harness.Object) {
	for i, rule := range Rules {
		app := c.newApp(fmt.Sprintf("probe-%d", i), namespace(0), rule, probeReplicas+1, probeCores*1000)
		c.Probes[rule], objects = app, append(objects, app.deployment, app.ReplicaSet)
		for replica := range probeReplicas {
			objects = append(objects, c.running(app, fmt.Sprint(replica), i*probeReplicas+replica))
		}
	}
	return objects
}

func (c *Cluster) newApp(name, namespace string, rule Rule, replicas int32, millicores int64) *App {
	labels := map[string]string{"app": name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	spec := *c.mould.Spec.DeepCopy()
	spec.NodeName = ""
	spec.Containers[0].Resources.Requests = corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(millicores, resource.DecimalSI), corev1.ResourceMemory: resource.MustParse("1Gi"),
	}
	switch rule {
	case AntiAffinity:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		}}
	case ZoneSpread:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{LabelSelector: selector, TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule},
		}
	}
	deployment := &appsv1.Deployment{
		ObjectMeta: stamp(metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{"deployment.kubernetes.io/revision": "1"}}),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: selector,
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
	hash := fmt.Sprintf("%010x", rand.Int64N(1<<40))
	labels = maps.Clone(labels)
	labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	return &App{deployment: deployment, ReplicaSet: &appsv1.ReplicaSet{
		ObjectMeta: stamp(metav1.ObjectMeta{
			Namespace: namespace, Name: name + "-" + hash, Labels: labels, Annotations: deployment.Annotations,
			OwnerReferences: ownedBy(deployment, "Deployment"),
		}),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}}
}

func ownedBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

// Pod is a replica as its controller would submit it. It shares its spec with the App.
func (a *App) Pod(suffix string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: a.Namespace, Name: a.Name + "-" + suffix, GenerateName: a.Name + "-",
			Labels: a.Labels, OwnerReferences: ownedBy(a, "ReplicaSet"),
		},
		Spec: a.Spec.Template.Spec,
	}
}

func (c *Cluster) running(app *App, suffix string, node int) *corev1.Pod {
	pod := app.Pod(suffix)
	pod.ObjectMeta = stamp(pod.ObjectMeta)
	pod.Spec.NodeName, pod.ManagedFields, pod.Status = nodeName(node), c.mould.ManagedFields, c.mould.Status
	return pod
}

// replica places an app's pods a stride apart, which gives every node the same number.
func (c *Cluster) replica(app, replica int) *corev1.Pod {
	suffix := fmt.Sprintf("%d-%d", replica, c.apps[app].generations[replica])
	return c.running(c.apps[app], suffix, (app+replica*(c.nodes/PodsPerNode))%c.nodes)
}
