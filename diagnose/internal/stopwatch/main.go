//go:build e2e

// Stopwatch times one fit pass on a live cluster, for the side-by-side benchmark. It stands here
// because the public API offers only whole answers.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/internal/source"
)

func main() {
	config, err := source.RESTConfig()
	if err != nil {
		log.Fatal(err)
	}
	m := &model{state: cluster.New()}
	watch, err := source.NewWatch(config, m, source.Options{})
	if err != nil {
		log.Fatal(err)
	}
	go watch.Run(context.Background())
	http.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !watch.Synced() {
			http.Error(w, "still listing", http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/fit/{namespace}/{pod}", m.timePass)
	log.Fatal(http.ListenAndServe(os.Getenv("WHYPENDING_HTTP_ADDR"), nil))
}

// timePass answers with the time to take a snapshot and find every blocker on every node.
func (m *model) timePass(w http.ResponseWriter, r *http.Request) {
	var state *cluster.State
	start := time.Now()
	m.locked(func() { state = m.state.Fork() })
	pod := state.Pod(r.PathValue("namespace"), r.PathValue("pod"))
	if pod == nil {
		http.NotFound(w, r)
		return
	}
	verdicts := fit.New(state, pod).Verdicts()
	took := time.Since(start)
	if slices.ContainsFunc(verdicts, func(blockers []report.Blocker) bool { return len(blockers) == 0 }) {
		http.Error(w, "the pod fits a node", http.StatusConflict)
		return
	}
	fmt.Fprint(w, took)
}

type model struct {
	mu    sync.Mutex
	state *cluster.State
}

func (m *model) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *model) Upsert(obj runtime.Object) { m.locked(func() { m.state.Upsert(obj) }) }
func (m *model) Delete(obj runtime.Object) { m.locked(func() { m.state.Delete(obj) }) }

func (m *model) SetUnreadable(kind, reason string) {
	m.locked(func() { m.state.SetUnreadable(kind, reason) })
}

func (m *model) Retain(kind string, keep func(namespace, name string) bool) {
	m.locked(func() { m.state.Retain(kind, keep) })
}
