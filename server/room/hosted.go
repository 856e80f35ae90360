package room

import (
	"github.com/lamina-mmo/lamina/hostmap"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/room/internal/hosting"
)

// A Claim is a host's statement that a player has earned something. Its ID, Room, Kind and Host
// are the server's; its Reward and Amount are whatever the host has said.
type Claim = hosting.Claim

// Hosted declares a kind of room for each of an atlas's maps. Call it once at most.
//
// reward decides each claim, in a turn of the player whom it names, and may wait. If it
// fails with UNAVAILABLE, BUSY or OUTCOME_UNKNOWN it runs again, and its writes take effect
// once. Nothing else that a host says reaches the database. If it is nil, claims earn nothing.
func (r *Rooms) Hosted(atlas *hostmap.Atlas, reward func(*user.Turn, Claim) error) {
	hosting.Register(r.lobby, r.hosted, (*mapactor.Atlas)(atlas), reward)
}
