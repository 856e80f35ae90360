package world

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxUnpaid bounds the rewards that wait on one shard for the database.
	maxUnpaid = 100000
	// maxRewardBytes leaves room, within a job's arguments, for the player and for PostgreSQL's way of writing JSON.
	maxRewardBytes         = 8 << 10
	prunePause, pruneBatch = 10 * time.Minute, 1000
)

// A Reward is a kind of thing that zones hand to players, such as a boss's loot, with the details A.
type Reward[A any] struct{ kind string }

// NewReward adds a kind of reward. pay runs once for each player who is given one, as a [user.Job]. So it runs
// on any server, whether or not the player is online, and its writes take effect once. Keep the name from one version of a game to the next.
func NewReward[A any](w *World, name string, pay func(t *user.Turn, player int64, details A) error) *Reward[A] {
	type args struct {
		Player int64
		Args   A
	}
	r, kind := builtin.Registry(w.shard), "reward: "+name
	user.NewJob(r, kind, func(t *user.Turn, a args) error { return pay(t, a.Player, a.Args) })
	if w.shard == w.shard.First() {
		r.Every(prunePause, func(t *user.Turn) error { return builtin.Prune(t, procs.PruneRewards{Most: pruneBatch}) })
	}
	return &Reward[A]{kind}
}

// Give hands the reward to some players, and waits until that is stored. Call it in a turn of the zone. Of the rewards of one kind
// with one key, a player gets only the first within a week. So use the id of what was killed or opened as the key.
//
// If the database is away, Give returns OUTCOME_UNKNOWN, and the server goes on trying by itself, even after the zone has moved
// or closed. details may have 8 KiB as JSON.
func (r *Reward[A]) Give(t *user.Turn, z *Zone, key uint64, details A, players ...int64) error {
	args, err := json.Marshal(details)
	switch {
	case z.term == 0:
		panic("world: only the zone's authority can give a reward")
	case err != nil:
		return fmt.Errorf("the details of a %s cannot be written as JSON: %w", r.kind, err)
	case len(args) > maxRewardBytes:
		return fmt.Errorf("the details of a %s must be at most %d bytes of JSON, and are %d", r.kind, maxRewardBytes, len(args))
	case len(z.world.unpaid) >= maxUnpaid:
		return packets.Errorf(packets.Busy, "too many rewards wait for the database")
	case len(players) == 0:
		return nil
	}
	reward := procs.GiveReward{Kind: r.kind, Key: int64(key), Players: slices.Clone(players), Args: string(args), Due: t.Now()}
	err = z.store(t, reward)
	if writes.Transient(err) && (!z.deposed() || packets.CodeOf(err) == packets.OutcomeUnknown) {
		z.world.unpaid = append(z.world.unpaid, reward)
		err = packets.Errorf(packets.OutcomeUnknown, "the database is away, so the reward will come later")
	} else if err != nil {
		return err
	}
	builtin.Turn(t).NoteStored()
	return err
}

// store makes the write as the zone's own. The key keeps it from taking effect twice, and it must
// not fail because the player whose request has led to it has gone.
func (z *Zone) store(t *user.Turn, reward procs.GiveReward) error {
	return builtin.Turn(t).Detached(func(t *engine.Turn) error {
		if err := z.claim(t); err != nil {
			return err
		}
		_, err := engine.Await(t, reward)
		return err
	})
}

// payUnpaid tries again to store the rewards that wait. They are promised, so that needs no claim of their zone.
func (w *World) payUnpaid(t *user.Turn) error {
	for len(w.unpaid) > 0 {
		_, err := user.Await(t, w.unpaid[0])
		if writes.Transient(err) {
			return nil
		}
		w.unpaid = w.unpaid[1:]
		if err != nil {
			return err
		}
	}
	return nil
}
