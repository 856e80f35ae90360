package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/textfile"
)

type consoleCommand struct {
	Socket string  `required:"" placeholder:"PATH" help:"The server's console.socket. lamina dev lists it in cluster.json."`
	Eval   *string `short:"e" placeholder:"CODE" help:"Run this chunk or expression, before any file."`
	File   string  `arg:"" optional:"" help:"A script to run, or - for standard input. With no code at all, a terminal gets a prompt."`
}

func (c *consoleCommand) Run(ctx context.Context) error {
	client, err := console.Dial(c.Socket)
	if err != nil {
		return err
	}
	defer client.Close()
	if c.Eval != nil {
		if err := client.Eval(ctx, "-e", *c.Eval, os.Stdout); err != nil || c.File == "" {
			return err
		}
	}
	switch {
	case c.File != "" && c.File != "-":
		return runScriptFile(ctx, client, c.File)
	case c.File == "" && term.IsTerminal(int(os.Stdin.Fd())):
		return client.Prompt(ctx)
	}
	script, err := readScript("stdin", os.Stdin)
	if err != nil {
		return err
	}
	return client.Eval(ctx, "stdin", script, os.Stdout)
}

func runScriptFile(ctx context.Context, client *console.Client, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	script, err := readScript(path, file)
	if err != nil {
		return err
	}
	return client.Run(ctx, path, script, os.Stdout)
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
