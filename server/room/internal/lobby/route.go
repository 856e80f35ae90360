package lobby

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// caller returns the player whose packet a room is handling.
func caller(t *user.Turn) *Peer {
	who, shard := builtin.Turn(t).Caller()
	return &Peer{Player: who.GetPlayer(), Epoch: who.GetEpoch(), Name: who.GetName(), Shard: shard}
}

// Route has a client's one-way packet carried to a room's home, where fn takes it at once, and
// may not wait. It may be lost on the way. roomOf reads the room's id from the packet; if
// it is nil or gives "", that is the sender's own room. fn must check who the sender is.
func Route[T any, P packets.Pointer[T]](l *Lobby, roomOf func(P) string, fn func(t *user.Turn, r *Room, from *Peer, p P)) {
	run := func(inner *engine.Turn, p packets.Packet) (packets.Packet, error) {
		state, _ := inner.Actor(l.actors)
		t, r := (*user.Turn)(inner), state.(*Room)
		r.guard(t, func() { fn(t, r, caller(t), p.(P)) })
		l.Flush(t)
		return nil, nil
	}
	l.actors.Handle(engine.HandlerOf[T, P](engine.Handler{AtOnce: true, Run: run}, packets.NOT, packets.CLGS, packets.CLCL))
	user.ReceiveNow(l.hooks, func(_ *struct{}, t *user.Turn, p P) error {
		builtin.Turn(t).PostToActor(l.actors.At(target(l, t, roomOf, p)), p)
		return nil
	})
}

// Request is the REQ *T that an Ack answers.
type Request[T any, Ack packets.Packet] interface {
	*T
	packets.Request[Ack]
}

// Serve makes fn answer a request that is sent to a room with [Ask]. It runs in the room's mailbox. If it
// waits for long, slow lets it run beside the mailbox, and the room may then change or close meanwhile.
func Serve[T any, Req Request[T, Ack], Ack packets.Packet](l *Lobby, slow bool, fn func(t *user.Turn, r *Room, from *Peer, req Req) (Ack, error)) {
	builtin.ServeOn(l.actors, engine.Handler{Concurrent: slow}, func(r *Room, t *user.Turn, req Req) (Ack, error) {
		defer l.Flush(t)
		return fn(t, r, caller(t), req)
	})
}

// RouteRequest is [Route] for a request, which fn answers as with [Serve]. Its writes count as the sender's.
func RouteRequest[T any, Req Request[T, Ack], Ack packets.Packet](
	l *Lobby, roomOf func(Req) string, slow bool, fn func(t *user.Turn, r *Room, from *Peer, req Req) (Ack, error),
) {
	Serve(l, slow, fn)
	user.HandleFunc(builtin.Registry(l.Shard), func(t *user.Turn, req Req) (Ack, error) {
		return Ask(l, t, target(l, t, roomOf, req), req)
	})
}

// Ask sends a room a request of the turn's player.
func Ask[Ack packets.Packet](l *Lobby, t *user.Turn, room string, req packets.Request[Ack]) (none Ack, _ error) {
	if room == "" {
		return none, errNotInRoom
	}
	if err := l.checkHome(t, room); err != nil {
		return none, err
	}
	return engine.Ask(builtin.Turn(t), l.actors.At(room), req)
}

// checkHome fails unless a room's home is alive. A room whose home is gone is NOT_FOUND.
func (l *Lobby) checkHome(t *user.Turn, room string) error {
	if l.Shard.Cluster.IsShard(Home(room)) {
		return nil
	}
	// If no center is heard either, it may be we who are cut off.
	if Home(room) != "" && !slices.ContainsFunc(user.Plan(t), func(m user.Member) bool { return m.Center && m.State != user.Dead }) {
		return packets.Errorf(packets.Unavailable, "the room's server is out of reach")
	}
	return errNoRoom
}

func target[P any](l *Lobby, t *user.Turn, roomOf func(P) string, p P) string {
	if roomOf != nil && roomOf(p) != "" {
		return roomOf(p)
	}
	return l.Current(t)
}

// IsNoRoom reports whether a request has failed because its room has closed.
func IsNoRoom(err error) bool { return err != nil && err.Error() == errNoRoom.Error() }
