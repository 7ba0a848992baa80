package rollout

import (
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// daemonSet needs no search. Each pod has one node, so the rollout completes only if every node
// takes its pod. The order matters only to a quota.
type daemonSet struct {
	*board
	sc *scene
	// surges keeps a node's ready old pod until its new one is ready.
	surges bool
	rivals []*rival
	stall  Stall
	// failed lists the nodes that got no new pod.
	failed []int
	// outrun is a rival that can take a node before its new pod does.
	outrun *cluster.Pod
	// jammed is set when old pods stay because another can't be created.
	jammed bool
	// available is the fewest ready pods on the way, without a surge.
	available int
}

// post is a node that needs a new pod.
type post struct {
	node int
	old  *cluster.Pod
	// exists is set when its new pod has been made, and waits.
	exists bool
}

func (sc *scene) rollDaemonSet() {
	if sc.Strategy.Type == cluster.OnDelete {
		stuck := only(sc.old, isUnready)
		if !sc.byHand(stuck) {
			return
		}
		sc.delete(stuck)
		sc.kept, sc.old = sc.old, nil
	}
	if sc.heldBack() {
		return
	}
	keeps := byPin(sc.old) // An unfinished surge leaves two on a node, and the controller deletes one at once.
	sc.delete(only(sc.old, func(p *cluster.Pod) bool { return keeps[p.Pin] != p }))
	sc.traits = traitsOf(sc)
	rivals := sc.rivals()
	sc.playOrders(func(o order) *daemonSet { return sc.playDaemonSet(rivals, o) }).conclude()
}

func (sc *scene) playDaemonSet(rivals []*rival, o order) *daemonSet {
	g := &daemonSet{board: sc.board(sc.Model), sc: sc, rivals: rivals}
	urgent, later, nodes := g.posts()
	atOnce := scaled(sc.Strategy.MaxSurge, nodes, true)
	if g.surges = atOnce > 0; !g.surges {
		atOnce = max(scaled(sc.Strategy.MaxUnavailable, nodes, true), 1)
		g.available = max(nodes-atOnce, sc.result.MinAvailable-len(later))
	}
	o.arrange(later)
	o.reversed().arrange(urgent) // They are served from the end.
	g.play(urgent, later, atOnce)
	return g
}

// posts lists the nodes that lack a ready pod, which are served at once, and those that wait their turn.
func (g *daemonSet) posts() (urgent, later []post, nodes int) {
	olds, news := byPin(g.sc.old), byPin(slices.Concat(g.sc.current, g.sc.kept))
	for i, n := range g.trial.Nodes() {
		old, made := olds[n.Name], news[n.Name]
		if !g.trial.Open(i) {
			if old != nil {
				g.retire(old, i)
			}
			continue
		}
		switch nodes++; {
		case made != nil && isBound(made):
			g.stall.NewRunning++
		case made != nil || old == nil || !old.Ready:
			urgent = append(urgent, post{i, old, made != nil})
		default:
			later = append(later, post{i, old, false})
		}
	}
	return urgent, later, nodes
}

// byPin gives the pod that the controller keeps for each node: a bound one, and then the oldest.
func byPin(pods []*cluster.Pod) map[string]*cluster.Pod {
	pinned := make(map[string]*cluster.Pod, len(pods))
	for _, p := range pods {
		switch kept := pinned[p.Pin]; {
		case kept == nil, isBound(p) && !isBound(kept), isBound(p) == isBound(kept) && p.Created.Before(kept.Created):
			pinned[p.Pin] = p
		}
	}
	return pinned
}

func (g *daemonSet) play(urgent, later []post, atOnce int) {
	var waiting, held []post
	for _, p := range urgent {
		if p.old != nil {
			held = append(held, p)
			continue
		}
		g.race(p.node)
		waiting = append(waiting, p)
	}
	if waiting = g.serve(waiting); jams(waiting) {
		later = append(later, held...)
	} else {
		waiting, later = g.update(append(waiting, held...), later, atOnce)
	}
	g.jammed = jams(waiting) && len(later) > 0
	g.stall.OldRunning = len(later)
	for _, p := range waiting {
		if g.failed = append(g.failed, p.node); p.old != nil {
			g.stall.OldRunning++
		}
		if p.exists {
			g.stall.NewPending++
		}
	}
	g.stall.SelfBlocked = len(waiting) > 0 && !slices.ContainsFunc(waiting, func(p post) bool { return !g.servedAlone(p) })
	if g.uncreated(waiting) {
		g.stall.Hold = Quota
		_, g.stall.Limit = g.ledger.Room(g.sc.Model)
	}
}

// update replaces old pods for as long as the controller would, and returns the nodes that are left.
func (g *daemonSet) update(waiting, later []post, atOnce int) (stillWaiting, stillLater []post) {
	for i := range waiting {
		if p := &waiting[i]; g.yields(*p) {
			g.clear(p)
		}
	}
	// Only the first batch is sure to go together: later ones hang on when pods become ready.
	batch := atOnce - g.occupying(waiting)
	for waiting = g.serve(waiting); len(later) > 0 && g.ctx.Err() == nil && g.occupying(waiting) < atOnce; later = later[1:] {
		if batch--; batch < 0 && jams(waiting) {
			break
		}
		if g.uncreated(waiting) {
			waiting = g.serve(append(waiting, later[0]))
		} else {
			waiting = append(waiting, g.serve(later[:1])...)
		}
	}
	return waiting, later
}

// jams reports whether a node with no pod is refused one. The controller then gives up before it
// comes to its update, so no old pod goes.
func jams(waiting []post) bool {
	return slices.ContainsFunc(waiting, func(p post) bool { return p.old == nil && !p.exists })
}

// uncreated reports whether a quota holds back a pod, which it may admit once another old pod has gone.
func (g *daemonSet) uncreated(waiting []post) bool {
	return slices.ContainsFunc(waiting, func(p post) bool { return !p.exists })
}

// occupying counts the waiting nodes that use up maxUnavailable or maxSurge.
func (g *daemonSet) occupying(waiting []post) int {
	if !g.surges {
		return len(waiting)
	}
	return len(slices.DeleteFunc(slices.Clone(waiting), func(p post) bool { return p.old == nil }))
}

// serve gives each node its new pod, and returns those that are left without.
func (g *daemonSet) serve(posts []post) (waiting []post) {
	for _, p := range slices.Backward(posts) {
		if p.old != nil && !g.surges {
			g.clear(&p)
		}
		if !p.exists && g.admits(g.sc.Model) {
			g.charge(g.sc.Model)
			p.exists = true
		}
		if g.yields(p) {
			g.clear(&p)
		}
		if !p.exists || !g.place(p.node) {
			waiting = append(waiting, p)
		} else if g.stall.NewRunning++; p.old != nil {
			g.retire(p.old, p.node)
		}
	}
	return waiting
}

// yields reports whether an old pod goes out of turn, for not being ready. A surge first makes the new one.
func (g *daemonSet) yields(p post) bool {
	return p.old != nil && !p.old.Ready && (p.exists || !g.surges)
}

// clear takes a node's old pod away before its new one has the node.
func (g *daemonSet) clear(p *post) {
	g.retire(p.old, p.node)
	p.old = nil
	g.race(p.node)
}

func (g *daemonSet) place(i int) bool {
	if g.local && len(g.sc.Model.Claims)+len(g.sc.Model.Devices) == 0 && g.fits(g.sc.Model, i) {
		return true // No other node's verdict hangs on it, so it need not be put there.
	}
	p := g.sc.replica(i)
	spot, found := first(g.spots(p, []int{i}))
	if found {
		g.take(p, spot)
	}
	return found
}

func (g *daemonSet) retire(old *cluster.Pod, i int) {
	if g.release(old); !g.local || len(g.rivals) > 0 || !g.fits(g.sc.Model, i) {
		g.remove(old, i)
	}
}

// servedAlone reports whether a node would get its new pod if its old one went first.
func (g *daemonSet) servedAlone(p post) bool {
	if p.old == nil {
		return false
	}
	defer g.rewind(g.mark())
	g.remove(p.old, p.node)
	g.release(p.old)
	return g.fits(g.sc.Model, p.node) && (p.exists || g.admits(g.sc.Model))
}

func (g *daemonSet) conclude() {
	r := &g.sc.result
	if !g.surges {
		r.MinAvailable = min(r.MinAvailable, g.available)
	}
	r.Evicted = only(g.evicted, func(p *cluster.Pod) bool { return p.Owner != g.sc.Model.Owner })
	switch {
	case len(g.failed) > 0:
		if g.stall.Hold == NoNode {
			g.blame(&g.stall, g.sc.Model, g.failed)
		}
		r.Verdict, r.Stall, g.sc.reasons = report.Stalls, &g.stall, g.reasons()
	case g.ctx.Err() != nil:
		r.Verdict, r.Stall, r.Uncertain, r.OutOfTime = report.Stalls, &Stall{Hold: Unproved}, true, true
	case g.outrun != nil:
		g.sc.reasons = []string{outrunSentence(g.outrun)}
		g.stall.NewRunning, g.stall.NewPending = g.stall.NewRunning-1, 1
		r.Verdict, r.Stall, r.Uncertain = report.Stalls, &g.stall, true
	default:
		r.Verdict = report.Completes
	}
}

func (g *daemonSet) reasons() []string {
	var lines []string
	if more := len(g.failed) - 1; more > 0 && g.stall.Hold == NoNode {
		lines = append(lines, "Nor does it fit "+words.Count(more, "other node")+".")
	}
	if g.jammed {
		return append(lines, "A DaemonSet replaces no old pod while it can't create one.")
	}
	if g.stall.SelfBlocked {
		return append(lines, "It blocks itself: "+g.stall.held()+", and with maxSurge the old pod stays until the new one is ready.")
	}
	return lines
}
