package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// Await calls a stored procedure, and parks the turn until the call has
// committed or failed. Other players go on meanwhile; this player's next turn
// does not. The arguments are copied, so others may change them during the wait.
//
// A write belongs to the turn's player, and comes after the calls that the player has
// given to [SaveLater]. The database refuses it if the player has moved to another
// server, and runs it once however often the client resends the request. If the turn
// fails after a write, the client is told OUTCOME_UNKNOWN in place of the error.
func Await[R any](t *Turn, stub queue.Stub[R]) (R, error) { return engine.Await(t.inner(), stub) }

// SaveLater is for state that changes too often to commit each time. It never waits. The
// call is made, with the arguments as they are now, within the user.write_behind setting,
// before the player's next other write, and before the player leaves. Every call is made,
// in order, even if the turn then fails; use [SaveLatest] where only the last one matters.
//
// A crash loses what has not been saved, so never use it for things of value. If the
// database is away for so long that 8,192 calls or 4 MiB wait, the turn ends here with UNAVAILABLE.
func SaveLater[R any](t *Turn, stub queue.Stub[R]) { engine.SaveLater(t.inner(), stub) }

// SaveLatest is [SaveLater] for a call that overwrites one thing, such as a position. It
// replaces the player's unsaved call that has the same routine and the same key. The key
// says which thing that is, such as an item's id; pass the player's id if there is only one.
func SaveLatest[K comparable, R any](t *Turn, key K, stub queue.Stub[R]) {
	engine.SaveLatest(t.inner(), key, stub)
}

// Retry calls try until it returns false, with a pause between the tries. In any turn, a write that an
// earlier try has stored is not made again: it returns its first result. A write that failed, or that
// its procedure refused, runs again. A call that an earlier try has given to [SaveLater] is made once.
//
// Writes are matched by their order within a try. A write fails if an earlier try has stored a
// different write at the same position, so work out the arguments before the first try.
func Retry(t *Turn, pause time.Duration, try func() (again bool)) { t.inner().Retry(pause, try) }
