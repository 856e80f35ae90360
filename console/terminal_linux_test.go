package console_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/testkit/ptytest"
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
	child.Env = append(os.Environ(), childVariable+"="+name, "TERM=xterm", "HOME=")
	return child
}

func wantCleanEnd(term *ptytest.Terminal) {
	term.Press("", "returned")
	term.WantCleanEnd()
}

func operate(term *ptytest.Terminal) {
	const prompt = "lua> "
	term.Press("", prompt)
	term.Press("n = 20\r", "\n", prompt)
	term.Press("n = n + 1\r", "\n", prompt)
	term.Press("\x1b[A\r", "\n", prompt) // history
	term.Press("* 2\x01n \r", "44\r\n", prompt)
	term.Press("#players.li\t)\r", "\n2\r\n", prompt)
	term.Press("for i = 1, 2 do\r", "...> ")
	term.Press("print(i * 111)\rend\r", "111\r\n222\r\n", prompt)
	term.Press("1 +\r", "...> ")
	term.Press("\x03", "^C", prompt) // gives up on the statement
	term.Press("typo\x03", "^C", prompt)
	term.Press("error('o' .. 'ops')\r", "input:1: oops", prompt)
	term.Press("print(n * 3) while true do end\r", "66\r\n")
	term.Press("\x03", "interrupted", prompt)
	term.Press("n * 4\r", "88\r\n", prompt)
}

func TestOwnTerminal(t *testing.T) {
	term := ptytest.Open(t, command("terminal"))
	operate(term)
	term.Press("\x03", "told to stop")
	wantCleanEnd(term)
}

func TestClientPrompt(t *testing.T) {
	term := ptytest.Open(t, command("client", serve(t, newConsole(time.Hour))))
	operate(term)
	term.Press("\x03", "^C", "lua> ")
	term.Press("\x04")
	wantCleanEnd(term)
}

func TestTerminalEndsWithItsContext(t *testing.T) {
	for keys, shown := range map[string]string{"half a li": "half a li", "print(6 * 7) while true do end\r": "42"} {
		child := command("terminal")
		term := ptytest.Open(t, child)
		term.Press("", "lua> ")
		term.Press(keys, shown)
		_ = child.Process.Signal(syscall.SIGTERM)
		wantCleanEnd(term)
	}
}

func TestNoPromptInTheBackgroundOrWithoutATerminal(t *testing.T) {
	wantCleanEnd(ptytest.Open(t, command("background")))
	if out, err := command("terminal").Output(); err != nil || string(out) != "returned\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
