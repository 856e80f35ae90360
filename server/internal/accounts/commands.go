package accounts

import (
	"crypto/rand"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/passwords"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxBans = 1000

var closeRevoked = packets.Errorf(packets.Kicked, "an operator has revoked this account's keys; log in again")

// Export gives a console the commands about accounts. They work on any node.
func Export(export operator.Export) {
	export("players.kick", "name, reason", "Disconnects a player on any server, and ends its login.", kick)
	export("players.ban", "name, duration, reason", `Kicks a player, and refuses its logins for a time such as "90m"; nil is for good.`, ban)
	export("players.unban", "name", "Lifts a ban, and returns whether there was one.", unban)
	export("players.bans", "", "Lists up to 1,000 bans, those that end soonest first.", listBans)
	export("players.revoke", "name", "Ends a player's device key and resume tokens, and disconnects it.",
		func(t *user.Turn, name string) (bool, error) { return true, revoke(t, name, "") })
	hashes := user.NewPool(1, maxWaitingHashes)
	export("players.reset_password", "name", "Is players.revoke, and also replaces the password. Returns the new one.",
		func(t *user.Turn, name string) (string, error) { return resetPassword(t, hashes, name) })
}

func kick(t *user.Turn, name string, reason *string) (bool, error) {
	message, err := commands.ReasonOr(reason, "kicked by an operator")
	if err != nil {
		return false, err
	}
	why := &packets.Error{Code: packets.Kicked, Message: message}
	// The token is revoked first, or the client could resume elsewhere. If the
	// database is away, the owner revokes it when it saves the player.
	switch owner, err := commands.AwaitPlayer(t, name, procs.RevokeTokens{NameKey: names.Key(name)}); {
	case err == nil:
		return true, kickRevoked(t, owner, why)
	case packets.CodeOf(err) == packets.NotFound:
		return false, err
	}
	where, err := user.Locate(t, user.Named(name))
	if err != nil {
		return false, err
	}
	return true, expel(t, procs.Ownership{PlayerID: where.Player, Epoch: anyEpoch, ServerID: where.Server}, why)
}

// kickRevoked disconnects a player whose token has been revoked, or says why it cannot.
func kickRevoked(t *user.Turn, owner procs.Ownership, why *packets.Error) error {
	const revoked = "its resume token has been revoked"
	notOnline := packets.Errorf(packets.NotFound, "%s is not online; %s", owner.Name, revoked)
	if owner.ServerID == "" {
		return notOnline
	}
	if _, err := commands.LiveServer(t, owner.ServerID); err != nil {
		return packets.Errorf(packets.NotFound, "%s is not online, as %s has stopped or is out of reach; %s", owner.Name, owner.ServerID, revoked)
	}
	// A server that has crashed and started again is still the stored owner.
	sessions, unsure := commands.SessionsOn(t, owner.ServerID, owner.PlayerID)
	switch err := expel(t, owner, why); {
	case err != nil:
		return packets.Errorf(packets.Unavailable, "%s does not answer: if it has crashed, %s is not online; %s", owner.ServerID, owner.Name, revoked)
	case unsure == nil && len(sessions) == 0:
		return notOnline
	}
	return nil
}

// expel ends a player's session and its login, if it has an owner.
func expel(t *user.Turn, owner procs.Ownership, why *packets.Error) error {
	_, err := evict(t, owner, &clusterpb.GSGS_EVICT_REQ{Code: why.Code, Message: why.Message, Revoke: true})
	return err
}

func ban(t *user.Turn, name string, duration *time.Duration, reason *string) (bool, error) {
	message, err := commands.CheckPenalty(duration, reason, "banned by an operator")
	if err != nil {
		return false, err
	}
	call := procs.BanPlayer{NameKey: names.Key(name), Reason: message} // 0 seconds is for good
	if duration != nil {
		call.Seconds = duration.Seconds()
	}
	owner, err := commands.AwaitPlayer(t, name, call)
	if err == nil {
		// The ban is stored. An owner that is out of reach finds out by itself.
		_ = expel(t, owner, &packets.Error{Code: packets.Banned, Message: message})
	}
	return true, err
}

func unban(t *user.Turn, name string) (bool, error) {
	lifted, err := user.Await(t, procs.UnbanPlayer{NameKey: names.Key(name)})
	return lifted, commands.SuggestName(t, name, err)
}

// A banRow is a line of players.bans.
type banRow struct {
	ID          int64 `lua:"id,string"`
	Name        string
	BannedUntil string
	BanReason   string
}

func listBans(t *user.Turn) (rows []banRow, _ error) {
	records, err := user.Await(t, procs.BannedPlayers{Limit: maxBans})
	for _, r := range records {
		rows = append(rows, banRow{r.PlayerID, r.Name, r.BannedUntil, r.BanReason})
	}
	return rows, err
}

// resetPassword generates the password itself, because the audit log records what an operator types.
func resetPassword(t *user.Turn, hashes *user.Pool, name string) (string, error) {
	password := rand.Text()
	hash, err := user.Offload(t, hashes, func() (string, error) { return passwords.Hash(password), nil })
	if err != nil {
		return "", err
	}
	return password, revoke(t, name, hash)
}

// revoke also replaces the password, unless passwordHash is empty.
func revoke(t *user.Turn, name, passwordHash string) error {
	owner, err := commands.AwaitPlayer(t, name, procs.RevokeSecrets{NameKey: names.Key(name), PasswordHash: passwordHash})
	if err != nil {
		return err
	}
	if err := expel(t, owner, closeRevoked); err != nil {
		t.Log().Warn().Err(err).Str("name", owner.Name).Str("server", owner.ServerID).
			Msg("a player's keys are revoked, but its server did not answer; if that still runs, kick the player")
	}
	return nil
}
