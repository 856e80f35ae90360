package world

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// This file moves a zone with its entities from a server that drains. The old authority stops taking work, lets
// its turns end, and packs what it has spawned. The new one fetches that before it claims the zone and starts.
// If no server is there to fetch it, it goes through the database; see stored.go.

const (
	// handoverTime is how long the old authority's turns may take to end, and the new one to fetch the zone.
	handoverTime = 15 * time.Second
	// failoverTime is how long a drain waits for a center to lead, if a zone has entities to move.
	failoverTime = 5 * time.Second
	// overlapTime is how long the old authority still shows its entities after that, so that clients see no gap.
	overlapTime       = 500 * time.Millisecond
	handoverPartBytes = 256 << 10
)

var errNoHandover = packets.Errorf(packets.NotFound, "this server has nothing to hand over")

type handing struct {
	leaveBy  time.Time // zero unless the zone is leaving this shard
	handover *handover // from when it is packed until nobody can ask for it any more
	kept     any       // the game's state; see [Zone.Keep]

	inherited     *clusterpb.ZoneHandover // from when it has come until the zone has started
	inheritedTerm int64                   // the latest term in which this shard has asked for one
	fetchErr      error                   // why that has not come; it is a loss unless the database has it
	startErr      error

	restoration
}

type handover struct {
	bytes    []byte
	forgetAt time.Time
	// Only one may get it whole: the heir, or the database. A second one would let players take the entities twice.
	taken   bool
	heir    uint64
	storing bool
}

// Keep makes the zone's entities and state move with it when a drain takes it to another server, and outlast a stop of the whole cluster.
// Call it in the zone's start function, with a pointer to a value that encoding/json can write. Such a state names entities by their ids.
//
// If the zone has just been moved or restored, Keep fills in state and reports true. The entities are then in place, and should not be spawned again.
// A zone whose start function does not call Keep starts afresh, because its logic would know nothing of the moved entities.
func (z *Zone) Keep(t *user.Turn, state any) (moved bool) {
	if z.term == 0 || z.started {
		panic("world: only a zone's start function can call Keep")
	}
	if _, err := json.Marshal(state); err != nil || reflect.TypeOf(state).Kind() != reflect.Pointer {
		panic(fmt.Sprintf("world: Keep needs a pointer to a value that encoding/json can write, not a %T (%v)", state, err))
	}
	z.kept = state
	if z.inherited == nil || !z.unpack(t) {
		return false
	}
	// The fields that do fit are filled in all the same.
	if err := json.Unmarshal(z.inherited.State, state); err != nil {
		t.Log().Error().Err(err).Msg("the state that has moved with the zone does not fit this version of the game")
	}
	z.world.metrics.moves.Inc()
	return true
}

// Kept returns, in one of the zone's turns, what its start function has given to [Zone.Keep], or nil. So a handler finds the state of its avatar's zone.
func (z *Zone) Kept() any { return z.kept }

func (z *Zone) leaving() bool { return !z.leaveBy.IsZero() }

// handedOver reports whether the entities that were spawned here are with the next authority, or on their way into the database.
func (z *Zone) handedOver() bool { return z.handover != nil && z.handover.taken }

func (z *Zone) beginLeaving() {
	if z.term != 0 && !z.leaving() && !z.fenced && !z.closing {
		z.leaveBy, z.handover = z.world.shard.Clock().Now().Add(handoverTime), nil
	}
}

// handOver answers the zone's next authority.
func (w *World) handOver(t *user.Turn, req *clusterpb.GSGS_ZONE_HANDOVER_REQ) (*clusterpb.GSGS_ZONE_HANDOVER_ACK, error) {
	z := w.zone(req.Zone)
	if z == nil {
		return nil, errNoHandover
	}
	if z.isCopy() {
		z.beginLeaving()
	} else {
		z.learn(req.Assignment)
	}
	// An heir that claimed the zone while it is being stored would make that write fail.
	settled := func() bool {
		return z.handover != nil && !z.handover.storing || z.handover == nil && (z.turns == 0 || !z.leaving())
	}
	if !z.changed.Wait(builtin.Turn(t), time.Second, settled) {
		return &clusterpb.GSGS_ZONE_HANDOVER_ACK{Busy: true}, nil
	}
	h := z.packOnce(t)
	if h == nil || h.taken && h.heir != req.Heir {
		return nil, errNoHandover
	}
	rest := h.bytes[min(int(req.Offset), len(h.bytes)):]
	ack := &clusterpb.GSGS_ZONE_HANDOVER_ACK{Part: rest[:min(len(rest), handoverPartBytes)], More: len(rest) > handoverPartBytes}
	if !ack.More && !h.taken {
		h.taken, h.heir = true, req.Heir
		if z.leaving() {
			z.leaveBy = t.Now().Add(overlapTime)
		}
	}
	return ack, nil
}

// packOnce returns the handover of a zone that is leaving, or nil if there is none. No turn of the zone may be under way.
func (z *Zone) packOnce(t *user.Turn) *handover {
	if z.leaving() && z.handover == nil && !z.deposed() {
		z.handover = &handover{bytes: z.pack(t), forgetAt: z.leaveBy}
	}
	return z.handover
}

