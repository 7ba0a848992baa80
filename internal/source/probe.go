package source

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	kjson "k8s.io/apimachinery/pkg/util/json"
	apimachineryversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

// Trial is the result of trying a resource as a Watch would use it.
type Trial struct {
	Resource
	// Object is the one "namespace/name" that was tried, or empty for all.
	Object string
	// Absent says that the cluster doesn't serve the resource.
	Absent bool
	// Verb is the one that failed with Err.
	Verb string
	Err  error
}

// Probe gives the cluster's version, and makes a small real request for each permission.
func Probe(ctx context.Context, config *rest.Config, o Options) (version string, trials []Trial, err error) {
	c, err := newClient(config)
	if err != nil {
		return "", nil, err
	}
	if err := c.greet(ctx); err != nil {
		return "", nil, err
	}
	all := feeds(o)
	trials = make([]Trial, len(all))
	var group errgroup.Group
	group.SetLimit(concurrentLists)
	for i, f := range all {
		group.Go(func() error {
			trials[i] = c.try(ctx, f)
			return nil
		})
	}
	return c.version(ctx), trials, group.Wait()
}

func (c *client) version(ctx context.Context) string {
	var info apimachineryversion.Info
	body, err := c.custom.Get().AbsPath("/version").Timeout(greetingTimeout).DoRaw(ctx)
	if err != nil || kjson.Unmarshal(body, &info) != nil {
		return "of unknown version"
	}
	return info.GitVersion
}

func (c *client) try(ctx context.Context, f feed) Trial {
	ctx, cancel := context.WithTimeout(ctx, addOnTimeout)
	defer cancel()
	trial := Trial{Resource: f.Resource}
	if f.object != "" {
		trial.Object = fmt.Sprintf("%s/%s", f.namespace, f.object)
	}
	verb, err := c.tryVerbs(ctx, f)
	if trial.Absent = errors.Is(err, errAbsent) || apierrors.IsNotFound(err); !trial.Absent && err != nil {
		trial.Verb, trial.Err = verb, brief(err)
	}
	return trial
}

func (c *client) tryVerbs(ctx context.Context, f feed) (verb string, err error) {
	version, err := c.served(ctx, f.Resource)
	if err != nil {
		return "list", err
	}
	request := c.request(f, version).Param("limit", "1")
	if f.poll > 0 {
		// The body is left unread: metrics-server ignores the limit.
		body, err := request.Stream(ctx)
		if err != nil {
			return "list", err
		}
		return "list", body.Close()
	}
	list, err := request.Do(ctx).Get()
	if err != nil {
		return "list", err
	}
	page, err := meta.ListAccessor(list)
	if err != nil {
		return "list", err
	}
	events, err := c.watch(ctx, f, version, page.GetResourceVersion())
	if err == nil {
		events.Stop()
	}
	return "watch", err
}
