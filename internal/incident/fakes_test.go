package incident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
)

// app is a workload with the report that the engine would give for it.
type app struct {
	diagnose.Status
	cause, detail string
	nodeDue       time.Time
	outlook       diagnose.Outlook
	podKept       bool
	panics        bool
}

// world is a scripted cluster. A pod has its workload's name.
type world struct {
	mu     sync.Mutex
	apps   apps
	shapes []diagnose.GroupShape
	stale  error
}

func deployment(name string) diagnose.Workload {
	return diagnose.Workload{Kind: "Deployment", Namespace: "shop", Name: name}
}

func (w *world) edit(name string, changes ...func(*app)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.apps[name]
	for _, change := range changes {
		change(&a)
	}
	next := apps{}
	maps.Copy(next, w.apps)
	next[name], w.apps = a, next
}

// stick makes one of three replicas wait from now on.
func (w *world) stick(name, cause string, changes ...func(*app)) {
	w.edit(name, append([]func(*app){func(a *app) {
		*a = app{cause: cause, Status: diagnose.Status{Workload: deployment(name), Exists: true, Desired: 3, Running: 2, Unbound: 1, Since: time.Now()}}
	}}, changes...)...)
}

func scheduled(a *app) { a.Running, a.Unbound, a.Starting = a.Desired, 0, 0 }

func annotated(key, value string) func(*app) {
	return func(a *app) { a.Annotations = map[string]string{"whypending.io/" + key: value} }
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) fresh() (err error) {
	w.set(func() { err = w.stale })
	return err
}

func (w *world) snapshot() Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	return frozenWorld{w.apps, w.shapes}
}

type apps map[string]app

type frozenWorld struct {
	apps   apps
	shapes []diagnose.GroupShape
}

func (f frozenWorld) Status(w diagnose.Workload) diagnose.Status { return f.apps[w.Name].Status }

func (f frozenWorld) GroupShapes(diagnose.AutoscalerSettings) []diagnose.GroupShape { return f.shapes }

func (f frozenWorld) Stuck() (stuck []diagnose.Status) {
	for _, a := range f.apps {
		stuck = append(stuck, a.Status)
	}
	return stuck
}

func (f frozenWorld) Owner(_, _, name string, _ types.UID) (diagnose.Workload, bool) {
	a := f.apps[name]
	return a.Workload, a.Unbound+a.Gated > 0 || a.podKept
}

func (f frozenWorld) Explain(_ context.Context, w diagnose.Workload, options diagnose.Options) (*diagnose.Report, error) {
	a := f.apps[w.Name]
	if a.panics {
		panic("a bug in the engine")
	}
	if a.Unbound+a.Starting == 0 {
		return &diagnose.Report{Workload: w}, nil
	}
	return &diagnose.Report{
		Workload: w, Pod: w.Name, Cause: diagnose.Code(a.cause), CauseKey: a.cause, Outlook: cmp.Or(a.outlook, diagnose.Act), NodeDue: a.nodeDue,
		Summary: diagnose.Summary{
			Impact: fmt.Sprintf("%d of %d running, Pending for %dm", a.Running, a.Desired, int(options.Now.Sub(a.Since).Minutes())),
			Cause:  "because " + a.cause, Shared: "all because " + a.cause, Action: "act",
		},
		Sections: []diagnose.Section{{Title: "Nodes", Lines: []string{"detail " + a.detail}}},
	}, nil
}

var errDown = errors.New("NATS is down")

// memoryBus stands in for NATS, whose sockets would stop a fake clock.
type memoryBus struct {
	mu       sync.Mutex
	records  map[string]bus.Record
	revision uint64
	down     bool
	// lagging, when set, is what the next listing gives.
	lagging []bus.Record
	signals chan bus.Signal
}

func (b *memoryBus) do(operation func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return errDown
	}
	return operation()
}

func (b *memoryBus) set(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *memoryBus) Get(_ context.Context, key string) (record bus.Record, err error) {
	err = b.do(func() error {
		if record = b.records[key]; record.Revision == 0 {
			return bus.ErrNotFound
		}
		return nil
	})
	return record, err
}

func (b *memoryBus) List(context.Context) (records []bus.Record, err error) {
	err = b.do(func() error {
		if records, b.lagging = b.lagging, nil; records == nil {
			records = slices.Collect(maps.Values(b.records))
		}
		return nil
	})
	return records, err
}

