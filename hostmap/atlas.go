// Package hostmap declares maps that a player's client can host. A game builds one
// [Atlas], and gives it both to its servers and to its Go clients.
//
// An Atlas may be shared once it is declared. An [Actor] does no I/O and reads no
// clock, and belongs to whichever goroutine calls its logic.
package hostmap

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
)

// TickTime is the time from one tick to the next.
const TickTime = mapactor.TickTime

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

// An Atlas is a game's classes, and its hostable maps. A mistake in declaring them panics.
type Atlas mapactor.Atlas

// New returns an atlas whose only class is "avatar". That has the text "name".
func New() *Atlas { return (*Atlas)(mapactor.New()) }

func (a *Atlas) own() *mapactor.Atlas { return (*mapactor.Atlas)(a) }

// Avatars returns the class of players' own entities. Their variables go along through gates.
func (a *Atlas) Avatars() Class { return Class{a.own().Avatars()} }

// Class adds a class.
func (a *Atlas) Class(name string) Class { return Class{a.own().Class(name)} }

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

// Map adds a map. start may be nil.
func (a *Atlas) Map(m Map, start Start) {
	a.own().Map(m, func(actor *mapactor.Actor, saved []byte) (own mapactor.Logic, err error) {
		if start == nil {
			return own, nil
		}
		logic, err := start((*Actor)(actor), saved)
		if own.Tick, own.Save = logic.Tick, logic.Save; logic.Command != nil {
			own.Command = func(avatar *mapactor.Entity, command []byte) { logic.Command((*Entity)(avatar), command) }
		}
		return own, err
	})
}
