//go:build e2e

package harness

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Run runs a program against the cluster and returns its standard output. Its error holds the
// standard error.
func (c *Cluster) Run(stdin, path string, args ...string) (string, error) {
	return c.output(exec.Command(path, args...), stdin)
}

func (c *Cluster) output(cmd *exec.Cmd, stdin string) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Env = Env{"KUBECONFIG": c.Kubeconfig}.environ(c.dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	ended := make(chan error, 1)
	err := spawn(cmd, func(err error) { ended <- err })
	if err == nil {
		err = <-ended
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return stdout.String(), err
}

func (c *Cluster) mustRun(t testing.TB, stdin, path string, args ...string) string {
	t.Helper()
	out, err := c.Run(stdin, path, args...)
	Must(t, err)
	return out
}

// Kubectl returns kubectl's output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return c.mustRun(t, "", Tool(t, "kubectl"), args...)
}

// Apply applies YAML documents.
func (c *Cluster) Apply(t testing.TB, manifest string) {
	t.Helper()
	// Validation would make the API server build its OpenAPI documents, which costs seconds.
	c.mustRun(t, manifest, Tool(t, "kubectl"), "apply", "--validate=false", "--openapi-patch=false", "-f", "-")
}

// Shell runs a line as a person would paste it, with kubectl on the PATH, in a temporary folder.
func (c *Cluster) Shell(t testing.TB, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = c.dir
	out, err := c.output(cmd, "")
	Must(t, err)
	return out
}

// Plugin returns the output of kubectl-whypending.
func (c *Cluster) Plugin(t testing.TB, args ...string) string {
	t.Helper()
	return c.mustRun(t, "", Binary(t, "kubectl-whypending"), args...)
}
