//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

const (
	// handlerAllocations are an echo's request, its payload and its answer.
	handlerAllocations = 3
	// strayAllocations allows for timers and heartbeats, which no request causes.
	strayAllocations = 0.01
	// allocationTime is the period of the server's largest chore, its check of who owns its players.
	allocationTime = 5 * time.Second
	// peerRounds is enough for a peer, which has no target to meet.
	peerRounds = 3
)

// An echoShape is one of the two loads under which an echo's cost is measured.
type echoShape struct {
	name, key    string
	conns, depth int
	length       time.Duration
	mostRatio    float64
}

func (b *bench) single(ctx context.Context) error {
	matches, err := b.echo(ctx, echoShape{"cpu", singleKey, b.Players, 1, b.Window, 1.25})
	if err != nil {
		return err
	}
	r := newRow(memoryKey, fmt.Sprintf("Memory per player, %d under load", b.Players), "bytes of RSS", "")
	for _, m := range matches {
		r.add(m.figures(func(t lap) float64 { return t.grownRSS / float64(b.Players) }))
	}
	b.judge(r, r.Values[lamina].Median <= 10000, "at most 10 KB")
	return nil
}

func (b *bench) pipelined(ctx context.Context) error {
	_, err := b.echo(ctx, echoShape{"pipelined", pipelinedKey, 100, 32, b.Window / 2, 2.5})
	return err
}

// echo reports CPU and allocations. Each contender meets bare gnet in a match of
// its own, as a process may not have the descriptors for all of them at once.
func (b *bench) echo(ctx context.Context, shape echoShape) ([]match, error) {
	s, load := setup{shape.conns, driver.Echo, true}, closed(shape.conns, shape.depth)
	bare, err := b.startPeer(ctx, gnet, s)
	if err != nil {
		return nil, err
	}
	onlyBare := len(b.cleanups)
	ours, err := b.startLamina(ctx, b.Lamina, s)
	if err != nil {
		return nil, err
	}
	m, err := b.play(ctx, b.Rounds, load, shape.length, bare, ours)
	if err != nil {
		return nil, err
	}
	if err := b.echoAllocations(shape, ours, load); err != nil {
		return nil, err
	}
	if err := b.profile(shape.name, ours, load); err != nil {
		return nil, err
	}
	matches := []match{m}
	for _, name := range b.peers() {
		b.cleanUpTo(onlyBare)
		peer, err := b.startPeer(ctx, name, s)
		if err != nil {
			return nil, err
		}
		m, err := b.play(ctx, min(b.Rounds, peerRounds), load, shape.length/2, bare, peer)
		if err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}

	r := newRow(shape.key, "Server CPU per request, "+shape.String(), "µs", gnet)
	for _, m := range matches {
		r.add(m.figures(lap.cpuMicros))
	}
	// A median can leave out garbage collections that come in only some of the laps.
	r.Details["lamina against gnet, all laps summed"] = m.total(lamina).cpuMicros() / m.total(gnet).cpuMicros()
	for name := range m {
		total := m.total(name)
		r.Details[name+" requests/s"] = total.PerSecond()
		r.Details[name+"'s driver, CPU µs per request"] = total.driverCPU.Seconds() * 1e6 / float64(total.Served)
	}
	r.noteBusy(m)
	b.judge(r, r.Ratios[lamina].Median <= shape.mostRatio, fmt.Sprintf("at most %v times gnet", shape.mostRatio))

	return matches, nil
}

// allocationsPerRequest leaves out what the server allocates in as long without a request.
func (b *bench) allocationsPerRequest(s *server, load load) (float64, error) {
	idle, idleErr := s.allocations(func() error {
		time.Sleep(allocationTime)
		return nil
	})
	var t lap
	count, err := s.allocations(func() (err error) {
		t, err = b.take(s, load, allocationTime)
		return err
	})
	return (count - idle) / float64(t.Served), errors.Join(idleErr, err)
}

func (b *bench) echoAllocations(shape echoShape, s *server, load load) error {
	if b.Quick && !slices.Contains(b.Rows, "allocations") {
		return nil
	}
	allocations, err := b.allocationsPerRequest(s, load)
	if err != nil {
		return err
	}
	r := newRow("allocations_"+shape.name, "The framework's allocations per request, "+shape.String(), "objects", "")
	r.Values[lamina] = spreadOf(allocations - handlerAllocations)
	b.judge(r, allocations < handlerAllocations+strayAllocations,
		fmt.Sprintf("0 (under %v) beyond the handler's own %d", strayAllocations, handlerAllocations))
	return nil
}

func (s echoShape) String() string {
	return fmt.Sprintf("%d connections, %d in flight", s.conns, s.depth)
}

// peers returns those that are wanted and were built.
func (b *bench) peers() []string {
	return slices.DeleteFunc(slices.Clone(b.Peers), func(name string) bool {
		if name != pitaya {
			return name == "none"
		}
		_, err := os.Stat(filepath.Join(b.Programs, pitaya))
		if err != nil {
			fmt.Fprintln(os.Stderr, "bench: going on without Pitaya:", err)
		}
		return err != nil
	})
}
