package console_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/lamina-mmo/lamina/console"
)

func init() {
	children["terminal"] = func() {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		newConsole(time.Hour).Terminal(ctx, func() { fmt.Println("told to stop") })
		fmt.Println("returned")
	}
	children["background"] = func() {
		child := command("terminal")
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := child.Run(); err != nil {
			log.Fatal(err)
		}
	}
	children["client"] = func() {
		client, err := console.Dial(os.Args[1])
		if err == nil {
			err = client.Prompt(context.Background())
		}
		fmt.Println("returned", err)
	}
}

func command(name string, args ...string) *exec.Cmd {
	child := exec.Command(os.Args[0], args...)
	child.Env = append(os.Environ(), childVariable+"="+name, "TERM=xterm")
	return child
}

// A terminal is a child process as its operator sees it.
type terminal struct {
	t      *testing.T
	child  *exec.Cmd
	keys   *os.File
	tty    *os.File
	mode   unix.Termios // before the child started
	screen chan string
	unread string
}

func openTerminal(t *testing.T, child *exec.Cmd) *terminal {
	keys, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	_ = pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 120})
	term := &terminal{t: t, child: child, keys: keys, tty: tty, screen: make(chan string)}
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

func (term *terminal) currentMode() unix.Termios {
	mode, err := unix.IoctlGetTermios(int(term.tty.Fd()), unix.TCGETS)
	if err != nil {
		term.t.Fatal(err)
	}
	return *mode
}

// press types keys, and waits for each of wants to appear in turn.
func (term *terminal) press(keys string, wants ...string) {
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

func (term *terminal) wantCleanEnd() {
	term.t.Helper()
	term.press("", "returned")
	if term.currentMode() != term.mode {
		term.t.Error("the terminal's mode was not restored")
	}
	if err := term.child.Wait(); err != nil {
		term.t.Error(err)
	}
}

func (term *terminal) operate() {
	const prompt = "lua> "
	term.press("", prompt)
	term.press("n = 20\r", "\n", prompt)
	term.press("n = n + 1\r", "\n", prompt)
	term.press("\x1b[A\r", "\n", prompt) // history
	term.press("* 2\x01n \r", "44\r\n", prompt)
	term.press("#players.li\t)\r", "\n2\r\n", prompt)
	term.press("for i = 1, 2 do\r", "...> ")
	term.press("print(i * 111)\rend\r", "111\r\n222\r\n", prompt)
	term.press("1 +\r", "...> ")
	term.press("\x03", "^C", prompt) // gives up on the statement
	term.press("typo\x03", "^C", prompt)
	term.press("error('o' .. 'ops')\r", "input:1: oops", prompt)
	term.press("print(n * 3) while true do end\r", "66\r\n")
	term.press("\x03", "interrupted", prompt)
	term.press("n * 4\r", "88\r\n", prompt)
}

func TestOwnTerminal(t *testing.T) {
	term := openTerminal(t, command("terminal"))
	term.operate()
	term.press("\x03", "told to stop")
	term.wantCleanEnd()
}

func TestClientPrompt(t *testing.T) {
	term := openTerminal(t, command("client", serve(t, newConsole(time.Hour))))
	term.operate()
	term.press("\x03", "^C", "lua> ")
	term.press("\x04")
	term.wantCleanEnd()
}

func TestTerminalEndsWithItsContext(t *testing.T) {
	for keys, shown := range map[string]string{"half a li": "half a li", "print(6 * 7) while true do end\r": "42"} {
		term := openTerminal(t, command("terminal"))
		term.press("", "lua> ")
		term.press(keys, shown)
		_ = term.child.Process.Signal(syscall.SIGTERM)
		term.wantCleanEnd()
	}
}

func TestNoPromptInTheBackgroundOrWithoutATerminal(t *testing.T) {
	openTerminal(t, command("background")).wantCleanEnd()
	if out, err := command("terminal").Output(); err != nil || string(out) != "returned\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
