package world

import (
	"github.com/lamina-mmo/lamina/internal/replica/scene"
)

// A Writer is who may set a variable.
type Writer = scene.Writer

// The writers.
const (
	Authority = scene.Authority // the zone's logic, and handlers registered with [Handle]
	Server    = scene.Server    // the entity's home: for an avatar, its player's turns
	Client    = scene.Client    // the owner's client, and the home too
)

// An Audience is which clients see a variable. Every server in the zone does.
type Audience = scene.Audience

// The audiences.
const (
	Everyone = scene.Everyone
	Owner    = scene.Owner
	Nobody   = scene.Nobody
)

// A Rule says who writes a variable and who sees it.
type Rule struct {
	Writer   Writer
	Audience Audience
}

// A Class is a sort of entity. It can have 48 variables.
type Class struct{ shape *scene.Class }

// Class adds a class.
func (w *World) Class(name string) *Class {
	c := &Class{w.shapes.Add(name)}
	w.classes = append(w.classes, c)
	return c
}

// SetPriority weighs the class against others, which have 1, when not all that has changed fits in a
// snapshot, or not all entities fit in a view. With 2, an entity counts as half as far away. Call it before anything is spawned.
func (c *Class) SetPriority(priority float64) {
	if !(priority > 0) {
		panic("world: a priority is above zero")
	}
	c.shape.Wire.Priority = float32(priority)
}

// A Number is a variable that holds a number.
type Number struct{ v *scene.Variable }

// Number declares a variable whose values are rounded to multiples of precision.
// The coarser that is, the fewer bytes and changes there are to send.
func (c *Class) Number(name string, precision float64, rule Rule) Number {
	return Number{c.shape.Number(name, precision, rule.Writer, rule.Audience)}
}

// Get returns the value in e. On any server but its writer's, it may be a tick or two old.
func (n Number) Get(e *Entity) float64 { return n.v.Number(&e.body) }

// Set changes the value in e. It panics if this server is not the variable's writer.
func (n Number) Set(e *Entity, value float64) { e.set(n.v, value, "") }

// Facing declares the variable "facing": the direction that an entity faces, in radians from the X axis towards the Y axis, in 256 steps.
// An avatar's client sets it, and so does [Entity.Follow]. Its writer is [Server].
func (c *Class) Facing() Number { return Number{c.shape.AddFacing()} }

// Speed declares the variable "speed": the fastest that an entity may move in a second. It starts as the Speed of the map on which the entity is
// made. An avatar's moves are checked against it, and [Entity.Follow] moves by it. The writer is [Authority] or [Server].
func (c *Class) Speed(writer Writer) Number { return Number{c.shape.AddSpeed(writer)} }

// A Text is a variable that holds up to 256 bytes of text.
type Text struct{ v *scene.Variable }

// Text declares a variable.
func (c *Class) Text(name string, rule Rule) Text {
	return Text{c.shape.Text(name, rule.Writer, rule.Audience)}
}

// Get is as [Number.Get].
func (t Text) Get(e *Entity) string { return t.v.Text(&e.body) }

// Set is as [Number.Set].
func (t Text) Set(e *Entity, value string) { e.set(t.v, 0, value) }
