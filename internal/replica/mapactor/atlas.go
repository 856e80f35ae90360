// Package mapactor runs a hosted map, on a player's client or on a server. It owns the map's
// guests and its checkpoints, and keeps its entities in a [scene.Scene]. Games see their part
// of it through package hostmap.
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

	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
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
	// Logic is as hostmap.Logic, which documents it.
	Logic struct {
		Tick    func(now time.Time)
		Command func(avatar *scene.Entity, command []byte)
		Save    func() []byte
	}
	// A Start is as hostmap.Start, but is never nil.
	Start func(a *Actor, saved []byte) (Logic, error)
)

// An Atlas is a game's classes, and its hostable maps. It exports no field, because games would see that field in hostmap.Atlas.
type Atlas struct {
	classes scene.Classes
	kinds   []*Kind
}

// A Kind is a declared map.
type Kind struct {
	*scene.Layout
	atlas *Atlas
	start Start
}

// New returns an atlas whose only class is "avatar". That has the text "name".
func New() *Atlas {
	a := new(Atlas)
	a.classes.Add("avatar").Text("name", scene.Authority, scene.Everyone)
	return a
}

// Classes returns the classes, to add to.
func (a *Atlas) Classes() *scene.Classes { return &a.classes }

// Map adds a map. A mistake panics.
func (a *Atlas) Map(m scene.Map, start Start) {
	m.Capacity = cmp.Or(m.Capacity, maxGuests/2)
	if a.Kind(m.Name) != nil || m.Capacity > maxGuests {
		panic(fmt.Sprintf("hostmap: %q needs a name of its own, and a capacity of at most %d", m.Name, maxGuests))
	}
	m.ViewLimit = cmp.Or(m.ViewLimit, maxGuests+maxSpawned) // A hosted map is small enough to see whole.
	a.kinds = append(a.kinds, &Kind{scene.Lay(m), a, start})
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
	var layouts []*scene.Layout
	for _, k := range a.kinds {
		layouts = append(layouts, k.Layout)
	}
	if err := scene.Check(layouts); err != nil {
		return fmt.Errorf("map %w", err)
	}
	// Whatever its budget, a snapshot has the guest's avatar and one more entity.
	for _, c := range a.classes {
		if size := parcelHead + largestRecord(a.classes.Avatars()) + largestRecord(c); size > MaxParcel {
			return fmt.Errorf("class %q: with an avatar it can take %d bytes of a snapshot, which has %d; declare fewer texts", c.Name, size, MaxParcel)
		}
	}
	return nil
}

// These are upper bounds, in bytes: of a parcel without its records, of a record without its values, and of a value.
const parcelHead, recordHead, numberBytes, textBytes = 96, 48, 10, 258

func largestRecord(c *scene.Class) int {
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
