package room

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// An Opening describes a room that game code opens for certain players.
type Opening struct {
	Kind string
	// Title is shown to the players as it is. It has up to 48 characters.
	Title string
	// Players get a seat each. There must be at least one, and no more than the kind's capacity.
	Players []int64
	// SeatTime is how long a seat waits for its player: from 1 s to 10 minutes, and 30 s by default.
	SeatTime time.Duration
	// Watchable lets anybody who knows the room's id enter as a spectator.
	Watchable bool
}

// Open opens a room on any active server, pushes GSCL_ROOM_SEAT_NOT to each of its players, and returns
// its id. The room is neither listed nor matched, and closes if nobody takes a seat in time.
//
// Call it in any turn that can wait, an actor's or a job's too. It waits for a server, and never for a player.
// If it fails, no player has been told of a seat.
func (r *Rooms) Open(t *user.Turn, o Opening) (id string, err error) {
	return r.lobby.Open(t, lobby.Opening(o))
}
