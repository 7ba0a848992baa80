//go:build e2e && !linux

package harness

import "os/exec"

// spawn starts a child and reports its end. Only Linux can also kill it when the test binary crashes.
func spawn(cmd *exec.Cmd, ended func(error)) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { ended(cmd.Wait()) }()
	return nil
}
