package incident

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/printer"
)

// Store is one cluster's records, as bus.Store keeps them.
type Store interface {
	Get(ctx context.Context, key string) (bus.Record, error)
	List(ctx context.Context) ([]bus.Record, error)
	Put(ctx context.Context, record bus.Record) (uint64, error)
	Delete(ctx context.Context, record bus.Record) error
	Compact(ctx context.Context) error
}

const (
	recordVersion = 1
	leaseKey      = "lease"
	memoryKey     = "memory"
)

func workloadKey(w diagnose.Workload) string { return "incident." + hash(w.Kind, w.Namespace, w.Name) }
func threadKey(id string) string             { return "thread." + id }

// document is a stored value. One of its pointers is set.
type document struct {
	Version  int       `json:"version"`
	Incident *incident `json:"incident,omitempty"`
	Thread   *thread   `json:"thread,omitempty"`
	Memory   *memory   `json:"memory,omitempty"`
	Lease    *lease    `json:"lease,omitempty"`
}

func (d document) encode() []byte {
	d.Version = recordVersion
	data, _ := json.Marshal(d) //nolint:errchkjson // Only a year past 9999 fails, and leaves a record that is skipped.
	return data
}

func decodeDocument(data []byte) (document, error) {
	var d document
	if err := json.Unmarshal(data, &d); err != nil {
		return document{}, err
	}
	if d.Version != recordVersion {
		return document{}, fmt.Errorf("version %d is not one that this release reads", d.Version)
	}
	return d, nil
}

var errThreadGone = errors.New("the thread was forgotten")

// ledger is the leader's copy of the records. A change is made here first and then stored by
// compare-and-set, so what was posted is still known when NATS refuses the write or is wiped.
type ledger struct {
	store Store

	mu        sync.Mutex
	incidents map[diagnose.Workload]incident
	threads   map[string]thread
	memory    memory
	revisions map[string]uint64
	// fail ends the term. After one failed write, none is tried until the next term.
	fail   func(error)
	failed error
}

func newLedger(store Store) *ledger {
	return &ledger{store: store, incidents: map[diagnose.Workload]incident{}, threads: map[string]thread{}}
}

// load fills an empty ledger from the store.
func (l *ledger) load(records []bus.Record, log *slog.Logger) {
	for _, record := range records {
		switch d, err := decodeDocument(record.Value); {
		case err != nil:
			log.Warn("skipped a record that can't be read", "key", record.Key, "error", err)
		case d.Incident != nil:
			l.incidents[d.Incident.Workload] = *d.Incident
		case d.Thread != nil:
			l.threads[d.Thread.ID] = *d.Thread
		case d.Memory != nil:
			l.memory = *d.Memory
		}
	}
	for w, in := range l.incidents {
		if _, ok := l.threads[in.Thread]; !ok {
			in.Thread = ""
			l.incidents[w] = in
		}
	}
}

// dropPrinted forgets what went to a terminal. What is still stuck is then found and routed afresh.
func (l *ledger) dropPrinted() {
	maps.DeleteFunc(l.incidents, func(_ diagnose.Workload, in incident) bool { return printer.Printed(l.threads[in.Thread].Alert) })
	for id, t := range l.threads {
		if printer.Printed(t.Alert) {
			delete(l.threads, id)
		} else if printer.Printed(t.Explanation.Ref) {
			t.Explanation = explanation{}
			l.threads[id] = t
		}
	}
}

// begin starts a term by making the store, whose records are given, agree with the ledger.
func (l *ledger) begin(ctx context.Context, records []bus.Record, fail func(error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fail, l.failed, l.revisions = fail, nil, map[string]uint64{}
	wanted := l.documents()
	for _, record := range records {
		l.revisions[record.Key] = record.Revision
		stored, err := decodeDocument(record.Value)
		if own, ok := wanted[record.Key]; ok && bytes.Equal(own.encode(), stored.encode()) {
			delete(wanted, record.Key)
		} else if !ok && err == nil && (stored.Incident != nil || stored.Thread != nil) {
			l.erase(ctx, record.Key)
		}
	}
	// Backwards, so that threads are stored before the incidents that name them.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(wanted))) {
		l.write(ctx, key, wanted[key])
	}
	return l.failed
}

