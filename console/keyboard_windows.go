package console

import (
	"context"

	"github.com/peterh/liner"
)

// On Windows the editor reads the console itself. So Ctrl-C during a command
// reaches the process as usual, and at a prompt every line counts as empty.
type keyboard struct{ editor *liner.State }

func openKeyboard() (*keyboard, error) { return &keyboard{liner.NewLiner()}, nil }

func (k *keyboard) close() { _ = k.editor.Close() }

// readLine abandons the editor's read when ctx ends, as nothing can wake it.
func (k *keyboard) readLine(ctx context.Context, label string) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = k.editor.Prompt(label)
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (k *keyboard) onCtrlC(func())     {}
func (k *keyboard) lineWasEmpty() bool { return true }

func inForeground() bool { return true }
