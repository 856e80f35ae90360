package accounts

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// ownerCheckPause is how long a server that missed an eviction may go on
	// showing the player. It cannot write for it in any case.
	ownerCheckPause = 5 * time.Second
	// The check is made in ownerCheckSteps steps, each for a share of the players. All at once, it would hold up requests on a busy machine.
	ownerCheckSteps = 10
	ownerCheckStep  = ownerCheckPause / ownerCheckSteps
	renewalsPerTTL  = 4
	// playersPerCall keeps a call about all our players from holding up others.
	playersPerCall = 500
)

var (
	closeReplaced = packets.Errorf(packets.Replaced, "this account has logged in elsewhere")
	closeVoided   = packets.Errorf(packets.Replaced, "the database was restored to an earlier state; log in again")
)

func everybody(int64) bool { return true }

// eachGroup calls fn with the ids and epochs of those of our players who are wanted, some at a time.
func (a *Accounts) eachGroup(wanted func(player int64) bool, fn func(ids, epochs []int64) error) error {
	var ids, epochs []int64
	for info := range a.shard.Players.All {
		if wanted(info.Player) {
			ids, epochs = append(ids, info.Player), append(epochs, info.Epoch)
		}
	}
	for from := 0; from < len(ids); from += playersPerCall {
		to := min(from+playersPerCall, len(ids))
		if err := fn(ids[from:to], epochs[from:to]); err != nil {
			return err
		}
	}
	return nil
}

// checkOwners checks the players who are due: those whose id plus the number of the step is a multiple of ownerCheckSteps.
// It makes up the steps that were missed or failed. It also makes as many steps in advance, because a slow database may cause those to be missed too.
func (a *Accounts) checkOwners(t *user.Turn) error {
	step := int64(t.Now().Sub(a.started) / ownerCheckStep)
	missed := max(step-a.checkedStep-1, 0)
	first, last := step-missed, step+missed
	err := a.dropOvertaken(t, func(player int64) bool { return (player+last)%ownerCheckSteps <= last-first })
	if err == nil {
		a.checkedStep = step
	}
	return err
}

// dropOvertaken closes those of the wanted players that were taken or banned while we were out of reach,
// and those whose sessions are void because the database has gone back in time.
func (a *Accounts) dropOvertaken(t *user.Turn, wanted func(player int64) bool) error {
	return a.eachGroup(wanted, func(ids, epochs []int64) error {
		rows, err := user.Await(t, procs.OvertakenLogins{PlayerIDs: ids, Epochs: epochs})
		if err != nil {
			return err
		}
		for _, row := range rows {
			why := closeReplaced
			switch {
			case row.Voided:
				why = closeVoided
			case row.Banned:
				why = &packets.Error{Code: packets.Banned, Message: row.BanReason}
			case row.Resumed:
				why = queue.ErrResumed
			}
			builtin.Turn(t).Evict(row.PlayerID, row.Epoch, why, false, 0)
		}
		return nil
	})
}

func (a *Accounts) renewTokens(t *user.Turn) error {
	return a.eachGroup(everybody, func(ids, epochs []int64) error {
		_, err := user.Await(t, procs.RenewTokens{PlayerIDs: ids, Epochs: epochs, TokenSeconds: a.tokenSeconds()})
		return err
	})
}

func (a *Accounts) tokenSeconds() float64 { return a.cfg.ResumeTTL.Seconds() }
