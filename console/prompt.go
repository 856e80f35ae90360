package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

// A runner is a session: in this process, or at the other end of a socket.
type runner interface {
	runChunk(ctx context.Context, chunk interp.Chunk, out io.Writer) error
	complete(word string) []string
}

// Terminal runs a prompt on the process's own terminal until Ctrl-D, or until ctx
// ends. It returns at once unless standard input and output are a terminal that
// has this process in its foreground. Wait for it to return before exiting: only
// then is the terminal's mode restored.
//
// The prompt keeps Ctrl-C from raising a signal. It stops the running command or
// clears the line, and at an empty prompt it calls interrupt and ends the prompt.
func (c *Console) Terminal(ctx context.Context, interrupt func()) {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) || !inForeground() {
		return
	}
	s := c.NewSession(Caller{Who: userName(os.Getuid()), Source: "terminal"})
	defer s.Close()
	const banner = "Lua console. help() lists the functions; Ctrl-D leaves it; Ctrl-C at an empty prompt stops the server."
	if err := prompt(ctx, s, banner, interrupt); err != nil {
		c.config.Log.Warn().Err(err).Msg("the console on the terminal has ended")
	}
}

// prompt reads commands and runs them. interrupt may be nil.
func prompt(ctx context.Context, s runner, banner string, interrupt func()) error {
	keys, err := openKeyboard()
	if err != nil {
		return fmt.Errorf("opening the terminal: %w", err)
	}
	defer keys.close()
	keys.editor.SetCtrlCAborts(true)
	keys.editor.SetTabCompletionStyle(liner.TabPrints)
	keys.editor.SetWordCompleter(completer(s))
	past := loadHistory(keys.editor)
	fmt.Println(banner)

	var unfinished string
	for {
		line, err := keys.readLine(ctx, label(unfinished))
		switch {
		case ctx.Err() != nil, errors.Is(err, io.EOF):
			fmt.Println()
			return nil
		case errors.Is(err, liner.ErrPromptAborted):
			if interrupt != nil && unfinished == "" && keys.lineWasEmpty() {
				interrupt()
				return nil
			}
			unfinished = ""
		case err != nil:
			return fmt.Errorf("reading the terminal: %w", err)
		case unfinished != "" || strings.TrimSpace(line) != "":
			past.add(line)
			if unfinished, err = enter(ctx, s, keys, unfinished+line); err != nil {
				return err
			}
		}
	}
}

func label(unfinished string) string {
	if unfinished != "" {
		return "...> "
	}
	return "lua> "
}

// enter runs code, or hands it back if it needs more lines. A Lua error is
// printed; the error returned ends the prompt.
func enter(ctx context.Context, s runner, keys *keyboard, code string) (unfinished string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keys.onCtrlC(cancel)
	defer keys.onCtrlC(nil)
	err = s.runChunk(ctx, interp.Chunk{Name: "input", Code: []byte(code), Echo: true}, os.Stdout)
	if failure, ok := errors.AsType[*interp.Error](err); ok && failure.Incomplete {
		return code + "\n", nil
	}
	if errors.Is(err, errConnectionLost) {
		return "", err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return "", nil
}

var lastWord = regexp.MustCompile(`[\w.]*$`)

func completer(s runner) liner.WordCompleter {
	return func(line string, cursor int) (head string, names []string, tail string) {
		runes := []rune(line)
		head, tail = string(runes[:cursor]), string(runes[cursor:])
		word := lastWord.FindString(head)
		return strings.TrimSuffix(head, word), s.complete(word), tail
	}
}
