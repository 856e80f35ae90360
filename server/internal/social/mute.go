package social

import (
	"fmt"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const forGood = math.MaxInt64

// Mute refuses a player's chat for d. A d of 0 is for good.
func Mute(t *user.Turn, name string, d time.Duration, reason string) error {
	if d == 0 {
		return setMute(t, name, forGood, reason)
	}
	return setMute(t, name, t.Now().Add(d).UnixMilli(), reason)
}

// Unmute lifts a player's mute, if it has one.
func Unmute(t *user.Turn, name string) error { return setMute(t, name, 0, "") }

func setMute(t *user.Turn, name string, untilMs int64, reason string) error {
	player, err := user.Await(t, procs.SetMute{NameKey: user.NameKey(name), UntilMs: untilMs, Reason: reason})
	if err != nil {
		return err
	}
	// Once this is in the player's mailbox, no later request can pass it.
	err = user.Send(t, user.Player(player).Within(nudgePatience), &clusterpb.GSGS_SOCIAL_NOT{})
	if err != nil && packets.CodeOf(err) != packets.NotFound {
		return packets.Errorf(packets.Unavailable, "the change is stored, but the player's server has yet to hear of it")
	}
	return nil
}

// CheckMute fails with MUTED if the turn's player is.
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
