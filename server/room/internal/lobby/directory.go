package lobby

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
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
		if !r.hidden {
			req.Rooms = append(req.Rooms, &clusterpb.GSCS_ROOMS_REQ_Listing{Room: r.describe(), Players: r.players()})
		}
	}
	_, err := user.Ask(t, builtin.Center().Within(repeatPause/2), req)
	return err
}

// reportVacated tells the center which of the players no longer have a place. It waits for the answer,
// so that the next quick match finds those places free.
func (r *Room) reportVacated(t *user.Turn, players []int64) {
	if r.hidden || !slices.ContainsFunc(user.Plan(t), func(m user.Member) bool { return m.Term != 0 }) {
		return
	}
	left := r.players()
	gone := slices.DeleteFunc(players, func(id int64) bool { return slices.Contains(left, id) })
	news := &clusterpb.GSCS_ROOM_VACATED_REQ{Room: r.ID, Players: gone, Closed: len(r.members) == 0}
	_, _ = user.Ask(t, builtin.Center().Within(vacatePatience), news) // the next report makes up for it
}
