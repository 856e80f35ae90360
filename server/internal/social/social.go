// Package social holds each player's social record: its blocks, channels, mute,
// friends and waiting whispers. One read at login serves both chat and friends.
//
// The database is the truth. Whoever changes a record has its player read it
// again. A record that cannot be read stays as it was, so chat goes on.
//
// All of it runs in the user layer's turns.
package social

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	retryPause = time.Second
	// nudgePatience outlasts a gap in the link that is too short to cause a catch-up.
	nudgePatience = 6 * time.Second
	// newsBatch is how many players one call asks about.
	newsBatch = 2000
)

// Records is the feature on one shard.
type Records struct {
	// Skip returns the ids of the whispers that a read leaves out.
	Skip func(*user.Turn) []int64

	shard    *engine.Shard
	messages *user.Rate
	stored   *user.Feature[record]
	handlers *user.Feature[struct{}]
	readers  []Reader
}

// A Reader is told of each read of a record. before is nil at the first read of a session.
type Reader func(t *user.Turn, before, after *procs.Social)

type record struct {
	social *procs.Social
	retry  *user.Timer
}

// New returns a feature that has yet to be registered.
func New(shard *engine.Shard, cfg settings.Chat) *Records {
	return &Records{shard: shard, messages: user.NewRate(builtin.Registry(shard), "messages", float64(cfg.PerSecond), cfg.Burst)}
}

// OnRead adds a reader.
func (s *Records) OnRead(fn Reader) { s.readers = append(s.readers, fn) }

// Register adds the feature. It comes after those whose state the readers use.
func (s *Records) Register() {
	r := builtin.Registry(s.shard)
	s.handlers = user.NewFeature[struct{}](r, nil)
	s.stored = user.NewFeature(r, s.load)
	user.Receive(s.handlers, func(_ *struct{}, t *user.Turn, _ *clusterpb.GSGS_SOCIAL_NOT) error {
		s.Refresh(t)
		return nil
	})
	r.OnLinked(s.catchUp)
}

// Of returns the record of the turn's player, as last read.
func (s *Records) Of(t *user.Turn) *procs.Social { return s.stored.Of(t).social }

// Find returns the record of any player who is on the turn's shard, or nil if it has not been read.
// The turn needs no player of its own.
func Find(t *user.Turn, player int64) *procs.Social {
	for _, f := range builtin.Turn(t).Features() {
		if stored, ok := f.Typed.(*user.Feature[record]); ok && stored.Peek(player) != nil {
			return stored.Peek(player).social
		}
	}
	return nil
}

func (s *Records) load(t *user.Turn) (*record, error) {
	r := s.stored.Peek(t.Player())
	if r == nil {
		r = new(record)
	}
	return r, s.read(t, r)
}

func (s *Records) read(t *user.Turn, r *record) error {
	after, err := user.Await(t, procs.ReadSocial{PlayerID: t.Player(), Skip: s.Skip(t)})
	if err != nil {
		return err
	}
	before := r.social
	r.social = &after
	for _, reader := range s.readers {
		reader(t, before, &after)
	}
	after.Whispers = nil // they have been handed on
	return nil
}

// Refresh reads the record of the turn's player again: now, or else as soon as it can.
func (s *Records) Refresh(t *user.Turn) {
	r := s.stored.Of(t)
	r.retry.Stop()
	if s.read(t, r) != nil {
		r.retry = s.handlers.After(t, retryPause, func(_ *struct{}, t *user.Turn) error {
			s.Refresh(t)
			return nil
		})
	}
}

// Change makes a write to the record of the turn's player, and reads it again.
func Change[R any](t *user.Turn, s *Records, write queue.Stub[R]) (R, error) {
	s.Of(t) // so that the shard loads it again if the write's outcome is unknown
	result, err := user.Await(t, write)
	if err == nil {
		s.Refresh(t)
	}
	return result, err
}

// Nudge has players read their records again, if they are online. Call it after the write. Then
// a player who logs in too late to be nudged still reads what was written.
func Nudge(t *user.Turn, players ...int64) {
	for _, player := range players {
		user.Notify(t, user.Player(player).Within(nudgePatience), &clusterpb.GSGS_SOCIAL_NOT{})
	}
}

// Pace counts something that the turn's player sends to others, and refuses it
// if there has been too much.
func (s *Records) Pace(t *user.Turn) error { return s.messages.Take(t, 1) }

// catchUp nudges the players whose nudges may have been lost.
func (s *Records) catchUp(t *user.Turn) error {
	var others []int64
	for _, session := range s.shard.Players.List() {
		if r := s.stored.Peek(session.Player).social; r.MutedUntilMs != 0 || len(r.Contacts) > 0 {
			Nudge(t, session.Player) // SocialNews cannot see a mute or a contact that has been deleted
		} else {
			others = append(others, session.Player)
		}
	}
	for batch := range slices.Chunk(others, newsBatch) {
		news, err := user.Await(t, procs.SocialNews{PlayerIDs: batch})
		if err != nil {
			return err
		}
		Nudge(t, news...)
	}
	return nil
}
