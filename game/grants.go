package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server"
)

func exportFunctions(export server.Export) {
	export("game.audit", "", "Lists the holdings that differ from the ledger. A sound economy has none.", audit)
	export("game.grant", "name, gold, reason", "Gives a player gold through the ledger, and returns what it then has.", grant)
}

// maxUnsummed is how many ledger entries an audit can read well within the time limit of a call. More
// than this are unsummed only after an upgrade or an import, until the upkeep task has added them to
// the totals.
const maxUnsummed = 2_000_000

func audit(t *user.Turn) ([]procs.AuditRow, error) {
	switch n, err := user.Await(t, procs.UnsummedEntries{}); {
	case err != nil:
		return nil, err
	case n > maxUnsummed:
		return nil, packets.Errorf(packets.Unavailable, "%d entries of the ledger are still being added to its totals; try again in a minute", n)
	}
	return user.Await(t, procs.Audit{})
}

func grant(t *user.Turn, name string, gold int64, reason string) (int64, error) {
	row, err := user.Await(t, procs.GrantGold{NameKey: user.NameKey(name), Amount: gold, Reason: reason})
	if err == nil {
		user.Notify(t, user.Player(row.PlayerID), &pb.GSGS_GOODS_CHANGED_NOT{})
	}
	return row.Gold, err
}

// welcome multiplies a new player's gold by the flag gold_rate. The shop's prices
// are left alone: if it paid double, buying and selling would make gold for ever.
type welcome struct{}

func registerWelcome(r *user.Registry) {
	user.NewFeature(r, func(t *user.Turn) (_ *welcome, err error) {
		if rate := user.Flag(t, "gold_rate", 1.0); rate > 1 {
			_, err = user.Await(t, procs.RaiseWelcome{PlayerID: t.Player(), Rate: rate})
		}
		return &welcome{}, err
	})
}
