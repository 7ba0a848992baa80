package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	signalBytes  = 32 << 20
	recordBytes  = 64 << 20
	clusterBytes = 1 << 20
)

type buckets struct{ records, clusters jetstream.KeyValue }

func (b *Bus) provisioned(ctx context.Context) (*buckets, error) {
	if current := b.buckets.Load(); current != nil {
		return current, nil
	}
	select {
	case b.provisioning <- struct{}{}:
		defer func() { <-b.provisioning }()
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for JetStream: %w", ctx.Err())
	}
	if current := b.buckets.Load(); current != nil {
		return current, nil
	}
	current, err := b.provision(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	b.buckets.Store(current)
	return current, nil
}

// provision creates what is missing. What exists is left as its operator tuned it.
func (b *Bus) provision(ctx context.Context) (*buckets, error) {
	_, err := b.js.Stream(ctx, signalStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = b.js.CreateStream(ctx, b.signalConfig())
	}
	if err != nil {
		return nil, err
	}
	records, err := b.bucket(ctx, jetstream.KeyValueConfig{Bucket: recordBucket, MaxBytes: recordBytes})
	if err != nil {
		return nil, err
	}
	if b.folder != nil {
		records = savedBucket{records, b.folder}
	}
	clusters, err := b.bucket(ctx, jetstream.KeyValueConfig{Bucket: clusterBucket, MaxBytes: clusterBytes, TTL: 24 * time.Hour})
	return &buckets{records: records, clusters: clusters}, err
}

func (b *Bus) signalConfig() jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: signalStream, Subjects: []string{signalPrefix + ">"}, Replicas: b.config.Replicas, Storage: b.storage(),
		MaxAge: 10 * time.Minute, MaxBytes: signalBytes, MaxMsgSize: 16 << 10, Duplicates: 30 * time.Second,
	}
	if b.embedded != nil {
		config.Retention = jetstream.WorkQueuePolicy // No one else can read it, so a signal that was handled can go.
	}
	return config
}

func (b *Bus) storage() jetstream.StorageType {
	if b.embedded != nil {
		return jetstream.MemoryStorage
	}
	return jetstream.FileStorage
}

func (b *Bus) bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	bucket, err := b.js.KeyValue(ctx, config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		config.Replicas, config.Storage = b.config.Replicas, b.storage()
		bucket, err = b.js.CreateKeyValue(ctx, config)
	}
	return bucket, err
}
