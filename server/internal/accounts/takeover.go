package accounts

import (
	"bytes"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/eviction"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// takeOver reserves a place for the player here, and asks its current server to release it. If the
// login is resumed with a token, the result is the state that the other server hands over, or nil.
func (a *Accounts) takeOver(t *user.Turn, owner procs.Ownership, usedToken []byte) (*clusterpb.GSGS_EVICT_ACK, error) {
	if err := a.cfg.Admit(t, owner.PlayerID); err != nil || owner.ServerID == "" {
		return nil, err
	}
	req := eviction.Request(owner, closeReplaced)
	req.UsedToken = usedToken
	ack, _ := eviction.Ask(t, owner.ServerID, req) // if it cannot be reached, it is fenced
	return ack, nil
}

func (a *Accounts) evicted(t *user.Turn, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
	epoch := req.Epoch
	s := a.stays[req.Player]
	if epoch == eviction.AnyEpoch {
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
	stay, _ := a.layer.Stay(req.Player)
	dropped := !stay.Connected && a.layer.Self().State == user.Active
	patience := eviction.Patience
	if req.Code == packets.Replaced { // our answer lets the other server raise the epoch, which ends the save
		patience = a.layer.SaveTimeout()
	}
	rival := a.spareRival(req.Player, req.UsedToken)
	handover := a.layer.Evict(t, req.Player, epoch, &packets.Error{Code: req.Code, Message: req.Message}, patience)
	if len(req.UsedToken) == 0 || s == nil {
		return &clusterpb.GSGS_EVICT_ACK{}, nil
	}
	incomplete := dropped || s.missedPushes && !bytes.Equal(req.UsedToken, s.token[:])
	return &clusterpb.GSGS_EVICT_ACK{Handover: handover, Incomplete: incomplete, RivalToken: rival}, nil
}

// spareRival deals with a resume that uses the previous token while a connection that was given
// the latest one is open. Either that client never got its answer, or this resume is an attempt
// that it gave up long ago, and that a frozen server or a slow link has held back. Nobody can tell
// which. So the open connection is told to resume again, and both tokens have to stay valid.
//
// It returns the hash of the latest token in that case, and otherwise nil.
func (a *Accounts) spareRival(player int64, usedToken []byte) []byte {
	s := a.stays[player]
	if stay, _ := a.layer.Stay(player); s == nil || !stay.Connected || len(usedToken) == 0 || bytes.Equal(usedToken, s.token[:]) {
		return nil
	}
	a.layer.MakeTentative(player)
	return bytes.Clone(s.token[:])
}