func (l *ledger) documents() map[string]document {
	all := map[string]document{}
	for w, in := range l.incidents {
		all[workloadKey(w)] = document{Incident: &in}
	}
	for id, t := range l.threads {
		all[threadKey(id)] = document{Thread: &t}
	}
	if !l.memory.Started.IsZero() {
		all[memoryKey] = document{Memory: &l.memory}
	}
	return all
}

func (l *ledger) write(ctx context.Context, key string, d document) {
	l.try(key, func() (err error) {
		l.revisions[key], err = l.store.Put(context.WithoutCancel(ctx), bus.Record{Key: key, Value: d.encode(), Revision: l.revisions[key]})
		return err
	})
}

func (l *ledger) erase(ctx context.Context, key string) {
	l.try(key, func() error {
		defer delete(l.revisions, key)
		return l.store.Delete(context.WithoutCancel(ctx), bus.Record{Key: key, Revision: l.revisions[key]})
	})
}

func (l *ledger) try(key string, change func() error) {
	if l.failed != nil {
		return
	}
	if err := change(); err != nil {
		l.failed = fmt.Errorf("store %s: %w", key, err)
		l.fail(l.failed)
	}
}

func (l *ledger) incident(w diagnose.Workload) incident {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.incidents[w]
}

func (l *ledger) allIncidents() []incident {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.incidents))
}

// setIncident stores an incident, or only notes it when the change is not worth a write.
func (l *ledger) setIncident(ctx context.Context, in incident, store bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.incidents[in.Workload] = in
	if store {
		l.write(ctx, workloadKey(in.Workload), document{Incident: &in})
	}
}

// editThread changes a thread, and returns nil only if the change is in the store.
func (l *ledger) editThread(ctx context.Context, id string, change func(*thread)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	t, ok := l.threads[id]
	if !ok {
		return errThreadGone
	}
	change(&t)
	l.threads[id] = t
	l.write(ctx, threadKey(id), document{Thread: &t})
	return l.failed
}

// join adds members to a thread, which it starts if need be. They appear in it all at once.
func (l *ledger) join(ctx context.Context, gain view) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t, ok := l.threads[gain.ID]
	if !ok {
		t = gain.thread
	}
	t.LastJoined = gain.LastJoined
	l.threads[t.ID] = t
	l.write(ctx, threadKey(t.ID), document{Thread: &t})
	for _, in := range gain.members {
		in.Thread = t.ID
		l.incidents[in.Workload] = in
		l.write(ctx, workloadKey(in.Workload), document{Incident: &in})
	}
}

// views lists the threads, oldest first.
func (l *ledger) views() []view {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.viewsLocked()
}

func (l *ledger) viewsLocked() []view {
	members := map[string][]incident{}
	for _, in := range l.incidents {
		members[in.Thread] = append(members[in.Thread], in)
	}
	views := make([]view, 0, len(l.threads))
	for id, t := range l.threads {
		slices.SortFunc(members[id], byAge)
		views = append(views, view{t, members[id]})
	}
	slices.SortFunc(views, func(a, b view) int { return cmp.Or(a.Opened.Compare(b.Opened), cmp.Compare(a.ID, b.ID)) })
	return views
}

// forget removes finished threads with their members, and incidents that ended without a thread.
func (l *ledger) forget(ctx context.Context, finished func(view) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range l.viewsLocked() {
		if finished(v) {
			delete(l.threads, v.ID)
			l.erase(ctx, threadKey(v.ID))
		}
	}
	for w, in := range l.incidents {
		if _, ok := l.threads[in.Thread]; !ok && !in.open() {
			delete(l.incidents, w)
			l.erase(ctx, workloadKey(w))
		}
	}
}

func (l *ledger) remembered() memory {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.memory
}

// remember replaces the memory. change must not write into the maps and slices that it is given.
func (l *ledger) remember(ctx context.Context, change func(*memory)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := document{Memory: &l.memory}.encode()
	change(&l.memory)
	if after := (document{Memory: &l.memory}); !bytes.Equal(before, after.encode()) {
		l.write(ctx, memoryKey, after)
	}
}
