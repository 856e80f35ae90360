package world

import (
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/party"
)

const (
	// reservationTime is how long a place is kept for an avatar that is on its way.
	reservationTime = 10 * time.Second
	// restartPause follows a start that has failed.
	restartPause = time.Second
	// claimWait bounds the wait for another turn's claim or tick. The database layer answers every call sooner.
	claimWait = time.Minute
)

var (
	errDeposed  = packets.Errorf(packets.Unavailable, "the zone has started on another server meanwhile")
	errZoneFull = packets.Errorf("ZONE_FULL", "the zone is full")
)

// authority is the part of a zone that decides. It is an actor: its start and players' requests pass through one mailbox,
// and its ticks run beside that. The center places a declared zone's, and a claim in the database fences its writes.
type authority struct {
	assignment *clusterpb.Assignment // the latest that we know; never changed in place
	failedAt   time.Time
	claiming   bool          // a call for its claim is under way
	changed    engine.Signal // raised when a claim or one of its turns ends

	// These are set while it runs here.
	actor        *engine.Actor
	term         int64
	started      bool
	fenced       bool                // the database has refused one of its writes
	turns        int                 // that have begun and not ended
	reservations map[int64]time.Time // until when, by player

	tickLogic func(*user.Turn) error
	ticking   bool
	restUntil time.Time // follows a tick that has overrun

	handing
}

// registerAuthorities adds the kinds of actor that run the logic of zones and of copies.
func (w *World) registerAuthorities() {
	w.authorities = &engine.ActorKind{
		Name: "lamina.zone",
		Place: func(name string) string {
			if z := w.zone(name); z != nil {
				return z.assignment.Server
			}
			return ""
		},
		BeforeCall: func(z any, t *engine.Turn) error { return z.(*Zone).claim(t) },
		OnDeposed:  func(z any) { z.(*Zone).fenced = true },
	}
	// A copy runs only on the shard that its id names, so it needs no claim.
	w.homes = &engine.ActorKind{Name: "lamina.instance", Place: homeOf, Missing: errClosed}
	for _, kind := range w.kinds() {
		w.shard.Registry().AddActorKind(kind)
		builtin.ServeOn(kind, engine.Handler{AtOnce: true}, (*Zone).reserved)
	}
}

func (w *World) kinds() []*engine.ActorKind { return []*engine.ActorKind{w.authorities, w.homes} }

func (z *Zone) kind() *engine.ActorKind {
	if z.isCopy() {
		return z.world.homes
	}
	return z.world.authorities
}

// learn takes note of an assignment. If that ends the term of this server without a handover, then what the zone's
// logic has spawned here ends at once, because a turn that waits can keep the logic from resigning for a long time.
func (z *Zone) learn(a *clusterpb.Assignment) {
	if a.GetTerm() <= z.assignment.Term {
		return
	}
	if z.term != 0 && a.PreviousTerm == z.term && !z.deposed() {
		z.beginLeaving()
	}
	z.assignment = a
	if z.deposed() {
		z.removeSpawned()
	}
}

// inCharge reports whether the zone runs here, and takes new work.
func (z *Zone) inCharge() bool { return z.term != 0 && !z.deposed() && !z.leaving() && !z.closing }

// deposed reports whether the zone's logic still runs here, although its term is known to have ended.
func (z *Zone) deposed() bool {
	return z.term != 0 && (z.fenced || z.term != z.assignment.Term && !z.leaving())
}

// startIfAssigned starts the zone's logic, if the center has given the zone to this shard and the shard is not about to end.
func (z *Zone) startIfAssigned(t *user.Turn) {
	if z.assignment.Server != t.Shard() || z.world.emptied {
		return
	}
	z.takeBack(t)
	if z.actor == nil && t.Now().Sub(z.failedAt) >= restartPause {
		z.run(t, z.assignment.Previous, z.ID())
	}
}

// run makes this shard the authority. If previous is set, that shard hands over the zone with the given id.
func (z *Zone) run(t *user.Turn, previous, id string) {
	z.open(t)
	z.actor, z.term, z.reservations = z.kind().Add(z.ID(), z), z.assignment.Term, map[int64]time.Time{}
	z.gauge().Inc()
	z.turns++
	z.actor.DoFirst("start", builtin.Func(func(t *user.Turn) error {
		defer z.endTurn()
		z.inherit(t, previous, id)
		z.startErr = z.takeCharge(t)
		return z.startErr
	}))
}

func (z *Zone) gauge() prometheus.Gauge {
	if z.isCopy() {
		return z.world.metrics.instances.WithLabelValues(z.Map.Name)
	}
	return z.world.metrics.leading
}

func (z *Zone) takeCharge(t *user.Turn) (err error) {
	defer func() {
		if !z.started { // also after a panic
			z.storeInherited(t)
			z.failedAt = t.Now()
			z.resign()
		}
	}()
	// The zone does not depend on its claim, so it starts even while the database is away. It then claims before its first call.
	if err := z.restore(t); err != nil {
		return err
	}
	if z.fetchErr != nil && z.inherited == nil {
		z.lose(t, z.fetchErr)
	}
	z.fetchErr = nil
	// What the last authority spawned ends with it or is handed over, though its server may still say otherwise.
	for e := range z.all(nil) {
		if e.class != z.world.Avatars() {
			z.remove(e)
		}
	}
	if z.deposed() {
		return errDeposed
	}
	if z.start != nil {
		z.tickLogic, err = z.start(z, t)
	}
	if err == nil {
		z.started, z.inherited, z.mustErase = true, nil, false
	}
	return err
}

