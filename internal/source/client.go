package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/whypending/whypending/internal/version"
)

const (
	pageSize    = 500
	pageTimeout = 2 * time.Minute
	// addOnTimeout keeps a sick metrics-server or conversion webhook from holding up an answer.
	addOnTimeout = 20 * time.Second
	// minWatchTime is the least that the server is asked to keep a watch open.
	minWatchTime = 5 * time.Minute
)

// errAbsent says that the cluster doesn't serve a resource.
var errAbsent = errors.New("not served by this cluster")

// client lists and watches any feed. client-go's informers would hold each whole list in memory.
type client struct {
	host            string
	builtIn, custom rest.Interface
}

func newClient(base *rest.Config) (*client, error) {
	config := rest.CopyConfig(base)
	config.QPS = -1 // A feed has one request under way at a time, and the server sets the pace.
	config.UserAgent = "whypending/" + version.String()
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.GroupVersion = &schema.GroupVersion{Version: "v1"}
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("can't use the kubeconfig: %w", err)
	}
	c := &client{host: config.Host}
	if c.custom, err = rest.RESTClientForConfigAndClient(dynamic.ConfigFor(config), connection); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	c.builtIn, err = rest.RESTClientForConfigAndClient(config, connection)
	return c, err
}

// served gives the version to read. It asks discovery, which is open to all, because a list of
// an absent resource is refused as forbidden to those without a permission for it.
func (c *client) served(ctx context.Context, r Resource) (string, error) {
	if r.Group == "" {
		return r.Versions[0], nil
	}
	ctx, cancel := context.WithTimeout(ctx, addOnTimeout)
	defer cancel()
	for _, version := range r.Versions {
		err := c.custom.Get().AbsPath(r.apiPath(version)).Do(ctx).Error()
		if apierrors.IsForbidden(err) {
			return version, nil
		}
		if !apierrors.IsNotFound(err) {
			return version, err
		}
	}
	return "", errAbsent
}

func (c *client) request(f feed, version string) *rest.Request {
	api := c.builtIn
	if f.AddOn {
		api = c.custom
	}
	request := api.Get().AbsPath(f.apiPath(version)).NamespaceIfScoped(f.namespace, f.namespace != "").Resource(f.Name)
	if selector := f.fieldSelector(); selector != "" {
		request.Param("fieldSelector", selector)
	}
	return request
}

// list visits each object, a page at a time. begun, when set, is told the listing's resource
// version after the first page.
func (c *client) list(ctx context.Context, f feed, version string, visit func(runtime.Object), begun func(string)) error {
	visitWanted := func(obj runtime.Object) {
		if wanted(obj) {
			obj.GetObjectKind().SetGroupVersionKind(f.kindAt(version))
			visit(obj)
		}
	}
	for next := ""; ; {
		request := c.request(f, version).Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		var page metav1.ListMeta
		var err error
		if f.AddOn {
			page, err = streamPage(ctx, request, f.Resource, version, visitWanted)
		} else {
			page, err = readPage(ctx, request, visitWanted)
		}
		if apierrors.IsNotFound(err) {
			return errAbsent
		}
		if err != nil {
			return err
		}
		if next == "" && begun != nil {
			begun(page.ResourceVersion)
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

func readPage(ctx context.Context, request *rest.Request, visit func(runtime.Object)) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	list, err := request.Do(ctx).Get()
	if err != nil {
		return metav1.ListMeta{}, err
	}
	page, err := meta.ListAccessor(list)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	// Items are copied out, so that a sink which keeps one doesn't keep the page.
	err = meta.EachListItemWithAlloc(list, func(obj runtime.Object) error {
		visit(obj)
		return nil
	})
	return metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()}, err
}

// streamPage decodes JSON an item at a time, because metrics-server ignores the page size.
func streamPage(ctx context.Context, request *rest.Request, r Resource, version string, visit func(runtime.Object)) (metav1.ListMeta, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(addOnTimeout, cancel)
	defer silence.Stop()
	body, err := request.SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	return streamList(body, func(item []byte) error {
		silence.Reset(addOnTimeout)
		obj, err := r.decode(item, version, kjson.Unmarshal)
		if err == nil {
			visit(obj)
		}
		return err
	})
}

func streamList(body io.Reader, visit func(item []byte) error) (page metav1.ListMeta, err error) {
	decoder := json.NewDecoder(body)
	_, err = decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err != nil {
			break
		}
		switch key {
		case "metadata":
			err = decoder.Decode(&page)
		case "items":
			err = streamItems(decoder, visit)
		default:
			err = decoder.Decode(&json.RawMessage{})
		}
	}
	if err == nil {
		_, err = decoder.Token() // Fails on a list that was cut short.
	}
	return page, err
}

func streamItems(decoder *json.Decoder, visit func(item []byte) error) error {
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	}
	var item json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (c *client) watch(ctx context.Context, f feed, version, since string) (watch.Interface, error) {
	lifetime := minWatchTime + rand.N(minWatchTime) //nolint:gosec // Spreads reconnections; no secret.
	return c.request(f, version).
		Param("watch", "true").
		Param("resourceVersion", since).
		Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds()))).
		MaxRetries(0).
		Watch(ctx)
}

// unreadable words a feed's failure for Sink.SetUnreadable. It gives "" when nothing is amiss,
// and false when the failure is the cluster's rather than the feed's.
func unreadable(f feed, err error) (reason string, ok bool) {
	switch {
	case f.Essential:
		return "", false
	case errors.Is(err, errAbsent) && f.AddOn:
		return "", true
	case errors.Is(err, errAbsent):
		return fmt.Sprintf("this cluster doesn't serve %s/%s", f.Group, f.Versions[0]), true
	case apierrors.IsForbidden(err):
		return fmt.Sprintf("no permission to list %s", f.Resource), true
	case f.AddOn:
		return fmt.Sprintf("listing %s failed: %v", f.Resource, err), true
	default:
		return "", false
	}
}
