package rollout

import (
	"context"
	"hash/maphash"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/quota"
)

// Work is counted in runs of the filters on one node, so that a limit on it gives the same answer
// on any machine.
const (
	shiftWork   = 10
	preemptWork = 100
)

// board is the cluster as a game has left it. Every change can be taken back.
type board struct {
	ctx   context.Context
	trial *fit.Trial
	// mirrors are the trials of other waiting pods, which must see each change too.
	mirrors []*fit.Trial
	ledger  *quota.Ledger
	// all lists every node's index.
	all []int

	// refusals remembers, by node, a verdict that stands until a pod leaves that node.
	refusals []refusal
	local    bool
	preempts bool
	terse    bool
	cursor   int
	evicted  []*cluster.Pod

	journal []func()
	// hash is equal for positions that differ only in the order of moves, or in which of two like pods moved.
	hash uint64
	work int
}

type refusal int8

const (
	untried refusal = iota
	refused
	refusedDespitePreemption
)

var hashSeed = maphash.MakeSeed()

// board returns the one for the Model or for a relaxation of it, at the start of the game.
func (sc *scene) board(pod *cluster.Pod) *board {
	b := sc.boards[pod.Spec]
	if b == nil {
		b = &board{ctx: sc.ctx, trial: sc.trial(pod), ledger: sc.ledger(), terse: sc.opts.StopAtStall}
		b.all, b.refusals = make([]int, len(b.trial.Nodes())), make([]refusal, len(b.trial.Nodes()))
		for i := range b.all {
			b.all[i] = i
		}
		b.local = sc.traits.local() && (sc.Owner == nil || len(sc.Owner.ClaimTemplates) == 0)
		b.preempts = sc.opts.Preempt && b.trial.MayPreempt()
		sc.boards[pod.Spec] = b
	}
	b.rewind(0)
	return b
}

func (b *board) mark() int { return len(b.journal) }

func (b *board) rewind(mark int) {
	for i := len(b.journal) - 1; i >= mark; i-- {
		b.journal[i]()
	}
	b.journal = b.journal[:mark]
}

// assign changes a part of a game's position that follows from the rest.
func assign[T any](b *board, field *T, value T) {
	before := *field
	*field = value
	b.journal = append(b.journal, func() { *field = before })
}

// record is assign for a part that tells positions apart.
func record[T comparable](b *board, field *T, value T) {
	type entry struct {
		field *T
		value T
	}
	assign(b, &b.hash, b.hash+maphash.Comparable(hashSeed, entry{field, value})-maphash.Comparable(hashSeed, entry{field, *field}))
	assign(b, field, value)
}

func (b *board) add(p *cluster.Pod, i int) {
	b.shift(p, i, true)
	b.journal = append(b.journal, func() { b.shift(p, i, false) })
}

// remove takes a pod off a node, and reports whether it was still there.
func (b *board) remove(p *cluster.Pod, i int) bool {
	before := b.trial.Nodes()[i]
	if b.trial.Remove(p, i); b.trial.Nodes()[i] == before {
		return false
	}
	b.echo(p, i, false)
	b.journal = append(b.journal, func() { b.shift(p, i, true) })
	return true
}

func (b *board) shift(p *cluster.Pod, i int, arrives bool) {
	apply(b.trial, p, i, arrives)
	b.echo(p, i, arrives)
}

// echo passes on a change that the main trial has had.
func (b *board) echo(p *cluster.Pod, i int, arrives bool) {
	for _, t := range b.mirrors {
		apply(t, p, i, arrives)
	}
	type seat struct {
		spec     *cluster.Spec
		requests *cluster.Resources
		owner    cluster.Ref
		ready    bool
		cost     string
		node     int
	}
	hash := maphash.Comparable(hashSeed, seat{p.Spec, p.Requests, p.Owner, p.Ready, p.Annotations.Get(deletionCost), i})
	if b.work += shiftWork; !arrives {
		b.refusals[i], hash = untried, -hash
		if b.local && len(wideRepulsion(b.trial.State(), b.trial.Pod(), p)) > 0 {
			clear(b.refusals) // It had closed other nodes too.
		}
	}
	b.hash += hash
}

func apply(t *fit.Trial, p *cluster.Pod, i int, arrives bool) {
	if arrives {
		t.Add(p, i)
	} else {
		t.Remove(p, i)
	}
}

// charge and release change what the quotas count.
func (b *board) charge(p *cluster.Pod) {
	b.ledger.Add(p)
	b.journal = append(b.journal, func() { b.ledger.Remove(p) })
}

func (b *board) release(p *cluster.Pod) {
	b.ledger.Remove(p)
	b.journal = append(b.journal, func() { b.ledger.Add(p) })
}

func (b *board) admits(p *cluster.Pod) bool {
	room, _ := b.ledger.Room(p)
	return room > 0
}

// use puts a replica on trial, unless it is no different from the one that is.
func use(t *fit.Trial, p *cluster.Pod) {
	if on := t.Pod(); on != p && len(p.Claims)+len(p.Devices)+len(on.Claims) > 0 {
		t.Use(p)
	}
}
