// Gen is "lamina gen" for Lamina's own source. The lamina binary cannot be built
// while the stubs that it uses are stale, and this program can.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/lamina-mmo/lamina/internal/project"
)

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if a generated file is stale")
	flag.Parse()
	if err := run(*check); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(check bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	generator := project.Generator{Check: check, Log: os.Stderr}
	return errors.Join(generator.Module(ctx, "."), generator.Close())
}
