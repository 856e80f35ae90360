package world

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// reservationTime is how long a place is kept for an avatar that is on its way.
	reservationTime = 10 * time.Second
	// restartPause follows a start that has failed.
	restartPause = time.Second
	// handoverTime is how long a request waits for a zone that is between servers.
	handoverTime = 2 * time.Second
	// The authority puts fromHandler before the message of an UNAVAILABLE that a game's handler has returned.
	// That handler may have changed an avatar already, so the asking server must not send the request again.
	fromHandler = "in the zone's handler: "
)

var (
	errNotAuthority = packets.Errorf(packets.Unavailable, "the zone is not running just now")
	errDeposed      = packets.Errorf(packets.Unavailable, "the zone has started on another server meanwhile")
	errZoneFull     = packets.Errorf("ZONE_FULL", "the zone is full")
	errNoAvatar     = packets.Errorf(packets.Unavailable, "the zone has not heard of your avatar yet")
)

// authority is the part of a zone that decides. It is an actor: its start, its
// ticks and players' orders pass through one mailbox, and so does its end.
type authority struct {
	assignment *clusterpb.Assignment // the latest that we know; never changed in place
	mailbox    *user.Pool
	start      func(*Zone, *user.Turn) (func(*user.Turn) error, error)

	term         int64 // under which it runs here, or 0
	tickLogic    func(*user.Turn) error
	failedAt     time.Time
	reservations map[int64]time.Time // until when, by player
}

// learn takes note of an assignment. If that ends the term of this server, then what the zone's logic has
// spawned here ends at once, because a turn that waits can keep the logic from resigning for a long time.
func (z *Zone) learn(a *clusterpb.Assignment) {
	if a.GetTerm() <= z.assignment.Term {
		return
	}
	if z.assignment = a; z.deposed() {
		z.removeSpawned()
	}
}

// inCharge reports whether the zone runs here, and is not known to have started elsewhere since.
func (z *Zone) inCharge() bool { return z.term != 0 && z.term == z.assignment.Term }

// deposed reports whether the zone's logic still runs here, although its term is known to have ended.
func (z *Zone) deposed() bool { return z.term != 0 && z.term != z.assignment.Term }

// govern starts, ticks or ends the zone's logic here.
func (z *Zone) govern(t *user.Turn) error {
	if z.term == 0 && z.assignment.Server != z.world.layer.ID() {
		return nil
	}
	return z.mailbox.Do(t, func() error {
		if z.deposed() {
			z.resign()
		}
		switch {
		case z.term != 0:
			maps.DeleteFunc(z.reservations, func(_ int64, until time.Time) bool { return t.Now().After(until) })
			if z.tickLogic != nil {
				return z.tickLogic(t)
			}
		case z.assignment.Server == z.world.layer.ID() && t.Now().Sub(z.failedAt) >= restartPause:
			return z.takeCharge(t)
		}
		return nil
	})
}

