//go:build e2e

package e2e

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/e2e/harness"
)

// rolloutTraps are surprises of the real controllers that random cases seldom meet.
var rolloutTraps = map[string]func(*rolloutRun){
	"statefulset-without-partition": func(r *rolloutRun) {
		r.workload.kind, r.workload.terse, r.workload.millicores = rolloutStatefulSet, true, 1200
		r.create()
		r.expect(new(rolloutChange).resize(500), claimStalls, false)
		if !r.fix() {
			r.t.Error("it was not fixed")
		}
	},
	"recreate-with-other-replicas": func(r *rolloutRun) {
		r.create()
		r.expect(new(rolloutChange).resize(900), claimStalls, false)
		r.expect(new(rolloutChange).recreate().scale(2), claimStalls, false)
	},
	"rollback-with-no-new-pod": func(r *rolloutRun) {
		r.workload.quota = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("3")}
		r.create()
		r.expect(new(rolloutChange).resize(900), claimStalls, false)
		r.expect(new(rolloutChange).resize(1000), claimMayStall, true)
	},
	"daemonset-rollback": func(r *rolloutRun) {
		r.workload.kind, r.workload.replicas = rolloutDaemonSet, 1
		r.workload.quota = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
		r.create()
		r.expect(new(rolloutChange).resize(900), claimStalls, false)
		r.expect(new(rolloutChange).resize(1000), claimMayStall, true)
		if rollout := r.ask(r.objects(), nil).Rollout; rollout != "" {
			r.t.Errorf("its pod is current, and we said %q", rollout)
		}
	},
	"recreate-with-a-rival": func(r *rolloutRun) {
		r.rivals = append(r.rivals, r.pod("rival", 3000, ""))
		r.create()
		if claim, _ := r.try(new(rolloutChange).recreate().resize(400)); claim != claimMayStall {
			r.t.Errorf("we said %q", claim)
		}
	},
	"daemonset-short-of-quota": func(r *rolloutRun) {
		r.workload = rolloutWorkload{kind: rolloutDaemonSet, replicas: 2, millicores: 1000, unavailable: intstr.FromInt32(2)}
		r.workload.quota = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("100"), corev1.ResourceRequestsCPU: resource.MustParse("1500m")}
		r.nodes = append(r.nodes, harness.Node(r.namespace+"-2", "3", "16Gi", map[string]string{rolloutFence: r.namespace}))
		r.create()
		r.expect(new(rolloutChange).resize(700), claimStalls, false)
		r.expect(new(rolloutChange).resize(500), claimCompletes, true)
	},
	"rollback": func(r *rolloutRun) {
		r.create()
		r.expect(new(rolloutChange).resize(900), claimStalls, false)
		r.expect(new(rolloutChange).resize(1000), claimMayStall, true)
	},
}

// newTrapCase is a Deployment of three replicas that fill their node, and may only surge.
func newTrapCase(name string) *rolloutCase {
	c := &rolloutCase{namespace: name, workload: rolloutWorkload{kind: rolloutDeployment, replicas: 3, millicores: 1000, surge: intstr.FromInt32(1)}}
	c.nodes = append(c.nodes, harness.Node(name, "3", "16Gi", map[string]string{rolloutFence: name}))
	return c
}

func (r *rolloutRun) expect(change *rolloutChange, claim rolloutClaim, finished bool) {
	r.t.Helper()
	if said, did := r.try(change); said != claim || did != finished {
		r.t.Fatalf("%v: we said %q and finished is %v, want %q and %v", change.words, said, did, claim, finished)
	}
}
