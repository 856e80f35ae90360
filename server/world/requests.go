package world

import (
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// request is the REQ *T that an Ack answers.
type request[T any, Ack packets.Packet] interface {
	*T
	packets.Request[Ack]
}

// Handle makes fn decide a client's request in the mailbox of the zone that the player's avatar is in, on that
// zone's authority. Its writes count as the player's. While it waits, the zone's other requests do too, but its ticks go on.
//
// That turn has no player, since the player may be on another server: use avatar.Owner() for the id. A request
// that needs the player's features or party starts in an ordinary handler, which calls [Ask].
func Handle[T any, Req interface {
	*T
	packets.Request[Ack]
}, Ack packets.Packet](w *World, fn func(avatar *Entity, t *user.Turn, req Req) (Ack, error)) {
	Serve[T](w, fn)
	user.HandleFunc(builtin.Registry(w.shard), func(t *user.Turn, req Req) (Ack, error) { return Ask(w, t, req) })
}

// Serve makes fn decide a GSGS request that a player's turn sends with [Ask]. It runs as a function given to [Handle] does.
func Serve[T any, Req request[T, Ack], Ack packets.Packet](w *World, fn func(avatar *Entity, t *user.Turn, req Req) (Ack, error)) {
	for _, kind := range w.kinds() {
		builtin.ServeOn(kind, engine.Handler{}, func(z *Zone, t *user.Turn, req Req) (none Ack, _ error) {
			z.changed.Wait(builtin.Turn(t), claimWait, func() bool { return !z.ticking })
			avatar := z.Entity(uint64(t.Caller().Player))
			switch {
			case !z.inCharge() || avatar == nil: // an avatar that has just entered takes a tick or two to get here
				return none, engine.ErrNotYet
			case z.isExpelled(avatar.Owner()):
				return none, errNotAdmitted
			}
			z.turns++
			defer z.endTurn()
			return fn(avatar, t, req)
		})
	}
}

// Ask has a request decided by the zone that the avatar of the turn's player is in, and waits for the answer.
// So a handler can first read the player's features and party, and put what the zone needs in a request for [Serve].
func Ask[Ack packets.Packet](w *World, t *user.Turn, req packets.Request[Ack]) (none Ack, _ error) {
	for {
		tr, err := w.mustTravel(t)
		if err != nil {
			return none, err
		}
		z := tr.avatar.zone
		if z.isCopy() && z.hasClosed(t) {
			err = errClosed
		} else if none, err = engine.Ask(builtin.Turn(t), z.kind().At(z.ID()), req); err == nil {
			return none, nil
		}
		// An overflow copy that has moved has the same entities under another id.
		if !isClosed(err) || w.ended[z.ID()].successor == "" {
			return none, err
		}
		if err := w.evacuate(t, tr); err != nil {
			return none, err
		}
	}
}
