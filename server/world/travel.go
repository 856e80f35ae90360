package world

import (
	"errors"
	"fmt"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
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

// A stay is what the world keeps of a player, in it or not.
type stay struct {
	place *procs.SaveAvatar // the latest, which may not be stored yet
	// What the authority had decided of its last avatar, and how far that could still
	// walk. Were they to start afresh, leaving and entering would be a cheat.
	values []snapshot.Value
	stride scene.Stride

	entries, views uint32 // how many it has had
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
	if tr := w.travellers[t.Player()]; tr != nil && tr.epoch == builtin.Turn(t).Login().Epoch {
		return tr
	}
	return nil
}

func (w *World) enter(s *stay, t *user.Turn, req *pb.CLGS_WORLD_ENTER_REQ) (*pb.GSCL_WORLD_ENTER_ACK, error) {
	if tr := w.traveller(t); tr == nil || !tr.avatar.Exists() {
		if err := w.appear(s, t, false); err != nil {
			return nil, err
		}
	}
	w.traveller(t).startView(t)
	return req.NewAck(), nil
}

// appear makes the player's avatar. One that is moving in from another server keeps
// its place in the zone, and all its variables.
func (w *World) appear(s *stay, t *user.Turn, moving bool) error {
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
	epoch := builtin.Turn(t).Login().Epoch
	if old := w.travellers[t.Player()]; old != nil && old.epoch > epoch {
		return packets.Errorf(packets.Replaced, "this account has logged in anew")
	}
	w.withdraw(w.travellers[t.Player()])
	s.entries++
	// The low bits tell this avatar from the last of its login, should both be here within a tick.
	tr := &traveller{world: w, player: t.Player(), epoch: epoch, stamp: epoch<<3 | int64(s.entries%8), Viewer: scene.Viewer{Stride: s.stride}}
	tr.arrive(t, z, at, nil)
	tr.avatar.dressing = true
	defer func() { tr.avatar.dressing = false }()
	dress(tr.avatar)
	for i, value := range s.values {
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
	if last := w.feature.Of(t).place; last != nil {
		found = append(found, procs.FindAvatarRow{Zone: last.Zone, X: last.X, Y: last.Y})
	} else if found, err = user.Await(t, procs.FindAvatar{PlayerID: t.Player()}); err != nil {
		return nil, Point{}, err
	}
	first := w.zones[0]
	z, at := first, first.Map.Spawn
	if len(found) > 0 && w.named[found[0].Zone] != nil { // the game's maps may have changed since
		if z, at = w.named[found[0].Zone], (Point{X: found[0].X, Y: found[0].Y}); !z.Clear(at, at) {
			at = z.Map.Spawn
		}
	}
	if moving {
		return z, at, nil
	}
	if err = reserve(t, z); errors.Is(err, errZoneFull) && z != first {
		z, at, err = first, first.Map.Spawn, reserve(t, first)
	}
	if errors.Is(err, errZoneFull) {
		return nil, Point{}, err
	}
	return z, at, nil // with no authority to ask, walking is better than waiting
}

func reserve(t *user.Turn, z *Zone) error {
	at := func(server string) user.Address { return user.Server(server).ReadOnly() }
	_, err := ask(t, z, at, &clusterpb.GSGS_ZONE_RESERVE_REQ{Zone: z.Map.Name, Player: t.Player()})
	return err
}

func (w *World) exit(s *stay, t *user.Turn, req *pb.CLGS_WORLD_EXIT_REQ) (*pb.GSCL_WORLD_EXIT_ACK, error) {
	w.vanish(s, t)
	return req.NewAck(), nil
}

// vanish takes the player's avatar out of the world, and reports whether it was in.
func (w *World) vanish(s *stay, t *user.Turn) bool {
	tr := w.traveller(t)
	if tr != nil {
		tr.save(t)
		s.values, s.stride = tr.avatar.body.State().Values, tr.Stride
		w.withdraw(tr)
	}
	return tr != nil
}

// withdraw takes an avatar out of the world. tr may be nil.
func (w *World) withdraw(tr *traveller) {
	if tr != nil {
		tr.avatar.zone.remove(tr.avatar)
		delete(w.travellers, tr.player)
	}
}

func (w *World) passGate(_ *stay, t *user.Turn, req *pb.CLGS_GATE_REQ) (*pb.GSCL_GATE_ACK, error) {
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
	if err := reserve(t, z); err != nil {
		return err
	}
	// The next save behind comes after this write, and is of wherever the avatar is by then.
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
	if state.Stamp = tr.stamp; from != nil {
		state.Values = append([]snapshot.Value(nil), from.body.State().Values...)
	}
	tr.avatar = z.add(state, w.layer.ID())
	if from != nil {
		from.zone.remove(from)
	}
	tr.avatar.traveller, z.travellers[tr.player], w.travellers[tr.player] = tr, tr, tr
	tr.save(t)
}
