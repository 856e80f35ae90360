package mapactor

import (
	"fmt"
	"math"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
)

// A Class is a sort of entity. It can have 48 variables.
type Class struct{ shape *zonemap.Class }

// An Entity is a thing on a map. It lasts for one host's term; its id lasts for the room.
type Entity struct {
	actor *Actor
	wire  *snapshot.Entity
}

// ID returns the entity's id, which no other in its room has had. An avatar's is its player's.
func (e *Entity) ID() uint64 { return e.wire.ID }

// Owner returns the id of the player who owns it, or 0.
func (e *Entity) Owner() int64 { return e.wire.Owner }

// Class returns its class.
func (e *Entity) Class() Class { return Class{e.actor.kind.atlas.classes[e.wire.Class.Index]} }

// Exists reports whether it is still on the map. Changing one that is not does nothing.
func (e *Entity) Exists() bool { return e.wire.Listed() }

// Position returns where it stands.
func (e *Entity) Position() Point { return e.actor.kind.Point(e.wire.X, e.wire.Y) }

// Distance returns how far it is from another entity of its map.
func (e *Entity) Distance(other *Entity) float64 {
	return math.Sqrt(float64(e.wire.Distance2(other.wire.X, other.wire.Y))) * e.actor.kind.Precision
}

// MoveTo puts it at a point within the map, whatever is in the way.
func (e *Entity) MoveTo(p Point) {
	a := e.actor
	a.source.Move(e.wire, a.kind.Steps(p.X), a.kind.Steps(p.Y))
	if g := a.guests[e.Owner()]; g != nil && g.avatar == e {
		g.Correct()
	}
}

type variable struct {
	*zonemap.Variable
	class Class
}

func (v variable) get(e *Entity) snapshot.Value {
	if e.Class() != v.class {
		panic(fmt.Sprintf("hostmap: %s is a variable of %s, not of %s", v.Name, v.class.shape.Name, e.Class().shape.Name))
	}
	return e.wire.Values[v.Index]
}

func (v variable) set(e *Entity, number float64, text string) {
	value, err := v.Value(number, text)
	if err != nil {
		panic("hostmap: " + err.Error())
	}
	if v.get(e) != value && e.Exists() {
		e.actor.source.Set(e.wire, v.Index, value)
	}
}

// A Number is a variable that holds a number.
type Number struct{ v variable }

// Number declares a variable whose values are rounded to multiples of precision.
func (c Class) Number(name string, precision float64, audience Audience) Number {
	if !(precision > 0) {
		panic("hostmap: a precision is above zero")
	}
	return Number{variable{c.shape.Declare(name, precision, audience), c}}
}

// Get returns the value in e.
func (n Number) Get(e *Entity) float64 { return float64(n.v.get(e).Number) * n.v.Precision }

// Set changes the value in e.
func (n Number) Set(e *Entity, value float64) { n.v.set(e, value, "") }

// A Text is a variable that holds up to 256 bytes of text.
type Text struct{ v variable }

// Text declares a variable.
func (c Class) Text(name string, audience Audience) Text {
	return Text{variable{c.shape.Declare(name, 0, audience), c}}
}

// Get returns the value in e.
func (t Text) Get(e *Entity) string { return t.v.get(e).Text }

// Set changes the value in e.
func (t Text) Set(e *Entity, value string) { t.v.set(e, 0, value) }
