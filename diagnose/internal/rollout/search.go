package rollout

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// How much work a search may do. Ruling out a stall earns Completes, so it gets far more than
// asking whether a stall that was found could be missed.
const (
	proofWork = 600_000
	doubtWork = 10_000
)

// unbounded is more than any count of work or pods, and safe to add to.
const unbounded = math.MaxInt / 4

// game is a controller's rollout, played on a board.
type game interface {
	// proved reports whether counting room shows that every way ends well. It may fail to.
	proved() (completes, untroubled bool)
	// begin sets the board up for the first move.
	begin() *board
	// moves yields all that can happen next, the style's choice first.
	moves(st style) iter.Seq[move]
	finished() bool
	// stall describes a position that is not finished and has no moves. Certain means that every way stalls.
	stall() (stall *Stall, certain bool)
	// fewest is the fewest replicas that were available up to this position.
	fewest() int
}

type move func()

// style is how one run makes the choices that the controller and the scheduler leave open.
type style struct {
	// luck is negative to free the least room and let contenders in first, and positive for the opposite.
	luck int
	// dice, when set, chooses at random.
	dice *rand.Rand
}

var (
	likely  = style{}
	unlucky = style{luck: -1}
	lucky   = style{luck: +1}
)

// inTurn joins the kinds of move in the style's order.
func (st style) inTurn(contenders iter.Seq[move], others ...iter.Seq[move]) iter.Seq[move] {
	kinds := slices.Insert(others, 0, contenders)
	if st.luck > 0 {
		kinds = append(kinds[1:], contenders)
	}
	if st.dice != nil {
		st.dice.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	}
	return func(yield func(move) bool) {
		for _, kind := range kinds {
			for m := range kind {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// search plays a game in many ways, and notes how they end.
type search struct {
	game
	board        *board
	start, limit int
	seen         map[uint64]bool

	completes, cut bool
	stalled        *Stall
	certain        bool
}

// settle finds a game's verdict.
func (sc *scene) settle(g game) {
	if sc.heldBack() {
		return
	}
	sc.traits = traitsOf(sc)
	r := &sc.result
	proved, untroubled := g.proved()
	if proved && untroubled {
		r.Verdict, r.MinAvailable = report.Completes, g.fewest()
		return
	}
	s := &search{game: g, board: g.begin(), limit: unbounded}
	s.start = s.board.mark()
	s.run(likely)
	r.MinAvailable = g.fewest()
	r.Evicted = only(s.board.evicted, func(p *cluster.Pod) bool { return p.UID != "" && !slices.Contains(sc.Pods, p) })
	likelyStalls := s.stalled != nil
	exhaustive := s.certain || likelyStalls && sc.opts.StopAtStall || proved && s.completes || s.explore()

	r.OutOfTime = sc.ctx.Err() != nil && !exhaustive
	if s.stalled == nil && exhaustive {
		r.Verdict = report.Completes
		return
	}
	r.Verdict, r.Stall, r.Uncertain = report.Stalls, s.stalled, s.completes || !likelyStalls
	if r.Stall == nil {
		r.Stall = &Stall{Hold: Unproved}
	}
}

// explore looks for the ending that the likely run didn't have. It reports whether that is decided.
func (s *search) explore() bool {
	const randomRuns = 8
	contrary, work := unlucky, proofWork
	if s.stalled != nil {
		contrary, work = lucky, doubtWork
	}
	// However large the workload, there is room for one more run like the first.
	s.limit = 3*s.board.work + work
	s.run(contrary)
	s.limit = s.board.work + work/4
	dice := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // The same question must get the same answer.
	for range randomRuns {
		s.run(style{dice: dice})
	}
	s.limit, s.cut, s.seen = s.board.work+work, false, map[uint64]bool{}
	s.board.rewind(s.start)
	s.visit(contrary)
	return s.decided() || !s.cut
}

func (s *search) decided() bool { return s.completes && s.stalled != nil }

func (s *search) mustStop() bool {
	s.cut = s.cut || s.board.work > s.limit || s.board.ctx.Err() != nil
	return s.cut || s.decided()
}

// run plays once to the end, and leaves the board there.
func (s *search) run(st style) {
	s.board.rewind(s.start)
	for s.cut = false; !s.mustStop(); {
		if st.dice != nil {
			s.board.cursor = st.dice.IntN(len(s.board.all) + 1)
		}
		next, found := first(s.moves(st))
		if !found || s.finished() {
			s.noteEnding()
			return
		}
		next()
	}
}

// visit tries every move from a position, depth first.
func (s *search) visit(st style) {
	if s.seen[s.board.hash] {
		return
	}
	s.seen[s.board.hash] = true
	mark, ended := s.board.mark(), true
	if !s.finished() {
		for next := range s.moves(st) {
			if ended = false; s.mustStop() {
				return
			}
			next()
			s.visit(st)
			s.board.rewind(mark)
		}
	}
	if ended {
		s.noteEnding()
	}
}

func (s *search) noteEnding() {
	switch {
	case s.finished():
		s.completes = true
	case s.board.ctx.Err() != nil:
		s.cut = true // Moves may have been passed over.
	case s.stalled == nil:
		s.stalled, s.certain = s.stall()
	}
}
