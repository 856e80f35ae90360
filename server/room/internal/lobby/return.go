package lobby

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// endingPatience is how long a room's home tries to tell the center how a match has ended.
	endingPatience = time.Second
	// endingDelay is how long that report is expected to take at most.
	endingDelay = 100 * time.Millisecond
)

// goBack takes the turn's player to a room that keeps a place for it. A new login knows nothing
// of the one before, so the center says where to look, and each room's home has the last word.
func (l *Lobby) goBack(t *user.Turn, _ *pb.CLGS_ROOM_RETURN_REQ) (*pb.GSCL_ROOM_RETURN_ACK, error) {
	current := l.Current(t)
	if ack, err := l.returnTo(t, current); ack != nil || err != nil {
		return ack, err
	}
	if !hasLeader(t) {
		return nil, packets.Errorf(packets.Unavailable, "no center leads, so rooms cannot be found")
	}
	find := &clusterpb.GSCS_ROOM_FIND_REQ{Player: t.Player()}
	found, err := user.Ask(t, builtin.Center().ReadOnly(), find)
	if err != nil {
		return nil, err
	}
	for _, room := range found.Rooms {
		if ack, err := l.returnTo(t, room); ack != nil || err != nil {
			return ack, err
		}
	}
	// A room that has refused may have ended just now, and its report may still be on the way.
	if current != "" || len(found.Rooms) > 0 {
		user.Sleep(t, endingDelay)
		if found, err = user.Ask(t, builtin.Center().ReadOnly(), find); err != nil {
			return nil, err
		}
	}
	return &pb.GSCL_ROOM_RETURN_ACK{Ending: found.Ending}, nil
}

// reportEnding has the center remember how a match has ended, because a member who is reloading does not get the push.
func (r *Room) reportEnding(ending *pb.GSCL_ROOM_LEFT_NOT) {
	req := &clusterpb.GSCS_ROOM_OVER_REQ{Ending: ending}
	for _, m := range r.members {
		req.Members = append(req.Members, m.Player)
	}
	r.lobby.Shard.Spawn("the report of a room's end", builtin.Func(func(t *user.Turn) error {
		if hasLeader(t) {
			_, _ = user.Ask(t, builtin.Center().ReadOnly().Within(endingPatience), req) // Without a center, nobody can return to a room either.
		}
		return nil
	}))
}

// returnTo returns neither an answer nor an error if the room has no place for the player.
func (l *Lobby) returnTo(t *user.Turn, room string) (ack *pb.GSCL_ROOM_RETURN_ACK, err error) {
	if room == "" {
		return nil, nil
	}
	entry := l.entry(t, false)
	entry.Room, entry.Returning = room, true
	entered, err := l.enterAs(t, entry)
	if err == nil {
		ack = &pb.GSCL_ROOM_RETURN_ACK{Room: entered.Room, Spectator: entered.Spectator}
	} else if IsNoRoom(err) {
		err = nil
	}
	return ack, err
}

// A placeIndex is the center's list of the rooms that have reported a place for each player, hidden rooms too.
type placeIndex map[int64][]place

type place struct {
	room    string
	awaited bool // the player has not entered yet
}

func (x placeIndex) add(report *clusterpb.GSCS_ROOMS_REQ) {
	for _, shown := range report.GetRooms() {
		for _, player := range slices.Concat(shown.Players, shown.Spectators) {
			x[player] = append(x[player], place{shown.Room.Id, slices.Contains(shown.Awaited, player)})
		}
	}
}

func (x placeIndex) remove(report *clusterpb.GSCS_ROOMS_REQ) {
	for _, shown := range report.GetRooms() {
		for _, player := range slices.Concat(shown.Players, shown.Spectators) {
			x[player] = slices.DeleteFunc(x[player], func(p place) bool { return p.room == shown.Room.Id })
			if len(x[player]) == 0 {
				delete(x, player)
			}
		}
	}
}

// find names up to maxTries rooms, first those that the player has entered. It also tells how the player's latest match has ended.
func (d *directory) find(_ *user.Turn, req *clusterpb.GSCS_ROOM_FIND_REQ) (*clusterpb.CSGS_ROOM_FIND_ACK, error) {
	var entered, awaiting []string
	for _, p := range d.places[req.Player] {
		if p.awaited {
			awaiting = append(awaiting, p.room)
		} else {
			entered = append(entered, p.room)
		}
	}
	rooms := slices.Concat(entered, awaiting)
	ending, _ := d.endings.Get(req.Player)
	return &clusterpb.CSGS_ROOM_FIND_ACK{Rooms: rooms[:min(len(rooms), maxTries)], Ending: ending}, nil
}

func (d *directory) over(_ *user.Turn, req *clusterpb.GSCS_ROOM_OVER_REQ) (*clusterpb.CSGS_ROOM_OVER_ACK, error) {
	for _, player := range req.Members {
		d.endings.Put(player, req.Ending)
	}
	return req.NewAck(), nil
}
