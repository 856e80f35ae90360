package world

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/snapshot"
	"github.com/lamina-mmo/lamina/packets"
)

// maxText is the most bytes in a text variable.
const maxText = 256

// A Writer is who may set a variable.
type Writer uint8

// The writers.
const (
	Authority Writer = iota // the zone's logic, and handlers registered with [Handle]
	Server                  // the entity's home: for an avatar, its player's turns
	Client                  // the owner's client, and the home too
)

// An Audience is which clients see a variable. Every server in the zone does.
type Audience uint8

// The audiences.
const (
	Everyone Audience = iota
	Owner
	Nobody
)

// A Rule says who writes a variable and who sees it.
type Rule struct {
	Writer   Writer
	Audience Audience
}

// A Class is a sort of entity. It can have 48 variables.
type Class struct {
	name      string
	variables []*variable
	wire      snapshot.Class
}

// Class adds a class.
func (w *World) Class(name string) *Class {
	if slices.ContainsFunc(w.classes, func(c *Class) bool { return c.name == name }) {
		panic(fmt.Sprintf("world: there are two classes named %q", name))
	}
	c := &Class{name: name, wire: snapshot.Class{Index: len(w.classes), Priority: 1}}
	w.classes = append(w.classes, c)
	return c
}

// SetPriority weighs the class against others, which have 1, when not all that
// has changed fits in a snapshot.
func (c *Class) SetPriority(priority float64) {
	if !(priority > 0) {
		panic("world: a priority is above zero")
	}
	c.wire.Priority = float32(priority)
}

type variable struct {
	Rule
	class     *Class
	name      string
	index     int
	precision float64 // 0 for text
}

func (c *Class) variable(name string) *variable {
	if i := slices.IndexFunc(c.variables, func(v *variable) bool { return v.name == name }); i >= 0 {
		return c.variables[i]
	}
	return nil
}

func (c *Class) declare(name string, precision float64, rule Rule) *variable {
	if c.variable(name) != nil || len(c.variables) == snapshot.MaxVariables {
		panic(fmt.Sprintf("world: class %q has a variable %q already, or %d in all", c.name, name, snapshot.MaxVariables))
	}
	v := &variable{Rule: rule, class: c, name: name, index: len(c.variables), precision: precision}
	c.variables = append(c.variables, v)
	c.wire.Variables++
	bit := snapshot.Variable(v.index)
	if precision == 0 {
		c.wire.Texts |= bit
	}
	switch rule.Audience {
	case Everyone:
		c.wire.Public |= bit
	case Owner:
		c.wire.Private |= bit
	}
	return v
}

// value returns a number or a text as it is kept, or a BAD_REQUEST.
func (v *variable) value(number float64, text string) (snapshot.Value, error) {
	switch {
	case v.precision != 0 && (text != "" || !(math.Abs(number/v.precision) <= 1<<53)):
		return snapshot.Value{}, packets.Errorf(packets.BadRequest, "%s is a number, of at most 2^53 steps", v.name)
	case v.precision != 0:
		return snapshot.Value{Number: snapshot.Steps(number, v.precision)}, nil
	case number != 0 || len(text) > maxText || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return snapshot.Value{}, packets.Errorf(packets.BadRequest, "%s is text of at most %d bytes, with no control characters", v.name, maxText)
	}
	return snapshot.Value{Text: text}, nil
}

func (v *variable) get(e *Entity) snapshot.Value {
	if e.class != v.class {
		panic(fmt.Sprintf("world: %s is a variable of %s, not of %s", v.name, v.class.name, e.class.name))
	}
	return e.wire.Values[v.index]
}

func (v *variable) set(e *Entity, number float64, text string) {
	value, err := v.value(number, text)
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
func (n Number) Get(e *Entity) float64 { return float64(n.v.get(e).Number) * n.v.precision }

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
