// Package mapactor runs a hosted map, on a player's client or on a server. Games see
// their part of it through package hostmap.
//
// An Atlas may be shared once it is declared. An [Actor] does no I/O and reads no
// clock, and belongs to whichever goroutine drives it.
package mapactor

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	tickRate = 20
	// TickTime is the time from one tick to the next.
	TickTime = time.Second / tickRate

	maxGuests = 32
)

type (
	// A Map is as in a server's zone. Its name is its kind of room, and its Capacity is 16
	// by default and 32 at most.
	Map = zonemap.Map
	// A Point is a place on a map: X and Y.
	Point = zonemap.Point
	// A Rect is an area with sides along the axes: X, Y, Width and Height.
	Rect = zonemap.Rect
	// A Gate has a Name and an Area, and leads To a map and a point of Arrival there.
	Gate = zonemap.Gate
	// An Audience is which guests see a variable.
	Audience = zonemap.Audience
)

// The audiences. The host sees every variable.
const (
	Everyone = zonemap.Everyone
	Owner    = zonemap.Owner
	Nobody   = zonemap.Nobody
)

// Logic is what happens on a map. Any function may be nil, and none may wait.
type Logic struct {
	Tick func(now time.Time)
	// Command takes what a guest has sent, unchecked.
	Command func(avatar *Entity, command []byte)
	// Save returns the logic's own part of a checkpoint. Entities are saved without it.
	Save func() []byte
}

// A Start begins a map's logic under each host. The entities of the last checkpoint are
// in place, and saved is its own part, which is empty at first. All of that may come
// from a host that lies. If it fails, the map starts afresh.
type Start func(a *Actor, saved []byte) (Logic, error)

// An Atlas is a game's classes, and its hostable maps. A mistake in declaring them panics.
type Atlas struct {
	classes []*zonemap.Class
	kinds   []*Kind
}

// A Kind is a declared map.
type Kind struct {
	*zonemap.Layout
	atlas *Atlas
	start Start
}

// New returns an atlas whose only class is "avatar". That has the text "name".
func New() *Atlas {
	a := new(Atlas)
	a.Class("avatar").Text("name", Everyone)
	return a
}

// Avatars returns the class of players' own entities. Their variables go along through gates.
func (a *Atlas) Avatars() Class { return Class{a.classes[0]} }

// Class adds a class.
func (a *Atlas) Class(name string) Class {
	if slices.ContainsFunc(a.classes, func(c *zonemap.Class) bool { return c.Name == name }) {
		panic(fmt.Sprintf("hostmap: there are two classes named %q", name))
	}
	a.classes = append(a.classes, zonemap.NewClass(name, len(a.classes)))
	return Class{a.classes[len(a.classes)-1]}
}

// Map adds a map. start may be nil.
func (a *Atlas) Map(m Map, start Start) {
	if m.Capacity = cmp.Or(m.Capacity, maxGuests/2); a.Kind(m.Name) != nil || m.Capacity > maxGuests {
		panic(fmt.Sprintf("hostmap: %q needs a name of its own, and a capacity of at most %d", m.Name, maxGuests))
	}
	a.kinds = append(a.kinds, &Kind{zonemap.Lay(m), a, start})
}

// Kinds returns the maps, in the order of adding. Do not change the slice.
func (a *Atlas) Kinds() []*Kind { return a.kinds }

// Kind returns the map with this name, or nil.
func (a *Atlas) Kind(name string) *Kind {
	if i := slices.IndexFunc(a.kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return a.kinds[i]
	}
	return nil
}

// Check fails if the declarations do not fit together.
func (a *Atlas) Check() error {
	find := func(name string) *zonemap.Layout {
		if k := a.Kind(name); k != nil {
			return k.Layout
		}
		return nil
	}
	for _, k := range a.kinds {
		if err := k.Check(find); err != nil {
			return fmt.Errorf("map %q: %w", k.Name, err)
		}
	}
	// Whatever its budget, a snapshot has the guest's avatar and one more entity.
	for _, c := range a.classes {
		if size := parcelHead + largestRecord(a.classes[0]) + largestRecord(c); size > MaxParcel {
			return fmt.Errorf("class %q: with an avatar it can take %d bytes of a snapshot, which has %d; declare fewer texts", c.Name, size, MaxParcel)
		}
	}
	return nil
}

// These are upper bounds, in bytes: of a parcel without its records, of a record without its values, and of a value.
const parcelHead, recordHead, numberBytes, textBytes = 96, 48, 10, 258

func largestRecord(c *zonemap.Class) int {
	size := recordHead
	for _, v := range c.Variables {
		switch {
		case (c.Wire.Public|c.Wire.Private)&snapshot.Variable(v.Index) == 0: // no guest sees it
		case v.Precision == 0:
			size += textBytes
		default:
			size += numberBytes
		}
	}
	return size
}

// Digest is equal for atlases with the same maps and classes. It does not cover their logic.
func (a *Atlas) Digest() uint64 {
	sum := fnv.New64a()
	for _, k := range a.kinds {
		_, _ = sum.Write(packets.AppendFrame(nil, k.Zone(), 0))
	}
	return sum.Sum64()
}

// Zone returns what a guest needs to know of the map.
func (k *Kind) Zone() *pb.GSCL_ZONE_NOT { return k.Describe(k.atlas.classes, tickRate) }
