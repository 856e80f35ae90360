package mapactor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	snapshotBytes = 1000
	// MaxParcel is the most bytes for one guest at one tick. It is for the framework.
	MaxParcel = 2048
	// MaxCommand is the most bytes in a guest's command.
	MaxCommand = 512
)

// A Driver is the side of an Actor that its host works. It is for the framework.
type Driver struct{ a *Actor }

// A guest is a player on the map. While it is parked its avatar does not exist.
type guest struct {
	zonemap.Viewer
	seat     uint32
	avatar   *Entity
	start    *pb.GSCL_ZONE_NOT // of its latest view
	starting bool              // it has asked for that since the last tick
}

// Run starts the map from a checkpoint, under the roster's term.
func (k *Kind) Run(from Checkpoint, roster *pb.GSCL_HOST_ROSTER_NOT, seed uint64) (d Driver, err error) {
	a := &Actor{
		kind: k, term: roster.GetTerm(), serial: roster.GetSerial(), random: rand.New(rand.NewPCG(seed, 0)),
		source:  snapshot.NewSource(k.Format(k.atlas.classes), k.Steps(k.Sight)),
		spawned: map[uint64]*Entity{}, guests: map[int64]*guest{},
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
	if k.start != nil {
		a.logic, err = k.start(a, from.saved.GetLogic())
	}
	return Driver{a}, err
}

// Roster returns the version of the latest roster.
func (d Driver) Roster() uint32 { return d.a.roster }

// Seat brings the avatars in line with a roster, unless a later one has come.
func (d Driver) Seat(roster *pb.GSCL_HOST_ROSTER_NOT) {
	if roster.Version > d.a.roster {
		d.a.seat(roster, Checkpoint{})
	}
}

func (a *Actor) seat(roster *pb.GSCL_HOST_ROSTER_NOT, from Checkpoint) {
	a.roster = roster.GetVersion()
	for player, g := range a.guests {
		if !slices.ContainsFunc(roster.Guests, func(listed *pb.GSCL_HOST_ROSTER_NOT_Guest) bool {
			return listed.Player == player && listed.Seat == g.seat
		}) {
			a.source.Remove(g.avatar.wire)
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
			g.avatar = a.add(g.avatar.wire.State)
		}
		if listed.Parked {
			a.source.Remove(g.avatar.wire)
			g.View = 0
		}
	}
}

// Hear takes a packet from the guest that it names, and reports whether it has asked for its present view.
func (d Driver) Hear(now time.Time, up *pb.CLCL_HOSTED_UP_NOT) (starts bool) {
	a := d.a
	g := a.guests[up.Player]
	if g == nil || up.Term != a.term || !g.avatar.Exists() {
		return false
	}
	// A view's number is the version of the roster that allows it. An earlier roster could still undo it.
	if at := g.avatar.wire; up.Start > g.start.GetView() && up.Start <= a.roster {
		g.Start(up.Start, at)
		g.start = &pb.GSCL_ZONE_NOT{View: up.Start, X: uint32(at.X), Y: uint32(at.Y)}
	}
	if starts = up.Start != 0 && up.Start == g.View; starts {
		g.starting = true
	}
	if up.Input != nil {
		g.Input(now, a.kind.Layout, a.source, up.Input)
	}
	if len(up.Command) > 0 && len(up.Command) <= MaxCommand && a.logic.Command != nil {
		a.logic.Command(g.avatar, up.Command)
	}
	return starts
}

// Tick runs the logic, and returns what is to be sent to guests and to the server.
func (d Driver) Tick(now time.Time) (parcels []*pb.CLCL_HOSTED_DOWN_NOT_Parcel, claims []*pb.CLGS_HOST_CLAIM_REQ) {
	a := d.a
	if a.logic.Tick != nil {
		a.logic.Tick(now)
	}
	for player, g := range a.guests {
		parcel := &pb.CLCL_HOSTED_DOWN_NOT_Parcel{Player: player}
		if g.starting {
			parcel.Start, g.starting = g.start, false
		}
		if s := new(pb.GSCL_SNAPSHOT_NOT); g.Snapshot(a.source, s, snapshotBytes) {
			parcel.Snapshot = s
		}
		if parcel.Start != nil || parcel.Snapshot != nil {
			parcels = append(parcels, parcel)
		}
	}
	a.source.Advance()
	claims, a.claims = a.claims, nil
	return parcels, claims
}
