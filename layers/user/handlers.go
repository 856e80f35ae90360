package user

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/packets"
)

// A Registry collects one shard's features and handlers before it starts. A mistake
// in registering, such as two handlers for one packet, panics.
type Registry engine.Registry

func (r *Registry) inner() *engine.Registry { return (*engine.Registry)(r) }

// A request is the REQ *T that an A answers.
type request[T any, A packets.Packet] interface {
	*T
	packets.Request[A]
}

// Handle makes fn answer a request from a player's client, as a turn in the
// player's mailbox. An error with a code (see [packets.Error]) reaches the
// client; any other is logged, and answered with INTERNAL.
func Handle[S, T any, Req request[T, Ack], Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) {
	add[T, Req](f.registry, engine.Handler{Feature: &f.feature, Run: withState(f, fn)}, packets.REQ, packets.CLGS)
}

// HandleFunc is [Handle] for a handler that has no state of its own.
func HandleFunc[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, engine.Handler{Run: answering(fn)}, packets.REQ, packets.CLGS)
}

// HandleGuest makes fn answer a request from a connection that has not logged in.
func HandleGuest[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, engine.Handler{Audience: engine.ForAnonymous, Run: answering(fn)}, packets.REQ, packets.CLGS)
}

// HandleAnyone makes fn answer a request at once, before or after login. fn cannot
// wait, and must change nothing: a resent request runs again.
func HandleAnyone[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, engine.Handler{Audience: engine.ForAnyone, AtOnce: true, Run: answering(fn)}, packets.REQ, packets.CLGS)
}

// Answer makes fn answer what is sent to a player with [Ask]. It runs at once,
// also while one of the player's turns is parked, so two players who ask each
// other cannot deadlock. fn cannot wait, and must change nothing. So f may not be a lazy feature.
func Answer[S, T any, Req request[T, Ack], Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) {
	if f.feature.Lazy {
		panic("user: Answer cannot wait for the lazy feature " + f.feature.Name + " to load; make it with NewFeature")
	}
	add[T, Req](f.registry, engine.Handler{Feature: &f.feature, AtOnce: true, Run: withState(f, fn)}, packets.REQ, packets.GSGS, packets.CSGS)
}

// Serve makes fn answer what is sent to this server or shard with [Ask]. Each request is a
// turn of no player, and its writes count as the asking player's.
func Serve[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, engine.Handler{Audience: engine.ForShard, Run: answering(fn)}, packets.REQ, packets.GSGS, packets.GSCS, packets.CSGS)
}

// Receive makes fn take a one-way packet for a player, as a turn in its mailbox:
// a CLGS or CLCL packet from its client, or a GSGS or CSGS packet sent with [Send].
func Receive[S, T any, P packets.Pointer[T]](f *Feature[S], fn func(*S, *Turn, P) error) {
	receive(f, fn, false)
}

// ReceiveNow is [Receive] for a handler that never waits, such as movement. It
// runs on arrival, also while one of the player's turns is parked, unless the
// feature's state is being loaded again.
func ReceiveNow[S, T any, P packets.Pointer[T]](f *Feature[S], fn func(*S, *Turn, P) error) {
	receive(f, fn, true)
}

func receive[S, T any, P packets.Pointer[T]](f *Feature[S], fn func(*S, *Turn, P) error, atOnce bool) {
	run := func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		return nil, fn(f.Of((*Turn)(t)), (*Turn)(t), p.(P))
	}
	add[T, P](f.registry, engine.Handler{Feature: &f.feature, AtOnce: atOnce, Run: run}, packets.NOT, packets.CLGS, packets.CLCL, packets.GSGS, packets.CSGS)
}

// ReceiveFunc is [Receive] for a handler that has no state of its own.
func ReceiveFunc[T any, P packets.Pointer[T]](r *Registry, fn func(*Turn, P) error) {
	add[T, P](r, engine.Handler{Run: taking(fn)}, packets.NOT, packets.CLGS, packets.CLCL, packets.GSGS, packets.CSGS)
}

// Listen makes fn take what is sent to this shard, its server or all servers, as a turn of no player.
func Listen[T any, P packets.Pointer[T]](r *Registry, fn func(*Turn, P) error) {
	add[T, P](r, engine.Handler{Audience: engine.ForShard, Run: taking(fn)}, packets.NOT, packets.GSGS, packets.CSGS)
}

// Every runs fn as a turn of no player, once in each period. Runs never overlap,
// and those that a slow one has missed are not made up.
func (r *Registry) Every(period time.Duration, fn func(*Turn) error) {
	r.inner().Every(period, plain(fn))
}

// Do runs fn as a turn of no player on the registry's shard, and returns its error. It is the way in
// for other goroutines, such as one that reads a message queue. Never call it from a handler or from
// Register, as it waits for the shard.
//
// It fails with BUSY if 1,024 such turns are waiting to start, or if the server has stopped. If ctx ends
// before the turn has started, fn is not run. If it ends later, Do returns while fn goes on.
func (r *Registry) Do(ctx context.Context, fn func(*Turn) error) error {
	_, err := engine.Do(ctx, r.shard(), func(t *engine.Turn) (struct{}, error) { return struct{}{}, fn((*Turn)(t)) })
	return err
}

// OnLinked runs fn as a turn of no player whenever this server hears a leading
// center anew. Messages may have been lost before then, so it is the time to catch up.
func (r *Registry) OnLinked(fn func(*Turn) error) { r.inner().OnLinked(plain(fn)) }

func add[T any, P packets.Pointer[T]](r *Registry, h engine.Handler, kind packets.Kind, routes ...packets.Route) {
	r.inner().Add(engine.HandlerOf[T, P](h, kind, routes...))
}

func withState[S any, Req, Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) func(*engine.Turn, packets.Packet) (packets.Packet, error) {
	return func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		return fn(f.Of((*Turn)(t)), (*Turn)(t), p.(Req))
	}
}

func answering[Req, Ack packets.Packet](fn func(*Turn, Req) (Ack, error)) func(*engine.Turn, packets.Packet) (packets.Packet, error) {
	return func(t *engine.Turn, p packets.Packet) (packets.Packet, error) { return fn((*Turn)(t), p.(Req)) }
}

func taking[P packets.Packet](fn func(*Turn, P) error) func(*engine.Turn, packets.Packet) (packets.Packet, error) {
	return func(t *engine.Turn, p packets.Packet) (packets.Packet, error) { return nil, fn((*Turn)(t), p.(P)) }
}
