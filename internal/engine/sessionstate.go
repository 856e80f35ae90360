package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// maxCarriedBytes bounds the session states of a game that one player takes to another server, all together.
const maxCarriedBytes = 256 << 10

// A SessionState is a value for each player that lasts as long as its login does. Its type is erased.
type SessionState struct {
	Name string
	New  func() any // makes a zero value
	slot int        // among a player's states
}

// AddSessionState registers a session state.
func (r *Registry) AddSessionState(s *SessionState) {
	if s.Name == "" || slices.ContainsFunc(r.sessionStates, func(other *SessionState) bool { return other.Name == s.Name }) {
		panic(fmt.Sprintf("user: a session state needs a name of its own, not %q", s.Name))
	}
	if _, err := json.Marshal(s.New()); err != nil {
		panic(fmt.Sprintf("user: the session state %q cannot move to another server: %v", s.Name, err))
	}
	r.slots++
	s.slot, r.sessionStates = r.slots, append(r.sessionStates, s)
}

// SessionState returns the value that s has for the turn's player.
func (t *Turn) SessionState(s *SessionState) any {
	p := t.mustPlayer()
	if p.states[s.slot] == nil {
		p.states[s.slot] = s.New()
	}
	return p.states[s.slot]
}

// SessionState returns the value that s has for any player on the shard, or nil if it has none yet.
func (all *PlayerIndex) SessionState(s *SessionState, player int64) any {
	if p := all.byID[player]; p != nil {
		return p.states[s.slot]
	}
	return nil
}

// packStates encodes the player's session states for its next server.
func (p *player) packStates() map[string][]byte {
	packed, room := map[string][]byte{}, maxCarriedBytes
	for _, s := range p.shard.registry.sessionStates {
		if p.states[s.slot] == nil {
			continue
		}
		data, err := json.Marshal(p.states[s.slot])
		size := len(data)
		if strings.HasPrefix(s.Name, "lamina.") {
			size = 0 // the framework's own have limits of their own, and a game's must not crowd them out
		}
		if err == nil && size > room {
			err = fmt.Errorf("a player's session states may have %d KiB in all", maxCarriedBytes>>10)
		}
		if err != nil {
			p.logLostState(s, err)
			continue
		}
		packed[s.Name], room = data, room-size
	}
	return packed
}

// unpackStates undoes packStates. The last server may have run another version of the game.
func (p *player) unpackStates(packed map[string][]byte) {
	for _, s := range p.shard.registry.sessionStates {
		if packed[s.Name] == nil {
			continue
		}
		value := s.New()
		if err := json.Unmarshal(packed[s.Name], value); err != nil {
			p.logLostState(s, err)
			continue
		}
		p.states[s.slot] = value
	}
}

func (p *player) logLostState(s *SessionState, err error) {
	p.shard.cfg.Log.Error().Err(err).Int64("player", p.Player).Str("state", s.Name).Msg("a session state did not follow its player to another server")
}
