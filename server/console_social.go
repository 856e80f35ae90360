package server

import (
	"context"
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

func (srv *server) exportSocial(c *console.Console) {
	c.Export("players.mute", "name, duration, reason", "Refuses a player's chat for a time such as \"90m\"; nil is for good.",
		func(ctx context.Context, name string, duration *time.Duration, reason *string) (bool, error) {
			var d time.Duration
			if duration != nil {
				if d = *duration; d <= 0 {
					return false, errors.New("the duration must be above zero; nil is for good")
				}
			}
			return act(ctx, srv, func(t *user.Turn) error { return social.Mute(t, name, d, given(reason, "muted by an operator")) })
		})
	c.Export("players.unmute", "name", "Lifts a mute.", func(ctx context.Context, name string) (bool, error) {
		return act(ctx, srv, func(t *user.Turn) error { return social.Unmute(t, name) })
	})
}
