package ptytest

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const patience = 30 * time.Second

// A Terminal is a child process as its operator sees it.
type Terminal struct {
	t      *testing.T
	child  *exec.Cmd
	keys   *os.File
	tty    *os.File
	mode   unix.Termios // before the child started
	screen chan string
	unread string
}

// Open starts child on a new terminal. It is killed when the test ends.
func Open(t *testing.T, child *exec.Cmd) *Terminal {
	keys, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	_ = pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 120})
	term := &Terminal{t: t, child: child, keys: keys, tty: tty, screen: make(chan string)}
	term.mode = term.currentMode()
	child.Stdin, child.Stdout, child.Stderr = tty, tty, tty
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(term.screen)
		for buffer := make([]byte, 4096); ; {
			n, err := keys.Read(buffer)
			if err != nil {
				return
			}
			term.screen <- string(buffer[:n])
		}
	}()
	t.Cleanup(func() {
		_ = child.Process.Kill()
		_ = child.Wait()
		_ = tty.Close()
		_ = keys.Close()
		for rest := range term.screen {
			term.unread += rest
		}
	})
	return term
}

func (term *Terminal) currentMode() unix.Termios {
	mode, err := unix.IoctlGetTermios(int(term.tty.Fd()), unix.TCGETS)
	if err != nil {
		term.t.Fatal(err)
	}
	return *mode
}

// Press types keys, and waits for each of wants to appear in turn.
func (term *Terminal) Press(keys string, wants ...string) {
	term.t.Helper()
	if _, err := term.keys.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
	timeout := time.After(patience)
	for _, want := range wants {
		for !strings.Contains(term.unread, want) {
			select {
			case more := <-term.screen:
				term.unread += more
			case <-timeout:
				term.t.Fatalf("after %q, want %q in %q", keys, want, term.unread)
			}
		}
		_, term.unread, _ = strings.Cut(term.unread, want)
	}
}

// WantCleanEnd waits for the process to succeed, and to leave the terminal as it was.
func (term *Terminal) WantCleanEnd() {
	term.t.Helper()
	if err := term.child.Wait(); err != nil {
		term.t.Error(err)
	}
	if term.currentMode() != term.mode {
		term.t.Error("the terminal's mode was not restored")
	}
}
