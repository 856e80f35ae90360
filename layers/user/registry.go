package user

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/packets"
)

// A Registry collects one shard's features and handlers before it starts. A mistake
// in registering, such as two handlers for one packet, panics.
type Registry struct {
	layer    *Layer
	features []*feature
	slots    int        // that their states take
	handlers []*handler // by packet id
	rates    []*Rate
	onLinked []func(*Turn) error
	onEvent  func(*Turn, string, any)
}

// An audience is whom a handler runs for.
type audience uint8

const (
	players audience = iota // a player who is logged in
	guests                  // a connection that is not
	anyone                  // either
	members                 // no player: this member of the cluster
)

// A handler is what a turn runs, with its types erased.
type handler struct {
	info      packets.Info // only Name, for work that no packet causes
	audience  audience
	immediate bool             // runs at once, outside the mailbox, and cannot wait
	off       bool             // an operator has switched its packet off
	timing    *assembly.Timing // nil until it is first used
	feature   *feature         // whose state it needs, if any
	newPacket func() packets.Packet
	run       func(*Turn, packets.Packet) (packets.Packet, error)
	// screen, if set, may refuse a message before its sender is told that it has arrived.
	screen func(player int64, p packets.Packet) error

	// These record which budgets the handler has used so far; see costs.go.
	usesDatabase, answersMuch bool
	lastTurn                  bool // it saves a player that leaves
	savesBehind               bool // its database time is charged like that of the client's requests
}

// chore makes a handler for work that no packet causes.
func chore(name string, f *feature, fn func(*Turn) error) *handler {
	return &handler{
		info:    packets.Info{Name: name},
		feature: f,
		run:     func(t *Turn, _ packets.Packet) (packets.Packet, error) { return nil, fn(t) },
	}
}

// add registers h for the packet P, which must be of the given kind and travel
// one of the given routes.
func add[T any, P packets.Pointer[T]](r *Registry, h *handler, kind packets.Kind, routes ...packets.Route) {
	h.info = P(nil).PacketInfo()
	h.newPacket = func() packets.Packet { return P(new(T)) }
	fits := false
	for _, route := range routes {
		fits = fits || h.info.Route == route && h.info.Kind == kind
	}
	if !fits {
		panic(fmt.Sprintf("user: %s has the wrong route or kind for this sort of handler", h.info.Name))
	}
	if other := r.handler(h.info.ID); other != nil {
		panic(fmt.Sprintf("user: id %d of %s already has a handler, for %s", h.info.ID, h.info.Name, other.info.Name))
	}
	if missing := int(h.info.ID) + 1 - len(r.handlers); missing > 0 {
		r.handlers = append(r.handlers, make([]*handler, missing)...)
	}
	r.handlers[h.info.ID] = h
}

func (r *Registry) handler(id uint16) *handler {
	if int(id) < len(r.handlers) {
		return r.handlers[id]
	}
	return nil
}

// A request is the REQ *T that an A answers.
type request[T any, A packets.Packet] interface {
	*T
	packets.Request[A]
}

// Handle makes fn answer a request from a player's client, as a turn in the
// player's mailbox. An error with a code (see [packets.Error]) reaches the
// client; any other is logged, and answered with INTERNAL.
func Handle[S, T any, Req request[T, Ack], Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) {
	add[T, Req](f.registry, &handler{feature: &f.feature, run: withState(f, fn)}, packets.REQ, packets.CLGS)
}

// HandleGuest makes fn answer a request from a connection that has not logged in.
func HandleGuest[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, &handler{audience: guests, run: answering(fn)}, packets.REQ, packets.CLGS)
}

// HandleAnyone makes fn answer a request at once, before or after login. fn cannot
// wait, and must change nothing: a resent request runs again.
func HandleAnyone[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, &handler{audience: anyone, immediate: true, run: answering(fn)}, packets.REQ, packets.CLGS)
}

// Answer makes fn answer what is sent to a player with [Ask]. It runs at once,
// also while one of the player's turns is parked, so two players who ask each
// other cannot deadlock. fn cannot wait, and must change nothing.
func Answer[S, T any, Req request[T, Ack], Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) {
	add[T, Req](f.registry, &handler{feature: &f.feature, immediate: true, run: withState(f, fn)}, packets.REQ, packets.GSGS, packets.CSGS)
}

func withState[S any, Req, Ack packets.Packet](f *Feature[S], fn func(*S, *Turn, Req) (Ack, error)) func(*Turn, packets.Packet) (packets.Packet, error) {
	return func(t *Turn, p packets.Packet) (packets.Packet, error) { return fn(f.Of(t), t, p.(Req)) }
}

// Serve makes fn answer what another member sends with [Ask]. Each request is a
// turn of no player, and its writes count as the asking player's.
func Serve[T any, Req request[T, Ack], Ack packets.Packet](r *Registry, fn func(*Turn, Req) (Ack, error)) {
	add[T, Req](r, &handler{audience: members, run: answering(fn)}, packets.REQ, packets.GSGS, packets.GSCS, packets.CSGS)
}

func answering[Req, Ack packets.Packet](fn func(*Turn, Req) (Ack, error)) func(*Turn, packets.Packet) (packets.Packet, error) {
	return func(t *Turn, p packets.Packet) (packets.Packet, error) { return fn(t, p.(Req)) }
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

func receive[S, T any, P packets.Pointer[T]](f *Feature[S], fn func(*S, *Turn, P) error, immediate bool) {
	add[T, P](f.registry, &handler{
		feature:   &f.feature,
		immediate: immediate,
		run: func(t *Turn, p packets.Packet) (packets.Packet, error) {
			return nil, fn(f.Of(t), t, p.(P))
		},
	}, packets.NOT, packets.CLGS, packets.CLCL, packets.GSGS, packets.CSGS)
}

// Screen lets fn refuse a P that is sent to a player, so that [Send] fails with its error.
// P must have a handler registered with [Receive] or [ReceiveNow].
func Screen[T any, P packets.Pointer[T]](l *Layer, fn func(now time.Time, player int64, p P) error) {
	l.registry.handler(P(nil).PacketInfo().ID).screen = func(player int64, p packets.Packet) error { return fn(l.now, player, p.(P)) }
}

// Listen makes fn take what is sent to this shard, its server or all servers, as a turn of no player.
func Listen[T any, P packets.Pointer[T]](r *Registry, fn func(*Turn, P) error) {
	add[T, P](r, &handler{
		audience: members,
		run: func(t *Turn, p packets.Packet) (packets.Packet, error) {
			return nil, fn(t, p.(P))
		},
	}, packets.NOT, packets.GSGS, packets.CSGS)
}

// Every runs fn as a turn of no player, once in each period. Runs never overlap,
// and those that a slow one has missed are not made up.
func (r *Registry) Every(period time.Duration, fn func(*Turn) error) {
	if period <= 0 {
		panic("user: Every needs a period above zero")
	}
	l, due := r.layer, r.layer.now
	var run func(*Turn) error
	schedule := func() {
		due = due.Add(period * (1 + l.now.Sub(due)/period))
		l.after(due.Sub(l.now), func() { l.spawn("periodic task", run) }).period = period
	}
	run = func(t *Turn) error {
		defer schedule()
		return fn(t)
	}
	schedule()
}

// OnLinked runs fn as a turn of no player whenever this server hears a leading
// center anew. Messages may have been lost before then, so it is the time to catch up.
func (r *Registry) OnLinked(fn func(*Turn) error) {
	r.onLinked = append(r.onLinked, fn)
}
