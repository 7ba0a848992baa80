package fit

import (
	"cmp"
	"slices"
)

// Spread is the state of one spread constraint.
type Spread struct {
	Key, Selector       string
	MaxSkew, MinDomains int
	// Domains come emptiest first.
	Domains []Domain
}

// Domain is one value of a topology key that a constraint counts.
type Domain struct {
	Value string
	Pods  int
	// Nodes are indexes into the trial.
	Nodes []int
}

// Spreads describes each constraint that can refuse a node.
func (t *Trial) Spreads() []Spread {
	var spreads []Spread
	for _, c := range t.spread.constraints {
		domains := c.countedDomains()
		slices.SortFunc(domains, func(a, b Domain) int { return cmp.Or(a.Pods-b.Pods, cmp.Compare(a.Value, b.Value)) })
		spreads = append(spreads, Spread{c.key, c.selector.String(), c.maxSkew, c.minDomains, domains})
	}
	return spreads
}

func (c *constraint) countedDomains() []Domain {
	sizes := make([]int, len(c.domains))
	for i, counts := range c.counts {
		if counts {
			sizes[c.domain(i)]++
		}
	}
	domains, arena := make([]Domain, len(c.domains)), make([]int, len(c.counts))
	for id, size := range sizes {
		domains[id], arena = Domain{c.values[id], c.domains[id].pods, arena[:0:size]}, arena[size:]
	}
	for i, counts := range c.counts {
		if counts {
			d := &domains[c.domain(i)]
			d.Nodes = append(d.Nodes, i)
		}
	}
	return slices.DeleteFunc(domains, func(d Domain) bool { return len(d.Nodes) == 0 })
}
