package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// This file keeps a zone's entities when its server stops and no other server has taken it. The packed zone is stored in
// the row of the zone's claim. The next claim ends that row and returns the zone, so the entities come back only once.

const (
	// storeTime is how long a stop tries to store a zone, and how long a start waits for a stored one.
	storeTime = 5 * time.Second
	// maxStoredBytes keeps the claim's result within what the database layer accepts.
	maxStoredBytes = 8 << 20
)

// storeZones delays a stop until the zones that are still here are stored. It begins once the players have left, as their last turns may need a zone.
func (w *World) storeZones() (busy bool) {
	if w.emptied || !w.shard.PlayersHaveLeft() {
		return !w.emptied || w.storing > 0
	}
	w.emptied = true
	for _, z := range w.opened {
		if w.cfg.StoreZones && !z.isCopy() && z.term != 0 && !z.deposed() {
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

func (z *Zone) storeEntities(t *user.Turn) (err error) {
	if !z.changed.Wait(builtin.Turn(t), handoverTime, func() bool { return z.turns == 0 }) {
		return errors.New("one of its turns has not ended in time")
	}
	h := z.packOnce(t)
	switch {
	case h == nil || h.taken || len(h.bytes) == 0:
		return nil
	case len(h.bytes) > maxStoredBytes:
		return fmt.Errorf("its entities and state take %d bytes, and at most %d can be stored", len(h.bytes), maxStoredBytes)
	}
	h.taken, h.storing = true, true
	defer func() {
		h.storing = false
		z.changed.Raise()
	}()
	actor, stored := z.actor, false
	for end := t.Now().Add(storeTime); ; user.Sleep(t, tendPause) {
		if err = z.claim(builtin.Turn(t)); err == nil {
			stored, err = user.Await(t, procs.StoreZone{Epoch: actor.Epoch(), Handover: h.bytes})
		}
		if !writes.Transient(err) || errors.Is(err, errDeposed) || t.Now().After(end) {
			break
		}
	}
	if err == nil && !stored {
		return errDeposed
	}
	return err
}

// awaitStored claims the zone before it starts, as the claim may bring its entities. It gives up while the database is away.
func (z *Zone) awaitStored(t *user.Turn) {
	if z.isCopy() {
		return
	}
	answered := false
	z.awaitsStored = true
	z.world.shard.Spawn("zone claim", func(t *engine.Turn) (err error) {
		for err = z.claim(t); writes.Transient(err) && z.awaitsStored && !z.deposed(); err = z.claim(t) {
			user.Sleep((*user.Turn)(t), tendPause)
		}
		answered = true
		z.changed.Raise()
		return err
	})
	z.changed.Wait(builtin.Turn(t), storeTime, func() bool { return answered })
	z.awaitsStored = false
}

// receiveStored takes what a claim has brought.
func (z *Zone) receiveStored(t *user.Turn, packed []byte) {
	switch {
	case len(packed) == 0:
	case z.awaitsStored:
		z.receive(t, packed)
	default:
		z.lose(t, errors.New("the zone had to start before the database answered"))
	}
}
