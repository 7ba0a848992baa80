package incident

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/whypending/whypending/bus"
)

const (
	leaseTime     = 8 * time.Second
	renewInterval = 2 * time.Second
	pollInterval  = 500 * time.Millisecond
	// namesakeTime outlasts a restart of another cluster's bot. A leader from the wrong cluster
	// would resolve that one's alerts.
	namesakeTime = 5 * time.Minute
)

// lease names the replica that speaks for a cluster. It is stored.
type lease struct {
	Holder   string `json:"holder"`
	Released bool   `json:"released,omitempty"`
	// Cluster tells apart two clusters that were given one name.
	Cluster types.UID `json:"cluster,omitempty"`
}

func (l *lease) foreignTo(cluster types.UID) bool {
	return l.Cluster != "" && cluster != "" && l.Cluster != cluster
}

// candidate competes for the lease. A lease has lapsed when its revision has stood still for
// leaseTime on the candidate's own clock, so the replicas' clocks need not agree.
type candidate struct {
	store   Store
	id      string
	cluster func() types.UID
	// holder is the last one known, and revision has been seen since seenAt.
	holder   string
	revision uint64
	seenAt   time.Time
	// foreign says that the lease is another cluster's, which may be gone for good.
	foreign bool
	// renewedAt is when the last renewal that succeeded was sent.
	renewedAt atomic.Pointer[time.Time]
	// namesakeAt is when another cluster was last seen to write the lease.
	namesakeAt atomic.Pointer[time.Time]
}

func newCandidate(store Store, cluster func() types.UID) *candidate {
	return &candidate{store: store, id: rand.Text(), cluster: cluster}
}

// hasNamesake reports whether another cluster is using this one's name.
func (c *candidate) hasNamesake() bool {
	at := c.namesakeAt.Load()
	return at != nil && time.Since(*at) < namesakeTime
}

// acquire tries once. When it wins, unbroken says that no other replica has led since this one did.
func (c *candidate) acquire(ctx context.Context) (won, unbroken bool, err error) {
	record, err := c.store.Get(ctx, leaseKey)
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		// The holder could not renew either, and gets a full lease to come back in.
		c.seenAt = time.Time{}
		return false, false, err
	}
	renewed := !c.seenAt.IsZero() && record.Revision > c.revision
	if c.seenAt.IsZero() || record.Revision != c.revision {
		c.revision, c.seenAt = record.Revision, time.Now()
	}
	// With no record, NATS is new or was wiped. The last holder goes first: it remembers the rest.
	free := c.holder == ""
	if d, err := decodeDocument(record.Value); err == nil && d.Lease != nil {
		c.holder, free, c.foreign = d.Lease.Holder, d.Lease.Released, d.Lease.foreignTo(c.cluster())
		// One that stands still may have been left by a cluster that has since been rebuilt.
		if renewed && c.foreign {
			c.namesakeAt.Store(new(c.seenAt))
		}
	}
	unbroken = c.holder == c.id
	if c.foreign && time.Since(c.seenAt) < namesakeTime || !free && !unbroken && time.Since(c.seenAt) < leaseTime {
		return false, false, nil
	}
	err = c.put(ctx, false)
	if errors.Is(err, bus.ErrConflict) {
		return false, false, nil
	}
	return err == nil, unbroken, err
}

// hold renews the lease until ctx ends or a renewal fails.
func (c *candidate) hold(ctx context.Context) error {
	for pause(ctx, renewInterval) {
		if err := c.put(context.WithoutCancel(ctx), false); err != nil {
			return fmt.Errorf("renew the lease: %w", err)
		}
	}
	return nil
}

// release lets another replica take over without waiting.
func (c *candidate) release(ctx context.Context) error { return c.put(ctx, true) }

func (c *candidate) put(ctx context.Context, released bool) error {
	value := document{Lease: &lease{Holder: c.id, Released: released, Cluster: c.cluster()}}.encode()
	sent := time.Now()
	revision, err := c.store.Put(ctx, bus.Record{Key: leaseKey, Value: value, Revision: c.revision})
	if err == nil {
		c.holder, c.revision, c.foreign = c.id, revision, false
		c.renewedAt.Store(&sent)
	}
	return err
}

// leasedStore is the store as its leader uses it.
type leasedStore struct {
	Store
	leader *candidate
}

// Put refuses a leader that was stalled for so long that another may have taken over.
func (s leasedStore) Put(ctx context.Context, record bus.Record) (uint64, error) {
	if time.Since(*s.leader.renewedAt.Load()) >= leaseTime {
		return 0, errors.New("the lease has lapsed")
	}
	return s.Store.Put(ctx, record)
}

// listSince refuses a listing from a NATS replica that lags. One that holds the new lease holds
// all that was written before it.
func listSince(ctx context.Context, store Store, leaseRevision uint64) ([]bus.Record, error) {
	records, err := store.List(ctx)
	if err == nil && !slices.ContainsFunc(records, func(r bus.Record) bool { return r.Key == leaseKey && r.Revision >= leaseRevision }) {
		err = errors.New("the listing of records is out of date")
	}
	return records, err
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