// takeBack lets a zone start here again with its entities, if the server that it was leaving for has gone without fetching it.
func (z *Zone) takeBack(t *user.Turn) {
	if !z.leaving() || z.turns > 0 || z.handedOver() || z.deposed() || z.world.shard.Cluster.IsShard(z.assignment.Previous) {
		return
	}
	packed := z.packOnce(t).bytes
	z.resign()
	z.handover, z.inheritedTerm = nil, z.assignment.Term
	z.receive(t, packed)
}

// pack returns nothing if the zone is to start afresh.
func (z *Zone) pack(t *user.Turn) []byte {
	if z.kept == nil {
		return nil
	}
	state, err := json.Marshal(z.kept)
	if err != nil {
		z.loseHere(t, err)
		return nil
	}
	spawned := snapshot.NewSource(z.scene.Source().Format(), z.layout.Steps(z.Map.Sight))
	for e := range z.all(nil) {
		if e.body.Local() && e.traveller == nil {
			spawned.Add(*e.body.State(), true)
		}
	}
	packed := &clusterpb.ZoneHandover{Description: z.own.description, State: state}
	packed.Records, _ = new(snapshot.View).Encode(spawned, nil, math.MaxInt)
	bytes, _ := packed.MarshalVT() // It cannot fail.
	return bytes
}

func (z *Zone) tendHandover(t *user.Turn) {
	if z.leaving() && t.Now().After(z.leaveBy) && !z.isCopy() && !z.world.emptied {
		if !z.handedOver() {
			z.loseHere(t, errors.New("its next server has not fetched it in time"))
		}
		z.leaveBy = time.Time{}
		z.removeSpawned()
	}
	if z.handover != nil && t.Now().After(z.handover.forgetAt) && !z.leaving() {
		z.handover = nil
	}
}

// loseHere is lose for the server that the zone leaves, whose exit status then tells of it.
func (z *Zone) loseHere(t *user.Turn, why error) {
	if z.kept != nil {
		z.world.lostZones++
		z.lose(t, why)
	}
}

func (z *Zone) lose(t *user.Turn, why error) {
	z.world.metrics.failedMoves.Inc()
	t.Log().Warn().Err(why).Str("zone", z.ID()).Msg("a zone's entities did not move with it")
}

// inherit fetches the zone from its previous authority, if there is one, once in a term.
func (z *Zone) inherit(t *user.Turn, previous, id string) {
	if z.inheritedTerm == z.term {
		return // The zone has been taken back, or an earlier start has failed.
	}
	z.inherited, z.inheritedTerm, z.mustErase, z.fetchErr = nil, z.term, false, nil
	if previous != "" {
		var packed []byte
		packed, z.fetchErr = z.fetch(t, previous, id)
		z.receive(t, packed)
	}
}

// fetch asks the previous authority for the packed zone.
func (z *Zone) fetch(t *user.Turn, previous, id string) (packed []byte, err error) {
	req := &clusterpb.GSGS_ZONE_HANDOVER_REQ{Zone: id, Assignment: z.assignment, Heir: z.world.shard.Rand().Uint64() | 1} // The database is heir 0.
	err = errors.New("its last server has gone, or has not ended its turns in time")
	for end := t.Now().Add(handoverTime); t.Now().Before(end) && z.world.shard.Cluster.IsShard(previous); {
		req.Offset = uint32(len(packed))
		ack, failure := user.Ask(t, user.Server(previous).ReadOnly(), req)
		if err = cmp.Or(failure, err); packets.CodeOf(failure) == packets.NotFound {
			break
		} else if failure != nil {
			user.Sleep(t, tendPause)
			continue
		}
		packed = append(packed, ack.Part...)
		if !ack.Busy && !ack.More {
			return packed, nil
		}
	}
	return nil, err
}

// receive keeps a packed zone for the start function's call of Keep.
func (z *Zone) receive(t *user.Turn, packed []byte) {
	z.inherited = nil
	if len(packed) == 0 {
		return
	}
	inherited := new(clusterpb.ZoneHandover)
	if err := inherited.UnmarshalVT(packed); err != nil {
		z.lose(t, err)
		return
	}
	z.inherited = inherited
}

// unpack adds the entities that were handed over, and reports whether it could.
func (z *Zone) unpack(t *user.Turn) bool {
	d := z.world.newDialect(z.area, z.inherited.Description)
	replica := snapshot.Replica{Format: d.format}
	if _, err := replica.Apply(1, z.inherited.Records); err != nil {
		z.lose(t, err)
		return false
	}
	for c := range replica.All {
		if state, known := d.state(&c.State); known {
			z.add(state, t.Shard())
		}
	}
	return true
}

// movingZones counts the zones and overflow copies that a drain has yet to hand to other servers.
func (w *World) movingZones() (n int) {
	now, nodes := w.shard.Clock().Now(), w.shard.Cluster.Nodes()
	hasLeader := slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Term != 0 && n.State != user.Dead })
	hasActive := slices.ContainsFunc(nodes, func(n cluster.Node) bool { return !n.Center && n.State == user.Active })
	var waited time.Duration
	if !w.drainingSince.IsZero() {
		waited = now.Sub(w.drainingSince)
	}
	for _, z := range w.opened {
		// The wait is bounded, as the other servers may run a version of the game that lacks the zone.
		canMove := hasActive && (hasLeader && waited < handoverTime || z.kept != nil && waited < failoverTime)
		switch {
		case z.term == 0 || z.template != nil:
		case z.leaving() && (z.isCopy() || canMove || w.shard.Cluster.IsShard(z.assignment.Server)), z.inCharge() && canMove:
			n++
		}
	}
	return n
}
