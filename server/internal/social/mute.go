package social

import (
	"fmt"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// forGood is the end of a mute that has no end.
const forGood = math.MaxInt64

// CheckMute fails with MUTED if the turn's player is muted.
func (s *Records) CheckMute(t *user.Turn) error {
	r := s.Of(t)
	if r.MutedUntilMs <= t.Now().UnixMilli() {
		return nil
	}
	message := "you are muted"
	if r.MutedUntilMs != forGood {
		message += " until " + time.UnixMilli(r.MutedUntilMs).UTC().Format(time.RFC3339)
	}
	return &packets.Error{Code: "MUTED", Message: fmt.Sprintf("%s: %s", message, r.MuteReason)}
}

// Export gives a console the commands about mutes. They work on any node.
func Export(export operator.Export) {
	export("players.mute", "name, duration, reason", `Refuses a player's chat for a time such as "90m"; nil is for good.`, mute)
	export("players.unmute", "name", "Lifts a mute.", func(t *user.Turn, name string) (bool, error) { return true, setMute(t, name, 0, "") })
}

func mute(t *user.Turn, name string, duration *time.Duration, reason *string) (bool, error) {
	message, err := commands.CheckPenalty(duration, reason, "muted by an operator")
	switch {
	case err != nil:
		return false, err
	case duration == nil:
		return true, setMute(t, name, forGood, message)
	}
	return true, setMute(t, name, t.Now().Add(*duration).UnixMilli(), message)
}

func setMute(t *user.Turn, name string, untilMs int64, reason string) error {
	player, err := user.Await(t, procs.SetMute{NameKey: user.NameKey(name), UntilMs: untilMs, Reason: reason})
	if err != nil {
		return commands.SuggestName(t, name, err)
	}
	// Once this is in the player's mailbox, no later request can pass it.
	err = user.Send(t, user.Player(player), &clusterpb.GSGS_SOCIAL_NOT{})
	if err != nil && packets.CodeOf(err) != packets.NotFound {
		return packets.Errorf(packets.Unavailable, "the change is stored, but the player's server has yet to hear of it")
	}
	return nil
}
