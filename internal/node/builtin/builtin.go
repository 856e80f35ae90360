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
	"github.com/lamina-mmo/lamina/packets"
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

// ServeOn makes fn answer a request in the turn of a placed actor, whose state is an S. how says whether that is in its mailbox.
func ServeOn[S, T any, Req interface {
	*T
	packets.Request[Ack]
}, Ack packets.Packet](k *engine.ActorKind, how engine.Handler, fn func(*S, *user.Turn, Req) (Ack, error)) {
	how.Run = func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		state, _ := t.Actor(k)
		return fn(state.(*S), (*user.Turn)(t), p.(Req))
	}
	k.Handle(engine.HandlerOf[T, Req](how, packets.REQ, packets.CLGS, packets.GSGS))
}

// Prune calls a procedure that deletes a batch of rows, again and again while it reports that more are left.
func Prune(t *user.Turn, batch queue.Stub[bool]) (err error) {
	for more := true; more; {
		more, err = user.Await(t, batch)
	}
	return err
}
