//go:build e2e

package harness

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// Object is any built-in API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Create stores an object, with its status and, if it has a deletion time, as terminating. It
// overwrites obj with what the API server stored, kind included.
func (c *Cluster) Create(ctx context.Context, obj Object) error {
	kind, resource, err := identify(obj)
	if err != nil {
		return err
	}
	root := "apis"
	if resource.Group == "" {
		root = "api"
	}
	request := func(verb string) *rest.Request {
		return c.Client.CoreV1().RESTClient().Verb(verb).AbsPath(root, resource.Group, resource.Version).
			NamespaceIfScoped(obj.GetNamespace(), obj.GetNamespace() != "").Resource(resource.Resource)
	}
	wanted := obj.DeepCopyObject().(Object)
	err = request("POST").Body(obj).Do(ctx).Into(obj)
	if status := statusOf(wanted); err == nil && status.IsValid() && !status.IsZero() {
		statusOf(obj).Set(status)
		err = request("PUT").Name(obj.GetName()).SubResource("status").Body(obj).Do(ctx).Into(obj)
	}
	if err == nil && wanted.GetDeletionTimestamp() != nil {
		err = request("DELETE").Name(obj.GetName()).Body(metav1.NewDeleteOptions(3600)).Do(ctx).Into(obj)
	}
	if err != nil {
		return fmt.Errorf("creating %s %s: %w", kind.Kind, wanted.GetName(), err)
	}
	obj.GetObjectKind().SetGroupVersionKind(kind)
	return nil
}

func statusOf(obj Object) reflect.Value { return reflect.ValueOf(obj).Elem().FieldByName("Status") }

func identify(obj Object) (kind schema.GroupVersionKind, resource schema.GroupVersionResource, err error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(obj)
	if err == nil {
		kind = kinds[0]
		resource, _ = meta.UnsafeGuessKindToResource(kind)
	}
	return kind, resource, err
}
