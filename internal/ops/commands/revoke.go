package commands

import (
	"context"
	"crypto/rand"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/passwords"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

var closeRevoked = packets.Errorf(packets.Kicked, "an operator has revoked this account's keys; log in again")

func (c *Commands) revoke(ctx context.Context, name string) (bool, error) {
	return c.revokeSecrets(ctx, name, "")
}

// resetPassword generates the password itself, because the audit log records what an operator types.
func (c *Commands) resetPassword(ctx context.Context, name string) (string, error) {
	password := rand.Text()
	if _, err := c.revokeSecrets(ctx, name, passwords.Hash(password)); err != nil {
		return "", err
	}
	return password, nil
}

func (c *Commands) revokeSecrets(ctx context.Context, name, passwordHash string) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error {
		found, err := user.Await(t, procs.RevokeSecrets{NameKey: names.Key(name), PasswordHash: passwordHash})
		switch {
		case err != nil:
			return err
		case len(found) == 0:
			return noSuchPlayer(t, name)
		case found[0].ServerID != "":
			if err := expel(t, found[0], closeRevoked); err != nil {
				t.Log().Warn().Err(err).Str("name", found[0].Name).Str("server", found[0].ServerID).
					Msg("a player's keys are revoked, but its server did not answer; if that still runs, kick the player")
			}
		}
		return nil
	})
}
