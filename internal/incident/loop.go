package incident

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
)

// Snapshot is what the loop reads of a diagnose.Snapshot.
type Snapshot interface {
	Stuck() []diagnose.Status
	Status(diagnose.Workload) diagnose.Status
	Owner(kind, namespace, name string, uid types.UID) (diagnose.Workload, bool)
	Explain(context.Context, diagnose.Workload, diagnose.Options) (*diagnose.Report, error)
	GroupShapes(diagnose.AutoscalerSettings) []diagnose.GroupShape
}

// Signals is what the loop uses of a bus.Bus.
type Signals interface {
	Publish(context.Context, bus.Signal) error
	Consume(ctx context.Context, cluster string, handle func(context.Context, bus.Signal) error)
	Lag(ctx context.Context, cluster string) (int, error)
}

// Parts are a Loop's surroundings. All are needed.
type Parts struct {
	Config   *config.Config
	Snapshot func() Snapshot
	// Fresh returns nil while snapshots can be trusted.
	Fresh func() error
	// ClusterUID is empty when it isn't known.
	ClusterUID func() types.UID
	Signals    Signals
	Store      Store
	Poster     Poster
	Log        *slog.Logger
	Now        func() time.Time
}

// Loop keeps Slack in step with one cluster. Any number may run, and one at a time leads.
type Loop struct {
	Parts
	metrics *metrics
	me      *candidate
	shapes  atomic.Pointer[[]diagnose.GroupShape]
	// leading is the ledger while this replica leads.
	leading atomic.Pointer[ledger]
}

// New returns a loop that has not started.
func New(parts Parts) *Loop {
	l := &Loop{Parts: parts, metrics: newMetrics(), me: newCandidate(parts.Store, parts.ClusterUID)}
	l.shapes.Store(new([]diagnose.GroupShape))
	return l
}

// Options gives the engine's options for now, with the node groups that were seen earlier.
func (l *Loop) Options() diagnose.Options {
	options := l.Config.Options(l.Now())
	options.Autoscaler.Remembered = *l.shapes.Load()
	return options
}

// OwnsName returns nil unless another cluster on this NATS has the same name, and had it first.
func (l *Loop) OwnsName() error {
	if l.me.hasNamesake() {
		return fmt.Errorf("two clusters on this NATS are named %q, so one of them gets no alerts or answers. Give each its own cluster.name", l.Config.Cluster.Name)
	}
	return nil
}

// staleLimit is how long a leader sits out a stale cache before it lets another replica try.
const staleLimit = 15 * time.Second

var errStale = errors.New("the cache is stale")

// Run competes for the lease and leads while it holds it. When ctx ends it finishes the call to
// Slack that is under way, records it, and hands the lease on.
func (l *Loop) Run(ctx context.Context) {
	defer l.observe()()
	var records *ledger
	var shapesRead time.Time
	for wait := time.Duration(0); pause(ctx, wait); wait = pollInterval {
		if time.Since(shapesRead) > time.Minute && l.readShapes(ctx) {
			shapesRead = time.Now()
		}
		if l.Fresh() != nil {
			continue
		}
		wasForeign := l.me.foreign
		won, unbroken, err := l.me.acquire(ctx)
		if l.me.foreign && !wasForeign {
			l.Log.Warn("another cluster last used this cluster.name; alerts wait until it has been silent for a while", "wait", namesakeTime.String())
		}
		if l.me.holder != l.me.id || won && !unbroken {
			records = nil
		}
		if won {
			records, err = l.lead(ctx, records)
			if ctx.Err() == nil {
				l.Log.Warn("stopped leading", "error", err)
			}
		} else if err != nil {
			l.Log.Debug("could not read the lease", "error", err)
		}
	}
}

// readShapes serves a replica that doesn't lead, since it answers questions too.
func (l *Loop) readShapes(ctx context.Context) bool {
	record, err := l.Store.Get(ctx, memoryKey)
	if d, _ := decodeDocument(record.Value); d.Memory != nil { // The leader reports a bad record.
		l.shapes.Store(d.Memory.shapes())
	}
	return err == nil
}

// lead runs one term, and returns the ledger for the next with the reason why this one ended.
func (l *Loop) lead(parent context.Context, records *ledger) (*ledger, error) {
	ctx, end := context.WithCancelCause(parent)
	// The lease is kept until the last call to Slack has been recorded.
	holding, letGo := context.WithCancel(context.WithoutCancel(parent))
	acquired := l.me.revision
	var holder sync.WaitGroup
	holder.Go(func() { end(l.me.hold(holding)) })

	stored, err := listSince(ctx, l.Store, acquired)
	if err == nil {
		if records == nil {
			records = newLedger(leasedStore{l.Store, l.me})
			records.load(stored, l.Log)
			if _, prints := l.Poster.(printing); !prints {
				records.dropPrinted()
			}
		}
		err = records.begin(ctx, stored, end)
	}
	if err == nil {
		err = l.serveTerm(ctx, records)
	}
	end(err)
	letGo()
	holder.Wait()
	if parent.Err() != nil || errors.Is(err, errStale) {
		if err := l.me.release(context.WithoutCancel(parent)); err != nil {
			l.Log.Warn("could not hand the lease on; it will lapse", "error", err)
		}
	}
	return records, context.Cause(ctx)
}

func (l *Loop) serveTerm(ctx context.Context, records *ledger) error {
	l.Log.Info("leading", "cluster", l.Config.Cluster.Name, "incidents", len(records.allIncidents()))
	l.leading.Store(records)
	defer l.leading.Store(nil)

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	tracker, courier := newTracker(l, records), newCourier(l, records)
	running.Go(func() { l.Signals.Consume(ctx, l.Config.Cluster.Name, tracker.receive) })
	running.Go(func() { courier.run(ctx) })
	running.Go(func() { l.compact(ctx) })
	freshAt := time.Now()
	for wait := time.Duration(0); pause(ctx, wait); wait = pollInterval {
		if err := l.Fresh(); err == nil {
			tracker.pass(ctx)
			courier.wake()
			freshAt = time.Now()
		} else if time.Since(freshAt) > staleLimit {
			return fmt.Errorf("%w: %w", errStale, err)
		}
	}
	return nil
}

func (l *Loop) compact(ctx context.Context) {
	for pause(ctx, 10*time.Minute) {
		if err := l.Store.Compact(ctx); err != nil {
			l.Log.Warn("could not compact the records", "error", err)
		}
	}
}
