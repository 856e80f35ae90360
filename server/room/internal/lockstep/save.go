package lockstep

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"
)

const (
	// mostSaves is how many matches a server may be saving at once.
	mostSaves = 256
	// savePatience is how long a server that has stopped waits for them.
	savePatience = 5 * time.Second
)

func (r *room) Recorded(file []byte) {
	r.kind.save(r.turn.Log().With().Str("room", r.lobby.ID).Logger(), r.lobby.ID, file)
}

// save gives a match to the game's Save, on a goroutine of its own.
func (k *Kind) save(log zerolog.Logger, room string, file []byte) {
	saves := k.server.saves
	select {
	case saves <- struct{}{}:
	default:
		log.Error().Int("saving", mostSaves).Msg("a match was not saved, as too many others are being saved")
		return
	}
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a match was not saved, as Save panicked")
			}
			<-saves
		}()
		if err := k.Save(room, file); err != nil {
			log.Error().Err(err).Msg("a match was not saved")
		}
	}()
}

// FinishSaves waits for the saves in progress, once the user layer has stopped.
func (s *Server) FinishSaves() error {
	timeout := time.After(savePatience)
	for free := range mostSaves {
		select {
		case s.saves <- struct{}{}:
		case <-timeout:
			return fmt.Errorf("matches not saved: Save has not returned for %d within %v", mostSaves-free, savePatience)
		}
	}
	return nil
}
