package commands

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/eviction"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxBans = 1000

func (c *Commands) kick(ctx context.Context, name string, reason *string) (bool, error) {
	message, err := reasonOr(reason, "kicked by an operator")
	if err != nil {
		return false, err
	}
	why := &packets.Error{Code: packets.Kicked, Message: message}
	return c.act(ctx, func(t *user.Turn) error {
		// The token dies first, or the client could resume elsewhere. Should the
		// database be away, the owner kills it when it saves the player.
		switch found, err := user.Await(t, procs.RevokeTokens{NameKey: names.Key(name)}); {
		case err == nil && len(found) == 0:
			return noSuchPlayer(t, name)
		case err == nil:
			return kickRevoked(t, found[0], why)
		}
		where, err := user.Locate(t, user.Named(name))
		if err != nil {
			return err
		}
		return expel(t, procs.Ownership{PlayerID: where.Player, Epoch: eviction.AnyEpoch, ServerID: where.Server}, why)
	})
}

// kickRevoked disconnects a player whose token is dead, or says what became of it.
func kickRevoked(t *user.Turn, owner procs.Ownership, why *packets.Error) error {
	const revoked = "its resume token has been revoked"
	switch {
	case owner.ServerID == "":
		return packets.Errorf(packets.NotFound, "%s is not online; %s", owner.Name, revoked)
	case !slices.Contains(liveServers(t), owner.ServerID):
		return packets.Errorf(packets.NotFound, "%s is not online, as %s has stopped or is out of reach; %s", owner.Name, owner.ServerID, revoked)
	}
	// A server that has crashed and started again is still the stored owner.
	sessions, unsure := sessionsOn(t, owner.ServerID, owner.PlayerID)
	switch err := expel(t, owner, why); {
	case err != nil:
		return packets.Errorf(packets.Unavailable, "%s does not answer: if it has crashed, %s is not online; %s", owner.ServerID, owner.Name, revoked)
	case unsure == nil && len(sessions) == 0:
		return packets.Errorf(packets.NotFound, "%s is not online; %s", owner.Name, revoked)
	}
	return nil
}

func expel(t *user.Turn, owner procs.Ownership, why *packets.Error) error {
	req := eviction.Request(owner, why)
	req.Revoke = true
	_, err := eviction.Ask(t, owner.ServerID, req)
	return err
}

func (c *Commands) ban(ctx context.Context, name string, duration *time.Duration, reason *string) (bool, error) {
	message, err := reasonOr(reason, "banned by an operator")
	if err = cmp.Or(checkSentence(duration), err); err != nil {
		return false, err
	}
	var seconds float64 // 0 is for good
	if duration != nil {
		seconds = duration.Seconds()
	}
	return c.act(ctx, func(t *user.Turn) error {
		found, err := user.Await(t, procs.BanPlayer{NameKey: names.Key(name), Seconds: seconds, Reason: message})
		switch {
		case err != nil:
			return err
		case len(found) == 0:
			return noSuchPlayer(t, name)
		case found[0].ServerID != "":
			// The ban is stored. An owner that is out of reach finds out by itself.
			_ = expel(t, found[0], &packets.Error{Code: packets.Banned, Message: message})
		}
		return nil
	})
}

func (c *Commands) unban(ctx context.Context, name string) (bool, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (bool, error) {
		lifted, err := user.Await(t, procs.UnbanPlayer{NameKey: names.Key(name)})
		if packets.CodeOf(err) == packets.NotFound {
			err = noSuchPlayer(t, name)
		}
		return lifted, err
	})
}

// A ban is a line of players.bans.
type ban struct {
	ID          int64 `lua:"id,string"`
	Name        string
	BannedUntil string
	BanReason   string
}

func (c *Commands) bans(ctx context.Context) ([]ban, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (bans []ban, _ error) {
		records, err := user.Await(t, procs.BannedPlayers{Limit: maxBans})
		for _, r := range records {
			bans = append(bans, ban{r.PlayerID, r.Name, r.BannedUntil, r.BanReason})
		}
		return bans, err
	})
}

func (c *Commands) move(ctx context.Context, name, server string, hard *bool) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error {
		if err := checkServer(t, server); err != nil {
			return err
		}
		where, err := locate(t, name)
		if err == nil {
			_, err = user.Ask(t, user.Server(where.Shard), &clusterpb.GSGS_MOVE_REQ{Player: where.Player, Server: server, Hard: hard != nil && *hard})
		}
		return err
	})
}