func (b *memoryBus) Put(_ context.Context, record bus.Record) (uint64, error) {
	err := b.do(func() error {
		if b.records[record.Key].Revision != record.Revision {
			return bus.ErrConflict
		}
		b.revision++
		record.Revision = b.revision
		b.records[record.Key] = record
		return nil
	})
	return record.Revision, err
}

func (b *memoryBus) Delete(_ context.Context, record bus.Record) error {
	return b.do(func() error {
		if b.records[record.Key].Revision != record.Revision {
			return bus.ErrConflict
		}
		delete(b.records, record.Key)
		return nil
	})
}

func (b *memoryBus) Compact(context.Context) error            { return nil }
func (b *memoryBus) Lag(context.Context, string) (int, error) { return len(b.signals), nil }

func (b *memoryBus) Publish(_ context.Context, signal bus.Signal) error {
	b.signals <- signal
	return nil
}

func (b *memoryBus) Consume(ctx context.Context, _ string, handle func(context.Context, bus.Signal) error) {
	for {
		select {
		case signal := <-b.signals:
			_ = handle(ctx, signal) // A signal that fails is lost, which must do no harm.
		case <-ctx.Done():
			return
		}
	}
}

// mortalStore refuses everything once its replica has died.
type mortalStore struct {
	Store
	life context.Context
}

func (s mortalStore) Put(ctx context.Context, record bus.Record) (uint64, error) {
	if err := s.life.Err(); err != nil {
		return 0, err
	}
	return s.Store.Put(ctx, record)
}

type message struct {
	chat.Ref
	parent, text string
	edits        int
	deleted      bool
}

// channel stands in for Slack.
type channel struct {
	mu       sync.Mutex
	messages []*message
	// before can refuse a call, and after can fail a post that has been made.
	before    func(method, channel string) error
	after     func() error
	noHistory bool
}

func (c *channel) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *channel) call(method, channel string, do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.before != nil {
		if err := c.before(method, channel); err != nil {
			return err
		}
	}
	return do()
}

func (c *channel) at(ts string) (*message, error) {
	i, _ := strconv.Atoi(ts)
	if c.messages[i].deleted {
		return nil, &chat.Error{Kind: chat.Gone}
	}
	return c.messages[i], nil
}

func (c *channel) Post(ctx context.Context, channel, mark string, m chat.Message) (chat.Ref, error) {
	return c.Reply(ctx, chat.Ref{Channel: channel}, mark, m)
}

func (c *channel) Reply(_ context.Context, parent chat.Ref, mark string, m chat.Message) (ref chat.Ref, err error) {
	err = c.call("post", parent.Channel, func() error {
		if parent.TS != "" {
			if _, err := c.at(parent.TS); err != nil {
				return err
			}
		}
		ref = chat.Ref{Channel: parent.Channel, TS: strconv.Itoa(len(c.messages)), Mark: mark}
		c.messages = append(c.messages, &message{Ref: ref, parent: parent.TS, text: m.String()})
		if c.after != nil {
			return c.after()
		}
		return nil
	})
	return ref, err
}

func (c *channel) Update(_ context.Context, ref chat.Ref, m chat.Message) error {
	return c.call("update", ref.Channel, func() error {
		posted, err := c.at(ref.TS)
		if err == nil {
			posted.text, posted.edits = m.String(), posted.edits+1
		}
		return err
	})
}

func (c *channel) Find(ctx context.Context, channel, mark string, _ time.Time) (chat.Ref, bool, error) {
	return c.FindReply(ctx, chat.Ref{Channel: channel}, mark)
}

func (c *channel) FindReply(_ context.Context, parent chat.Ref, mark string) (ref chat.Ref, found bool, err error) {
	err = c.call("find", parent.Channel, func() error {
		if c.noHistory {
			return &chat.Error{Kind: chat.NoHistory}
		}
		for _, m := range c.messages {
			if m.Mark == mark && !m.deleted {
				ref, found = m.Ref, true
			}
		}
		return nil
	})
	return ref, found, err
}

// read gives the messages in order, each as "CHANNEL text" or "↳ text".
func (c *channel) read() (lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.messages {
		if prefix := m.Channel; !m.deleted {
			if m.parent != "" {
				prefix = "↳"
			}
			lines = append(lines, prefix+" "+strings.Join(strings.Fields(m.text), " "))
		}
	}
	return lines
}
