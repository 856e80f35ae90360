//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/settings"
)

const (
	startLimit = 30 * time.Second
	// logTail is how much of a process's output goes with a failure.
	logTail = 2000
)

// cores says where a pinned server and its driver run.
type cores struct {
	all            unix.CPUSet
	driver, server int
}

// findCores takes the first and the last core that this process may use.
func findCores() (c cores, err error) {
	if err := unix.SchedGetaffinity(0, &c.all); err != nil {
		return c, fmt.Errorf("list the cores: %w", err)
	}
	if c.all.Count() < 2 {
		return c, errors.New("the server and the driver need a core each, and there is only one")
	}
	var usable []int
	for core := 0; len(usable) < c.all.Count(); core++ {
		if c.all.IsSet(core) {
			usable = append(usable, core)
		}
	}
	c.driver, c.server = usable[0], usable[len(usable)-1]
	return c, nil
}

// asDriver runs drive on the driver's core.
func (c *cores) asDriver(drive func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own unix.CPUSet
	own.Set(c.driver)
	if err := unix.SchedSetaffinity(0, &own); err != nil {
		return fmt.Errorf("pin the driver: %w", err)
	}
	return errors.Join(drive(), unix.SchedSetaffinity(0, &c.all))
}

// warnIfBusy looks at what others take of the machine, before anything is started.
func warnIfBusy() error {
	const look = 250 * time.Millisecond
	machine, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	before, beforeErr := machine.Stat()
	time.Sleep(look)
	after, err := machine.Stat()
	if err := errors.Join(beforeErr, err); err != nil {
		return err
	}
	spent := func(s procfs.Stat) float64 { return s.CPUTotal.User + s.CPUTotal.Nice + s.CPUTotal.System }
	if used := (spent(after) - spent(before)) / look.Seconds(); used > 0.5 {
		fmt.Printf("Warning: other processes are using %.1f cores, which will distort the figures.\n", used)
	}
	return nil
}

// A process is a child that ends with the part that started it.
type process struct {
	*child.Process
	log string
}

// start runs a command, and waits until ready succeeds. A pinned one is on the
// server's core from the start, so that Go sizes its runtime for one core.
func (b *bench) start(ctx context.Context, pinned bool, ready func() error, command ...string) (*process, error) {
	name := command[0]
	if pinned {
		command = append([]string{"taskset", "-c", strconv.Itoa(b.cores.server)}, command...)
	}
	log, err := os.CreateTemp("", "lamina-bench-*.log")
	if err != nil {
		return nil, err
	}
	b.atEnd(func() { _, _ = log.Close(), os.Remove(log.Name()) })
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), settings.IsVariable)
	cmd.Stdout, cmd.Stderr = log, log
	started, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	b.atEnd(started.Kill)
	p := &process{started, log.Name()}
	for deadline := time.Now().Add(startLimit); ; time.Sleep(10 * time.Millisecond) {
		switch err := ready(); {
		case err == nil:
			return p, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case p.Ended() || time.Now().After(deadline):
			return nil, p.explain(fmt.Errorf("%s did not start: %w", name, err))
		}
	}
}

// explain adds the end of the process's output to an error.
func (p *process) explain(err error) error {
	text, _ := os.ReadFile(p.log)
	if len(text) == 0 {
		return err
	}
	return fmt.Errorf("%w\nits log ends:\n%s", err, strings.TrimSpace(string(text[max(len(text)-logTail, 0):])))
}

// cpuOf reads a process's CPU clock: the nanoseconds that all its threads have
// run, in the kernel too.
func cpuOf(pid int) (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) makes the id
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &spent); err != nil {
		return 0, fmt.Errorf("read the CPU clock: %w", err)
	}
	return time.Duration(spent.Nano()), nil
}

// rss returns the process's resident bytes.
func (p *process) rss() (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.PID()))
	if err != nil {
		return 0, err
	}
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	return float64(resident * os.Getpagesize()), err
}

// freeAddrs returns different loopback addresses that nothing listens on.
func freeAddrs(count int) (addrs []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs, nil
}
