package accounts

import (
	"bytes"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// ownerPatience is how long an owner may be silent before it is fenced. It is also how long
	// an operator's kick waits for the player to be saved.
	ownerPatience = 2 * time.Second
	// longestSave only guards against an owner that never ends its own wait.
	longestSave = 10 * time.Minute
	// anyEpoch evicts whichever session a server has.
	anyEpoch = math.MaxInt64
)

// takeOver reserves a place for the player here, and asks its current server to release it. If the
// login is resumed with a token, the result is the state that the other server hands over, or nil.
func (a *Accounts) takeOver(t *user.Turn, owner procs.Ownership, usedToken []byte) (*clusterpb.GSGS_EVICT_ACK, error) {
	if err := a.cfg.Admit(t, owner.PlayerID, usedToken != nil); err != nil {
		return nil, err
	}
	req := &clusterpb.GSGS_EVICT_REQ{Code: closeReplaced.Code, Message: closeReplaced.Message, UsedToken: usedToken}
	ack, _ := evict(t, owner, req) // if it cannot be reached, it is fenced
	return ack, nil
}

// evict completes req, and parks the turn until the player's owner, if it has one, has let go. An owner
// that is alive gets the time that it needs to save the player, up to its server.stop_timeout.
func evict(t *user.Turn, owner procs.Ownership, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
	if owner.ServerID == "" {
		return nil, nil
	}
	req.Player, req.Epoch = owner.PlayerID, owner.Epoch
	// The save is the player's own turn, so the request itself writes nothing.
	return user.Ask(t, user.ShardOf(owner.ServerID, req.Player).Within(ownerPatience).UpTo(longestSave).ReadOnly(), req)
}

func (a *Accounts) evicted(t *user.Turn, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
	epoch := req.Epoch
	s := a.sessionOf(req.Player)
	if epoch == anyEpoch {
		if s == nil {
			return &clusterpb.GSGS_EVICT_ACK{}, nil
		}
		epoch = s.epoch
	}
	if s != nil && s.epoch <= epoch && req.Revoke {
		s.revoked = true
	}
	// A client is told that it has missed nothing only if its player comes straight from a live
	// connection, or from a drain. Any other client still gets the pushes that are kept.
	info, _ := a.shard.Players.Get(req.Player)
	dropped := !info.Connected && a.shard.Cluster.Self().State == user.Active
	patience := ownerPatience
	if req.Code == packets.Replaced { // our answer lets the other server raise the epoch, which ends the save
		patience = a.shard.SaveTimeout()
	}
	why := &packets.Error{Code: req.Code, Message: req.Message}
	if len(req.UsedToken) > 0 {
		why = s.farewell(req.UsedToken)
	}
	handover := builtin.Turn(t).Evict(req.Player, epoch, why, len(req.UsedToken) > 0, patience)
	if len(req.UsedToken) == 0 || s == nil {
		return &clusterpb.GSGS_EVICT_ACK{}, nil
	}
	incomplete := dropped || s.mayHaveMissed(req.UsedToken, info)
	return &clusterpb.GSGS_EVICT_ACK{Handover: handover, Incomplete: incomplete}, nil
}

// farewell returns the close reason for the connection that a resume displaces. s may be nil.
//
// If the resume uses the new token that this very connection was given, then the client sent it after it
// had that connection, and so expects the connection to be replaced.
// Any other resume may be an earlier attempt that arrives late, while the client is playing on the connection.
func (s *sessionState) farewell(usedToken []byte) *packets.Error {
	if s != nil && !s.unrotated && bytes.Equal(usedToken, s.token[:]) {
		return closeReplaced
	}
	return queue.ErrResumed
}

// mayHaveMissed reports whether the last resume was incomplete, and the client that now uses a token may not have been told so.
// The token from that resume's answer shows that it was told, but only if no other answer has carried the same token.
func (s *sessionState) mayHaveMissed(usedToken []byte, here session.Info) bool {
	return s.missedPushes && !here.Confirmed && (s.repeated || !bytes.Equal(usedToken, s.token[:]))
}
