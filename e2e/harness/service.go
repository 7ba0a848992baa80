//go:build e2e

package harness

import (
	"maps"
	"testing"
)

// Service is a running bot or watcher.
type Service struct {
	*Process
	// URL is the base of /readyz, /metrics and Slack's routes.
	URL string
}

// StartService runs "bot" or "watcher" on this cluster, with a port of its own. Settings go in env,
// which may also replace KUBECONFIG. Call WaitReady to wait for /readyz.
func (c *Cluster) StartService(t testing.TB, name string, env Env, args ...string) *Service {
	t.Helper()
	addr := FreeAddr(t)
	all := Env{"KUBECONFIG": c.Kubeconfig, "WHYPENDING_HTTP_ADDR": addr}
	maps.Copy(all, env)
	s := &Service{Process: NewProcess(t, Binary(t, name), all, args...), URL: "http://" + addr}
	s.logLines = 80
	s.ready = func() error {
		_, err := s.Get("/readyz")
		return err
	}
	s.Start()
	return s
}

// Get returns the body at a path such as "/metrics", and an error for any status but 200.
func (s *Service) Get(path string) (string, error) { return fetch(plainClient, s.URL+path) }
