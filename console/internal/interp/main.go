// Package interp is the process that runs Lua for a console session, and the console's only
// package that knows gopher-lua. That library cannot be stopped inside a pattern or
// an allocation, so the limits are those of a process: the kernel refuses it memory,
// and its parent kills it.
//
// One goroutine reads the parent's orders, and another runs Lua.
package interp

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// The binary turns into an interpreter in init, before main runs. That works in every
// binary that has a console, a test's too, with no help from its main function.
func init() {
	if os.Getenv(Variable) == "" {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A parent is the other end of the pipes.
type parent struct {
	reports *gob.Encoder
	answers chan *Answer
}

func (p parent) report(r Report) {
	if p.reports.Encode(r) != nil {
		os.Exit(1) // nobody is left to tell
	}
}

// Write reports output in pieces, so that the parent never holds much.
func (p parent) Write(output []byte) (int, error) {
	for piece := range slices.Chunk(output, 32<<10) {
		p.report(Report{Output: piece})
	}
	return len(output), nil
}

// serve returns when the parent closes the pipe or dies.
func serve() error {
	fmt.Println("\n" + Greeting)
	orders := gob.NewDecoder(os.Stdin)
	var first Order
	if err := orders.Decode(&first); err != nil || first.Setup == nil {
		return errors.New(Variable + " is for the console's own use")
	}
	if err := confine(first.Setup.MemoryBytes); err != nil {
		return fmt.Errorf("limiting its memory: %w", err)
	}
	debug.SetMemoryLimit(int64(first.Setup.MemoryBytes) / 2) // so that garbage does not reach the limit
	lua.MaxArrayIndex = maxArrayIndex
	p := parent{gob.NewEncoder(os.Stdout), make(chan *Answer, 1)}
	s := newSession(first.Setup.Functions, p)
	stop := func(error) {}
	for {
		var order Order
		switch err := orders.Decode(&order); {
		case err != nil:
			return nil
		case order.Answer != nil:
			p.answers <- order.Answer
		case order.Command != nil:
			ctx, cancel := context.WithCancelCause(context.Background())
			stop = cancel
			go func() { p.report(s.do(ctx, *order.Command)) }()
		default:
			stop(errors.New(order.Stop))
		}
	}
}
