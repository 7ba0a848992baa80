package source

import (
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

var headerKind = schema.GroupVersionKind{Group: "whypending", Version: "v1", Kind: "Snapshot"}

// header is a snapshot's first item. It holds what the objects after it can't say.
type header struct {
	metav1.TypeMeta `json:",inline"`
	// TakenAt stands in for "now", so that ages and staleness read as they did then.
	TakenAt   time.Time `json:"takenAt,omitzero"`
	WrittenBy string    `json:"writtenBy,omitempty"`
	// Unreadable gives, by kind, why it could not be listed.
	Unreadable map[string]string `json:"unreadable,omitempty"`
}

func (h *header) DeepCopyObject() runtime.Object {
	clone := *h
	clone.Unreadable = maps.Clone(h.Unreadable)
	return &clone
}

func decodeHeader(data []byte, kind schema.GroupVersionKind) (runtime.Object, error) {
	if kind != headerKind {
		return nil, fmt.Errorf("this release reads snapshots of version %s, not %s; upgrade kubectl-whypending", headerKind.Version, kind.Version)
	}
	var h header
	return &h, kjson.Unmarshal(data, &h)
}
