//go:build linux

// Command bench is `make bench`: it runs Lamina and its peers alternately under one
// driver, and prints each figure beside its target. The main goroutine drives.
// A missed target is a result; only a failed measurement exits 1.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
)

type flags struct {
	Lamina   string        `default:"bin/lamina" type:"existingfile" help:"The server to measure."`
	Programs string        `default:"bin/peers" type:"existingdir" help:"The folder with the programs echo, heavy and pitaya."`
	Rows     []string      `enum:"cpu,allocations,memory,pipelined,latency,hp,transfers,broadcast,shards,overload-cpu,overload-hp" help:"What to measure, of ${enum}; all by default. The first three share one run."`
	Peers    []string      `default:"net,pitaya" enum:"net,pitaya,none" help:"Who runs beside Lamina and bare gnet, of ${enum}."`
	Quick    bool          `help:"Short runs, and by default only the rows cpu and pipelined."`
	Rounds   int           `help:"How many laps each server gets: 7, or 3 if quick."`
	Window   time.Duration `help:"How long a lap is: 1.5s, or 800ms if quick. Rows that settle fast take half."`
	Players  int           `default:"5000" help:"The connections of the rows that have many."`
	Set      []string      `sep:"none" placeholder:"KEY=VALUE" help:"A further setting for Lamina's server."`
	JSON     string        `type:"path" placeholder:"FILE" help:"Write all rows here."`
	Chart    string        `type:"path" placeholder:"FILE" help:"Draw the CPU and memory rows here, as SVG."`
	Profiles string        `type:"path" placeholder:"DIR" help:"After each row, load Lamina again and save its CPU and heap profiles here."`
}

// A bench is one run of the command.
type bench struct {
	flags
	report
	cores    cores
	database *postgres.Server
	started  int      // clusters so far
	cleanups []func() // of the part that is running
}

func main() {
	var b bench
	kong.Parse(&b.flags, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// AfterApply fills in the defaults that depend on --quick.
func (f *flags) AfterApply() error {
	rounds, window := 7, 1500*time.Millisecond
	if f.Quick {
		rounds, window = 3, 800*time.Millisecond
		if len(f.Rows) == 0 {
			f.Rows = []string{"cpu", "pipelined"}
		}
	}
	f.Rounds, f.Window = cmp.Or(f.Rounds, rounds), cmp.Or(f.Window, window)
	if f.Rounds < 1 || f.Players < 1 || f.Window < 100*time.Millisecond {
		return errors.New("--rounds and --players are 1 or more, and --window is 100ms or more")
	}
	return nil
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.cores, err = findCores(); err != nil {
		return err
	}
	if err := warnIfBusy(); err != nil {
		return err
	}
	if b.database, err = postgres.Start(ctx, postgres.Options{Fsync: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.database.Stop()) }()
	fmt.Printf("Medians of %d laps, with the least and the most. Ratios are of laps that ran side by side.\n", b.Rounds)

	parts := []struct {
		rows []string
		run  func(context.Context) error
	}{
		{[]string{"cpu", "allocations", "memory"}, b.single},
		{[]string{"pipelined"}, b.pipelined},
		{[]string{"latency"}, b.latency},
		{[]string{"hp"}, b.commits},
		{[]string{"transfers"}, b.transfers},
		{[]string{"broadcast"}, b.broadcast},
		{[]string{"shards"}, b.shards},
		{[]string{"overload-cpu"}, b.overloadCPU},
		{[]string{"overload-hp"}, b.overloadHP},
	}
	var failures []error
	for _, part := range parts {
		wanted := len(b.Rows) == 0 || slices.ContainsFunc(part.rows, func(row string) bool { return slices.Contains(b.Rows, row) })
		if !wanted || ctx.Err() != nil {
			continue
		}
		if err := part.run(ctx); err != nil {
			failures = append(failures, fmt.Errorf("row %s: %w", part.rows[0], err))
		}
		b.cleanUpTo(0)
	}
	b.printVerdicts()
	if b.JSON != "" {
		failures = append(failures, b.writeJSON(b.JSON))
	}
	if b.Chart != "" {
		failures = append(failures, b.writeChart(b.Chart))
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (b *bench) atEnd(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// cleanUpTo ends what was started after the first keep things.
func (b *bench) cleanUpTo(keep int) {
	for _, cleanup := range slices.Backward(b.cleanups[keep:]) {
		cleanup()
	}
	b.cleanups = b.cleanups[:keep]
}
