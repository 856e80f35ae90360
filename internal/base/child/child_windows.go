package child

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// startTied puts the child in a job, whose processes Windows ends when its last
// handle closes.
func startTied(cmd *exec.Cmd, _ syscall.Signal) (untie func(), err error) {
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	untie = func() { _ = windows.CloseHandle(job) }
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	if err := join(job, cmd.Process); err != nil {
		untie()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return untie, nil
}

func join(job windows.Handle, p *os.Process) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	handleErr := p.WithHandle(func(handle uintptr) {
		err = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	})
	return errors.Join(err, handleErr)
}

// askToStop sends Ctrl-Break, which Go programs and PostgreSQL take as SIGINT.
func askToStop(p *os.Process, _ syscall.Signal) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid))
}

// Freeze fails: Windows has no SIGSTOP.
func (*Process) Freeze() error { return errors.ErrUnsupported }

// Thaw does nothing, since nothing can have been frozen.
func (*Process) Thaw() error { return nil }
