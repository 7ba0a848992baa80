package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// apiServer scripts the faults that a real API server can't be made to show on cue; e2e has the
// real one. It serves every built-in resource, empty, in pages of two.
type apiServer struct {
	config *rest.Config

	mu sync.Mutex
	// items and statuses are by path; statuses["*"] fails everything.
	items    map[string][]string
	statuses map[string]int
	watches  map[string]chan string
	requests []string
	// beforePage, when set, runs before each later page of a listing.
	beforePage func()
}

const podsPath = "/api/v1/pods"

func newAPIServer(t *testing.T) *apiServer {
	s := &apiServer{items: map[string][]string{}, statuses: map[string]int{}, watches: map[string]chan string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL}
	return s
}

func (s *apiServer) set(path string, items ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[path] = items
}

func (s *apiServer) fail(path string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[path] = status
}

// send waits for a watch of the path to take an event. An empty one closes the watch.
func (s *apiServer) send(path, event string) { s.watchOf(path) <- event }

func (s *apiServer) watchOf(path string) chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watches[path] == nil {
		s.watches[path] = make(chan string)
	}
	return s.watches[path]
}

func (s *apiServer) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.requests, "\n")
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.URL.String())
	status, items, beforePage := max(s.statuses["*"], s.statuses[r.URL.Path]), s.items[r.URL.Path], s.beforePage
	resource, version, served := s.find(r.URL.Path)
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch {
	case status != 0:
		w.WriteHeader(status)
		fmt.Fprint(w, statusJSON(status))
	case r.URL.Path == "/api":
	case !served:
		http.NotFound(w, r)
	case r.URL.Query().Has("watch"):
		s.serveWatch(w, r)
	default:
		start, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		end, next := min(start+2, len(items)), ""
		if end < len(items) {
			next = strconv.Itoa(end)
		}
		if start > 0 && beforePage != nil {
			beforePage()
		}
		fmt.Fprintf(w, `{"kind":"%sList","apiVersion":%q,"metadata":{"resourceVersion":"7","continue":%q},"items":[%s]}`,
			resource.Kind, resource.kindAt(version).GroupVersion(), next, strings.Join(items[min(start, end):end], ","))
	}
}

// find gives the resource at a path, or one of the group at a discovery path. An add-on is served
// once it has been given items.
func (s *apiServer) find(at string) (Resource, string, bool) {
	for _, r := range Resources {
		for _, version := range r.Versions {
			_, installed := s.items[r.apiPath(version)+"/"+r.Name]
			within := at == r.apiPath(version) || strings.HasPrefix(at, r.apiPath(version)+"/") && path.Base(at) == r.Name
			if within && (installed || !r.AddOn) {
				return r, version, true
			}
		}
	}
	return Resource{}, "", false
}

func (s *apiServer) serveWatch(w http.ResponseWriter, r *http.Request) {
	for events := s.watchOf(r.URL.Path); ; {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case event := <-events:
			if event == "" {
				return
			}
			fmt.Fprintln(w, event)
		}
	}
}

func statusJSON(code int) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q}`, code, http.StatusText(code))
}

func named(name string) string {
	return fmt.Sprintf(`{"metadata":{"namespace":"a","name":%q}}`, name)
}

func podEvent(kind, name, resourceVersion string) string {
	return fmt.Sprintf(`{"type":%q,"object":{"kind":"Pod","apiVersion":"v1","metadata":{"namespace":"a","name":%q,"resourceVersion":%q}}}`,
		kind, name, resourceVersion)
}
