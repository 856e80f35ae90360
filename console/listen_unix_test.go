//go:build unix

package console_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lamina-mmo/lamina/console"
)

func TestSocketIsPrivateAndReplacesAStaleOne(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	t.Chdir(filepath.Dir(socketPath(t)))
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: "./@s"})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()

	listener, err := newConsole(0).Listen("@s") // a file, though the name looks abstract
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat("@s"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want mode 0600", info, err)
	}
	wantOutputs(t, dial(t, "@s"), map[string]string{"1": "1\n"})
	if err := listener.Close(); err != nil {
		t.Error(err)
	}
	if _, err := console.Dial("@s"); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("after Close, Dial gave %v", err)
	}
}

func TestListenRefusesWhatIsInTheWay(t *testing.T) {
	live, file := serve(t, newConsole(0)), socketPath(t)
	if err := os.WriteFile(file, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		live:                            "another process is listening",
		file:                            "not a socket",
		file + strings.Repeat("x", 100): "that of a Unix socket must have 1 to",
		file + "-folder/s":              "no such file or directory",
	} {
		if _, err := newConsole(0).Listen(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if data, _ := os.ReadFile(file); string(data) != "mine" {
		t.Error("the file was replaced")
	}
	wantOutputs(t, dial(t, live), map[string]string{"1": "1\n"})
}

func TestSessionsAreBounded(t *testing.T) {
	path := serve(t, newConsole(0))
	for range 32 {
		dial(t, path)
	}
	if _, err := console.Dial(path); err == nil || !strings.Contains(err.Error(), "already has 32 sessions") {
		t.Errorf("got %v", err)
	}
}
