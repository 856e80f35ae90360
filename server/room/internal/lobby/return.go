package lobby

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// goBack takes the turn's player to a room that keeps a place for it. A new login knows nothing
// of the one before, so the center says where to look, and each room's home has the last word.
func (l *Lobby) goBack(t *user.Turn, req *pb.CLGS_ROOM_RETURN_REQ) (*pb.GSCL_ROOM_RETURN_ACK, error) {
	if ack, err := l.returnTo(t, l.Current(t)); ack != nil || err != nil {
		return ack, err
	}
	if !hasLeader(t) {
		return nil, packets.Errorf(packets.Unavailable, "no center leads, so rooms cannot be found")
	}
	found, err := user.Ask(t, builtin.Center().ReadOnly(), &clusterpb.GSCS_ROOM_FIND_REQ{Player: t.Player()})
	if err != nil {
		return nil, err
	}
	for _, room := range found.Rooms {
		if ack, err := l.returnTo(t, room); ack != nil || err != nil {
			return ack, err
		}
	}
	return req.NewAck(), nil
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

// find names up to maxTries rooms, first those that the player has entered.
func (x placeIndex) find(_ *user.Turn, req *clusterpb.GSCS_ROOM_FIND_REQ) (*clusterpb.CSGS_ROOM_FIND_ACK, error) {
	var entered, awaiting []string
	for _, p := range x[req.Player] {
		if p.awaited {
			awaiting = append(awaiting, p.room)
		} else {
			entered = append(entered, p.room)
		}
	}
	rooms := slices.Concat(entered, awaiting)
	return &clusterpb.CSGS_ROOM_FIND_ACK{Rooms: rooms[:min(len(rooms), maxTries)]}, nil
}
