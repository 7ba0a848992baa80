package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrNotFound says that a key has no record.
	ErrNotFound = errors.New("no such record")
	// ErrConflict says that a record is no longer at the revision that the caller read.
	ErrConflict = errors.New("the record was changed by someone else")
)

// Record is a stored value. Keys are dotted words of letters, digits, "-" and "_".
type Record struct {
	Key      string
	Value    []byte
	Revision uint64
}

// Store is one cluster's part of the key-value bucket. Reads can lag behind writes on a
// replicated bucket, so every write is a compare-and-set.
type Store struct {
	bus    *Bus
	prefix string
}

// Store returns the records of a cluster.
func (b *Bus) Store(cluster string) *Store { return &Store{bus: b, prefix: token(cluster) + "."} }

// Get reads a record, or fails with ErrNotFound.
func (s *Store) Get(ctx context.Context, key string) (Record, error) {
	record := Record{Key: key}
	err := s.bus.call(ctx, func(ctx context.Context, b *buckets) error {
		entry, err := b.records.Get(ctx, s.prefix+key)
		if err == nil {
			record.Value, record.Revision = entry.Value(), entry.Revision()
		}
		return storeError(err)
	})
	return record, err
}

// List reads every record.
func (s *Store) List(ctx context.Context) ([]Record, error) {
	var records []Record
	err := s.bus.call(ctx, func(ctx context.Context, b *buckets) (err error) {
		records, err = list(ctx, b.records, s.prefix)
		return err
	})
	return records, err
}

// Put writes a record if its key is still at record.Revision, where 0 means absent, and returns
// the new revision. It fails with ErrConflict otherwise. After any other error the write may or
// may not have happened.
func (s *Store) Put(ctx context.Context, record Record) (uint64, error) {
	var revision uint64
	err := s.bus.call(ctx, func(ctx context.Context, b *buckets) (err error) {
		if record.Revision == 0 {
			revision, err = b.records.Create(ctx, s.prefix+record.Key, record.Value)
		} else {
			revision, err = b.records.Update(ctx, s.prefix+record.Key, record.Value, record.Revision)
		}
		return storeError(err)
	})
	return revision, err
}

// Delete removes a record if its key is still at record.Revision, or fails with ErrConflict.
func (s *Store) Delete(ctx context.Context, record Record) error {
	return s.bus.call(ctx, func(ctx context.Context, b *buckets) error {
		return storeError(b.records.Delete(ctx, s.prefix+record.Key, jetstream.LastRevision(record.Revision)))
	})
}

// Compact frees the space of records deleted over 30 minutes ago. Call it now and then.
func (s *Store) Compact(ctx context.Context) error { return s.compact(ctx, 30*time.Minute) }

func (s *Store) compact(ctx context.Context, olderThan time.Duration) error {
	return s.bus.call(ctx, func(ctx context.Context, b *buckets) error {
		stream, err := s.bus.js.Stream(ctx, "KV_"+recordBucket)
		if err != nil {
			return err
		}
		return each(ctx, b.records, s.prefix, func(entry jetstream.KeyValueEntry) error {
			if entry.Operation() == jetstream.KeyValuePut || time.Since(entry.Created()) < olderThan {
				return nil
			}
			// Up to the marker only: the library's PurgeDeletes would also take a record written since.
			return stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+recordBucket+"."+entry.Key()),
				jetstream.WithPurgeSequence(entry.Revision()+1))
		})
	})
}

func list(ctx context.Context, bucket jetstream.KeyValue, prefix string) ([]Record, error) {
	var records []Record
	err := each(ctx, bucket, prefix, func(entry jetstream.KeyValueEntry) error {
		if entry.Operation() == jetstream.KeyValuePut {
			records = append(records, Record{Key: strings.TrimPrefix(entry.Key(), prefix), Value: entry.Value(), Revision: entry.Revision()})
		}
		return nil
	})
	return records, err
}

// each visits the last entry of every key under prefix, deletions included.
func each(ctx context.Context, bucket jetstream.KeyValue, prefix string, visit func(jetstream.KeyValueEntry) error) error {
	watcher, err := bucket.Watch(ctx, prefix+">")
	if err != nil {
		return err
	}
	defer func() {
		_ = watcher.Stop() // The server drops an idle watcher by itself.
		go func() {
			for range watcher.Updates() { //nolint:revive // The library blocks on a full channel.
			}
		}()
	}()
	for {
		select {
		case entry, open := <-watcher.Updates():
			if !open {
				return errors.New("the listing was cut short")
			}
			if entry == nil {
				return nil
			}
			if err := visit(entry); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func storeError(err error) error {
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		return ErrNotFound
	case errors.Is(err, jetstream.ErrKeyExists), errors.Is(err, jetstream.ErrKeyRevisionMismatch):
		return ErrConflict
	}
	return err
}
