package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/packets"
)

// A Registry holds one shard's features and handlers. user.Registry is defined as this
// type, so it must have no exported field.
type Registry struct {
	shard         *Shard
	features      []*Feature
	sessionStates []*SessionState
	slots         int        // that the states of both take in each player
	handlers      []*Handler // by packet id
	onLinked      []func(*Turn) error
	onEvent       func(*Turn, string, any)
}

// An Audience is whom a handler runs for.
type Audience uint8

// The audiences.
const (
	ForPlayer    Audience = iota // a player who is logged in
	ForAnonymous                 // a connection that has not logged in
	ForAnyone                    // either
	ForShard                     // no player, but this shard as a whole
)

// A Handler is what a turn runs, with its types erased.
type Handler struct {
	Info     packets.Info // only Name, for work that no packet causes
	Audience Audience
	AtOnce   bool // it runs outside the mailbox, and cannot wait
	// Concurrent is for a placed actor's handler that waits for long. It runs beside the mailbox, and can wait.
	Concurrent bool
	Feature    *Feature // whose state it needs, if any
	NewPacket  func() packets.Packet
	Run        func(*Turn, packets.Packet) (packets.Packet, error)

	off    bool          // an operator has switched its packet off
	timing *meter.Timing // nil until it is first used
	// screen, if set, may refuse a message before its sender is told that it has arrived.
	screen func(player int64, p packets.Packet) error

	// These record which budgets the handler has used so far; see costs.go.
	usesDatabase, answersMuch bool
	lastTurn                  bool // it saves a player that leaves
	savesDeferred             bool // its database time is charged like that of the client's requests
}

// chore makes a handler for work that no packet causes.
func chore(name string, f *Feature, fn func(*Turn) error) *Handler {
	return &Handler{
		Info:    packets.Info{Name: name},
		Feature: f,
		Run:     func(t *Turn, _ packets.Packet) (packets.Packet, error) { return nil, fn(t) },
	}
}

// HandlerOf completes h for the packet P. It panics unless P is of the given kind and travels one of the given routes.
func HandlerOf[T any, P packets.Pointer[T]](h Handler, kind packets.Kind, routes ...packets.Route) *Handler {
	h.Info, h.NewPacket = P(nil).PacketInfo(), func() packets.Packet { return P(new(T)) }
	if h.Info.Kind != kind || !slices.Contains(routes, h.Info.Route) {
		panic(fmt.Sprintf("user: %s has the wrong route or kind for this sort of handler", h.Info.Name))
	}
	return &h
}

// Shard returns the shard that the registry belongs to.
func (r *Registry) Shard() *Shard { return r.shard }

// Add registers the handler of a packet. It panics if the packet has one.
func (r *Registry) Add(h *Handler) {
	if other := r.handler(h.Info.ID); other != nil {
		panic(fmt.Sprintf("user: id %d of %s already has a handler, for %s", h.Info.ID, h.Info.Name, other.Info.Name))
	}
	if missing := int(h.Info.ID) + 1 - len(r.handlers); missing > 0 {
		r.handlers = append(r.handlers, make([]*Handler, missing)...)
	}
	r.handlers[h.Info.ID] = h
}

func (r *Registry) handler(id uint16) *Handler {
	if int(id) < len(r.handlers) {
		return r.handlers[id]
	}
	return nil
}

// Screen lets fn refuse a P that is sent to a player, so that the sender's Send fails with its error.
// P must have a handler already.
func Screen[T any, P packets.Pointer[T]](s *Shard, fn func(now time.Time, player int64, p P) error) {
	s.registry.handler(P(nil).PacketInfo().ID).screen = func(player int64, p packets.Packet) error { return fn(s.clock.Now(), player, p.(P)) }
}

// Every runs fn as a turn of no player, once in each period.
func (r *Registry) Every(period time.Duration, fn func(*Turn) error) {
	if period <= 0 {
		panic("user: Every needs a period above zero")
	}
	clock := r.shard.clock
	due := clock.Now()
	var run func(*Turn) error
	schedule := func() {
		due = due.Add(period * (1 + clock.Now().Sub(due)/period))
		clock.After(due.Sub(clock.Now()), func() { r.shard.Spawn("periodic task", run) }).Period = period
	}
	run = func(t *Turn) error {
		defer schedule()
		if r.shard.starting {
			return nil
		}
		return fn(t)
	}
	schedule()
}

// OnLinked runs fn as a turn of no player whenever this server hears a leading center anew.
func (r *Registry) OnLinked(fn func(*Turn) error) { r.onLinked = append(r.onLinked, fn) }

// OnEvent sets what [Turn.Emit] calls.
func (r *Registry) OnEvent(fn func(t *Turn, name string, data any)) { r.onEvent = fn }

// Emit tells operators' scripts of an event.
func (t *Turn) Emit(name string, data any) {
	t.mustRun()
	if listen := t.shard.registry.onEvent; listen != nil {
		listen(t, name, data)
	}
}
