package scene

import (
	"fmt"
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
)

// Classes are a game's classes, by index. A mistake in declaring them panics.
type Classes []*Class

// Add declares a class with no variables.
func (cs *Classes) Add(name string) *Class {
	if slices.ContainsFunc(*cs, func(c *Class) bool { return c.Name == name }) {
		panic(fmt.Sprintf("there are two classes named %q", name))
	}
	c := &Class{Name: name, Wire: snapshot.Class{Index: len(*cs), Priority: 1}}
	*cs = append(*cs, c)
	return c
}

// Avatars returns the class of players' own entities, which is the first that was added.
func (cs Classes) Avatars() *Class { return cs[0] }

// A Class is a sort of entity.
type Class struct {
	Name      string
	Variables []*Variable
	Wire      snapshot.Class
	// Facing and Speed are among the variables, or nil if the class has none.
	Facing, Speed *Variable
}

// Number declares a variable whose values are rounded to multiples of precision.
func (c *Class) Number(name string, precision float64, writer Writer, audience Audience) *Variable {
	if !(precision > 0) {
		panic(fmt.Sprintf("the precision of %q must be above zero", name))
	}
	return c.declare(name, precision, writer, audience)
}

// facingSteps is how many directions an entity can face.
const facingSteps = 256

// AddFacing declares the variable "facing", in radians.
func (c *Class) AddFacing() *Variable {
	c.Facing = c.Number("facing", 2*math.Pi/facingSteps, Server, Everyone)
	return c.Facing
}

// AddSpeed declares the variable "speed", in units a second.
func (c *Class) AddSpeed(writer Writer) *Variable {
	if writer == Client {
		panic("a client cannot be the writer of a speed")
	}
	c.Speed = c.Number("speed", 1.0/64, writer, Everyone)
	return c.Speed
}

// Text declares a variable that holds text.
func (c *Class) Text(name string, writer Writer, audience Audience) *Variable {
	return c.declare(name, 0, writer, audience)
}

func (c *Class) declare(name string, precision float64, writer Writer, audience Audience) *Variable {
	if c.Variable(name) != nil || len(c.Variables) == snapshot.MaxVariables {
		panic(fmt.Sprintf("class %q has a variable %q already, or %d in all", c.Name, name, snapshot.MaxVariables))
	}
	v := &Variable{Name: name, Index: len(c.Variables), Precision: precision, Writer: writer, Audience: audience, class: c}
	c.Variables = append(c.Variables, v)
	c.Wire.Variables++
	bit := snapshot.Variable(v.Index)
	if precision == 0 {
		c.Wire.Texts |= bit
	}
	switch audience {
	case Everyone:
		c.Wire.Public |= bit
	case Owner:
		c.Wire.Private |= bit
	}
	return v
}

// Variable returns the variable with this name, or nil.
func (c *Class) Variable(name string) *Variable {
	if i := slices.IndexFunc(c.Variables, func(v *Variable) bool { return v.Name == name }); i >= 0 {
		return c.Variables[i]
	}
	return nil
}
