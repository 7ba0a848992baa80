package source

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func startWatch(t *testing.T, server *apiServer) (*Watch, *memory) {
	t.Helper()
	store := newMemory()
	w, err := NewWatch(server.config, store, Options{})
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.Run(t.Context())
	}()
	t.Cleanup(func() { <-done })
	return w, store
}

func awaitSync(t *testing.T, w *Watch) {
	t.Helper()
	select {
	case <-w.synced:
	case <-time.After(time.Minute):
	}
	if !w.Synced() {
		t.Fatalf("not synced: %s", w.Stale())
	}
}

func TestWatchFollowsAndResumes(t *testing.T) {
	t.Parallel()
	server := newAPIServer(t)
	server.set(podsPath, named("1"), named("2"), named("3"))
	w, store := startWatch(t, server)
	awaitSync(t, w)
	if got := store.String(); got != "Pod a/1, Pod a/2, Pod a/3" || w.Stale() != "" {
		t.Fatalf("store = %s; stale = %q", got, w.Stale())
	}

	server.send(podsPath, podEvent("DELETED", "1", "8"))
	server.send(podsPath, podEvent("ADDED", "4", "9"))
	server.send(podsPath, podEvent("BOOKMARK", "", "20"))
	server.fail("*", http.StatusServiceUnavailable)
	server.send(podsPath, "")
	await(t, w.Stale, has("no news of pods"))

	server.fail("*", 0)
	await(t, w.Stale, is(""))
	await(t, server.log, has("/api/v1/pods?allowWatchBookmarks=true&resourceVersion=20&"))
	if got := store.String(); got != "Pod a/2, Pod a/3, Pod a/4" {
		t.Errorf("store = %s", got)
	}
}

func TestExpiredWatchListsAgain(t *testing.T) {
	t.Parallel()
	server := newAPIServer(t)
	server.set(podsPath, named("1"), named("2"))
	server.set("/api/v1/nodes", named("n"))
	w, store := startWatch(t, server)
	awaitSync(t, w)

	server.set(podsPath, named("2"), named("3"))
	server.send(podsPath, `{"type":"ERROR","object":`+statusJSON(http.StatusGone)+`}`)
	await(t, store.String, is("Node a/n, Pod a/2, Pod a/3"))
	await(t, w.Stale, is(""))
}

func TestChangesDuringAListingWin(t *testing.T) {
	t.Parallel()
	server := newAPIServer(t)
	server.set(podsPath, named("1"), named("2"), named("3"))
	release := make(chan struct{})
	server.beforePage = func() {
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}
	w, store := startWatch(t, server)

	server.send(podsPath, podEvent("DELETED", "3", "8"))
	server.send(podsPath, podEvent("ADDED", "4", "9"))
	await(t, store.String, has("Pod a/4"))
	if w.Synced() || w.Stale() == "" {
		t.Error("current before the listing ended")
	}
	close(release)
	awaitSync(t, w)
	if got := store.String(); got != "Pod a/1, Pod a/2, Pod a/4" {
		t.Errorf("store = %s", got)
	}
}

func TestWatchWaitsForTheServerAndForEssentials(t *testing.T) {
	t.Parallel()
	server := newAPIServer(t)
	server.fail("*", http.StatusServiceUnavailable)
	server.fail("/api/v1/nodes", http.StatusForbidden)
	w, store := startWatch(t, server)
	await(t, w.Stale, has("Service Unavailable"))

	server.fail("*", 0)
	await(t, w.Stale, has("no news of nodes"))
	await(t, w.Stale, has("Forbidden"))
	if w.Synced() {
		t.Error("synced without nodes")
	}
	server.fail("/api/v1/nodes", 0)
	awaitSync(t, w)
	await(t, store.String, is(""))
}

func TestUnreadableKindsComeLater(t *testing.T) {
	t.Parallel()
	const budgets = "/apis/policy/v1/poddisruptionbudgets"
	server := newAPIServer(t)
	server.fail(budgets, http.StatusForbidden)
	server.fail("/apis/resource.k8s.io/v1/deviceclasses", http.StatusNotFound)
	w, store := startWatch(t, server)
	awaitSync(t, w)
	const devices = "DeviceClass: this cluster doesn't serve resource.k8s.io/v1"
	if got, want := store.String(), devices+", PodDisruptionBudget: no permission to list poddisruptionbudgets.policy"; got != want || w.Stale() != "" {
		t.Errorf("store = %s; stale = %q", got, w.Stale())
	}

	server.fail(budgets, 0)
	server.set("/apis/karpenter.sh/v1/nodepools", named("spot"))
	server.set("/apis/cluster.x-k8s.io/v1beta1/machines", named("m"))
	server.set("/apis/metrics.k8s.io/v1beta1/pods", named("1"), named("2"), named("3"))
	await(t, store.String, is("Machine a/m, NodePool a/spot, PodMetrics a/1, PodMetrics a/2, PodMetrics a/3, "+devices))
}

func TestOnlyWhatIsUsedIsRead(t *testing.T) {
	t.Parallel()
	server := newAPIServer(t)
	server.set("/api/v1/events",
		`{"metadata":{"name":"warning"},"type":"Warning","reason":"FailedScheduling"}`,
		`{"metadata":{"name":"probe"},"type":"Warning","reason":"ProbeWarning"}`,
		`{"metadata":{"name":"autoscaler"},"type":"Normal","reason":"NotTriggerScaleUp"}`,
		`{"metadata":{"name":"claim"},"type":"Normal","reason":"Any","involvedObject":{"kind":"PersistentVolumeClaim"}}`,
		`{"metadata":{"name":"other"},"type":"Normal","reason":"Any"}`)
	w, store := startWatch(t, server)
	awaitSync(t, w)
	if got := store.String(); got != "Event /autoscaler, Event /claim, Event /warning" {
		t.Errorf("store = %s", got)
	}
	for request := range strings.Lines(server.log()) {
		named := strings.Contains(request, "/namespaces/kube-system/") && strings.Contains(request, "fieldSelector=metadata.name%3Dcluster-autoscaler-")
		if strings.Contains(request, "secrets") || strings.Contains(request, "configmaps") && !named {
			t.Errorf("requested %s", request)
		}
	}
}
