package world

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// An avatar exists only on its player's server, and an account is live on one
// server. So whatever crashes, and whenever, there is one avatar; the database
// says in which zone it comes back.

// A visit is what the world keeps of a player's login, whether or not the player is in the world. Its exported
// fields follow the player to another server.
type visit struct {
	// Values holds the variables of its last avatar. Those that the zone writes are kept when the player
	// leaves the world and enters again, or else that would be a way to cheat.
	Values []snapshot.Value
	Schema uint64 // of the class that Values belongs to
	Moving bool   // it was in the world when it left its last server

	traveller      *traveller        // nil unless it is in the world
	place          *procs.SaveAvatar // the latest, which may not be stored yet
	stride         scene.Stride      // how far its last avatar could still walk
	entries, views uint32            // how many it has had
}

var errNotInWorld = packets.Errorf("NOT_IN_WORLD", "enter the world first")

// Avatar returns the avatar of the turn's player, or nil if it is not in the world.
func (w *World) Avatar(t *user.Turn) *Entity {
	if tr := w.traveller(t); tr != nil {
		return tr.avatar
	}
	return nil
}

func (w *World) traveller(t *user.Turn) *traveller {
	if t.Player() == 0 {
		return nil
	}
	return w.visits.Of(t).traveller
}

func (w *World) enter(t *user.Turn, req *pb.CLGS_WORLD_ENTER_REQ) (*pb.GSCL_WORLD_ENTER_ACK, error) {
	if tr := w.traveller(t); tr == nil || !tr.avatar.Exists() {
		if err := w.appear(t, false); err != nil {
			return nil, err
		}
	}
	w.traveller(t).startView(t)
	return req.NewAck(), nil
}

// appear makes the player's avatar. One that is moving in from another server keeps
// its place in the zone, and all its variables.
func (w *World) appear(t *user.Turn, moving bool) error {
	z, at, err := w.findPlace(t, moving)
	if err != nil {
		return err
	}
	dress := func(*Entity) {}
	if w.dress != nil {
		if dress, err = w.dress(t); err != nil {
			return err
		}
	}
	s, epoch := w.visits.Of(t), builtin.Turn(t).Login().Epoch
	if newest, _ := w.shard.Players.Get(t.Player()); newest.Epoch > epoch {
		return packets.Errorf(packets.Replaced, "this account has logged in anew")
	}
	for _, other := range w.zones {
		if old := other.travellers[t.Player()]; old != nil { // of an earlier session that is still being saved
			other.remove(old.avatar)
		}
	}
	if s.Schema != w.Avatars().shape.Schema() { // the last server ran another version of the game
		s.Values = nil
	}
	s.entries++
	// The low bits tell this avatar from the last of its login, should both be here within a tick.
	tr := &traveller{world: w, player: t.Player(), epoch: epoch, stamp: epoch<<3 | int64(s.entries%8), Viewer: scene.Viewer{Stride: s.stride}}
	tr.arrive(t, z, at, nil)
	tr.avatar.dressing = true
	defer func() { tr.avatar.dressing = false }()
	dress(tr.avatar)
	for i, value := range s.Values {
		if moving || w.Avatars().shape.Variables[i].Writer == Authority {
			tr.avatar.body.Store(i, value)
		}
	}
	return nil
}

// findPlace returns where the player last stood, or else the first zone's spawn point.
func (w *World) findPlace(t *user.Turn, moving bool) (*Zone, Point, error) {
	var found []procs.FindAvatarRow
	var err error
	if last := w.visits.Of(t).place; last != nil {
		found = append(found, procs.FindAvatarRow{Zone: last.Zone, X: last.X, Y: last.Y})
	} else if found, err = user.Await(t, procs.FindAvatar{PlayerID: t.Player()}); err != nil {
		return nil, Point{}, err
	}
	first := w.zones[0]
	z, at := first, first.Map.Spawn
	if len(found) > 0 && w.named[found[0].Zone] != nil { // the game's maps may have changed since
		z, at = w.named[found[0].Zone], Point{X: found[0].X, Y: found[0].Y}
		if !z.Clear(at, at) {
			at = z.Map.Spawn
		}
	}
	if moving {
		return z, at, nil
	}
	err = z.reserve(t)
	if errors.Is(err, errZoneFull) && z != first {
		z, at, err = first, first.Map.Spawn, first.reserve(t)
	}
	if errors.Is(err, errZoneFull) {
		return nil, Point{}, err
	}
	return z, at, nil // with no authority to ask, walking is better than waiting
}

