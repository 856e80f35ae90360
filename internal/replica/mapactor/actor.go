package mapactor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxSpawned    = 1000
	snapshotBytes = 1000
	// MaxParcel is the most bytes for one guest at one tick.
	MaxParcel = 2048
	// MaxCommand is the most bytes in a guest's command.
	MaxCommand = 512
)

// An Actor is one map under one host: a client or the server.
type Actor struct {
	Scene  *scene.Scene
	Random *rand.Rand

	kind   *Kind
	term   uint32
	logic  Logic
	serial uint64 // of the last entity that was spawned
	guests map[int64]*guest
	roster uint32 // its version
	claims []*pb.CLGS_HOST_CLAIM_REQ
}

// A guest is a player on the map. While it is parked, which is while it waits to pass a gate, its avatar does not exist.
type guest struct {
	scene.Viewer
	seat     uint32
	avatar   *scene.Entity
	start    *pb.GSCL_ZONE_NOT // of its latest view
	starting bool              // it has asked for that since the last tick
}

// Run starts the map from a checkpoint, under the roster's term.
func (k *Kind) Run(from Checkpoint, roster *pb.GSCL_HOST_ROSTER_NOT, seed uint64) (a *Actor, err error) {
	a = &Actor{
		Scene: scene.New(k.Layout, k.atlas.classes, maxSpawned), Random: rand.New(rand.NewPCG(seed, 0)),
		kind: k, term: roster.GetTerm(), serial: roster.GetSerial(), guests: map[int64]*guest{},
	}
	for _, e := range from.saved.GetEntities() {
		if e.Class != 0 {
			a.add(k.state(e))
		}
	}
	a.seat(roster, from)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the start of %s panicked: %v", k.Name, cause)
		}
	}()
	a.logic, err = k.start(a, from.saved.GetLogic())
	return a, err
}

func (a *Actor) add(state snapshot.State) *scene.Entity {
	e := new(scene.Entity)
	a.Scene.Add(e, state, true)
	return e
}

// Spawn makes an entity that belongs to the given player, or with 0 to none.
func (a *Actor) Spawn(class *scene.Class, at scene.Point, owner int64) (*scene.Entity, error) {
	// Each term counts on from a random number, so nobody can foresee an id, and none is used again after a return to a checkpoint.
	a.serial++
	if e := new(scene.Entity); a.Scene.Spawn(e, a.serial, class, at, owner) {
		return e, nil
	}
	return nil, fmt.Errorf("the map has %d entities already", maxSpawned)
}

// Claim notes a reward for a player, which the next Tick returns.
func (a *Actor) Claim(player int64, key uint64, reward string, amount int64) {
	a.claims = append(a.claims, &pb.CLGS_HOST_CLAIM_REQ{Term: a.term, Player: player, Key: key, Reward: reward, Amount: amount})
}

// Roster returns the version of the latest roster.
func (a *Actor) Roster() uint32 { return a.roster }

// Seat brings the avatars in line with a roster, unless a later one has come.
func (a *Actor) Seat(roster *pb.GSCL_HOST_ROSTER_NOT) {
	if roster.Version > a.roster {
		a.seat(roster, Checkpoint{})
	}
}

func (a *Actor) seat(roster *pb.GSCL_HOST_ROSTER_NOT, from Checkpoint) {
	a.roster = roster.GetVersion()
	for player, g := range a.guests {
		if !slices.ContainsFunc(roster.Guests, func(listed *pb.GSCL_HOST_ROSTER_NOT_Guest) bool {
			return listed.Player == player && listed.Seat == g.seat
		}) {
			a.Scene.Remove(g.avatar)
			delete(a.guests, player)
		}
	}
	for _, listed := range roster.GetGuests() {
		g := a.guests[listed.Player]
		switch {
		case g == nil:
			g = &guest{seat: listed.Seat, avatar: a.add(a.kind.avatar(listed, from))}
			a.guests[listed.Player] = g
		case !listed.Parked && !g.avatar.Exists():
			g.avatar = a.add(*g.avatar.State())
		}
		if listed.Parked {
			a.Scene.Remove(g.avatar)
			g.View = 0
		}
	}
}

// Hear handles a packet from the guest that it names. It reports whether the packet asks to start the guest's present view.
func (a *Actor) Hear(now time.Time, up *pb.CLCL_HOSTED_UP_NOT) (starts bool) {
	g := a.guests[up.Player]
	if g == nil || up.Term != a.term || !g.avatar.Exists() {
		return false
	}
	// A view's number is the version of the roster that allows it. Until that roster has come,
	// an earlier one could still arrive and end the view, so the view does not start yet.
	if at := g.avatar.State(); up.Start > g.start.GetView() && up.Start <= a.roster {
		g.Start(up.Start, g.avatar)
		g.start = &pb.GSCL_ZONE_NOT{View: up.Start, X: uint32(at.X), Y: uint32(at.Y)}
	}
	starts = up.Start != 0 && up.Start == g.View
	g.starting = g.starting || starts
	if up.Input != nil {
		g.Input(now, up.Input)
	}
	if len(up.Command) > 0 && len(up.Command) <= MaxCommand && a.logic.Command != nil {
		a.logic.Command(g.avatar, up.Command)
	}
	return starts
}

// Tick runs the logic, and returns what is to be sent to guests and to the server.
func (a *Actor) Tick(now time.Time) (parcels []*pb.CLCL_HOSTED_DOWN_NOT_Parcel, claims []*pb.CLGS_HOST_CLAIM_REQ) {
	if a.logic.Tick != nil {
		a.logic.Tick(now)
	}
	for player, g := range a.guests {
		parcel := &pb.CLCL_HOSTED_DOWN_NOT_Parcel{Player: player}
		if g.starting {
			parcel.Start, g.starting = g.start, false
		}
		if s := new(pb.GSCL_SNAPSHOT_NOT); g.Snapshot(s, snapshotBytes) {
			parcel.Snapshot = s
		}
		if parcel.Start != nil || parcel.Snapshot != nil {
			parcels = append(parcels, parcel)
		}
	}
	a.Scene.Advance()
	claims, a.claims = a.claims, nil
	return parcels, claims
}
