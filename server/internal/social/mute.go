package social

import (
	"fmt"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// ForGood is the end of a mute that has no end.
const ForGood = math.MaxInt64

// CheckMute fails with MUTED if the turn's player is.
func (s *Records) CheckMute(t *user.Turn) error {
	r := s.Of(t)
	if r.MutedUntilMs <= t.Now().UnixMilli() {
		return nil
	}
	message := "you are muted"
	if r.MutedUntilMs != ForGood {
		message += " until " + time.UnixMilli(r.MutedUntilMs).UTC().Format(time.RFC3339)
	}
	return &packets.Error{Code: "MUTED", Message: fmt.Sprintf("%s: %s", message, r.MuteReason)}
}
