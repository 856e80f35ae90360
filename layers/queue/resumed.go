package queue

import "github.com/lamina-mmo/lamina/packets"

// ErrResumed ends a player's session or connection because a RESUME of the same login has taken the player.
// That RESUME may be an attempt which the client gave up on, and which a frozen server or a slow network has
// held back. So although the servers treat this like any other REPLACED, the client is told to resume again.
var ErrResumed = packets.Errorf(packets.Replaced, "another connection has resumed this login")

// IsResumed reports whether err is [ErrResumed], which may have come from another server.
func IsResumed(err error) bool {
	refusal := packets.RefusalOf(err)
	return refusal != nil && *refusal == *ErrResumed
}
