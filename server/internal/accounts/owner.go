package accounts

import (
	"bytes"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/eviction"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// ownerCheckPause is how long a server that missed an eviction may go on
	// showing the player. It cannot write for it in any case.
	ownerCheckPause = 5 * time.Second
	renewalsPerTTL  = 4
	// playersPerCall keeps a call about all our players from holding up others.
	playersPerCall = 500
)

var closeReplaced = packets.Errorf(packets.Replaced, "this account has logged in elsewhere")

// takeOver holds a place for the player here, and has its owner let go. If the
// login is resumed with a token, the result is what that owner hands over, or nil.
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
	// Only a player that comes straight from a live connection, or from a drain, is
	// told that it has missed nothing. Any other still gets the pushes that are kept.
	stay, _ := a.layer.Stay(req.Player)
	dropped := !stay.Connected && a.layer.Self().State == user.Active
	handover := a.layer.Evict(t, req.Player, epoch, &packets.Error{Code: req.Code, Message: req.Message}, eviction.Patience)
	if len(req.UsedToken) == 0 || s == nil {
		return &clusterpb.GSGS_EVICT_ACK{}, nil
	}
	return &clusterpb.GSGS_EVICT_ACK{Handover: handover, Incomplete: dropped || s.missedPushes && !bytes.Equal(req.UsedToken, s.token[:])}, nil
}

// eachGroup calls fn with the ids and epochs of all our players, some at a time.
func (a *Accounts) eachGroup(fn func(ids, epochs []int64) error) error {
	ids, epochs := make([]int64, 0, len(a.stays)), make([]int64, 0, len(a.stays))
	for stay := range a.layer.Stays {
		ids, epochs = append(ids, stay.Player), append(epochs, stay.Epoch)
	}
	for from := 0; from < len(ids); from += playersPerCall {
		to := min(from+playersPerCall, len(ids))
		if err := fn(ids[from:to], epochs[from:to]); err != nil {
			return err
		}
	}
	return nil
}

// dropOvertaken closes the players that were taken or banned while we were out of reach.
func (a *Accounts) dropOvertaken(t *user.Turn) error {
	return a.eachGroup(func(ids, epochs []int64) error {
		rows, err := user.Await(t, procs.OvertakenLogins{PlayerIDs: ids, Epochs: epochs})
		for _, row := range rows {
			why := closeReplaced
			if row.Banned {
				why = &packets.Error{Code: packets.Banned, Message: row.BanReason}
			}
			a.layer.Evict(t, row.PlayerID, row.Epoch, why, 0)
		}
		return err
	})
}

func (a *Accounts) renewTokens(t *user.Turn) error {
	return a.eachGroup(func(ids, epochs []int64) error {
		_, err := user.Await(t, procs.RenewTokens{PlayerIDs: ids, Epochs: epochs, TokenSeconds: a.tokenSeconds()})
		return err
	})
}

func (a *Accounts) tokenSeconds() float64 { return a.cfg.ResumeTTL.Seconds() }
