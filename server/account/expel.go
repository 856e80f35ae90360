package account

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// Kick disconnects a player on any server, and kills its resume token. It fails
// with NOT_FOUND if the player is not online.
func (a *Accounts) Kick(t *user.Turn, name, reason string) error {
	why := &packets.Error{Code: packets.Kicked, Message: reason}
	// The token dies first, or the client could resume elsewhere. Should the
	// database be away, the owner kills it when it saves the player.
	found, err := user.Await(t, procs.RevokeTokens{NameKey: names.Key(name)})
	switch {
	case err != nil:
		where, err := user.Locate(t, user.Named(name))
		if err != nil {
			return err
		}
		return expel(t, procs.Ownership{PlayerID: where.Player, Epoch: anyEpoch, ServerID: where.Server}, why)
	case len(found) == 0:
		return errNoSuchName(name)
	case found[0].ServerID == "":
		return packets.Errorf(packets.NotFound, "%s is not online", found[0].Name)
	}
	return expel(t, found[0], why)
}

// Ban disconnects a player, if it is online, and refuses its logins for d. A d of
// 0 is for good.
func (a *Accounts) Ban(t *user.Turn, name string, d time.Duration, reason string) error {
	found, err := user.Await(t, procs.BanPlayer{NameKey: names.Key(name), Seconds: d.Seconds(), Reason: reason})
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return errNoSuchName(name)
	case found[0].ServerID != "":
		// The ban is stored. An owner that is out of reach finds out by itself.
		_ = expel(t, found[0], &packets.Error{Code: packets.Banned, Message: reason})
	}
	return nil
}

// Unban lifts a ban, and reports whether there was one.
func (a *Accounts) Unban(t *user.Turn, name string) (bool, error) {
	return user.Await(t, procs.UnbanPlayer{NameKey: names.Key(name)})
}

func expel(t *user.Turn, owner procs.Ownership, why *packets.Error) error {
	req := eviction(owner, why)
	req.Revoke = true
	_, err := evict(t, owner.ServerID, req)
	return err
}

func errNoSuchName(name string) error {
	return packets.Errorf(packets.NotFound, "no player is named %q", name)
}
