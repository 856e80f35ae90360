package game

import (
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/room"
)

// declareArena adds the lockstep match. Its rules are in arena/, which only clients run.
func declareArena(rooms *room.Rooms) {
	rooms.Lockstep(room.Lockstep{Name: "arena", Capacity: 8, Spectators: 16, FrameRate: 30, InputDelay: 2, InputBytes: 1})
	rooms.OnEnd(announceResult)
}

// announceResult tells operators' scripts of a match. It pays no prize, because anybody can open
// an arena, and a player who is alone in one is the majority.
func announceResult(t *user.Turn, result room.Result) error {
	user.Emit(t, "match", map[string]any{"room": result.Room, "players": result.Players, "result": string(result.Data), "disputed": result.Disputed})
	return nil
}
