package bus

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
)

const recordSuffix = ".json"

// recordFolder holds a file for each record. It stands in for JetStream's own files, which hold
// up to 8 MiB of overwritten values in the heap for each stream.
type recordFolder struct {
	dir string
	// mu makes the files change in the bucket's order.
	mu        sync.Mutex
	lastWrite atomic.Pointer[error]
}

// fault is the last write's error.
func (f *recordFolder) fault() error {
	if err := f.lastWrite.Load(); err != nil && *err != nil {
		return fmt.Errorf("can't save records, so nothing is posted: %w", *err)
	}
	return nil
}

// restoreRecords gives the embedded server what an earlier process saved.
func (b *Bus) restoreRecords(ctx context.Context) error {
	current, err := b.provisioned(ctx)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(b.folder.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if name, isRecord := strings.CutSuffix(file.Name(), recordSuffix); isRecord && !strings.HasPrefix(name, ".") {
			if err := b.folder.restore(ctx, current.records, name); err != nil {
				b.log.Warn("skipped a file that can't be read as a record", "file", filepath.Join(b.folder.dir, file.Name()), "error", err)
			}
		}
	}
	return nil
}

func (f *recordFolder) restore(ctx context.Context, bucket jetstream.KeyValue, name string) error {
	key, err := url.PathUnescape(name)
	if err != nil {
		return err
	}
	value, err := os.ReadFile(filepath.Join(f.dir, name+recordSuffix))
	if err == nil {
		_, err = bucket.Put(ctx, key, value)
	}
	return err
}

// write syncs and then renames, so that a kill or a power cut leaves the old value or the new.
func (f *recordFolder) write(key string, value []byte) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	partial, err := os.OpenFile(filepath.Join(f.dir, "partial"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = partial.Write(value)
	if err = errors.Join(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), f.path(key))
}

func (f *recordFolder) path(key string) string {
	return filepath.Join(f.dir, url.PathEscape(key)+recordSuffix)
}

// savedBucket is a bucket in memory whose changes also go to a folder.
type savedBucket struct {
	jetstream.KeyValue
	folder *recordFolder
}

func (s savedBucket) Create(ctx context.Context, key string, value []byte, opts ...jetstream.KVCreateOpt) (uint64, error) {
	return s.save(key, value, func() (uint64, error) { return s.KeyValue.Create(ctx, key, value, opts...) })
}

func (s savedBucket) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return s.save(key, value, func() (uint64, error) { return s.KeyValue.Update(ctx, key, value, revision) })
}

func (s savedBucket) Delete(ctx context.Context, key string, opts ...jetstream.KVDeleteOpt) error {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	if err := s.KeyValue.Delete(ctx, key, opts...); err != nil {
		return err
	}
	return os.RemoveAll(s.folder.path(key))
}

func (s savedBucket) save(key string, value []byte, put func() (uint64, error)) (uint64, error) {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	revision, err := put()
	if err != nil {
		return 0, err
	}
	err = s.folder.write(key, value)
	s.folder.lastWrite.Store(&err)
	return revision, err
}
