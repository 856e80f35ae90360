// Package eviction asks the server that owns a player to let go. Logins and
// operators' commands both do so, in their user layers' turns.
package eviction

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// Patience is how long an owner has to save a player before it is fenced.
	Patience = 2 * time.Second
	// AnyEpoch evicts whichever stay a server has.
	AnyEpoch = math.MaxInt64
)

// Request returns the request that ends a stay, with a goodbye for the client.
func Request(owner procs.Ownership, why *packets.Error) *clusterpb.GSGS_EVICT_REQ {
	return &clusterpb.GSGS_EVICT_REQ{Player: owner.PlayerID, Epoch: owner.Epoch, Code: why.Code, Message: why.Message}
}

// Ask parks the turn until the server has let go.
func Ask(t *user.Turn, server string, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
	// The margin lets a live owner say that it has run out of patience itself.
	return user.Ask(t, user.ShardOf(server, req.Player).Within(Patience+Patience/8), req)
}
