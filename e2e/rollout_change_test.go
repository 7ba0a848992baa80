//go:build e2e

package e2e

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// rolloutChange is a what-if, and the same change as a patch. The plugin prints commands only for
// a change that works, so the others are made with the patch.
type rolloutChange struct {
	words []string
	// spec and pod are members of the workload's spec and of its template's, in JSON.
	spec, pod []string
	uncordon  string
}

func (ch *rolloutChange) say(format string, args ...any) {
	ch.words = append(ch.words, fmt.Sprintf(format, args...))
}

func (ch *rolloutChange) scale(replicas int) *rolloutChange {
	ch.say("replicas=%d", replicas)
	ch.spec = append(ch.spec, fmt.Sprintf(`"replicas":%d`, replicas))
	return ch
}

func (ch *rolloutChange) resize(millicores int) *rolloutChange {
	ch.say("cpu=%dm", millicores)
	ch.pod = append(ch.pod, fmt.Sprintf(`"containers":[{"name":"app","resources":{"requests":{"cpu":"%dm"}}}]`, millicores))
	return ch
}

func (ch *rolloutChange) recreate() *rolloutChange {
	ch.say("strategy=Recreate")
	ch.spec = append(ch.spec, `"strategy":{"type":"Recreate","rollingUpdate":null}`)
	return ch
}

func (ch *rolloutChange) patch() []byte {
	template := `"template":{"spec":{` + strings.Join(ch.pod, ",") + `}}`
	return []byte(`{"spec":{` + strings.Join(append(ch.spec, template), ",") + `}}`)
}

// change invents a what-if. Some go back to the first request, and so to an old revision.
func (c *rolloutCase) change() *rolloutChange {
	ch, w := &rolloutChange{}, c.workload
	if w.kind != rolloutDaemonSet && c.chance(20) {
		ch.scale(max(w.replicas+rolloutPick(c, -2, -1, 1, 2), 1))
	}
	if c.chance(35) {
		c.changeStrategy(ch)
	}
	c.changeRules(ch)
	if len(ch.words) == 0 || c.chance(75) {
		ch.resize(w.millicores * rolloutPick(c, 5, 6, 7, 8, 9, 10, 10, 11, 12, 13, 15) / 10)
	}
	return ch
}

func (c *rolloutCase) changeStrategy(ch *rolloutChange) {
	kind := c.workload.kind
	if kind == rolloutDeployment && c.chance(20) {
		ch.recreate()
		return
	}
	surge, unavailable := c.pace()
	ch.say("maxUnavailable=%s", &unavailable)
	if kind != rolloutStatefulSet {
		ch.say("maxSurge=%s", &surge)
	}
	surgeJSON, _ := surge.MarshalJSON() // It can't fail for a parsed value.
	unavailableJSON, _ := unavailable.MarshalJSON()
	field := "updateStrategy"
	if kind == rolloutDeployment {
		field = "strategy"
	}
	ch.spec = append(ch.spec, fmt.Sprintf(`%q:{"type":"RollingUpdate","rollingUpdate":{"maxSurge":%s,"maxUnavailable":%s}}`, field, surgeJSON, unavailableJSON))
}

func (c *rolloutCase) changeRules(ch *rolloutChange) {
	if c.chance(12) {
		ch.say("priority=" + rolloutUrgent)
		ch.pod = append(ch.pod, fmt.Sprintf(`"priorityClassName":%q`, rolloutUrgent))
	}
	if c.workload.apart != "" && c.chance(25) {
		ch.say("drop=podAntiAffinity")
		ch.pod = append(ch.pod, `"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":null}}`)
	}
	if node := rolloutPick(c, c.nodes...); node.Spec.Unschedulable {
		ch.say("uncordon=%s", node.Name)
		ch.uncordon = node.Name
	} else if len(node.Spec.Taints) > 0 {
		ch.say("tolerate=%s:%s", rolloutTaint, corev1.TaintEffectNoSchedule)
		ch.pod = append(ch.pod, fmt.Sprintf(`"tolerations":[{"key":%q,"operator":"Exists","effect":"NoSchedule"}]`, rolloutTaint))
	}
}
