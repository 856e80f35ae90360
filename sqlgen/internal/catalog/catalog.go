// Package catalog reads a database's routines and types. What it returns is
// plain data, in an order that does not depend on how the schema was made.
// It holds no state, and runs on its caller's goroutine.
package catalog

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A Catalog is every routine and type outside the system's own.
type Catalog struct {
	Routines []*Routine
	// Types has every type, the system's too, by its SQL name.
	Types map[string]*Type
	// HasFramework says that Lamina's migrations made the schema lamina.
	HasFramework bool
}

// A Routine is a function or a procedure that no extension owns.
type Routine struct {
	Schema, Name  string
	SQLName       string // qualified and quoted
	Comment, Body string
	Procedure     bool
	ReadOnly      bool
	Set           bool
	Result        string
	Arguments     []Argument
	Defaults      int // how many of the last inputs have a default
}

// An Argument is an input or an output of a routine, or both.
type Argument struct {
	Name, SQLName     string // empty if unnamed
	Type              string
	In, Out, Variadic bool
}

// A Kind is pg_type.typtype.
type Kind string

// The kinds of type. An array is a Base with an Element.
const (
	Base       Kind = "b"
	Composite  Kind = "c"
	Domain     Kind = "d"
	Enum       Kind = "e"
	Pseudo     Kind = "p"
	Range      Kind = "r"
	Multirange Kind = "m"
)

// A Type is a SQL type.
type Type struct {
	Schema, Name, SQLName string
	Comment               string
	Kind                  Kind
	// Element is what an array, domain, range or multirange is made of.
	Element   string
	Delimiter string // between the elements of an array of this type
	Labels    []string
	Fields    []Field
}

// A Field is a column of a table or of a composite type.
type Field struct {
	Name, SQLName, Type, Comment string
	Nullable                     bool // a column of a table or view, without NOT NULL
}

//go:embed catalog.sql
var query string

// Read reads the catalog in one snapshot. It changes the connection's search path.
func Read(ctx context.Context, conn *pgx.Conn) (*Catalog, error) {
	// With this path, format_type qualifies every name that needs it.
	if _, err := conn.Exec(ctx, `SET search_path = pg_catalog; SET jit = off`); err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	var c Catalog
	if err := conn.QueryRow(ctx, query).Scan(&c); err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	slices.SortFunc(c.Routines, func(a, b *Routine) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Signature(), b.Signature()))
	})
	return &c, nil
}

// Inputs returns the arguments that a caller passes.
func (r *Routine) Inputs() []Argument {
	return slices.DeleteFunc(slices.Clone(r.Arguments), func(a Argument) bool { return !a.In })
}

// Outputs returns the OUT, INOUT and TABLE arguments.
func (r *Routine) Outputs() []Argument {
	return slices.DeleteFunc(slices.Clone(r.Arguments), func(a Argument) bool { return !a.Out })
}

// Signature returns the name and the input types, which identify the routine.
func (r *Routine) Signature() string {
	var types []string
	for _, a := range r.Inputs() {
		types = append(types, a.Type)
	}
	return r.SQLName + "(" + strings.Join(types, ", ") + ")"
}
