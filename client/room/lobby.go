// Package room is a Go client's side of the lobby: finding a room, entering it, and
// keeping its place there. Packages client/lockstep and client/hosted play in one.
//
// A Lobby and its rooms may be used from any goroutine, and own none. Their callbacks
// are among the client's, so they run one at a time.
package room

import (
	"context"
	"sync"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Options hold a lobby's callbacks. Any may be nil.
type Options struct {
	// OnInvite is called when a member of the player's party has entered a room, and a
	// place is held. To take it, call [Lobby.Join].
	OnInvite func(*pb.GSCL_ROOM_INVITE_NOT)
	// OnSeat is called when the game has opened a room with a seat for the player. To take it, call [Lobby.Join].
	OnSeat func(*pb.GSCL_ROOM_SEAT_NOT)
	// OnRoster is called when who is in the present room has changed.
	OnRoster func(*pb.GSCL_ROOM_NOT)
}

// A Lobby is one player's way into rooms. A client has one at a time.
type Lobby struct {
	client  *client.Client
	options Options

	mu      sync.Mutex
	current *Room
	early   *pb.GSCL_ROOM_NOT // a roster that may have come before the answer to an entry
	ending  *pb.GSCL_ROOM_LEFT_NOT
}

// NewLobby returns the lobby of a client.
func NewLobby(c *client.Client, options Options) *Lobby {
	l := &Lobby{client: c, options: options}
	client.On(c, options.OnInvite)
	client.On(c, options.OnSeat)
	client.On(c, l.roster)
	client.On(c, func(probe *pb.GSCL_ROOM_PROBE_NOT) {
		if r := l.Current(); r != nil {
			r.watch()
			_ = c.SendUnreliable(&pb.CLGS_ROOM_PROBE_NOT{Nonce: probe.Nonce}) // the room counts it as lost
		}
	})
	client.On(c, func(left *pb.GSCL_ROOM_LEFT_NOT) {
		if r := l.Current(); r != nil && r.ID() == left.Room {
			r.putOut(left)
		}
	})
	client.OnResume(c, func(bool) {
		if r := l.Current(); r != nil {
			r.rejoin()
		}
	})
	return l
}

// Client returns the lobby's client.
func (l *Lobby) Client() *client.Client { return l.client }

// Current returns the room that the player is in, or nil.
func (l *Lobby) Current() *Room {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || l.current.Err() != nil {
		return nil
	}
	return l.current
}

// List returns the cluster's rooms of a kind, or with "" of all kinds.
func (l *Lobby) List(ctx context.Context, kind string) (rooms []*pb.Room, err error) {
	for req := (&pb.CLGS_ROOM_LIST_REQ{Kind: kind}); ; req.After = rooms[len(rooms)-1].Id {
		ack, err := client.Call(ctx, l.client, req)
		rooms = append(rooms, ack.GetRooms()...)
		if !ack.GetMore() {
			return rooms, err
		}
	}
}

// Create opens a room, and enters it.
func (l *Lobby) Create(ctx context.Context, req *pb.CLGS_ROOM_CREATE_REQ) (*Room, error) {
	return Enter(ctx, l, req)
}

// Join enters a room by its id.
func (l *Lobby) Join(ctx context.Context, req *pb.CLGS_ROOM_JOIN_REQ) (*Room, error) {
	return Enter(ctx, l, req)
}

// Match enters the fullest room of a kind that has space, or else a new one.
func (l *Lobby) Match(ctx context.Context, req *pb.CLGS_ROOM_MATCH_REQ) (*Room, error) {
	return Enter(ctx, l, req)
}

// Return enters the room that still keeps a place or a seat for the player, as after the game has been
// restarted and has logged in again. It fails with [ErrNoPlace] if there is no such room.
func (l *Lobby) Return(ctx context.Context) (*Room, error) {
	return Enter(ctx, l, &pb.CLGS_ROOM_RETURN_REQ{})
}

// Ending returns how the player's latest match has ended, if [Lobby.Return] has found no room and that match ended in the last
// minute or two. Otherwise it returns nil. The player may have seen this ending before the restart.
func (l *Lobby) Ending() *pb.GSCL_ROOM_LEFT_NOT {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ending
}

// Enter sends any request whose answer names the room that the player is then in.
// If it succeeds, the room before ends with [ErrLeft].
func Enter[Ack interface {
	packets.Packet
	GetRoom() *pb.Room
}](ctx context.Context, l *Lobby, req packets.Request[Ack]) (*Room, error) {
	before := l.Current()
	release := before.holdRejoins()
	defer release()
	ack, err := client.Call(ctx, l.client, req)
	if err != nil {
		// The server may have moved the player all the same.
		if code := packets.CodeOf(err); before != nil && (code == "" || code == packets.OutcomeUnknown) {
			release()
			before.rejoin()
		}
		return nil, err
	}
	join, _ := any(req).(*pb.CLGS_ROOM_JOIN_REQ)
	back, _ := any(ack).(*pb.GSCL_ROOM_RETURN_ACK)
	if back != nil {
		l.mu.Lock()
		l.ending = back.Ending
		l.mu.Unlock()
	}
	if back != nil && back.Room == nil {
		return nil, ErrNoPlace
	}
	r := newRoom(l, ack.GetRoom(), join.GetSpectate() || back.GetSpectator())

	l.mu.Lock()
	before, l.current = l.current, r
	if l.early.GetRoom().GetId() == r.ID() {
		r.roster = l.early
	}
	l.mu.Unlock()
	if before != nil {
		before.end(ErrLeft)
	}
	return r, nil
}

func (l *Lobby) roster(roster *pb.GSCL_ROOM_NOT) {
	l.mu.Lock()
	r := l.current
	ours := r != nil && r.id == roster.Room.GetId()
	news := ours && roster.Version > r.roster.Version
	if news {
		r.roster = roster
	} else if !ours {
		l.early = roster
	}
	l.mu.Unlock()
	if news && l.options.OnRoster != nil {
		l.options.OnRoster(roster)
	}
}
