//go:build e2e

// Package harness runs a real Kubernetes control plane, NATS and this project's programs as
// child processes on loopback. Whatever a test starts ends with that test.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
)

// The folder of etcd, kubectl, helm and the kube-* programs, when scripts/install-tools didn't put them there.
const toolsVariable = "E2E_BIN"

// Root is the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

func toolsDir() string {
	if dir := os.Getenv(toolsVariable); dir != "" {
		return dir
	}
	return filepath.Join(Root(), ".tools", "kubernetes", "bin")
}

// Tool is the path of an installed program, such as "kubectl". A missing one fails the test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(toolsDir(), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v\nRun scripts/e2e, which installs it, or set %s to a folder that holds it.", err, toolsVariable)
	}
	return path
}

var otherPackages = map[string]string{
	"nats-server": "github.com/nats-io/nats-server/v2",
	"stopwatch":   "./diagnose/internal/stopwatch",
}

var builds sync.Map // name → func() (string, error)

// Binary builds a program of cmd/, "nats-server" or "stopwatch", once in a run.
func Binary(t testing.TB, name string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build writes to the same place in every run, so that go skips the link when nothing changed.
func build(name string) (string, error) {
	pkg := cmp.Or(otherPackages[name], "./cmd/"+name)
	path := filepath.Join(Root(), ".tools", "build", name)
	cmd := exec.Command("go", "build", "-tags=e2e", "-ldflags=-w", "-o", path, pkg)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// Setting reads a number, such as the length of a run, from an environment variable.
func Setting(t testing.TB, variable string, fallback int) int {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		t.Fatalf("%s is %q; it must be a whole number above 0", variable, text)
	}
	return number
}
