package source

import (
	"net/http"
	"strings"
	"testing"
)

func TestListing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		statuses  map[string]int
		want, err string
	}{
		"all pages": {want: "NodeMetrics a/n, Pod a/1, Pod a/2, Pod a/3"},
		"pods of one namespace": {
			statuses: map[string]int{podsPath: http.StatusForbidden},
			want:     "NodeMetrics a/n, Pod a/1, Pod: you may list pods only in namespace a",
		},
		"a sick metrics-server": {
			statuses: map[string]int{"/apis/metrics.k8s.io/v1beta1/nodes": http.StatusServiceUnavailable},
			want:     "Pod a/1, Pod a/2, Pod a/3, NodeMetrics: listing nodes.metrics.k8s.io failed: Service Unavailable",
		},
		"no pods": {
			statuses: map[string]int{podsPath: http.StatusForbidden, "/api/v1/namespaces/a/pods": http.StatusForbidden},
			err:      "Name a namespace that you may read with -n",
		},
		"no nodes":         {statuses: map[string]int{"/api/v1/nodes": http.StatusForbidden}, err: "Ask an administrator"},
		"an expired token": {statuses: map[string]int{"*": http.StatusUnauthorized}, err: "Sign in again"},
		"a failing server": {statuses: map[string]int{"/apis/batch/v1/jobs": http.StatusInternalServerError}, err: "listing jobs.batch failed"},
	} {
		t.Run(name, func(t *testing.T) {
			server, store := newAPIServer(t), newMemory()
			server.set(podsPath, named("1"), named("2"), named("3"))
			server.set("/api/v1/namespaces/a/pods", named("1"))
			server.set("/apis/metrics.k8s.io/v1beta1/nodes", named("n"))
			for path, status := range test.statuses {
				server.fail(path, status)
			}
			listing := Listing{Fallback: "a"}
			switch err := listing.Run(t.Context(), server.config, store); {
			case test.err != "":
				if err == nil || !strings.Contains(err.Error(), test.err) {
					t.Errorf("error = %v, want %q", err, test.err)
				}
			case err != nil || store.String() != test.want || listing.Objects() != len(store.objects):
				t.Errorf("read %d: %s; error %v", listing.Objects(), store, err)
			}
		})
	}
}

func TestCutOffListIsAnError(t *testing.T) {
	const list = `{"items":[{"a":1},{"a":2}],"metadata":{"continue":"more"}}`
	for length := range len(list) + 1 {
		page, err := streamList(strings.NewReader(list[:length]), func([]byte) error { return nil })
		if whole := length == len(list); whole != (err == nil) || whole && page.Continue != "more" {
			t.Errorf("%s: page %+v, error %v", list[:length], page, err)
		}
	}
}
