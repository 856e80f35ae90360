package scene

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets"
)

// maxText is the most bytes in a text variable.
const maxText = 256

// A Writer is who may set a variable. The scene's user enforces it.
type Writer uint8

// The writers. On a hosted map the host is the authority, and the only writer.
const (
	Authority Writer = iota
	Server
	Client
)

// An Audience is which clients see a variable.
type Audience uint8

// The audiences.
const (
	Everyone Audience = iota
	Owner
	Nobody
)

// A Variable is a number or a text that each entity of a class has.
type Variable struct {
	Name      string
	Index     int
	Precision float64 // 0 for text
	Writer    Writer
	Audience  Audience
	class     *Class
}

// Value returns a number or a text as it is stored, or a BAD_REQUEST.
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

// Number returns the variable's number in e.
func (v *Variable) Number(e *Entity) float64 { return float64(v.stored(e).Number) * v.Precision }

// Text returns the variable's text in e.
func (v *Variable) Text(e *Entity) string { return v.stored(e).Text }

func (v *Variable) stored(e *Entity) snapshot.Value {
	if e.wire.Class != &v.class.Wire {
		panic(fmt.Sprintf("%s is a variable of %s, not of %s", v.Name, v.class.Name, e.Class().Name))
	}
	return e.wire.Values[v.Index]
}

// Change is Value for a game's own code, so a bad value panics. It also reports whether the value would change e.
func (v *Variable) Change(e *Entity, number float64, text string) (value snapshot.Value, changes bool) {
	value, err := v.Value(number, text)
	if err != nil {
		panic(err.Error())
	}
	return value, v.stored(e) != value && e.Exists()
}

// Set changes the variable in e, whoever its writer is. A bad value panics.
func (v *Variable) Set(e *Entity, number float64, text string) {
	value, _ := v.Change(e, number, text)
	e.Store(v.Index, value)
}
