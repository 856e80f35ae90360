// Gen is "lamina gen" for Lamina's own source. The lamina binary cannot be built
// while the stubs that it uses are stale, and this program can. It also
// writes the manual's page of packets.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/lamina-mmo/lamina/internal/tools/manual"
	"github.com/lamina-mmo/lamina/internal/tools/project"
)

const packetsPage = "docs/reference/packets.md"

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if a generated file is stale")
	accept := flag.Bool("accept", false, "accept the changes that would break shipped clients or a rolling upgrade")
	flag.Parse()
	if err := run(*check, *accept); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(check, accept bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	generator := project.Generator{Check: check, Accept: accept, Log: os.Stderr}
	if err := errors.Join(generator.Module(ctx, "."), generator.Close()); err != nil {
		return err
	}
	return writePacketsPage(check)
}

func writePacketsPage(check bool) error {
	page, err := manual.Packets("packets/pb")
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(packetsPage); err == nil && bytes.Equal(old, page) {
		return nil
	}
	if check {
		return errors.New(packetsPage + " is out of date: run make gen")
	}
	return os.WriteFile(packetsPage, page, 0o644)
}
