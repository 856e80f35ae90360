package lockstep

import (
	"bytes"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxResultBytes = 4096
	resultPause    = 250 * time.Millisecond
)

// An ending is the result that a session has found since it last loaded a state.
type ending struct {
	report *pb.CLGS_LOCKSTEP_RESULT_NOT // nil while the game goes on
	sentAt time.Time
}

// checkEnd asks the game whether it is over after the confirmed frame.
func (s *Session) checkEnd() {
	game, finite := s.line.sealed.(Finite)
	if !finite || s.ending.report != nil {
		return
	}
	frame := s.line.confirmed.Number
	if result, over := game.MatchResult(frame); over {
		s.ending.report = &pb.CLGS_LOCKSTEP_RESULT_NOT{Sync: s.sync, Frame: frame, Result: bytes.Clone(result)}
	}
}

// reportEnd repeats a player's result, as any packet may be lost.
func (s *Session) reportEnd(now time.Time) error {
	report := s.ending.report
	if report == nil || !s.line.playing() || now.Sub(s.ending.sentAt) < resultPause {
		return nil
	}
	if len(report.Result) > maxResultBytes {
		return fmt.Errorf("the game's result has %d bytes, and may have %d", len(report.Result), maxResultBytes)
	}
	s.ending.sentAt = now
	s.send(report)
	return nil
}
