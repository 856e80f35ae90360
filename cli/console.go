package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

type consoleCommand struct {
	Socket string  `required:"" placeholder:"PATH" help:"A server's or a center's console.socket. lamina dev lists it in cluster.json."`
	Eval   *string `short:"e" placeholder:"CODE" help:"Run this chunk or expression, before any file."`
	JSON   bool    `help:"Write each print, and the value of an expression, as a line of JSON."`
	All    bool    `help:"Run the code on every game server. Exits 1 if any fails or cannot be reached."`
	File   string  `arg:"" optional:"" help:"A script to run, or - for standard input. With no code at all, a terminal gets a prompt."`
}

func (c *consoleCommand) Run(ctx context.Context) error {
	client, err := console.Dial(c.Socket)
	if err != nil {
		return err
	}
	defer client.Close()
	client.JSON = c.JSON
	eval, run := client.Eval, client.Run
	if c.All {
		eval = func(ctx context.Context, _, code string, out io.Writer) error {
			return runOnAll(ctx, client, code, out)
		}
		run = eval
	}
	if c.Eval != nil {
		if err := eval(ctx, "-e", *c.Eval, os.Stdout); err != nil || c.File == "" {
			return err
		}
	}
	switch {
	case c.File != "" && c.File != "-":
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		script, err := readScript(c.File, file)
		if err != nil {
			return err
		}
		return run(ctx, c.File, script, os.Stdout)
	case c.File == "" && term.IsTerminal(int(os.Stdin.Fd())):
		if c.All {
			return errors.New("--all needs -e or a script; at a prompt, use cluster.each(code)")
		}
		return client.Prompt(ctx)
	}
	script, err := readScript("stdin", os.Stdin)
	if err != nil {
		return err
	}
	return eval(ctx, "stdin", script, os.Stdout)
}

// runOnAll writes each server's outcome, and names those that failed.
func runOnAll(ctx context.Context, client *console.Client, code string, out io.Writer) error {
	result, err := client.Call(ctx, "cluster.each", code, !client.JSON)
	if err != nil {
		return err
	}
	var text strings.Builder
	var failures []error
	outcomes, _ := result.([]any)
	for _, item := range outcomes {
		outcome, _ := item.(map[string]any)
		if cause, failed := outcome["error"]; failed {
			failures = append(failures, fmt.Errorf("%v: %v", outcome["server"], cause))
		}
		output, _ := outcome["output"].(string)
		fmt.Fprintf(&text, "== %v\n%s", outcome["server"], output)
	}
	if client.JSON {
		err = json.NewEncoder(out).Encode(result)
	} else {
		_, err = io.WriteString(out, text.String())
	}
	return errors.Join(append(failures, err)...)
}

func readScript(name string, from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, console.MaxScript+1))
	if err != nil {
		return "", err
	}
	if len(data) > console.MaxScript {
		return "", fmt.Errorf("%s is over the limit of %d MiB for a script", name, console.MaxScript>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(text), nil
}
