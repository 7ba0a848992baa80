package build

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Probes are the Deployments in Large's namespace team-0 whose last replica has room on no node.
var Probes = []string{"no-room", "anti-affinity", "zone-spread"}

// Large yields the benchmarks' cluster: 30 pods to a node and to an app, 50 namespaces, and
// hostname anti-affinity on one app in twenty.
func Large(nodes int) iter.Seq[runtime.Object] {
	const replicas, probeReplicas = 30, 5
	node := func(i int) string { return fmt.Sprintf("node-%05d", i%nodes) }
	return func(yield func(runtime.Object) bool) {
		for i := range nodes {
			cores := 16
			if i < len(Probes)*probeReplicas {
				cores += 6
			}
			labels := fmt.Sprintf("%s=zone-%d eks.amazonaws.com/nodegroup=pool-%d", corev1.LabelTopologyZone, i%3, cores)
			objects := []runtime.Object{Node(node(i), fmt.Sprintf("cpu=%d memory=64Gi", cores), labels)}
			app := Pod(fmt.Sprintf("team-%d/app-%d", i%50, i), "cpu=400m memory=1Gi")
			if i%20 == 0 {
				Avoids(app.Name, corev1.LabelHostname)(app)
			}
			var homes []string
			for r := range replicas {
				homes = append(homes, node(i+r*(nodes/replicas)))
			}
			objects = append(objects, Deployment(app, homes...)...)
			if i < len(Probes) {
				rules := []Option{Priority(0), Avoids(Probes[i], corev1.LabelHostname), Spreads(Probes[i], corev1.LabelTopologyZone, "")}
				first := i * probeReplicas
				probe := Pod("team-0/"+Probes[i], "cpu=6 memory=1Gi", rules[i], Refused(""))
				objects = append(objects, Deployment(probe, node(first), node(first+1), node(first+2), node(first+3), node(first+4), "")...)
			}
			for _, obj := range objects {
				if !yield(obj) {
					return
				}
			}
		}
	}
}
