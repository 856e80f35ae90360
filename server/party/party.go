// Package party tells a game about the party of a turn's player. It reads the copy of the roster that the
// player's server keeps, so only Send waits. A change that another member makes shows a moment later.
package party

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/internal/parties"
)

// ID returns the id of the party of the turn's player, or 0 if it is in none.
func ID(t *user.Turn) int64 { return parties.RosterOf(t).PartyId }

// Leader returns the id of the player who leads the party of the turn's player, or 0 if it is in none.
func Leader(t *user.Turn) int64 { return parties.RosterOf(t).Leader }

// Members returns the ids in the party of the turn's player, or none.
func Members(t *user.Turn) []int64 { return slices.Clone(parties.RosterOf(t).Members) }

// Send is [user.Send] from the turn's player to those in its party who are online,
// itself too. It fails with NOT_IN_PARTY if there is no party.
func Send(t *user.Turn, p packets.Packet) error {
	var to []user.Address
	for _, id := range Members(t) {
		to = append(to, user.Player(id).From(t.Player()))
	}
	if len(to) == 0 {
		return procs.ErrNotInParty
	}
	return user.SendAll(t, p, to...)
}
