package room

import (
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// A Result is how a room's match has ended.
type Result struct {
	Room, Kind string
	// Players are those who were in the room at the end or had reported a result, without its spectators.
	Players []int64
	// Seated are the players for whom [Rooms.Open] opened the room, whether they came or not.
	// It is empty for a room that a client has opened.
	Seated []int64
	// Data is the result, in the game's own format. It has up to 4,096 bytes.
	Data []byte
	// Reported says that clients have ended the match, and not [Rooms.End]. Data is then whatever
	// a majority of the players has sent, so check it before you act on it.
	Reported bool
	// Disputed says that no result had a majority. Data is then empty.
	Disputed bool
}

// OnEnd sets the function that hears the result of each match, once. It is not called for a room
// that closes without a result, as when all its members leave.
//
// fn runs on the room's server in a turn of no player, and may wait. A drain waits for it. If it fails with
// UNAVAILABLE, BUSY or OUTCOME_UNKNOWN it runs again each second for up to 4 minutes, and its writes take effect once.
func (r *Rooms) OnEnd(fn func(*user.Turn, Result) error) {
	r.lobby.OnEnd = func(t *user.Turn, result lobby.Result) error { return fn(t, Result(result)) }
}

// End ends a room of any mode, on any server, with a result of up to 4,096 bytes. The members get
// the result, the room closes, and the function given to [Rooms.OnEnd] hears of it.
//
// Call it in any turn that can wait, an actor's or a job's too. It fails with NOT_FOUND if the room has
// already closed. After UNAVAILABLE the room may have ended all the same, and it is safe to call End again.
func (r *Rooms) End(t *user.Turn, id string, result []byte) error { return r.lobby.End(t, id, result) }
