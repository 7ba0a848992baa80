package fit

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// topology numbers the values of one label on a trial's nodes, the added ones too.
type topology struct {
	t     *Trial
	key   string
	known *cluster.Topology
	// added numbers the values that only added nodes have, going on from the real ones.
	added  map[string]int32
	values []string
}

func (t *Trial) topology(key string) *topology {
	if i := slices.IndexFunc(t.topologies, func(tp *topology) bool { return tp.key == key }); i >= 0 {
		return t.topologies[i]
	}
	known := t.state.Topology(key)
	made := &topology{t: t, key: key, known: known, added: map[string]int32{}, values: slices.Clip(known.Values)}
	t.topologies = append(t.topologies, made)
	return made
}

// domain returns node i's number, or cluster.NoDomain.
func (tp *topology) domain(i int) int32 {
	if i < len(tp.known.Domains) {
		return tp.known.Domains[i]
	}
	return tp.addedDomain(i)
}

func (tp *topology) addedDomain(i int) int32 {
	value, labelled := tp.t.nodes[i].Labels[tp.key]
	if !labelled {
		return cluster.NoDomain
	}
	if id := tp.known.Domain(value); id != cluster.NoDomain {
		return id
	}
	if _, known := tp.added[value]; !known {
		tp.added[value], tp.values = int32(len(tp.values)), append(tp.values, value)
	}
	return tp.added[value]
}

// value spells a domain. It is empty for cluster.NoDomain.
func (tp *topology) value(domain int32) string {
	if domain == cluster.NoDomain {
		return ""
	}
	return tp.values[domain]
}
