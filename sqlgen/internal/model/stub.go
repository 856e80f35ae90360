package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/sqlgen/internal/catalog"
)

// A Stub is the struct that calls one routine. Its result is Scalar or Row, or
// nothing if both are nil.
type Stub struct {
	*catalog.Routine
	GoName, Doc string
	Parameters  []*Parameter
	Slots       []Slot
	Scalar      *Type
	Row         *Declared
	rowOrNil    bool
	Errors      []*Error // those that the routine, or one that it names, raises
}

// A Parameter is an input of a routine.
type Parameter struct {
	Name, SQLName      string // empty if unnamed
	label              string // Name, or arg1, arg2, ...
	Field              string
	Type               *Type
	Optional, Variadic bool
	byName             bool // its composites are sent by field name
}

// A Slot is a place in the call: a parameter, or the NULL that a procedure
// wants for an OUT argument.
type Slot struct {
	*Parameter
	Output string
}

// HasOptional reports whether the call's text depends on its arguments.
func (s *Stub) HasOptional() bool {
	return slices.ContainsFunc(s.Parameters, func(p *Parameter) bool { return p.Optional })
}

// OwnsRow reports whether Row is declared for this stub alone.
func (s *Stub) OwnsRow() bool { return s.Row != nil && s.Row.SQL == nil }

func (b *builder) stub(r *catalog.Routine) (*Stub, error) {
	note := parseComment(r.Comment)
	nulls := &marks{b: b, schema: r.Schema, name: r.Name, listed: note.nullable}
	s := &Stub{Routine: r, Doc: note.doc}
	if err := b.addParameters(s, nulls); err != nil {
		return nil, err
	}
	if err := b.addResult(s, nulls); err != nil {
		return nil, err
	}
	nulls.warnOfUnknown(r.Signature())
	return s, b.avoidAmbiguity(s)
}

func (b *builder) addParameters(s *Stub, nulls *marks) error {
	required := len(s.Inputs()) - s.Defaults
	for _, a := range s.Arguments {
		if !a.In {
			if s.Procedure {
				s.Slots = append(s.Slots, Slot{Output: "NULL::" + a.Type})
			}
			continue
		}
		p := &Parameter{Name: a.Name, SQLName: a.SQLName, label: a.Name, Optional: len(s.Parameters) >= required, Variadic: a.Variadic}
		if p.label == "" {
			p.label = fmt.Sprint("arg", len(s.Parameters)+1)
		}
		t, err := b.resolve(a.Type)
		if err != nil {
			return fmt.Errorf("argument %s: %w", p.label, err)
		}
		p.Type = nulls.apply(t, p.label, withoutPrefix(p.label))
		p.byName = p.Type.passableByName(s.Procedure)
		s.Parameters, s.Slots = append(s.Parameters, p), append(s.Slots, Slot{Parameter: p})
	}
	return nil
}

func (b *builder) addResult(s *Stub, nulls *marks) error {
	outputs := s.Outputs()
	switch {
	case s.Result == "void":
		return nil
	case s.Result == "record" && len(outputs) == 0:
		return errors.New("it returns record without naming the columns: give it OUT arguments or RETURNS TABLE")
	case s.Result == "record":
		return b.addOutputs(s, outputs, nulls)
	}
	t, err := b.resolve(s.Result)
	switch {
	case err != nil:
		return fmt.Errorf("result: %w", err)
	case t.underlying().kind == compositeKind:
		s.Row, s.rowOrNil = markedRow(t.underlying().declared, nulls), nulls.has("result")
	case len(outputs) == 1 && outputs[0].Name != "":
		return b.addOutputs(s, outputs, nulls)
	default:
		s.Scalar = nulls.apply(t, "result")
	}
	return nil
}

func (b *builder) addOutputs(s *Stub, outputs []catalog.Argument, nulls *marks) error {
	s.Row = &Declared{}
	for i, a := range outputs {
		if a.Name == "" {
			a.Name = fmt.Sprint("column", i+1)
			a.SQLName = a.Name
		}
		t, err := b.resolve(a.Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", a.Name, err)
		}
		if s.Procedure && b.arrivesInBinary(t) {
			return fmt.Errorf("column %s: CALL cannot cast its %s to text: return it from a function instead", a.Name, a.Type)
		}
		s.Row.Fields = append(s.Row.Fields, &Field{Column: a.Name, quoted: a.SQLName, Type: nulls.apply(t, a.Name, withoutPrefix(a.Name))})
	}
	// "@nullable result" means the whole row, unless a column is named result.
	if !slices.ContainsFunc(outputs, func(a catalog.Argument) bool { return withoutPrefix(a.Name) == "result" }) {
		s.rowOrNil = nulls.has("result")
	}
	return nil
}

// arrivesInBinary reports whether pgx would ask for an uncast column of type t
// in a binary form that the support package does not read.
func (b *builder) arrivesInBinary(t *Type) bool {
	t = t.underlying()
	return t.kind == arrayKind && !t.native() && b.catalog.Types[t.SQL].Schema == "pg_catalog"
}

// markedRow returns the composite's own struct, unless the routine marks more
// of its columns as nullable, as an outer join would.
func markedRow(composite *Declared, nulls *marks) *Declared {
	row, differs := &Declared{}, false
	for _, f := range composite.Fields {
		marked := *f
		marked.Type = nulls.apply(f.Type, f.Column)
		row.Fields, differs = append(row.Fields, &marked), differs || marked.Type != f.Type
	}
	if differs {
		return row
	}
	return composite
}

// avoidAmbiguity makes an argument that has a default required where leaving it out would
// also match another overload.
func (b *builder) avoidAmbiguity(s *Stub) error {
	overloaded := slices.ContainsFunc(b.catalog.Routines, func(r *catalog.Routine) bool { return r != s.Routine && r.SQLName == s.SQLName })
	if !overloaded {
		return nil
	}
	if b.Ambiguous(s.Query()) {
		return errors.New("PostgreSQL cannot tell its calls from those of an overload with defaults")
	}
	for n := len(s.Parameters) - 1; n >= 0 && s.Parameters[n].Optional; n-- {
		if b.Ambiguous(s.query(n)) {
			for _, p := range s.Parameters[:n+1] {
				p.Optional = false
			}
		}
	}
	return nil
}
