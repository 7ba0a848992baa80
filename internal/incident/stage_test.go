package incident

import (
	"cmp"
	"context"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/internal/config"
)

// due is long enough for a sweep to find a stuck workload and for its alert to go out.
const due = 2*time.Minute + 10*time.Second

// stage runs real loops on a fake clock.
type stage struct {
	*world
	t      *testing.T
	config *config.Config
	bus    *memoryBus
	slack  *channel
	// poster, if set, stands in Slack's place.
	poster Poster
	// uid is the cluster of the replicas that start next.
	uid types.UID
}

type replica struct {
	*Loop
	// stop is SIGTERM. After kill, nothing more reaches the store.
	stop, kill func()
}

func timeline(t *testing.T, play func(*stage)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &stage{
			world: &world{}, t: t, config: config.Default(), slack: &channel{},
			bus: &memoryBus{records: map[string]bus.Record{}, signals: make(chan bus.Signal, 100)},
		}
		s.config.Slack.Channel = "#ops"
		play(s)
	})
}

func (s *stage) start() replica {
	life, kill := context.WithCancel(context.Background())
	ctx, stop := context.WithCancel(life)
	uid := s.uid
	loop := New(Parts{
		ClusterUID: func() types.UID { return uid },
		Config:     s.config, Snapshot: s.snapshot, Fresh: s.fresh, Signals: s.bus, Store: mortalStore{s.bus, life},
		Poster: cmp.Or[Poster](s.poster, s.slack), Log: slog.New(slog.DiscardHandler), Now: time.Now,
	})
	done := make(chan struct{})
	go func() { loop.Run(ctx); close(done) }()
	r := replica{Loop: loop, kill: kill, stop: func() { stop(); <-done }}
	s.t.Cleanup(r.stop)
	s.wait(time.Second)
	return r
}

func (s *stage) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *stage) signal(kind bus.Kind, pod string) {
	s.bus.signals <- bus.Signal{Kind: kind, Object: bus.Object{Kind: "Pod", Namespace: "shop", Name: pod}}
}

// after waits, and then requires Slack to show one message for each pattern, in order.
func (s *stage) after(d time.Duration, patterns ...string) {
	s.t.Helper()
	s.wait(d)
	got := s.slack.read()
	matches := len(got) == len(patterns)
	for i := 0; matches && i < len(got); i++ {
		matches = regexp.MustCompile(patterns[i]).MatchString(got[i])
	}
	if !matches {
		s.t.Fatalf("Slack shows:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(patterns, "\n"))
	}
}

func (s *stage) topLevel() (lines []string) {
	for _, line := range s.slack.read() {
		if !strings.HasPrefix(line, "↳") {
			lines = append(lines, line)
		}
	}
	return lines
}

const (
	anAlert    = "^#ops 🔴 .*shop/web"
	itsDetails = "^↳ Why shop/web"
	isResolved = "^#ops ✅ .*shop/web: Resolved"
)

// alerted starts a replica and plays up to the first alert, for the workload "web".
func (s *stage) alerted() replica {
	s.t.Helper()
	r := s.start()
	s.stick("web", "cpu")
	s.after(due, anAlert, itsDetails)
	return r
}
