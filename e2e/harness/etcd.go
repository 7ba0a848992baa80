//go:build e2e

package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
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

// StoreLimit is the most objects that one Store takes.
const StoreLimit = 250

// Store writes objects to etcd as they are, so they must already hold their UID and defaults.
func (c *Cluster) Store(objects ...Object) error {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	var ops []etcdOp
	for _, obj := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		if err != nil {
			return err
		}
		obj.GetObjectKind().SetGroupVersionKind(kinds[0])
		var value bytes.Buffer
		if err := codec.Encode(obj, &value); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
		key := etcdKey(resource.Resource, obj.GetNamespace(), obj.GetName())
		ops = append(ops, etcdOp{Put: &etcdRange{Key: []byte(key), Value: value.Bytes()}})
	}
	return c.commit(ops)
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
