package zonemap

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets"
)

// maxText is the most bytes in a text variable.
const maxText = 256

// An Audience is which clients see a variable.
type Audience uint8

// The audiences.
const (
	Everyone Audience = iota
	Owner
	Nobody
)

// A Class is a sort of entity.
type Class struct {
	Name      string
	Variables []*Variable
	Wire      snapshot.Class
}

// A Variable is a number or a text that each entity of a class has.
type Variable struct {
	Name      string
	Index     int
	Precision float64 // 0 for text
	Writable  bool    // by the owner's client
}

// NewClass returns a class with no variables.
func NewClass(name string, index int) *Class {
	return &Class{Name: name, Wire: snapshot.Class{Index: index, Priority: 1}}
}

// Declare adds a variable. A mistake panics.
func (c *Class) Declare(name string, precision float64, audience Audience) *Variable {
	if slices.ContainsFunc(c.Variables, func(v *Variable) bool { return v.Name == name }) || len(c.Variables) == snapshot.MaxVariables {
		panic(fmt.Sprintf("class %q has a variable %q already, or %d in all", c.Name, name, snapshot.MaxVariables))
	}
	v := &Variable{Name: name, Index: len(c.Variables), Precision: precision}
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

// Schema is equal for two classes whose values mean the same.
func (c *Class) Schema() uint64 {
	sum := fnv.New64a()
	for _, v := range c.Variables {
		_, _ = fmt.Fprintln(sum, v.Name, v.Precision)
	}
	return sum.Sum64()
}

// Value returns a number or a text as it is kept, or a BAD_REQUEST.
func (v *Variable) Value(number float64, text string) (snapshot.Value, error) {
	switch {
	case v.Precision != 0 && (text != "" || !(math.Abs(number/v.Precision) <= 1<<53)):
		return snapshot.Value{}, packets.Errorf(packets.BadRequest, "%s is a number, of at most 2^53 steps", v.Name)
	case v.Precision != 0:
		return snapshot.Value{Number: snapshot.Steps(number, v.Precision)}, nil
	case number != 0 || len(text) > maxText || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return snapshot.Value{}, packets.Errorf(packets.BadRequest, "%s is text of at most %d bytes, with no control characters", v.Name, maxText)
	}
	return snapshot.Value{Text: text}, nil
}
