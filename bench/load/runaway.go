package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/lamina-mmo/lamina/console"
)

// A runaway is Lua that never ends by itself, and a part of the error that ends it.
type runaway struct{ name, code, end string }

// runaways has a list for each of three sessions, which go through theirs again and again.
var runaways = [][]runaway{{
	{"endless loop", `while true do end`, "limit"},
	{"backtracking pattern", `("a"):rep(200):find("a*a*a*a*a*a*a*a*b")`, "limit"},
	{"pcall(spin)", `while true do pcall(function() while true do end end) end`, "limit"},
}, {
	{"doubling string", `local s = "x" while true do s = s .. s end`, "limit"},
	{"doubling table", `local t = {1} while true do for i = 1, #t do t[#t + 1] = {} end end`, "limit"},
	{"deep recursion", `local function f() return 1 + f() end f()`, "stack overflow"},
	{"endless printing", `while true do print(("x"):rep(1000)) end`, "limit"},
}, {
	{"endless calls", `while true do players.list() end`, "limit"},
}}

// runaway plays the standard load on a server whose console runs runaways throughout.
func (c *command) runaway(ctx context.Context) error {
	fmt.Printf("## %d robots on one server for %v, beside runaway Lua\n\n", c.Robots, c.Duration)
	return withCluster(ctx, c.Lamina, 1, nil, func(running *cluster) error {
		server := running.Servers[0]
		playing, stop := context.WithCancel(ctx)
		defer stop()
		var sessions sync.WaitGroup
		failures := make([]error, len(runaways))
		for i, list := range runaways {
			sessions.Go(func() { failures[i] = runAway(playing, server.Console, list) })
		}
		report, err := running.play(ctx, standard(), c.Robots, c.Duration)
		stop()
		sessions.Wait()
		if report == nil {
			return err
		}
		fmt.Println(report.Summary())
		// Latency is only reported: it shows how many cores the machine has to spare.
		held := slices.DeleteFunc(targets(report), func(t target) bool { return strings.HasPrefix(t.text, "p99") })
		return errors.Join(append(failures, err, judge(held...))...)
	})
}

// runAway runs the list over and over until ctx ends, and prints how often each was stopped.
func runAway(ctx context.Context, socket string, list []runaway) error {
	client, err := console.Dial(socket)
	if err != nil {
		return err
	}
	defer client.Close()
	stopped := map[string]int{}
	for i := 0; ; i++ {
		r := list[i%len(list)]
		switch err := client.Eval(ctx, "runaway", r.code, io.Discard); {
		case ctx.Err() != nil:
			for _, r := range list {
				fmt.Printf("%s: stopped %d times\n", r.name, stopped[r.name])
			}
			return nil
		case err == nil:
			return fmt.Errorf("%s ended without an error", r.name)
		case !strings.Contains(err.Error(), r.end):
			return fmt.Errorf("%s ended with the wrong error: %w", r.name, err)
		}
		stopped[r.name]++
	}
}
