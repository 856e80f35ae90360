package game

import "github.com/lamina-mmo/lamina/server/room"

// declareArena adds the lockstep match. Its rules are in arena/, which only clients run.
func declareArena(rooms *room.Rooms) {
	rooms.Lockstep(room.Lockstep{Name: "arena", Capacity: 8, Spectators: 16, FrameRate: 30, InputDelay: 2, InputBytes: 1})
}
