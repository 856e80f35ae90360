package hostmap

import "github.com/lamina-mmo/lamina/internal/replica/scene"

// An Entity is a thing on a map. An *Entity is good only until the map changes hosts, but its id lasts as long as the room.
type Entity scene.Entity

func (e *Entity) own() *scene.Entity { return (*scene.Entity)(e) }

// ID returns the entity's id, which no other in its room has had. An avatar's is its player's.
func (e *Entity) ID() uint64 { return e.own().ID() }

// Owner returns the id of the player who owns it, or 0.
func (e *Entity) Owner() int64 { return e.own().Owner() }

// Class returns its class.
func (e *Entity) Class() Class { return Class{e.own().Class()} }

// Exists reports whether it is still on the map. Changing one that is not does nothing.
func (e *Entity) Exists() bool { return e.own().Exists() }

// Position returns where it stands.
func (e *Entity) Position() Point { return e.own().Position() }

// Distance returns how far it is from another entity of its map.
func (e *Entity) Distance(other *Entity) float64 { return e.own().Distance(other.own()) }

// MoveTo puts it at a point within the map, whatever is in the way.
func (e *Entity) MoveTo(p Point) { e.own().MoveTo(p) }

// A Class is a sort of entity. It can have 48 variables.
type Class struct{ own *scene.Class }

// A Number is a variable that holds a number.
type Number struct{ own *scene.Variable }

// Number declares a variable whose values are rounded to multiples of precision.
func (c Class) Number(name string, precision float64, audience Audience) Number {
	return Number{c.own.Number(name, precision, scene.Authority, audience)}
}

// Get returns the value in e.
func (n Number) Get(e *Entity) float64 { return n.own.Number(e.own()) }

// Set changes the value in e.
func (n Number) Set(e *Entity, value float64) { n.own.Set(e.own(), value, "") }

// A Text is a variable that holds up to 256 bytes of text.
type Text struct{ own *scene.Variable }

// Text declares a variable.
func (c Class) Text(name string, audience Audience) Text {
	return Text{c.own.Text(name, scene.Authority, audience)}
}

// Get returns the value in e.
func (t Text) Get(e *Entity) string { return t.own.Text(e.own()) }

// Set changes the value in e.
func (t Text) Set(e *Entity, value string) { t.own.Set(e.own(), 0, value) }
