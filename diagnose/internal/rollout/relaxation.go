package rollout

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// relaxation is a stand-in for the new pod whose room can be counted, since one more pod never
// makes room for another. Every spread but one becomes the fixed cap that it is at worst; that one,
// and the replicas' affinity for each other, are lifted and need a proof of their own.
type relaxation struct {
	pod    *cluster.Pod
	lifted *spread
	// cell is the topology key within which replicas share their room. It is empty for the node.
	cell string
}

// relaxations lists the stand-ins that are worth a try, the cheapest first.
func (t *traits) relaxations(model *cluster.Pod) []relaxation {
	if t.tangled || len(t.together) > 0 && len(t.spreads) > 0 {
		return nil
	}
	var lifts []*spread
	if wide := slices.IndexFunc(t.spreads, func(s spread) bool { return !isHostname(s.key) }); wide >= 0 {
		lifts = []*spread{&t.spreads[wide]}
	} else if lifts = []*spread{nil}; len(t.spreads) > 0 {
		lifts = append(lifts, &t.spreads[0])
	}
	var all []relaxation
	for _, lifted := range lifts {
		if cell, ok := t.cellBeside(lifted); ok {
			all = append(all, relaxation{t.relax(model, lifted), lifted, cell})
		}
	}
	return all
}

// cellBeside finds the one key that bounds the replicas' shared room, which must not cut across
// the domains that are counted one by one.
func (t *traits) cellBeside(lifted *spread) (string, bool) {
	keys := slices.Clone(t.apart)
	for i := range t.spreads {
		if s := &t.spreads[i]; s != lifted && !isHostname(s.key) {
			keys = append(keys, s.key)
		}
	}
	if len(keys) == 0 {
		return "", !t.exclusive || lifted == nil && len(t.together) == 0
	}
	several := slices.ContainsFunc(keys, func(key string) bool { return key != keys[0] })
	return keys[0], !several && !t.exclusive && len(t.together) == 0 && (lifted == nil || lifted.key == keys[0])
}

func (t *traits) relax(model *cluster.Pod, lifted *spread) *cluster.Pod {
	if len(t.spreads)+len(t.together) == 0 {
		return model
	}
	return model.Edited(func(spec *corev1.PodSpec) {
		for i, s := range t.spreads {
			if c := &spec.TopologySpreadConstraints[s.declared]; &t.spreads[i] == lifted {
				c.MaxSkew = math.MaxInt32 / 2
			} else {
				c.MinDomains = ptr.To[int32](math.MaxInt32) // With too few domains, the minimum counts as 0.
			}
		}
		if len(t.together) > 0 {
			spec.Affinity.PodAffinity = nil
		}
	})
}
