package world

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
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
	Values map[string]value
	Moving bool // it was in the world when it left its last server
	Meshes bool // its client can play on them
	// Zone and At are its latest place, which may not be stored yet. Zone is empty until it has had one.
	Zone string
	At   Point

	traveller      *traveller   // nil unless it is in the world
	stride         scene.Stride // how far its last avatar could still walk
	entries, views uint32       // how many it has had
}

var (
	errNotInWorld = packets.Errorf("NOT_IN_WORLD", "enter the world first")
	errNoMeshes   = packets.Errorf("CLIENT_TOO_OLD", "this zone needs a newer version of the game")
	errNoPlayer   = errors.New("world: this turn has no player. In a zone's turn, use the avatar's own Travel")
)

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

func (w *World) mustTravel(t *user.Turn) (*traveller, error) {
	switch tr := w.traveller(t); {
	case t.Player() == 0:
		return nil, errNoPlayer
	case tr == nil:
		return nil, errNotInWorld
	default:
		return tr, nil
	}
}

func (w *World) enter(t *user.Turn, req *pb.CLGS_WORLD_ENTER_REQ) (*pb.GSCL_WORLD_ENTER_ACK, error) {
	w.visits.Of(t).Meshes = req.Meshes
	if tr := w.traveller(t); tr == nil || !tr.avatar.Exists() {
		if err := w.appear(t, false, req.LastSeen); err != nil {
			return nil, err
		}
	}
	w.traveller(t).startView(t)
	return req.NewAck(), nil
}

// appear makes the player's avatar. One that is moving in from another server keeps
// its place in the zone, and all its variables.
func (w *World) appear(t *user.Turn, moving bool, seen *pb.LastSeen) error {
	z, at, err := w.findPlace(t, moving, seen)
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
	if old := w.travellers[t.Player()]; old != nil { // of an earlier session that is still being saved
		old.avatar.zone.remove(old.avatar)
	}
	s.entries++
	// The low bits tell this avatar from the last of its login, should both be here within a tick.
	tr := &traveller{world: w, player: t.Player(), epoch: epoch, stamp: epoch<<3 | int64(s.entries%8), Viewer: scene.Viewer{Stride: s.stride}}
	tr.arrive(t, z, at, nil)
	tr.avatar.dressing = true
	defer func() { tr.avatar.dressing = false }()
	dress(tr.avatar)
	for name, kept := range s.Values {
		if v := w.Avatars().shape.Variable(name); moving || v == nil || v.Writer == Authority {
			tr.avatar.store(name, kept)
		}
	}
	return nil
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
		tr.saveAs(t, false)
		s.Values, s.stride, s.traveller = tr.avatar.values(), tr.Stride, nil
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
	return w.appear(t, true, nil)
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

// Travel takes the turn's player to a point in a zone, as a gate does. The zone reserves a place, the change is committed, the
// avatar appears there with all its variables, and only then leaves here. If it fails, with ZONE_FULL for one, the player stays.
//
// zone is the name of a zone or a template, or the id of an instance. An instance refuses with FORBIDDEN a player whom it does
// not admit, and with NOT_FOUND once it has closed. In a zone's turn, which has no player, use [Entity.Travel].
func (w *World) Travel(t *user.Turn, zone string, to Point) error {
	a, err := w.destination(zone, to)
	if err != nil {
		return err
	}
	tr, err := w.mustTravel(t)
	if err != nil {
		return err
	}
	z := tr.avatar.zone
	if zone == a.layout.Name && z.area == a && a.template == nil && !z.closed { // A jump within a town does not change its copy.
		err = z.reserve(t, &clusterpb.GSGS_ZONE_RESERVE_REQ{})
	} else {
		z, err = w.reserveIn(t, zone, false)
	}
	if err != nil {
		return err
	}
	// The next deferred save comes after this write, and is of wherever the avatar is by then.
	defer tr.save(t)
	if _, err := user.Await(t, tr.saving(z, to, true)); err != nil {
		return err
	}
	if w.traveller(t) != tr || !tr.avatar.Exists() {
		return errNotInWorld
	}
	tr.arrive(t, z, to, tr.avatar)
	tr.startView(t)
	return nil
}

// destination returns the map of a zone, a template or a copy, if one can stand at a point of it.
func (w *World) destination(zone string, to Point) (*area, error) {
	a := w.areaOf(zone)
	if a == nil || !a.layout.Clear(to, to) {
		return nil, fmt.Errorf("world: there is no zone %q, or no room to stand at %v in it", zone, to)
	}
	return a, nil
}

// sentAway handles a zone's request that the player's avatar leave it.
func (w *World) sentAway(_ *struct{}, t *user.Turn, order *clusterpb.GSGS_TRAVEL_NOT) error {
	switch tr := w.traveller(t); {
	case tr == nil || !tr.avatar.Exists() || tr.avatar.zone.ID() != order.From:
		return nil
	case order.To == "":
		return w.evacuate(t, tr)
	}
	return w.Travel(t, order.To, pointOf(order.At))
}

// evacuate takes the avatar out of a copy that it cannot stay in. That needs no database, as its saved place now leads to the same exit.
func (w *World) evacuate(t *user.Turn, tr *traveller) error {
	z, at := w.wayOut(t, tr.avatar.zone.ID(), tr.avatar.Position(), true)
	if w.traveller(t) != tr || !tr.avatar.Exists() {
		return errNotInWorld
	}
	tr.arrive(t, z, at, tr.avatar)
	tr.startView(t)
	return nil
}

// arrive makes the traveller's avatar in z. It takes the place of from, if that is set.
func (tr *traveller) arrive(t *user.Turn, z *Zone, at Point, from *Entity) {
	w := tr.world
	z = cmp.Or(w.zone(z.ID()), z) // Another player may have entered the same copy meanwhile.
	z.open(t)
	state := z.layout.NewState(uint64(tr.player), w.Avatars().shape, at, tr.player)
	state.Stamp = tr.stamp
	var foreign map[string]value
	if from != nil {
		state.Values, foreign = slices.Clone(from.body.State().Values), from.foreign
		from.zone.remove(from)
	}
	tr.avatar = z.add(state, w.shard.ID())
	tr.avatar.traveller, tr.avatar.seat, tr.avatar.foreign = tr, len(z.travellers), foreign
	z.travellers, w.travellers[tr.player], w.visits.Of(t).traveller, tr.eventsSeen = append(z.travellers, tr), tr, tr, z.eventCount
	tr.save(t)
}
