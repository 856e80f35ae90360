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
	// storeTime is how long a write of a zone is tried.
	storeTime = 5 * time.Second
	// restoreTime is how long a start waits for its claim, which may bring a stored zone.
	restoreTime = time.Second
	// maxStoredBytes keeps the claim's result within what the database layer accepts.
	maxStoredBytes = 8 << 20
)

type restoration struct {
	wantsStored bool // nothing else has been inherited, so the claim asks for a stored zone
	restoring   bool // the start is waiting for that claim
	mustErase   bool // the database may have what has been inherited
	putBack     bool // a start has failed, and the database does have it
}

// storeZones delays a stop until the zones that are still here are stored. It begins once the players have left,
// as their last turns may need a zone, or else when half of the stop's time is over.
func (w *World) storeZones() (busy bool) {
	now := w.shard.Clock().Now()
	if w.storeAt.IsZero() {
		w.storeAt = now.Add(w.stopTime / 2)
	}
	if w.emptied || !w.shard.PlayersHaveLeft() && now.Before(w.storeAt) {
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
	if z.inherited == nil || !z.world.cfg.StoreZones || z.isCopy() {
		return
	}
	packed, _ := z.inherited.MarshalVT() // It cannot fail.
	err := z.storePacked(t, packed)
	if z.mustErase, z.putBack = true, err == nil; err != nil {
		t.Log().Warn().Err(err).Str("zone", z.ID()).Msg("a zone has failed to start, and its entities could not be stored")
	}
}

// storePacked puts a packed zone in the row of the zone's claim, in place of what that has.
func (z *Zone) storePacked(t *user.Turn, packed []byte) error {
	if len(packed) > maxStoredBytes {
		return fmt.Errorf("its entities and state take %d bytes, and at most %d can be stored", len(packed), maxStoredBytes)
	}
	actor := z.actor
	write := func() error {
		if err := builtin.Turn(t).Detached(z.claim); err != nil {
			return err
		}
		stored, err := user.Await(t, procs.StoreZone{Epoch: actor.Epoch(), Handover: packed})
		if err == nil && !stored {
			return errDeposed
		}
		return err
	}
	for end := t.Now().Add(storeTime); ; user.Sleep(t, tendPause) {
		if err := write(); !mayPass(err) || t.Now().After(end) {
			return err
		}
	}
}

// mayPass reports whether a call of the zone's is worth repeating. errDeposed has the same code as an outage.
func mayPass(err error) bool { return writes.Transient(err) && err.Error() != errDeposed.Error() }

// restore begins the zone's claim. If the zone has inherited nothing, it waits a moment for what that may bring.
// Whatever has come from the database is erased there before the zone can use it.
func (z *Zone) restore(t *user.Turn) error {
	if z.isCopy() {
		return nil
	}
	actor := z.actor
	z.wantsStored = z.inherited == nil
	z.world.shard.Spawn("zone claim", builtin.Func(func(t *user.Turn) error {
		for z.actor == actor {
			if err := z.claim(builtin.Turn(t)); !mayPass(err) {
				return err
			}
			user.Sleep(t, restartPause)
		}
		return nil
	}))
	z.restoring = z.wantsStored
	z.changed.Wait(builtin.Turn(t), restoreTime, func() bool { return !z.restoring || actor.Epoch() != 0 || z.deposed() })
	z.restoring = false
	if !z.mustErase {
		return nil
	}
	z.putBack = false
	return z.storePacked(t, []byte{})
}

// foundStored takes the zone that a claim has brought. If the zone has had to start without it, that run ends before it
// has written anything, and the next one restores it.
func (z *Zone) foundStored(t *user.Turn, packed []byte) error {
	if z.restoring {
		z.receive(t, packed)
		z.mustErase = true
		return nil
	}
	t.Log().Warn().Str("zone", z.ID()).Msg("a zone starts again, as the database has now answered with the entities that a stop has stored")
	z.fenced = true
	z.removeSpawned()
	return errDeposed
}