// claim makes this the only authority whose writes the database accepts, unless a later one has done so.
func (z *Zone) claim(t *engine.Turn) error {
	// Each call ends the claim before it, so two must not overlap.
	if !z.changed.Wait(t, claimWait, func() bool { return !z.claiming }) || z.actor == nil || z.fenced {
		return errDeposed
	}
	actor := z.actor
	if actor.Epoch() != 0 || z.isCopy() {
		return nil
	}
	z.claiming = true
	row, err := engine.Await(t, procs.ClaimZone{Kind: z.world.authorities.Name, Key: z.ID(), Shard: t.Shard().ID(), Term: z.term, Restore: z.wantsStored})
	z.claiming = false
	z.changed.Raise()
	if err == nil && row.Epoch == 0 {
		z.learn(&clusterpb.Assignment{Zone: z.ID(), Server: row.Owner, Term: row.Term})
		return errDeposed
	}
	if len(row.Handover) > 0 && z.actor == actor {
		if err := z.foundStored((*user.Turn)(t), row.Handover); err != nil {
			return err
		}
	}
	actor.SetEpoch(row.Epoch)
	return err
}

func (z *Zone) endTurn() {
	z.turns--
	z.changed.Raise()
}

// startTick runs the logic's tick beside the mailbox, so that a handler that waits does not hold it up. An empty copy does not tick.
func (z *Zone) startTick(t *user.Turn) {
	if z.deposed() && z.turns == 0 {
		z.resign()
	}
	if z.tickLogic == nil || !z.inCharge() || z.ticking || t.Now().Before(z.restUntil) || z.isCopy() && z.scene.Avatars() == 0 {
		return
	}
	z.ticking = true
	z.turns++
	z.actor.DoBeside("lamina.zone: tick", builtin.Func(z.tick))
}

func (z *Zone) tick(t *user.Turn) error {
	step, began := t.Now(), z.world.shard.Stopwatch()
	defer func() {
		// A tick that has kept the loop busy for long is followed by a pause, so that it takes at most half of the loop's time.
		if took := z.world.shard.Stopwatch() - began; t.Now().Equal(step) && took > z.TickTime()/2 {
			z.restUntil = step.Add(2 * took)
		}
		z.ticking = false
		z.endTurn()
	}()
	return z.tickLogic(t)
}

func (z *Zone) tendAuthority(t *user.Turn) {
	maps.DeleteFunc(z.reservations, func(_ int64, until time.Time) bool { return t.Now().After(until) })
	z.tendHandover(t)
}

func (z *Zone) resign() {
	z.removeSpawned()
	z.actor.Close()
	z.actor, z.term, z.started, z.fenced, z.tickLogic, z.reservations = nil, 0, false, false, nil, nil
	z.leaveBy, z.kept = time.Time{}, nil
	z.gauge().Dec()
}

// removeSpawned removes the entities that were spawned on this server.
func (z *Zone) removeSpawned() {
	for e := range z.all(nil) {
		if e.body.Local() && e.traveller == nil {
			z.remove(e)
		}
	}
}

// reserve asks the zone's authority to keep a place for the turn's player.
func (z *Zone) reserve(t *user.Turn, req *clusterpb.GSGS_ZONE_RESERVE_REQ) error {
	if z.isCopy() && z.hasClosed(t) {
		return errClosed
	}
	if z.template != nil {
		req.Party = party.ID(t)
	}
	to := z.kind().At(z.ID())
	to.ReadOnly = true
	_, err := engine.Ask(builtin.Turn(t), to, req)
	return err
}

// reserved keeps a place for an avatar. Only the authority counts, so no rush from
// several servers can overfill a zone.
func (z *Zone) reserved(t *user.Turn, req *clusterpb.GSGS_ZONE_RESERVE_REQ) (*clusterpb.GSGS_ZONE_RESERVE_ACK, error) {
	player, capacity := t.Caller().Player, z.Map.Capacity
	if req.Together {
		capacity *= 2
	}
	switch _, held := z.reservations[player]; {
	case z.closing && !z.leaving(): // A moving copy answers "not yet" below, so that the asker learns of its successor first.
		return nil, errClosed
	case !z.inCharge() || z.moving:
		return nil, engine.ErrNotYet
	case !z.admits(player, req.Party):
		return nil, errNotAdmitted
	case !held && z.Entity(uint64(player)) == nil && !req.Moving && z.isFull(capacity):
		return nil, errZoneFull
	default: // An avatar that we still see may have left already, so it needs a reservation too.
		z.reservations[player], z.emptySince = t.Now().Add(reservationTime), t.Now()
	}
	return req.NewAck(), nil
}

func (z *Zone) isFull(capacity int) bool {
	// The first comparison is cheap, and is enough while there is plenty of room.
	return z.scene.Avatars()+len(z.reservations) >= capacity && z.scene.Avatars()+len(z.expected()) >= capacity
}

// expected returns the players who have a reservation, and no avatar in the zone.
func (z *Zone) expected() (players []int64) {
	for player := range z.reservations {
		if z.Entity(uint64(player)) == nil {
			players = append(players, player)
		}
	}
	return players
}
