package user

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/packets"
)

// A Key tells the actors of one kind apart. A string has 1 to 200 bytes of text.
type Key interface{ int64 | string }

// An Actor is a kind of shared state, such as a guild, with a state S for each key K. Each actor is live on one
// shard of the cluster at a time, and has a mailbox: its turns run one after another, also across waits. It is
// loaded when a message for it arrives, and unloaded when it has been idle for a while.
//
// An actor's turn has no player; see [Turn.Caller]. It may wait for the database, but for no player and no
// other actor, so that no cycle of waits can form. It reaches them with [Notify] or with a [Job].
type Actor[K Key, S any] struct {
	kind     engine.ActorKind
	registry *Registry
}

// NewActor adds a kind of actor. load reads one from the database. If it fails, nothing remains of
// the actor, and those who have sent it a message get the error. With a nil load, the state starts as the zero S.
//
// The state is dropped and loaded again whenever it may disagree with the database: after a panic, a handler
// that has failed after a write, or a write whose result is out of date or unknown.
func NewActor[K Key, S any](r *Registry, name string, load func(t *Turn, key K) (*S, error)) *Actor[K, S] {
	if strings.HasPrefix(name, "lamina.") {
		panic("user: the names of actors that start with \"lamina.\" are the framework's")
	}
	a := &Actor[K, S]{registry: r}
	a.kind = engine.ActorKind{Name: name, Load: func(t *engine.Turn, text string) (any, error) {
		key, err := parseKey[K](text)
		if err != nil || load == nil {
			return new(S), err
		}
		state, err := load((*Turn)(t), key)
		if state == nil {
			state = new(S)
		}
		return state, err
	}}
	r.inner().AddActorKind(&a.kind)
	return a
}

// parseKey undoes fmt.Sprint. A key that a procedure has given to a job may be any text.
func parseKey[K Key](text string) (key K, err error) {
	switch typed := any(&key).(type) {
	case *string:
		*typed = text
	case *int64:
		*typed, err = strconv.ParseInt(text, 10, 64)
	}
	// "07" would be a second actor beside "7".
	if err != nil || fmt.Sprint(key) != text {
		return key, packets.Errorf(packets.BadRequest, "%q is no key of this kind of actor", text)
	}
	return key, nil
}

// At addresses one actor, for [Ask], [Send] and [Notify].
func (a *Actor[K, S]) At(key K) Address { return address(a.kind.At(fmt.Sprint(key))) }

func (a *Actor[K, S]) stateOf(t *engine.Turn) *S {
	state, _ := t.Actor(&a.kind)
	return state.(*S)
}

func erased[S any](fn func(*S, *Turn) error) func(any, *engine.Turn) error {
	return func(state any, t *engine.Turn) error { return fn(state.(*S), (*Turn)(t)) }
}

// An Option changes how an actor's handler runs.
type Option struct{ atOnce bool }

// AtOnce is for a handler that only reads. It runs on arrival, also while one of the actor's turns
// is parked. It cannot wait, and must change nothing.
func AtOnce() Option { return Option{atOnce: true} }

// HandleOn makes fn answer a request from a player's client, in the mailbox of an actor. keyOf runs first, in
// the player's own turn. It says which actor that is, and may refuse the request. The writes of fn count as
// the player's, so they take effect once however often the client resends the request.
func HandleOn[K Key, S, T any, Req request[T, Ack], Ack packets.Packet](
	a *Actor[K, S], keyOf func(*Turn, Req) (K, error), fn func(*S, *Turn, Req) (Ack, error), options ...Option,
) {
	atOnce := answerOn[K, S, T](a, fn, packets.CLGS, options)
	HandleFunc(a.registry, func(t *Turn, req Req) (none Ack, _ error) {
		key, err := keyOf(t, req)
		if err != nil {
			return none, err
		}
		to := a.At(key)
		if atOnce {
			to = to.ReadOnly()
		}
		return Ask(t, to, req)
	})
}

// ServeOn makes fn answer a GSGS request that is sent to an actor with [Ask]. Its writes count as the asking turn's.
func ServeOn[K Key, S, T any, Req request[T, Ack], Ack packets.Packet](a *Actor[K, S], fn func(*S, *Turn, Req) (Ack, error), options ...Option) {
	answerOn[K, S, T](a, fn, packets.GSGS, options)
}

func answerOn[K Key, S, T any, Req request[T, Ack], Ack packets.Packet](
	a *Actor[K, S], fn func(*S, *Turn, Req) (Ack, error), route packets.Route, options []Option,
) (atOnce bool) {
	for _, o := range options {
		atOnce = atOnce || o.atOnce
	}
	run := func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		return fn(a.stateOf(t), (*Turn)(t), p.(Req))
	}
	a.kind.Handle(engine.HandlerOf[T, Req](engine.Handler{AtOnce: atOnce, Run: run}, packets.REQ, route))
	return atOnce
}

// ReceiveOn makes fn take a one-way GSGS packet that is sent to an actor with [Send] or [Notify].
func ReceiveOn[K Key, S, T any, P packets.Pointer[T]](a *Actor[K, S], fn func(*S, *Turn, P) error) {
	run := func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		return nil, fn(a.stateOf(t), (*Turn)(t), p.(P))
	}
	a.kind.Handle(engine.HandlerOf[T, P](engine.Handler{Run: run}, packets.NOT, packets.GSGS))
}

// After runs fn as a turn of t's actor once d has passed. An actor can have 1,024 timers, and is not unloaded
// for being idle while it has one. They end with its state, so set them in its load. For work that must
// survive a crash, use a [Job].
func (a *Actor[K, S]) After(t *Turn, d time.Duration, fn func(*S, *Turn) error) *Timer {
	return (*Timer)(t.inner().ActorAfter(&a.kind, d, func(t *engine.Turn) error { return fn(a.stateOf(t), (*Turn)(t)) }))
}

// OnTick runs fn once in each period for every actor that is loaded, ahead of the messages in its mailbox.
// Ticks that a slow turn has missed are not made up. They do not keep an idle actor loaded.
func (a *Actor[K, S]) OnTick(period time.Duration, fn func(*S, *Turn) error) {
	a.kind.SetTick(period, erased(fn))
}

// OnUnload sets an actor's last turn, which runs when it has been idle, and when its server drains or stops.
// Its calls of [Await] wait for a database that is away. It does not run after a crash, nor for a state that is
// dropped because it cannot be trusted. So store things of value when they change.
func (a *Actor[K, S]) OnUnload(fn func(*S, *Turn) error) { a.kind.OnUnload = erased(fn) }

// OnInspect sets what the console's actors.inspect shows of the state: a value that
// encoding/json can write. Without it nothing is shown. fn must change nothing.
func (a *Actor[K, S]) OnInspect(fn func(*S) any) {
	a.kind.OnInspect = func(state any) any { return fn(state.(*S)) }
}

// KeepFor sets how long an actor of this kind may be idle before it is unloaded, in place of the actors.idle_time setting.
func (a *Actor[K, S]) KeepFor(d time.Duration) {
	if d <= 0 {
		panic("user: KeepFor needs a time above zero")
	}
	a.kind.IdleTime = d
}

// A Caller is the player who has caused an actor's turn. That player may be on any server.
type Caller struct {
	Player int64 // 0 if no player has caused the turn
	Name   string
}

// Caller returns, in an actor's turn, the player whose request or message it handles.
func (t *Turn) Caller() Caller {
	caller, _ := t.inner().Caller()
	return Caller{caller.GetPlayer(), caller.GetName()}
}
