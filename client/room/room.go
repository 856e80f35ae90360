package room

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// silenceTime is how long a room may send no probe before the client asks for its place again.
const silenceTime = 3 * time.Second

// ErrLeft is why a room ended after the player left it, or entered another.
var ErrLeft = errors.New("the player has left the room")

// ErrNoPlace is what [Lobby.Return] fails with if no room keeps a place for the player.
var ErrNoPlace = errors.New("no room keeps a place for the player")

// A Room is the player's place in one room. It joins again by itself after a resume.
type Room struct {
	lobby     *Lobby
	id        string
	spectator bool
	life      context.Context // its cause is why the player is no longer in the room
	end       context.CancelCauseFunc
	silence   *time.Timer
	moving    atomic.Int32 // entries to other rooms under way, which a rejoin would undo

	// The lobby's mutex guards these.
	roster   *pb.GSCL_ROOM_NOT
	onRejoin func()
	left     *pb.GSCL_ROOM_LEFT_NOT
}

func newRoom(l *Lobby, info *pb.Room, spectator bool) *Room {
	r := &Room{lobby: l, id: info.GetId(), spectator: spectator, roster: &pb.GSCL_ROOM_NOT{Room: info}}
	r.life, r.end = context.WithCancelCause(l.client.Context())
	r.silence = time.AfterFunc(time.Hour, r.rejoin)
	r.watch()
	context.AfterFunc(r.life, func() { r.silence.Stop() })
	return r
}

// ID returns the id by which others can join.
func (r *Room) ID() string { return r.id }

// Lobby returns the lobby that the room was entered from.
func (r *Room) Lobby() *Lobby { return r.lobby }

// Spectator reports whether the player only watches.
func (r *Room) Spectator() bool { return r.spectator }

// Roster returns the room and its members, as the server last sent them. Do not change it.
func (r *Room) Roster() *pb.GSCL_ROOM_NOT {
	r.lobby.mu.Lock()
	defer r.lobby.mu.Unlock()
	return r.roster
}

// OnRejoin sets the callback that follows each time that the player has had to join
// again. Whatever was on its way to or from the room may have been lost.
func (r *Room) OnRejoin(fn func()) {
	r.lobby.mu.Lock()
	defer r.lobby.mu.Unlock()
	r.onRejoin = fn
}

// Leave takes the player out of the room.
func (r *Room) Leave(ctx context.Context) error {
	if r.Err() != nil {
		return nil
	}
	r.end(ErrLeft)
	_, err := client.Call(ctx, r.lobby.client, &pb.CLGS_ROOM_LEAVE_REQ{})
	return err
}

// Done returns a channel that is closed when the player is no longer in the room.
func (r *Room) Done() <-chan struct{} { return r.life.Done() }

// Err returns why the player is no longer in the room, or nil. It is NOT_FOUND if the room has gone with its server.
func (r *Room) Err() error { return context.Cause(r.life) }

// Result returns the result with which the match has ended, if it has. [Room.Err] then has the code MATCH_OVER.
func (r *Room) Result() (result []byte, over bool) {
	r.lobby.mu.Lock()
	defer r.lobby.mu.Unlock()
	return r.left.GetResult(), r.left.GetCode() == "MATCH_OVER"
}

func (r *Room) putOut(left *pb.GSCL_ROOM_LEFT_NOT) {
	r.lobby.mu.Lock()
	r.left = left
	r.lobby.mu.Unlock()
	r.end(&packets.Error{Code: left.Code, Message: left.Message})
}

func (r *Room) watch() { r.silence.Reset(silenceTime) }

// holdRejoins keeps r, which may be nil, from joining again until the result is called.
func (r *Room) holdRejoins() (release func()) {
	if r == nil {
		return func() {}
	}
	r.moving.Add(1)
	return sync.OnceFunc(func() { r.moving.Add(-1) })
}

func (r *Room) rejoin() {
	if r.Err() != nil {
		return
	}
	if r.moving.Load() > 0 {
		r.watch()
		return
	}
	client.Go(r.lobby.client, &pb.CLGS_ROOM_JOIN_REQ{Room: r.id, Spectate: r.spectator}, func(_ *pb.GSCL_ROOM_JOIN_ACK, err error) {
		switch code := packets.CodeOf(err); {
		case r.Err() != nil:
		case code == packets.NotFound || code == "ROOM_FULL":
			r.end(err)
		case err != nil:
			r.silence.Reset(silenceTime / 3)
		default:
			r.watch()
			r.lobby.mu.Lock()
			rejoined := r.onRejoin
			r.lobby.mu.Unlock()
			if rejoined != nil {
				rejoined()
			}
		}
	})
}
