package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// This file keeps a zone's entities when its server stops and no other server has taken it. The packed zone is stored in
// the row of the zone's claim. The next claim brings it, and erases it before the zone starts, so the entities come back only once.

const (
	// storeTime is how long a stop tries to store a zone, and how long a start waits for a stored one.
	storeTime = 5 * time.Second
	// maxStoredBytes keeps the claim's result within what the database layer accepts.
	maxStoredBytes = 8 << 20
)

type restoration struct {
	restoring bool   // the start is waiting for what the claim may bring
	stored    []byte // what the claim has brought, until that is erased in the database
	putBack   bool   // a start has failed, and what it had inherited is in the database
}

// storeZones delays a stop until the zones that are still here are stored. It begins once the players have left, as their last turns may need a zone.
func (w *World) storeZones() (busy bool) {
	if w.emptied || !w.shard.PlayersHaveLeft() {
		return !w.emptied || w.storing > 0
	}
	w.emptied = true
	for _, z := range w.opened {
		if w.cfg.StoreZones && !z.isCopy() && z.term != 0 && !z.deposed() && (z.kept != nil || !z.started) {
			w.storing++
			z.beginLeaving()
			w.shard.Spawn("lamina.zone: store", builtin.Func(func(t *user.Turn) error {
				if err := z.storeEntities(t); err != nil {
					z.loseHere(t, err)
				}
				w.storing--
				return nil
			}))
		}
	}
	return w.storing > 0
}

func (z *Zone) storeEntities(t *user.Turn) error {
	if !z.changed.Wait(builtin.Turn(t), handoverTime, func() bool { return z.turns == 0 }) {
		return errors.New("one of its turns has not ended in time")
	}
	h := z.packOnce(t)
	if h == nil || h.taken || len(h.bytes) == 0 {
		return nil
	}
	h.taken, h.storing = true, true
	defer func() {
		h.storing = false
		z.changed.Raise()
	}()
	return z.storePacked(t, h.bytes)
}

// storeInherited follows a start that has failed. It leaves the entities to whichever server starts the zone next, such as one with a mended game.
func (z *Zone) storeInherited(t *user.Turn) {
	if z.inherited != nil && z.world.cfg.StoreZones && !z.isCopy() {
		packed, _ := z.inherited.MarshalVT() // It cannot fail.
		z.putBack = z.storePacked(t, packed) == nil
	}
}

// storePacked puts a packed zone in the row of the zone's claim, in place of what that has.
func (z *Zone) storePacked(t *user.Turn, packed []byte) error {
	if len(packed) > maxStoredBytes {
		return fmt.Errorf("its entities and state take %d bytes, and at most %d can be stored", len(packed), maxStoredBytes)
	}
	actor := z.actor
	return persist(t, func() error {
		if err := builtin.Turn(t).Detached(z.claim); err != nil {
			return err
		}
		stored, err := user.Await(t, procs.StoreZone{Epoch: actor.Epoch(), Handover: packed})
		if err == nil && !stored {
			return errDeposed
		}
		return err
	})
}

// persist repeats a call for up to storeTime, while the database is away.
func persist(t *user.Turn, call func() error) error {
	for end := t.Now().Add(storeTime); ; user.Sleep(t, tendPause) {
		if err := call(); !writes.Transient(err) || errors.Is(err, errDeposed) || t.Now().After(end) {
			return err
		}
	}
}

// restore claims the zone before it starts, as the claim may bring its entities. It gives up while the database is away.
func (z *Zone) restore(t *user.Turn) {
	if z.isCopy() {
		return
	}
	err, answered := errors.New("it has not answered in time"), false
	z.restoring = true
	z.turns++ // A late erasure must not overlap a stop's write.
	z.world.shard.Spawn("zone claim", builtin.Func(func(t *user.Turn) error {
		defer z.endTurn()
		err = z.takeStored(t)
		answered = true
		return nil
	}))
	z.changed.Wait(builtin.Turn(t), storeTime, func() bool { return answered })
	z.restoring, z.stored = false, nil
	if err != nil && !errors.Is(err, errDeposed) {
		t.Log().Warn().Err(err).Str("zone", z.ID()).Msg("the database is away, so a zone starts without any entities that a stop has stored")
	}
}

// takeStored takes two calls, either of which can be repeated if its answer is lost.
func (z *Zone) takeStored(t *user.Turn) error {
	if err := persist(t, func() error { return z.claim(builtin.Turn(t)) }); err != nil || len(z.stored) == 0 {
		return err
	}
	packed := z.stored
	if err := z.storePacked(t, []byte{}); err != nil {
		return err
	}
	if z.restoring {
		z.receive(t, packed)
	}
	return nil
}
