package lobby

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// repeatPause is how often the center is told of rooms that have not changed.
	repeatPause = time.Second
	// vacatePatience is the longest that a slow center holds up a player who leaves a room.
	vacatePatience = 250 * time.Millisecond
)

// report tells the center's directory of this shard's rooms, if that is due.
func (l *Lobby) report(t *user.Turn) error {
	if !l.reports.Due(t, repeatPause, len(l.rooms) == 0) {
		return nil
	}
	req := &clusterpb.GSCS_ROOMS_REQ{Stamp: l.reports.Stamp(t)}
	for _, r := range l.rooms {
		req.Rooms = append(req.Rooms, r.listing())
	}
	_, err := user.Ask(t, builtin.Center().Within(repeatPause/2), req)
	return err
}

func (r *Room) listing() *clusterpb.GSCS_ROOMS_REQ_Listing {
	shown := &clusterpb.GSCS_ROOMS_REQ_Listing{Room: &pb.Room{Id: r.ID}, Hidden: r.hidden, Players: r.players(), Awaited: slices.Collect(maps.Keys(r.held))}
	if !r.hidden {
		shown.Room = r.describe()
	}
	for _, m := range r.members {
		if m.Spectator {
			shown.Spectators = append(shown.Spectators, m.Player)
		}
	}
	return shown
}

func hasLeader(t *user.Turn) bool {
	return slices.ContainsFunc(user.Plan(t), func(m user.Member) bool { return m.Term != 0 })
}

// reportVacated tells the center which of the players no longer have a place. It waits for the answer,
// so that the next quick match finds those places free.
func (r *Room) reportVacated(t *user.Turn, players []int64) {
	if r.hidden || !hasLeader(t) {
		return
	}
	left := r.players()
	gone := slices.DeleteFunc(players, func(id int64) bool { return slices.Contains(left, id) })
	news := &clusterpb.GSCS_ROOM_VACATED_REQ{Room: r.ID, Players: gone, Closed: len(r.members) == 0}
	_, _ = user.Ask(t, builtin.Center().Within(vacatePatience), news) // the next report makes up for it
}
