//go:build e2e

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Env holds environment variables by name.
type Env map[string]string

// environ leaves out the developer's own variables, which could point at a real cluster or Slack.
func (e Env) environ(home string) []string {
	list := []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + toolsDir() + string(os.PathListSeparator) + os.Getenv("PATH")}
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	return list
}

// Process is a child that can be stopped and started again, by one goroutine at a time.
// The end of its log is shown when the test fails.
type Process struct {
	// Args and Env apply from the next Start.
	Args []string
	Env  Env
	// Dir is its working, home and temporary folder, kept across restarts.
	Dir string

	t        testing.TB
	path     string
	logLines int
	ready    func() error
	current  *run
}

type run struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error
}

// NewProcess prepares a child without starting it.
func NewProcess(t testing.TB, path string, env Env, args ...string) *Process {
	p := &Process{Args: args, Env: env, Dir: t.TempDir(), t: t, path: path, logLines: 10}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() && p.current != nil {
			t.Logf("the log of %s ends:\n%s", p.name(), lastLines(p.Log(), p.logLines))
		}
	})
	return p
}

func (p *Process) name() string    { return filepath.Base(p.path) }
func (p *Process) logPath() string { return filepath.Join(p.Dir, "output.log") }

// Start launches the process, unless it is running, and does not wait for it to be ready.
func (p *Process) Start() {
	p.t.Helper()
	if p.Running() {
		return
	}
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(p.t, err)
	defer log.Close()
	r := &run{cmd: exec.Command(p.path, p.Args...), ended: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = p.Dir, p.Env.environ(p.Dir), log, log
	Must(p.t, spawn(r.cmd, func(err error) {
		r.err = err
		close(r.ended)
	}))
	p.current = r
}

// WaitReady waits for the process's health check, and fails at once if the process ends.
func (p *Process) WaitReady() {
	p.t.Helper()
	Eventually(p.t, p.name()+" to be ready", func() error {
		if !p.Running() {
			p.t.Fatalf("%s is not running", p.name())
		}
		if p.ready == nil {
			return nil
		}
		return p.ready()
	})
}

// Running reports whether the process has started and not ended.
func (p *Process) Running() bool {
	if p.current == nil {
		return false
	}
	select {
	case <-p.current.ended:
		return false
	default:
		return true
	}
}

// PID identifies the latest run.
func (p *Process) PID() int { return p.current.cmd.Process.Pid }

// Signal sends a signal to the process, if it is running.
func (p *Process) Signal(signal os.Signal) {
	if p.Running() {
		_ = p.current.cmd.Process.Signal(signal) // it may just have ended
	}
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	if p.Running() {
		p.Signal(syscall.SIGKILL)
		<-p.current.ended
	}
}

// Stop sends SIGTERM, and returns what Wait does.
func (p *Process) Stop() error {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the process to end, and returns nil for exit status 0.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.current.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end within %v", p.name(), Patience)
	}
	return p.current.err
}

// Log is the standard output and error of every run so far.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.logPath()) // absent before the first run
	return string(data)
}

// Memory is the process's resident size now and at its peak, in bytes. It needs Linux.
func (p *Process) Memory() (now, peak int64) {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Must(p.t, err)
	bytesOf := func(field string) (kib int64) {
		_, rest, _ := strings.Cut(string(status), field)
		_, err := fmt.Sscan(rest, &kib)
		Must(p.t, err)
		return kib << 10
	}
	return bytesOf("VmRSS:"), bytesOf("VmHWM:")
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
