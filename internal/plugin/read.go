package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/source"
)

// reading is what is known about a cluster besides its objects.
type reading struct {
	// at is when the cluster was read. It is zero for files that don't say.
	at time.Time
	// namespace is the one to look in without -A. It is empty for all.
	namespace string
	// caveats can overturn the whole answer.
	caveats []string
}

func (a *app) read(ctx context.Context, settings *config.Config, sink source.Sink) (reading, error) {
	watched := &podWatcher{Sink: sink}
	var read reading
	var err error
	if len(a.files) > 0 && !a.live {
		read, err = a.readFiles(watched)
	} else {
		read, err = a.readCluster(ctx, settings, watched)
	}
	if watched.unreadable != "" {
		read.caveats = append(read.caveats, fmt.Sprintf(
			"Partial view: %s. Other pods aren't counted, so nodes look emptier than they are.", watched.unreadable))
	}
	return read, err
}

// podWatcher notes why some pods could not be read.
type podWatcher struct {
	source.Sink
	unreadable string
}

func (p *podWatcher) SetUnreadable(kind, reason string) {
	if kind == "Pod" {
		p.unreadable = reason
	}
	p.Sink.SetUnreadable(kind, reason)
}

func (a *app) readFiles(sink source.Sink) (reading, error) {
	files := source.Files{Stdin: a.In, Namespace: a.overrides.Context.Namespace}
	if err := files.Read(a.files, sink); err != nil {
		return reading{}, err
	}
	read := reading{at: files.TakenAt, namespace: a.overrides.Context.Namespace}
	if files.Kinds["Node"] == 0 && files.TakenAt.IsZero() {
		read.caveats = []string{"The files hold no nodes. To try a manifest on your cluster, add --live; " +
			"to record a whole cluster, run `kubectl whypending snapshot`."}
	}
	return read, nil
}

func (a *app) readCluster(ctx context.Context, settings *config.Config, sink source.Sink) (reading, error) {
	connection, namespace, err := a.connection()
	if err != nil {
		return reading{}, err
	}
	listing := source.Listing{Options: sourceOptions(settings), Fallback: namespace}
	stop := showProgress(a.Err, func() string { return fmt.Sprintf("Reading the cluster: %d objects", listing.Objects()) })
	defer stop()
	err = listing.Run(ctx, connection, sink)
	return reading{at: time.Now(), namespace: namespace}, err
}

func sourceOptions(settings *config.Config) source.Options {
	return source.Options{StatusConfigMap: settings.Autoscaler.StatusConfigMap}
}

func (a *app) clientConfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &a.overrides)
}

// connection gives the cluster and the namespace that kubectl would use.
func (a *app) connection() (*rest.Config, string, error) {
	kubeconfig := a.clientConfig()
	connection, err := source.ConfigFrom(kubeconfig)
	if errors.Is(err, source.ErrNoCluster) && !a.live {
		return nil, "", fmt.Errorf("%w. To read a file instead, use -f", err)
	}
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := kubeconfig.Namespace()
	return connection, namespace, err
}

func (a *app) snapshot(ctx context.Context) error {
	settings, err := a.loadSettings()
	if err != nil {
		return err
	}
	snapshot := &source.Snapshot{Options: sourceOptions(settings)}
	// Files may not say when they were read; the engine then takes their newest time.
	cluster := diagnose.NewCluster()
	read, err := a.read(ctx, settings, tee{snapshot, cluster})
	if err != nil {
		return err
	}
	for _, caveat := range read.caveats {
		fmt.Fprintln(a.Err, printable(caveat))
	}
	takenAt := cmp.Or(read.at, cluster.Snapshot().Newest())
	if a.snapshotOutput.value == "json" {
		return snapshot.WriteJSON(a.Out, takenAt)
	}
	return snapshot.WriteYAML(a.Out, takenAt)
}

// tee is a sink that feeds several.
type tee []source.Sink

func (t tee) Upsert(obj runtime.Object) {
	for _, sink := range t {
		sink.Upsert(obj)
	}
}

func (t tee) SetUnreadable(kind, reason string) {
	for _, sink := range t {
		sink.SetUnreadable(kind, reason)
	}
}
