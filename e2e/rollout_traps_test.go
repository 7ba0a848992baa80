//go:build e2e

package e2e

import (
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