func (z *Zone) takeCharge(t *user.Turn) (err error) {
	z.open(t)
	z.term, z.reservations = z.assignment.Term, map[int64]time.Time{}
	z.world.metrics.leading.Inc()
	// What the last authority spawned ends with it, though its server may still say otherwise.
	for e := range z.all(nil) {
		if e.class != z.world.Avatars() {
			z.remove(e)
		}
	}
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

func (z *Zone) resign() {
	z.removeSpawned()
	z.term, z.tickLogic, z.reservations = 0, nil, nil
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

// ask sends the zone's authority a request. One that finds the zone between
// servers is tried again for a while.
func ask[Ack packets.Packet](t *user.Turn, z *Zone, at func(server string) user.Address, req packets.Request[Ack]) (ack Ack, err error) {
	end := t.Now().Add(handoverTime)
	user.Retry(t, z.TickTime(), func() bool {
		server := z.assignment.Server
		if err = errNotAuthority; server != "" {
			ack, err = user.Ask(t, at(server), req)
		}
		refusal := packets.RefusalOf(err)
		if refusal == nil || refusal.Code != packets.Unavailable {
			return false
		}
		if message, handlerRan := strings.CutPrefix(refusal.Message, fromHandler); handlerRan {
			err = &packets.Error{Code: refusal.Code, Message: message}
			return false
		}
		if t.Now().After(end) {
			return false
		}
		active := func(m user.Member) bool { return slices.Contains(m.Shards, server) && m.State == user.Active }
		return *refusal == *errNotAuthority || *refusal == *errNoAvatar || !slices.ContainsFunc(user.Plan(t), active)
	})
	return ack, err
}

// reserved keeps a place for an avatar. Only the authority counts, so no rush from
// several servers can overfill a zone.
func (w *World) reserved(t *user.Turn, req *clusterpb.GSGS_ZONE_RESERVE_REQ) (*clusterpb.GSGS_ZONE_RESERVE_ACK, error) {
	z := w.named[req.Zone]
	if z == nil || !z.inCharge() {
		return nil, errNotAuthority
	}
	if z.Entity(uint64(req.Player)) != nil {
		return req.NewAck(), nil
	}
	if _, held := z.reservations[req.Player]; !held && z.scene.Avatars()+len(z.reservations) >= z.Map.Capacity {
		return nil, errZoneFull
	}
	z.reservations[req.Player] = t.Now().Add(reservationTime)
	return req.NewAck(), nil
}

// An order is a handler registered with Handle, with its types erased.
type order func(t *user.Turn, avatar *Entity, body []byte) (packets.Packet, error)

// Handle makes fn decide a client's request in the mailbox of the zone that the
// player's avatar is in, on that zone's authority. Its writes count as the
// player's. While it waits the zone's logic does too, but movement goes on.
func Handle[T any, Req interface {
	*T
	packets.Request[Ack]
}, Ack packets.Packet](w *World, fn func(avatar *Entity, t *user.Turn, req Req) (Ack, error)) {
	w.orders[Req(nil).PacketInfo().ID] = func(t *user.Turn, avatar *Entity, body []byte) (packets.Packet, error) {
		req := Req(new(T))
		if err := packets.Decode(req, body); err != nil {
			return nil, err
		}
		return fn(avatar, t, req)
	}
	user.Handle(w.feature, func(_ *stay, t *user.Turn, req Req) (Ack, error) {
		ack := req.NewAck()
		return ack, w.forward(t, req, ack)
	})
}

func (w *World) forward(t *user.Turn, req, ack packets.Packet) error {
	avatar := w.Avatar(t)
	if avatar == nil {
		return errNotInWorld
	}
	reply, err := ask(t, avatar.zone, user.Server, &clusterpb.GSGS_ZONE_ORDER_REQ{Zone: avatar.zone.Map.Name, Player: t.Player(), Frame: packets.AppendFrame(nil, req, 0)})
	if err != nil {
		return err
	}
	_, body, _, _ := packets.CutFrame(reply.Frame)
	return packets.Decode(ack, body)
}

func (w *World) ordered(t *user.Turn, req *clusterpb.GSGS_ZONE_ORDER_REQ) (*clusterpb.GSGS_ZONE_ORDER_ACK, error) {
	h, body, _, _ := packets.CutFrame(req.Frame)
	z, decide, reply := w.named[req.Zone], w.orders[h.ID], req.NewAck()
	if z == nil || decide == nil {
		return nil, packets.Errorf(packets.Unavailable, "the zone's server does not know this request")
	}
	return reply, z.mailbox.Do(t, func() error {
		avatar := z.Entity(uint64(req.Player))
		switch {
		case !z.inCharge():
			return errNotAuthority
		case avatar == nil:
			return errNoAvatar
		}
		ack, err := decide(t, avatar, body)
		if refusal := packets.RefusalOf(err); refusal != nil && refusal.Code == packets.Unavailable {
			return &packets.Error{Code: refusal.Code, Message: fromHandler + refusal.Message}
		}
		if err == nil {
			reply.Frame = packets.AppendFrame(nil, ack, 0)
		}
		return err
	})
}
