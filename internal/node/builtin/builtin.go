// Package builtin lets the framework's own features reach the engine behind the types that a game sees.
// So a search for its name finds every place where they use more than the public API. It also has
// the few steps that several features take alike. It holds no state.
package builtin

import (
	"context"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Turn returns the engine's side of a turn.
func Turn(t *user.Turn) *engine.Turn { return (*engine.Turn)(t) }

// Registry returns what a shard's features register with.
func Registry(s *engine.Shard) *user.Registry { return (*user.Registry)(s.Registry()) }

// Address returns the engine's side of an address.
func Address(a user.Address) cluster.Address { return engine.Address(a).Unwrap() }

// Center addresses the center that leads.
func Center() user.Address {
	return user.Address(engine.AddressOf(cluster.Address{Reach: cluster.Leader}))
}

// Func adapts a function of a turn for the engine to call.
func Func(fn func(*user.Turn) error) func(*engine.Turn) error {
	return func(t *engine.Turn) error { return fn((*user.Turn)(t)) }
}

// Do is [engine.Do] for a function that uses the public API.
func Do[R any](ctx context.Context, s *engine.Shard, fn func(*user.Turn) (R, error)) (R, error) {
	return engine.Do(ctx, s, func(t *engine.Turn) (R, error) { return fn((*user.Turn)(t)) })
}

// Prune calls a procedure that deletes a batch of rows, again and again while it reports that more are left.
func Prune(t *user.Turn, batch queue.Stub[bool]) (err error) {
	for more := true; more; {
		more, err = user.Await(t, batch)
	}
	return err
}
