package presence

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A Tracker knows who is online, as the shards report it.
type Tracker struct {
	// CountsLingering makes a player count as online while its server waits for it to resume.
	CountsLingering bool
	// OnChange must be set. It is called for each player who has come online or gone offline, and may not wait.
	OnChange func(t *user.Turn, player int64)

	shards *reports.Table[playerSet]
	online map[int64]int // on how many shards; that is two for a moment when a player moves
}

type playerSet map[int64]struct{}

// Track returns a shard's tracker. The players of a shard that has been silent for lifetime count as offline.
func Track(r *user.Registry, lifetime time.Duration) *Tracker {
	tr := &Tracker{shards: reports.NewTable[playerSet](r, lifetime), online: map[int64]int{}}
	tr.shards.OnDrop = tr.removeAll
	user.Listen(r, tr.reported)
	return tr
}

// Has reports whether a player is online.
func (tr *Tracker) Has(player int64) bool { return tr.online[player] > 0 }

// Count returns how many players are online.
func (tr *Tracker) Count() int { return len(tr.online) }

// All yields the players who are online, in no order.
func (tr *Tracker) All() iter.Seq[int64] { return maps.Keys(tr.online) }

// Forget takes a shard's players offline without waiting for its report to expire.
func (tr *Tracker) Forget(t *user.Turn, shard string) { tr.shards.Drop(t, shard) }

func (tr *Tracker) reported(t *user.Turn, report *clusterpb.GSGS_PRESENCE_NOT) error {
	players := tr.shards.Get(report.Stamp.Shard)
	var replaced playerSet
	switch {
	case report.Whole:
		players, replaced = playerSet{}, players
	case !tr.shards.IsNext(report.Stamp):
		user.Post(t, report.Stamp.Shard, &clusterpb.GSGS_PRESENCE_MISSED_NOT{Shard: t.Shard()})
		return nil
	}
	if tr.shards.Put(report.Stamp, players) {
		tr.set(t, players, true, report.Connected...)
		tr.set(t, players, tr.CountsLingering, report.Lingering...)
		tr.set(t, players, false, report.Gone...)
		tr.removeAll(t, replaced) // last, so that a player who is on both lists never seems offline
	}
	return nil
}

// set adds players to one shard's set, or removes them from it.
func (tr *Tracker) set(t *user.Turn, players playerSet, online bool, ids ...int64) {
	for _, id := range ids {
		_, listed := players[id]
		wasOnline := tr.Has(id)
		switch {
		case online && !listed:
			players[id] = struct{}{}
			tr.online[id]++
		case !online && listed:
			delete(players, id)
			tr.online[id]--
		}
		if !tr.Has(id) {
			delete(tr.online, id)
		}
		if tr.Has(id) != wasOnline {
			tr.OnChange(t, id)
		}
	}
}

func (tr *Tracker) removeAll(t *user.Turn, players playerSet) {
	tr.set(t, players, false, slices.Collect(maps.Keys(players))...)
}
