package model

import (
	"fmt"
	"strings"
)

// Go returns the Go type.
func (t *Type) Go() string {
	switch t.kind {
	case builtinKind:
		return t.builtin.goType
	case enumKind, compositeKind:
		return t.declared.Name
	case arrayKind:
		return "[]" + t.element.Go()
	case multirangeKind:
		return "pgtype.Multirange[" + t.element.Go() + "]"
	case rangeKind:
		return "pgtype.Range[" + t.element.Go() + "]"
	case nullableKind:
		return "*" + t.element.Go()
	default:
		return t.element.Go()
	}
}

// Codec returns the support package's codec for t, as a Go expression.
func (t *Type) Codec() string {
	switch t.kind {
	case builtinKind:
		return "support." + t.builtin.codec
	case enumKind:
		return "support.TextOf[" + t.Go() + "]()"
	case compositeKind:
		return "support.CompositeOf((*" + t.Go() + ").fields)"
	case rangeKind:
		return "support.RangeOf(" + t.element.Codec() + ")"
	case multirangeKind:
		return "support.MultirangeOf(" + t.element.Codec() + ")"
	case nullableKind:
		return "support.Nullable(" + t.element.Codec() + ")"
	case arrayKind:
		if t.native() {
			return "support.ArrayOf(" + t.element.Codec() + ")"
		}
		return "support.ViaText(support.ArrayOf(" + t.element.elementCodec() + "))"
	default:
		return t.element.Codec()
	}
}

// elementCodec is Codec for an element of an array.
func (t *Type) elementCodec() string {
	switch {
	case t.Nullable():
		return "support.Nullable(" + t.element.elementCodec() + ")"
	case t.native() && t.underlying().lacksArray():
		return "support.ViaText(" + t.Codec() + ")"
	default:
		return t.Codec()
	}
}

// native reports whether pgx knows a result column of type t. PostgreSQL
// reports a column of a domain as its base type, but not an array of one.
func (t *Type) native() bool {
	t = t.underlying()
	switch t.kind {
	case builtinKind:
		return t.builtin.known
	case arrayKind:
		element := t.element.notNull()
		return element.kind == builtinKind && element.builtin.known && !element.lacksArray()
	default:
		return false
	}
}

// lacksArray reports whether pgx has no type for an array of t: a multirange,
// or an array that is an element by way of a domain.
func (t *Type) lacksArray() bool {
	return t.kind == arrayKind || strings.HasPrefix(t.builtin.goType, "pgtype.Multirange")
}

func (t *Type) notNull() *Type {
	if t.Nullable() {
		return t.element
	}
	return t
}

// selected returns expr, which has type t, with a cast to text if pgx cannot read that type.
func (t *Type) selected(expr string) string {
	if t.native() {
		return expr
	}
	return expr + "::text"
}

// passableByName reports whether an argument of type t can go through
// json_populate_record without loss. That function cannot tell a JSON null from
// NULL, nor an array of arrays from one of two dimensions, and CALL allows no
// subquery to apply it to the elements of an array.
func (t *Type) passableByName(procedure bool) bool {
	lossy := func(inner *Type) bool {
		return inner.builtin.codec == "JSON" || inner.kind == arrayKind && inner.element.underlying().kind == arrayKind
	}
	isList := t.kind == arrayKind && t.element.kind == compositeKind && !procedure
	return (t.notNull().kind == compositeKind || isList) && !t.contains(lossy)
}

// Placeholder returns the parameter's place in the call, with ? for its number.
func (p *Parameter) Placeholder() string {
	expr := "?::" + p.Type.SQL
	switch {
	case p.byName && p.Type.kind == arrayKind:
		expr = fmt.Sprintf("ARRAY(SELECT json_populate_record(NULL::%s, e) FROM json_array_elements(?) AS e)", p.Type.element.SQL)
	case p.byName:
		expr = fmt.Sprintf("json_populate_record(NULL::%s, ?)", p.Type.SQL)
	}
	if p.Variadic {
		return "VARIADIC " + expr
	}
	return expr
}

// Value returns the Go expression that is sent for the parameter of stub c.
func (p *Parameter) Value() string {
	value := "c." + p.Field
	if p.Optional {
		value = "*" + value
	}
	switch t := p.Type; {
	case p.byName:
		return fmt.Sprintf("support.AsJSON(%q, %s, %s)", p.label, value, t.Codec())
	case t.notNull().builtin.plain:
		return value
	case t.builtin.goType == "[]byte", t.kind == arrayKind && t.element.builtin.plain:
		return "support.OrEmpty(" + value + ")"
	default:
		return fmt.Sprintf("support.AsText(%q, %s, %s)", p.label, value, t.Codec())
	}
}

// Before returns the query up to its first argument.
func (s *Stub) Before() string {
	switch {
	case s.Procedure:
		return "CALL " + s.SQLName + "("
	case s.Row == nil:
		return "SELECT " + s.SQLName + "("
	}
	columns := make([]string, len(s.Row.Fields))
	for i, f := range s.Row.Fields {
		columns[i] = f.Type.selected(f.quoted)
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + s.SQLName + "("
}

// After returns the query from the end of its last argument.
func (s *Stub) After() string {
	if s.Scalar != nil {
		return s.Scalar.selected(")")
	}
	return ")"
}

// Query returns the call with every argument.
func (s *Stub) Query() string { return s.query(len(s.Parameters)) }

// query returns the call with only the first n parameters.
func (s *Stub) query(n int) string {
	var parts []string
	number := 0
	for _, slot := range s.Slots {
		switch {
		case slot.Parameter == nil:
			parts = append(parts, slot.Output)
		case number < n:
			number++
			parts = append(parts, strings.Replace(slot.Placeholder(), "?", fmt.Sprint("$", number), 1))
		}
	}
	return s.Before() + strings.Join(parts, ", ") + s.After()
}

// Returns returns the Go type of the result.
func (s *Stub) Returns() string {
	var one string
	switch {
	case s.Scalar != nil:
		one = s.Scalar.Go()
	case s.Row == nil:
		return "struct{}"
	case s.rowOrNil:
		one = "*" + s.Row.Name
	default:
		one = s.Row.Name
	}
	if s.Set {
		return "[]" + one
	}
	return one
}

// Scanner returns the Go expression that reads the result of stub c from rows.
func (s *Stub) Scanner() string {
	var read string
	switch {
	case s.Scalar != nil:
		read = "support.ReadValue(" + s.Scalar.Codec() + ")"
	case s.Row == nil:
		return "support.ScanNothing(rows, declaredErrors)"
	case s.rowOrNil:
		read = "support.ReadRowOrNil((*" + s.Row.Name + ").fields)"
	default:
		read = "support.ReadRow((*" + s.Row.Name + ").fields)"
	}
	if s.Set {
		return "support.ScanAll(c, rows, declaredErrors, " + read + ")"
	}
	return "support.ScanOne(c, rows, declaredErrors, " + read + ")"
}
