//go:build unix && !linux

package child

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// startTied makes up for the missing parent-death signal with a shell that waits
// on a pipe, which the kernel closes when this process dies.
func startTied(cmd *exec.Cmd, orphaned syscall.Signal) (untie func(), err error) {
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", fmt.Sprintf("read line; kill -%d %d", int(orphaned), cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
	}, nil
}
