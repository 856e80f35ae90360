package lobby

import (
	"bytes"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// MaxResultBytes is the size of the largest result.
	MaxResultBytes = 4096
	// While the database is away, the game's hook is tried again after hookPause, for up to hookPatience.
	// That is less than the 5 minutes for which the receipts of its writes are kept.
	hookPause    = time.Second
	hookPatience = 4 * time.Minute
)

// A Result is how a room's match has ended. Package room explains its fields.
type Result struct {
	Room, Kind      string
	Players, Seated []int64
	Data            []byte
	Reported        bool
	Disputed        bool
}

// End asks a room's home to end it. The request goes to the shard and not to the room's mailbox, so that an actor may wait for it.
func (l *Lobby) End(t *user.Turn, room string, result []byte) error {
	if len(result) > MaxResultBytes {
		return packets.Errorf(packets.BadRequest, "a result has at most %d bytes, not %d", MaxResultBytes, len(result))
	}
	if err := l.checkHome(t, room); err != nil {
		return err
	}
	_, err := user.Ask(t, user.Server(Home(room)).ReadOnly(), &clusterpb.GSGS_ROOM_END_REQ{Room: room, Result: result})
	return err
}

func (l *Lobby) endAsked(t *user.Turn, req *clusterpb.GSGS_ROOM_END_REQ) (*clusterpb.GSGS_ROOM_END_ACK, error) {
	r := l.rooms[req.Room]
	if r == nil {
		return nil, errNoRoom
	}
	defer l.Flush(t)
	r.End(t, Result{Data: bytes.Clone(req.Result)})
	return req.NewAck(), nil
}

// End gives the members a result, closes the room, and starts the game's hook. It fills in the result's room, and adds its members to the players.
//
// The result travels in the push that puts a member out. So the two cannot swap places, and a client that
// knows nothing of results still leaves the room.
func (r *Room) End(t *user.Turn, result Result) {
	if r.over {
		return
	}
	r.over = true
	if r.Seated() {
		r.lobby.finished[r.ID] = t.Now()
	}
	result.Room, result.Kind, result.Seated = r.ID, r.kind.Name, slices.Clone(r.seated)
	news := &pb.GSCL_ROOM_LEFT_NOT{Room: r.ID, Code: "MATCH_OVER", Message: "the match is over", Result: result.Data}
	if result.Disputed {
		news.Code, news.Message = "MATCH_DISPUTED", "the match is over, but its players do not agree on the result"
	}
	for _, m := range r.members {
		if !m.Spectator && !slices.Contains(result.Players, m.Player) {
			result.Players = append(result.Players, m.Player)
		}
		user.Notify(t, user.Player(m.Player), &clusterpb.GSGS_ROOM_ENDED_NOT{Room: r.ID})
		user.Notify(t, user.Player(m.Player), news)
	}
	r.reportEnding(news)
	r.lobby.startHook(result)
	clear(r.held)
	for len(r.members) > 0 {
		r.remove(t, r.members[0])
	}
	r.closeIfEmpty(t)
}

// Over reports whether the room has had its result, or has been cut short without one.
func (r *Room) Over() bool { return r.over }

// startHook tells the game of a result in a turn of its own. Until that turn ends, the room counts for a drain and for the shard's limit.
func (l *Lobby) startHook(result Result) {
	if l.OnEnd == nil {
		return
	}
	l.ending++
	l.Shard.Spawn("the end of a room", builtin.Func(func(t *user.Turn) error {
		defer func() {
			l.ending--
			l.roomClosed.Raise()
		}()
		var err error
		deadline := t.Now().Add(hookPatience)
		user.Retry(t, hookPause, func() bool {
			err = l.OnEnd(t, result)
			return writes.Transient(err) && !l.closed && t.Now().Before(deadline)
		})
		if err != nil {
			t.Log().Error().Err(err).Str("room", result.Room).Ints64("players", result.Players).Hex("result", result.Data).
				Msg("the game has failed to take the result of a match")
		}
		return nil
	}))
}

// ended forgets the room of a player whose match is over.
func (l *Lobby) ended(_ *struct{}, t *user.Turn, news *clusterpb.GSGS_ROOM_ENDED_NOT) error {
	if v := l.visits.Of(t); v.Room == news.Room {
		v.Room = ""
	}
	return nil
}
