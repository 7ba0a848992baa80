package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const signalVersion = 1

// Kind says what happened. A consumer should treat a kind that it doesn't know as "look again".
type Kind string

// The kinds of signal.
const (
	// What became of a pod.
	PodUnbound Kind = "PodUnbound"
	PodBound   Kind = "PodBound"
	PodDeleted Kind = "PodDeleted"

	// Kubernetes Events, by their reason.
	FailedScheduling  Kind = "FailedScheduling"
	NotTriggerScaleUp Kind = "NotTriggerScaleUp"
	TriggeredScaleUp  Kind = "TriggeredScaleUp"
	FailedScaleUp     Kind = "FailedScaleUp"
	Nominated         Kind = "Nominated"
	FailedCreate      Kind = "FailedCreate"

	// What a person asked of a workload's alert.
	Recheck Kind = "Recheck"
	Snooze  Kind = "Snooze"
)

// Source says who spoke, since the scheduler and Karpenter both use the reason FailedScheduling.
type Source string

// The sources.
const (
	FromWatcher    Source = "watcher"
	FromScheduler  Source = "scheduler"
	FromAutoscaler Source = "cluster-autoscaler"
	FromKarpenter  Source = "karpenter"
	FromController Source = "controller"
	FromUser       Source = "user"
)

// Object names a Kubernetes object.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
}

// Signal says "look at this object". It is a hint: it can be lost, repeated or reordered, and it
// carries no text from the cluster but names.
type Signal struct {
	Cluster string    `json:"cluster"`
	Kind    Kind      `json:"kind"`
	Source  Source    `json:"source"`
	Time    time.Time `json:"time"`
	Object  Object    `json:"object"`
	// Owner is a pod's controller, which still leads to the workload once the pod is gone.
	Owner Object `json:"owner,omitzero"`
	// User and Until say who snoozed an alert, and for how long.
	User  string    `json:"user,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

type storedSignal struct {
	Version int `json:"version"`
	Signal
}

// Publish stores a signal, with ctx's trace. Publishing the same one twice in 30 s stores it once.
func (b *Bus) Publish(ctx context.Context, signal Signal) error {
	data, err := json.Marshal(storedSignal{Version: signalVersion, Signal: signal})
	if err != nil {
		return err
	}
	message := newMessage(ctx, signalPrefix+token(signal.Cluster)+"."+token(string(signal.Kind)), data)
	sum := sha256.Sum256(data)
	return b.call(ctx, func(ctx context.Context, _ *buckets) error {
		_, err := b.js.PublishMsg(ctx, message, jetstream.WithMsgID(fmt.Sprintf("%x", sum[:12])))
		return err
	})
}

func decodeSignal(data []byte) (Signal, error) {
	var stored storedSignal
	if err := json.Unmarshal(data, &stored); err != nil {
		return Signal{}, err
	}
	if stored.Version != signalVersion {
		return Signal{}, fmt.Errorf("version %d is not one that this release reads", stored.Version)
	}
	if stored.Kind == "" || stored.Object.Name == "" {
		return Signal{}, errors.New("no kind or no object")
	}
	return stored.Signal, nil
}
