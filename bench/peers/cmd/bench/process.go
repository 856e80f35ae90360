//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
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

// pin makes a program run on the server's core. It is there from its start, so
// that Go sizes its runtime for one core.
func (c *cores) pin(p *launcher.Program) {
	p.Wrapper = []string{"taskset", "-c", strconv.Itoa(c.server)}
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

// rss returns the server's resident bytes.
func (s *server) rss() (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.PID()))
	if err != nil {
		return 0, err
	}
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	return float64(resident * os.Getpagesize()), err
}
