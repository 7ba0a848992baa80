//go:build e2e

package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// These go around the API server, for tests whose cost would be mostly its validation and admission.

// etcdKey is the key under which the API server keeps a resource, a namespace of it, or one object.
func etcdKey(resource string, names ...string) string {
	if resource == "nodes" {
		resource = "minions"
	}
	return path.Join("/registry", resource, path.Join(names...))
}

type etcdOp struct {
	Put    *etcdRange `json:"request_put,omitempty"`
	Delete *etcdRange `json:"request_delete_range,omitempty"`
}

type etcdRange struct {
	Key   []byte `json:"key"`
	End   []byte `json:"range_end,omitempty"`
	Value []byte `json:"value,omitempty"`
}

// Erase removes every object of some resources, such as "pods", finalizers or not.
func (c *Cluster) Erase(t testing.TB, resources ...string) {
	t.Helper()
	var ops []etcdOp
	for _, resource := range resources {
		key := etcdKey(resource)
		ops = append(ops, etcdOp{Delete: &etcdRange{Key: []byte(key + "/"), End: []byte(key + "0")}}) // '0' follows '/'
	}
	Must(t, c.commit(ops))
}

// Store writes objects to etcd as they are, so they must already hold their UID.
func (c *Cluster) Store(objects ...Object) error {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	return c.commitEach(objects, func(key []byte, obj Object) (etcdOp, error) {
		value, err := runtime.Encode(codec, obj)
		return etcdOp{Put: &etcdRange{Key: key, Value: value}}, err
	})
}

// Discard removes objects from etcd.
func (c *Cluster) Discard(objects ...Object) error {
	return c.commitEach(objects, func(key []byte, _ Object) (etcdOp, error) {
		return etcdOp{Delete: &etcdRange{Key: key}}, nil
	})
}

func (c *Cluster) commitEach(objects []Object, opFor func(key []byte, obj Object) (etcdOp, error)) error {
	const batchSize = 250 // within etcd's limit on the size of a request
	for batch := range slices.Chunk(objects, batchSize) {
		var ops []etcdOp
		for _, obj := range batch {
			kind, resource, err := identify(obj)
			if err != nil {
				return err
			}
			obj.GetObjectKind().SetGroupVersionKind(kind)
			op, err := opFor([]byte(etcdKey(resource.Resource, obj.GetNamespace(), obj.GetName())), obj)
			if err != nil {
				return err
			}
			ops = append(ops, op)
		}
		if err := c.commit(ops); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) commit(ops []etcdOp) error {
	body, err := json.Marshal(map[string][]etcdOp{"success": ops})
	if err != nil {
		return err
	}
	resp, err := plainClient.Post(c.EtcdURL+"/v3/kv/txn", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd: %s: %s", resp.Status, answer)
	}
	return err
}
