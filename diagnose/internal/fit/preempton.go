package fit

// PreemptOn is Preempt for one node. The Eviction has no Victims if evicting wouldn't help there.
func (t *Trial) PreemptOn(i int) Eviction {
	if !t.MayPreempt() || !t.outranksSome(t.nodes[i]) || !t.Open(i) {
		return Eviction{Node: i}
	}
	if t.scratch = t.judge(i, t.scratch[:0], false); len(t.scratch) == 0 || !Evictable(t.scratch[0]) {
		return Eviction{Node: i}
	}
	return t.evictOn(i, &budgetBook{state: t.state})
}

// Compare orders evictions as the scheduler prefers them.
func (e Eviction) Compare(other Eviction) int { return compareEvictions(e, other) }