func (w *World) exit(t *user.Turn, req *pb.CLGS_WORLD_EXIT_REQ) (*pb.GSCL_WORLD_EXIT_ACK, error) {
	w.vanish(t)
	return req.NewAck(), nil
}

// vanish takes the player's avatar out of the world, and reports whether it was in.
func (w *World) vanish(t *user.Turn) bool {
	s := w.visits.Of(t)
	tr := s.traveller
	if tr != nil {
		tr.save(t)
		s.Values, s.Schema, s.stride, s.traveller = tr.avatar.body.State().Values, w.Avatars().shape.Schema(), tr.Stride, nil
		tr.avatar.zone.remove(tr.avatar)
	}
	return tr != nil
}

func (w *World) moveOut(_ *struct{}, t *user.Turn) error {
	if w.vanish(t) {
		w.visits.Of(t).Moving = true
	}
	return nil
}

// moveIn puts a player who has come from another server back in the world, before its client's next request runs.
func (w *World) moveIn(_ *struct{}, t *user.Turn, _ bool) error {
	s := w.visits.Peek(t.Player()) // most logins never need one
	if s == nil || !s.Moving {
		return nil
	}
	s.Moving = false
	return w.appear(t, true)
}

func (w *World) passGate(t *user.Turn, req *pb.CLGS_GATE_REQ) (*pb.GSCL_GATE_ACK, error) {
	avatar := w.Avatar(t)
	if avatar == nil {
		return nil, errNotInWorld
	}
	gate, err := avatar.zone.layout.GateAt(req.Gate, avatar.Position())
	if err != nil {
		return nil, err
	}
	return req.NewAck(), w.Travel(t, gate.To, gate.Arrival)
}

// Travel takes the turn's player to a point in a zone, as a gate does. The zone
// reserves a place, the change is committed, the avatar appears there with all its
// variables, and only then leaves here. If it fails, with ZONE_FULL for one, the
// player stays.
func (w *World) Travel(t *user.Turn, zone string, to Point) error {
	tr, z := w.traveller(t), w.named[zone]
	switch {
	case z == nil || !z.Clear(to, to):
		return fmt.Errorf("world: there is no zone %q, or no room to stand at %v in it", zone, to)
	case tr == nil:
		return errNotInWorld
	}
	if err := z.reserve(t); err != nil {
		return err
	}
	// The next deferred save comes after this write, and is of wherever the avatar is by then.
	defer tr.save(t)
	if _, err := user.Await(t, procs.SaveAvatar{PlayerID: tr.player, Zone: zone, X: to.X, Y: to.Y}); err != nil {
		return err
	}
	if w.traveller(t) != tr || !tr.avatar.Exists() {
		return errNotInWorld
	}
	tr.arrive(t, z, to, tr.avatar)
	tr.startView(t)
	return nil
}

// arrive makes the traveller's avatar in z. It takes the place of from, if that is set.
func (tr *traveller) arrive(t *user.Turn, z *Zone, at Point, from *Entity) {
	w := tr.world
	z.open(t)
	state := z.layout.NewState(uint64(tr.player), w.Avatars().shape, at, tr.player)
	state.Stamp = tr.stamp
	if from != nil {
		state.Values = slices.Clone(from.body.State().Values)
	}
	tr.avatar = z.add(state, w.shard.ID())
	if from != nil {
		from.zone.remove(from)
	}
	tr.avatar.traveller, z.travellers[tr.player], w.visits.Of(t).traveller = tr, tr, tr
	tr.save(t)
}
