package commands

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

func (c *Commands) mute(ctx context.Context, name string, duration *time.Duration, reason *string) (bool, error) {
	message, err := reasonOr(reason, "muted by an operator")
	if err = cmp.Or(checkSentence(duration), err); err != nil {
		return false, err
	}
	return c.act(ctx, func(t *user.Turn) error {
		if duration == nil {
			return setMute(t, name, math.MaxInt64, message)
		}
		return setMute(t, name, t.Now().Add(*duration).UnixMilli(), message)
	})
}

func (c *Commands) unmute(ctx context.Context, name string) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error { return setMute(t, name, 0, "") })
}

func setMute(t *user.Turn, name string, untilMs int64, reason string) error {
	player, err := user.Await(t, procs.SetMute{NameKey: names.Key(name), UntilMs: untilMs, Reason: reason})
	if packets.CodeOf(err) == packets.NotFound {
		return noSuchPlayer(t, name)
	}
	if err != nil {
		return err
	}
	// Once this is in the player's mailbox, no later request can pass it.
	err = user.Send(t, user.Player(player), &clusterpb.GSGS_SOCIAL_NOT{})
	if err != nil && packets.CodeOf(err) != packets.NotFound {
		return packets.Errorf(packets.Unavailable, "the change is stored, but the player's server has yet to hear of it")
	}
	return nil
}

// checkSentence checks how long a ban or a mute is to last.
func checkSentence(duration *time.Duration) error {
	if duration != nil && *duration <= 0 {
		return packets.Errorf(packets.BadRequest, "the duration must be above zero; nil is for good")
	}
	return nil
}
