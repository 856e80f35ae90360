// Package eviction asks the server that owns a player to let go. Logins and
// operators' commands both do so, in their user layers' turns.
package eviction

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// Patience is how long an owner may be silent before it is fenced. It is also how long
	// an operator's kick waits for the player to be saved.
	Patience = 2 * time.Second
	// longestSave only guards against an owner that never ends its own wait.
	longestSave = 10 * time.Minute
	// AnyEpoch evicts whichever stay a server has.
	AnyEpoch = math.MaxInt64
)

// Request returns the request that ends a stay, with a goodbye for the client.
func Request(owner procs.Ownership, why *packets.Error) *clusterpb.GSGS_EVICT_REQ {
	return &clusterpb.GSGS_EVICT_REQ{Player: owner.PlayerID, Epoch: owner.Epoch, Code: why.Code, Message: why.Message}
}

// Ask parks the turn until the server has let go. A server that is alive gets the time
// that it needs to save the player, up to its server.stop_timeout.
func Ask(t *user.Turn, server string, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
	// The save is the player's own turn, so the request itself writes nothing.
	return user.Ask(t, user.ShardOf(server, req.Player).Within(Patience).UpTo(longestSave).ReadOnly(), req)
}
