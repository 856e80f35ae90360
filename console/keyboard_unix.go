//go:build unix

package console

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/peterh/liner"
	"golang.org/x/sys/unix"
)

const (
	ctrlC = 3
	// keyboardPoll is how long a closing keyboard may go on waiting for a key.
	keyboardPoll = 100 * time.Millisecond
)

// A keyboard stands between the terminal and the line editor. On its own the
// editor cannot be woken from a prompt, and between prompts it lets Ctrl-C raise
// a signal, which would stop the server along with a runaway command.
type keyboard struct {
	editor   *liner.State
	from, to *os.File // the pipe that the editor reads
	closing  atomic.Bool
	relaying sync.WaitGroup

	mu       sync.Mutex
	cancel   func() // of the running command
	typed    bool   // since the line began
	wasEmpty bool   // at the latest Ctrl-C
}

func openKeyboard() (*keyboard, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	k := &keyboard{from: from, to: to}
	// liner keeps os.Stdin as its input, but sets modes on descriptor 0.
	terminal := os.Stdin
	os.Stdin = from
	k.editor = liner.NewLiner()
	os.Stdin = terminal
	// Closing the editor undoes this too. In canonical mode it is not editing.
	if mode, err := unix.IoctlGetTermios(unix.Stdin, getTermios); err == nil && mode.Lflag&unix.ICANON == 0 {
		mode.Lflag &^= unix.ISIG
		_ = unix.IoctlSetTermios(unix.Stdin, setTermios, mode) // at worst Ctrl-C stays a signal
	}
	k.relaying.Go(k.relay)
	return k, nil
}

func (k *keyboard) close() {
	k.closing.Store(true)
	_ = k.to.Close()
	k.relaying.Wait()
	_ = k.from.Close()
	_ = k.editor.Close()
}

func (k *keyboard) readLine(ctx context.Context, label string) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = k.to.Close() })()
	return k.editor.Prompt(label)
}

// onCtrlC makes Ctrl-C call cancel, or with nil reach the editor again.
func (k *keyboard) onCtrlC(cancel func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.cancel = cancel
}

// lineWasEmpty reports whether the latest Ctrl-C was the first key of its line.
func (k *keyboard) lineWasEmpty() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.wasEmpty
}

// relay polls, so that no read is left waiting on the terminal after close.
func (k *keyboard) relay() {
	defer func() { _ = k.to.Close() }()
	keys := make([]byte, 1024)
	for !k.closing.Load() {
		var readable unix.FdSet
		readable.Set(unix.Stdin)
		wait := unix.NsecToTimeval(int64(keyboardPoll))
		ready, err := unix.Select(unix.Stdin+1, &readable, nil, nil, &wait)
		if errors.Is(err, unix.EINTR) || err == nil && ready == 0 {
			continue
		}
		n, err := os.Stdin.Read(keys)
		if err != nil {
			return
		}
		if _, err := k.to.Write(k.filter(keys[:n])); err != nil {
			return
		}
	}
}

// filter returns the keys that are for the editor.
func (k *keyboard) filter(keys []byte) []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	kept := keys[:0]
	for _, key := range keys {
		if key == ctrlC && k.cancel != nil {
			k.cancel()
			continue
		}
		if key == ctrlC {
			k.wasEmpty = !k.typed
		}
		k.typed = key != ctrlC && key != '\r' && key != '\n'
		kept = append(kept, key)
	}
	return kept
}

// inForeground reports whether the terminal is ours to read. If it is not, the
// attempt would suspend the whole process.
func inForeground() bool {
	owner, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(0)
	return err == nil && owner == group
}
