//go:build e2e

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// NATS is one nats-server with JetStream, or a cluster of them.
type NATS struct {
	// URL lists every server, separated by commas.
	URL string
	// Servers keep their port and their data across Kill and Start.
	Servers []*Process
}

// StartNATS runs 1 server, or a cluster of 3 or more, and waits until JetStream answers.
// Each server also gets the flags.
func StartNATS(t testing.TB, size int, flags ...string) *NATS {
	t.Helper()
	var urls, routes []string
	for range size {
		routes = append(routes, "nats://"+FreeAddr(t))
	}
	n := &NATS{}
	for i := range size {
		client, monitor := FreeAddr(t), FreeAddr(t)
		args := []string{
			"--jetstream", "--store_dir=store", fmt.Sprintf("--name=nats-%d", i),
			"--addr=127.0.0.1", "--port=" + portOf(client), "--http_port=" + portOf(monitor),
		}
		if size > 1 {
			args = append(args, "--cluster_name=e2e", "--cluster="+routes[i], "--routes="+strings.Join(routes, ","))
		}
		server := NewProcess(t, Binary(t, "nats-server"), nil, append(args, flags...)...)
		server.ready = func() error {
			_, err := fetch(plainClient, "http://"+monitor+"/healthz")
			return err
		}
		n.Servers, urls = append(n.Servers, server), append(urls, "nats://"+client)
	}
	n.URL = strings.Join(urls, ",")
	n.Start()
	return n
}

// Start starts each server that is down, and waits until all are healthy.
func (n *NATS) Start() {
	for _, server := range n.Servers {
		server.Start()
	}
	for _, server := range n.Servers {
		server.WaitReady()
	}
}

// Kill ends every server with SIGKILL.
func (n *NATS) Kill() {
	for _, server := range n.Servers {
		server.Kill()
	}
}

// Wipe kills every server and erases its data. Start brings them back empty.
func (n *NATS) Wipe() {
	n.Kill()
	for _, server := range n.Servers {
		Must(server.t, os.RemoveAll(filepath.Join(server.Dir, "store")))
	}
}
