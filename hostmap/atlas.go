// Package hostmap declares maps that a player's client can host, and is what their logic
// works with. A game builds one [Atlas], and gives it both to its servers and to its Go clients.
//
// An Atlas may be shared once it is declared. An [Actor] does no I/O and reads no
// clock, and belongs to whichever goroutine calls its logic.
package hostmap

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
)

// TickTime is the time from one tick to the next.
const TickTime = mapactor.TickTime

type (
	// A Map is as in a server's zone. Its name is its kind of room, and its Capacity is 16
	// by default and 32 at most.
	Map = scene.Map
	// A Point is a place on a map: X and Y.
	Point = scene.Point
	// A Rect is an area with sides along the axes: X, Y, Width and Height.
	Rect = terrain.Rect
	// A Gate has a Name and an Area, and leads To a map and a point of Arrival there.
	Gate = scene.Gate
	// An Audience is which guests see a variable.
	Audience = scene.Audience
)

// The audiences. The host sees every variable.
const (
	Everyone = scene.Everyone
	Owner    = scene.Owner
	Nobody   = scene.Nobody
)

// An Atlas is a game's classes, and its hostable maps. A mistake in declaring them panics.
type Atlas mapactor.Atlas

// New returns an atlas whose only class is "avatar". That has the text "name".
func New() *Atlas { return (*Atlas)(mapactor.New()) }

func (a *Atlas) own() *mapactor.Atlas { return (*mapactor.Atlas)(a) }

// Avatars returns the class of players' own entities. Their variables go along through gates.
func (a *Atlas) Avatars() Class { return Class{a.own().Classes().Avatars()} }

// Class adds a class.
func (a *Atlas) Class(name string) Class { return Class{a.own().Classes().Add(name)} }

// Logic is what happens on a map. Any function may be nil, and none may wait.
type Logic struct {
	Tick func(now time.Time)
	// Command takes what a guest has sent, unchecked.
	Command func(avatar *Entity, command []byte)
	// Save returns the logic's own part of a checkpoint. Entities are saved without it.
	Save func() []byte
}

// A Start begins a map's logic, each time that the map gets a new host. The entities of the last
// checkpoint are in place, and saved is what [Logic.Save] returned for it, or empty at first. All
// of that may come from a host that lies. If the Start fails, the map starts afresh.
type Start func(a *Actor, saved []byte) (Logic, error)

// Map adds a map. start may be nil.
func (a *Atlas) Map(m Map, start Start) {
	a.own().Map(m, func(actor *mapactor.Actor, saved []byte) (own mapactor.Logic, err error) {
		if start == nil {
			return own, nil
		}
		logic, err := start(&Actor{actor}, saved)
		own.Tick, own.Save = logic.Tick, logic.Save
		if logic.Command != nil {
			own.Command = func(avatar *scene.Entity, command []byte) { logic.Command((*Entity)(avatar), command) }
		}
		return own, err
	})
}
