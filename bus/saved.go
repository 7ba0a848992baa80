package bus

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

const recordSuffix = ".json"

// savedBucket keeps a file for each record of a bucket that is in memory. It stands in for
// JetStream's own files, which hold up to 8 MiB of overwritten values in the heap for each stream.
type savedBucket struct {
	jetstream.KeyValue
	dir string
	// mu makes the files change in the bucket's order.
	mu *sync.Mutex
}

// restore fills the bucket from the files.
func (s savedBucket) restore(ctx context.Context) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if name, isRecord := strings.CutSuffix(file.Name(), recordSuffix); isRecord && !strings.HasPrefix(name, ".") {
			if err := s.restoreRecord(ctx, name); err != nil {
				return fmt.Errorf("restore %s: %w", filepath.Join(s.dir, file.Name()), err)
			}
		}
	}
	return nil
}

func (s savedBucket) restoreRecord(ctx context.Context, name string) error {
	key, err := url.PathUnescape(name)
	if err != nil {
		return err
	}
	value, err := os.ReadFile(s.path(key))
	if err == nil {
		_, err = s.Put(ctx, key, value)
	}
	return err
}

func (s savedBucket) Create(ctx context.Context, key string, value []byte, opts ...jetstream.KVCreateOpt) (uint64, error) {
	return s.save(key, value, func() (uint64, error) { return s.KeyValue.Create(ctx, key, value, opts...) })
}

func (s savedBucket) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return s.save(key, value, func() (uint64, error) { return s.KeyValue.Update(ctx, key, value, revision) })
}

func (s savedBucket) Delete(ctx context.Context, key string, opts ...jetstream.KVDeleteOpt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.KeyValue.Delete(ctx, key, opts...); err != nil {
		return err
	}
	return os.RemoveAll(s.path(key))
}

func (s savedBucket) save(key string, value []byte, write func() (uint64, error)) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision, err := write()
	if err != nil {
		return 0, err
	}
	// Renamed into place, so that a kill leaves the old value or the new.
	partial := filepath.Join(s.dir, "partial")
	if err := os.WriteFile(partial, value, 0o600); err != nil {
		return 0, err
	}
	return revision, os.Rename(partial, s.path(key))
}

func (s savedBucket) path(key string) string {
	return filepath.Join(s.dir, url.PathEscape(key)+recordSuffix)
}
