package world

import (
	"maps"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// reservationTime is how long a place is kept for an avatar that is on its way.
	reservationTime = 10 * time.Second
	// restartPause follows a start that has failed.
	restartPause = time.Second
	// claimWait bounds the wait for another turn's claim. The database layer answers every call sooner.
	claimWait = time.Minute
)

var (
	errDeposed  = packets.Errorf(packets.Unavailable, "the zone has started on another server meanwhile")
	errZoneFull = packets.Errorf("ZONE_FULL", "the zone is full")
)

// authority is the part of a zone that decides. It is an actor, which the center places: its start, its ticks
// and players' requests pass through one mailbox, and a claim in the database fences its writes.
type authority struct {
	assignment *clusterpb.Assignment // the latest that we know; never changed in place
	start      func(*Zone, *user.Turn) (func(*user.Turn) error, error)
	failedAt   time.Time
	claiming   bool // a call for its claim is under way
	claimEnded engine.Signal

	// These are set while it runs here.
	actor        *engine.Actor
	term         int64
	fenced       bool // the database has refused one of its writes
	tickLogic    func(*user.Turn) error
	reservations map[int64]time.Time // until when, by player
}

// registerAuthorities adds the kind of actor that runs the zones' logic.
func (w *World) registerAuthorities() {
	w.authorities = &engine.ActorKind{
		Name: "lamina.zone",
		Place: func(name string) string {
			if z := w.named[name]; z != nil {
				return z.assignment.Server
			}
			return ""
		},
		BeforeCall: func(z any, t *engine.Turn) error { return z.(*Zone).claim(t) },
		OnDeposed:  func(z any) { z.(*Zone).fenced = true },
	}
	w.shard.Registry().AddActorKind(w.authorities)
	w.authorities.SetTick(w.tickTime(), func(z any, t *engine.Turn) error { return z.(*Zone).tick((*user.Turn)(t)) })
	builtin.ServeOn(w.authorities, engine.Handler{AtOnce: true}, (*Zone).reserved)
}

// learn takes note of an assignment. If that ends the term of this server, then what the zone's logic has
// spawned here ends at once, because a turn that waits can keep the logic from resigning for a long time.
func (z *Zone) learn(a *clusterpb.Assignment) {
	if a.GetTerm() <= z.assignment.Term {
		return
	}
	z.assignment = a
	if z.deposed() {
		z.removeSpawned()
	}
}

// inCharge reports whether the zone runs here, and is not known to have started elsewhere since.
func (z *Zone) inCharge() bool { return z.term != 0 && !z.deposed() }

// deposed reports whether the zone's logic still runs here, although its term is known to have ended.
func (z *Zone) deposed() bool { return z.term != 0 && (z.term != z.assignment.Term || z.fenced) }

// startIfAssigned starts the zone's logic, if the center has given the zone to this shard.
func (z *Zone) startIfAssigned(t *user.Turn) {
	if z.actor != nil || z.assignment.Server != t.Shard() || t.Now().Sub(z.failedAt) < restartPause {
		return
	}
	z.open(t)
	z.actor, z.term, z.reservations = z.world.authorities.Add(z.Map.Name, z), z.assignment.Term, map[int64]time.Time{}
	z.world.metrics.leading.Inc()
	// What the last authority spawned ends with it, though its server may still say otherwise.
	for e := range z.all(nil) {
		if e.class != z.world.Avatars() {
			z.remove(e)
		}
	}
	z.actor.DoFirst("start", builtin.Func(z.takeCharge))
	// The zone does not wait for this, so it starts even while the database is away. It then claims before its first call.
	z.world.shard.Spawn("zone claim", z.claim)
}

func (z *Zone) takeCharge(t *user.Turn) (err error) {
	started := false
	defer func() {
		if !started { // also after a panic
			z.failedAt = t.Now()
			z.resign()
		}
	}()
	if z.start != nil {
		z.tickLogic, err = z.start(z, t)
	}
	started = err == nil
	return err
}

// claim makes this the only authority whose writes the database accepts, unless a later one has done so.
func (z *Zone) claim(t *engine.Turn) error {
	// Each call ends the claim before it, so two must not overlap.
	if !z.claimEnded.Wait(t, claimWait, func() bool { return !z.claiming }) || z.actor == nil {
		return errDeposed
	}
	actor := z.actor
	if actor.Epoch() != 0 {
		return nil
	}
	z.claiming = true
	row, err := engine.Await(t, procs.ClaimPlacedActor{Kind: z.world.authorities.Name, Key: z.Map.Name, Shard: t.Shard().ID(), Term: z.term})
	z.claiming = false
	z.claimEnded.Raise()
	if err == nil && row.Epoch == 0 {
		z.learn(&clusterpb.Assignment{Zone: z.Map.Name, Server: row.Owner, Term: row.Term})
		return errDeposed
	}
	actor.SetEpoch(row.Epoch)
	return err
}

func (z *Zone) tick(t *user.Turn) error {
	if z.deposed() {
		z.resign()
		return nil
	}
	maps.DeleteFunc(z.reservations, func(_ int64, until time.Time) bool { return t.Now().After(until) })
	if z.tickLogic == nil {
		return nil
	}
	return z.tickLogic(t)
}

func (z *Zone) resign() {
	z.removeSpawned()
	z.actor.Close()
	z.actor, z.term, z.fenced, z.tickLogic, z.reservations = nil, 0, false, nil, nil
	z.world.metrics.leading.Dec()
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
func (z *Zone) reserve(t *user.Turn) error {
	to := z.world.authorities.At(z.Map.Name)
	to.ReadOnly = true
	_, err := engine.Ask(builtin.Turn(t), to, &clusterpb.GSGS_ZONE_RESERVE_REQ{})
	return err
}

// reserved keeps a place for an avatar. Only the authority counts, so no rush from
// several servers can overfill a zone.
func (z *Zone) reserved(t *user.Turn, req *clusterpb.GSGS_ZONE_RESERVE_REQ) (*clusterpb.GSGS_ZONE_RESERVE_ACK, error) {
	player := t.Caller().Player
	switch _, held := z.reservations[player]; {
	case !z.inCharge():
		return nil, engine.ErrNotYet
	case z.Entity(uint64(player)) != nil:
	case !held && z.scene.Avatars()+len(z.reservations) >= z.Map.Capacity:
		return nil, errZoneFull
	default:
		z.reservations[player] = t.Now().Add(reservationTime)
	}
	return req.NewAck(), nil
}

// Handle makes fn decide a client's request in the mailbox of the zone that the
// player's avatar is in, on that zone's authority. Its writes count as the
// player's. While it waits the zone's logic does too, but movement goes on.
func Handle[T any, Req interface {
	*T
	packets.Request[Ack]
}, Ack packets.Packet](w *World, fn func(avatar *Entity, t *user.Turn, req Req) (Ack, error)) {
	builtin.ServeOn(w.authorities, engine.Handler{}, func(z *Zone, t *user.Turn, req Req) (none Ack, _ error) {
		avatar := z.Entity(uint64(t.Caller().Player))
		if !z.inCharge() || avatar == nil { // an avatar that has just entered takes a tick or two to get here
			return none, engine.ErrNotYet
		}
		return fn(avatar, t, req)
	})
	user.HandleFunc(builtin.Registry(w.shard), func(t *user.Turn, req Req) (none Ack, _ error) {
		avatar := w.Avatar(t)
		if avatar == nil {
			return none, errNotInWorld
		}
		return engine.Ask(builtin.Turn(t), w.authorities.At(avatar.zone.Map.Name), req)
	})
}
