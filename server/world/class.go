package world

import (
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
)

// A Writer is who may set a variable.
type Writer uint8

// The writers.
const (
	Authority Writer = iota // the zone's logic, and handlers registered with [Handle]
	Server                  // the entity's home: for an avatar, its player's turns
	Client                  // the owner's client, and the home too
)

// An Audience is which clients see a variable. Every server in the zone does.
type Audience = zonemap.Audience

// The audiences.
const (
	Everyone = zonemap.Everyone
	Owner    = zonemap.Owner
	Nobody   = zonemap.Nobody
)

// A Rule says who writes a variable and who sees it.
type Rule struct {
	Writer   Writer
	Audience Audience
}

// A Class is a sort of entity. It can have 48 variables.
type Class struct {
	shape     *zonemap.Class
	variables []*variable
}

// Class adds a class.
func (w *World) Class(name string) *Class {
	if slices.ContainsFunc(w.classes, func(c *Class) bool { return c.shape.Name == name }) {
		panic(fmt.Sprintf("world: there are two classes named %q", name))
	}
	c := &Class{shape: zonemap.NewClass(name, len(w.classes))}
	w.classes, w.shapes = append(w.classes, c), append(w.shapes, c.shape)
	return c
}

// SetPriority weighs the class against others, which have 1, when not all that
// has changed fits in a snapshot.
func (c *Class) SetPriority(priority float64) {
	if !(priority > 0) {
		panic("world: a priority is above zero")
	}
	c.shape.Wire.Priority = float32(priority)
}

type variable struct {
	Rule
	*zonemap.Variable
	class *Class
}

func (c *Class) variable(name string) *variable {
	if i := slices.IndexFunc(c.variables, func(v *variable) bool { return v.Name == name }); i >= 0 {
		return c.variables[i]
	}
	return nil
}

func (c *Class) declare(name string, precision float64, rule Rule) *variable {
	v := &variable{Rule: rule, class: c, Variable: c.shape.Declare(name, precision, rule.Audience)}
	v.Writable, c.variables = rule.Writer == Client, append(c.variables, v)
	return v
}

func (v *variable) get(e *Entity) snapshot.Value {
	if e.class != v.class {
		panic(fmt.Sprintf("world: %s is a variable of %s, not of %s", v.Name, v.class.shape.Name, e.class.shape.Name))
	}
	return e.wire.Values[v.Index]
}

func (v *variable) set(e *Entity, number float64, text string) {
	value, err := v.Value(number, text)
	if err != nil {
		panic("world: " + err.Error())
	}
	if v.get(e) != value {
		e.set(v, value)
	}
}

// A Number is a variable that holds a number.
type Number struct{ v *variable }

// Number declares a variable whose values are rounded to multiples of precision.
// The coarser that is, the fewer bytes and changes there are to send.
func (c *Class) Number(name string, precision float64, rule Rule) Number {
	if !(precision > 0) {
		panic("world: a precision is above zero")
	}
	return Number{c.declare(name, precision, rule)}
}

// Get returns the value in e. On any server but its writer's, it may be a tick or two old.
func (n Number) Get(e *Entity) float64 { return float64(n.v.get(e).Number) * n.v.Precision }

// Set changes the value in e. It panics if this server is not the variable's writer.
func (n Number) Set(e *Entity, value float64) { n.v.set(e, value, "") }

// A Text is a variable that holds up to 256 bytes of text.
type Text struct{ v *variable }

// Text declares a variable.
func (c *Class) Text(name string, rule Rule) Text { return Text{c.declare(name, 0, rule)} }

// Get is as [Number.Get].
func (t Text) Get(e *Entity) string { return t.v.get(e).Text }

// Set is as [Number.Set].
func (t Text) Set(e *Entity, value string) { t.v.set(e, 0, value) }
