//go:build e2e

package harness

import (
	"os/exec"
	"runtime"
	"syscall"
)

// spawn starts a child that dies with the test binary, even after a panic or a timeout, and
// reports its end.
func spawn(cmd *exec.Cmd, ended func(error)) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// The signal is tied to the thread that forked, which must therefore outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			ended(cmd.Wait())
		}
	}()
	return <-started
}
