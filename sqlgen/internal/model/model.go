// Package model decides what the stubs of a catalog look like: their Go names,
// their types, their SQL and their errors. It touches no database and no file, and
// keeps no state between calls, so any goroutine may call it.
package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/sqlgen/internal/catalog"
	"github.com/lamina-mmo/lamina/sqlgen/internal/existing"
)

// A Package is all that is generated.
type Package struct {
	Stubs    []*Stub
	Types    []*Declared
	Errors   []*Error
	Warnings []string
}

// Options are the user's choices, and a way to ask the database about a query.
type Options struct {
	Schemas  []string // empty for all
	Nullable []string // patterns of OWNER.NAME
	// Existing is the names that the package has already.
	Existing existing.Package
	// Ambiguous reports whether PostgreSQL cannot tell which overload a query calls.
	Ambiguous func(query string) bool
}

type builder struct {
	Options
	Package
	catalog  *catalog.Catalog
	declared map[string]*Declared // by SQL name
	matched  map[string]bool      // the Nullable patterns that named something
}

// Build models the stubs of c.
func Build(c *catalog.Catalog, options Options) (*Package, error) {
	b := &builder{Options: options, catalog: c, declared: map[string]*Declared{}, matched: map[string]bool{}}
	for _, schema := range b.Schemas {
		if !slices.ContainsFunc(c.Routines, func(r *catalog.Routine) bool { return r.Schema == schema }) {
			return nil, fmt.Errorf("--schema %s: no schema of that name has any routines", schema)
		}
	}
	for _, routine := range c.Routines {
		if !b.selected(routine) || passedOver(routine) {
			continue
		}
		stub, err := b.stub(routine)
		if err != nil {
			b.warn(routine.Signature(), "no stub: %v", err)
			continue
		}
		b.Stubs = append(b.Stubs, stub)
	}
	for _, pattern := range b.Nullable {
		if !b.matched[pattern] {
			return nil, fmt.Errorf("--nullable %s matches nothing: write ROUTINE.ARGUMENT, ROUTINE.COLUMN, ROUTINE.result or TYPE.FIELD", pattern)
		}
	}
	b.collectTypes()
	b.collectErrors()
	b.assignNames()
	return &b.Package, nil
}

func (b *builder) selected(r *catalog.Routine) bool {
	if len(b.Schemas) > 0 {
		return slices.Contains(b.Schemas, r.Schema)
	}
	return r.Schema != "lamina" || !b.catalog.HasFramework
}

func passedOver(r *catalog.Routine) bool {
	return r.Result == "trigger" || r.Result == "event_trigger" || strings.HasPrefix(r.Name, "_") || parseComment(r.Comment).internal
}

func (b *builder) warn(subject, format string, args ...any) {
	b.Warnings = append(b.Warnings, subject+": "+fmt.Sprintf(format, args...))
}

// collectTypes lists the declared types that the stubs reach.
func (b *builder) collectTypes() {
	for _, stub := range b.Stubs {
		for _, p := range stub.Parameters {
			p.Type.walk(func(d *Declared) {
				d.used, d.Verified = true, true
				d.Exact = d.Exact || d.Fields != nil && !p.byName
			})
		}
		use := func(d *Declared) { d.used, d.Verified = true, true }
		stub.Scalar.walk(use)
		if stub.Row != nil {
			stub.Row.used = true
			for _, f := range stub.Row.Fields {
				f.Type.walk(use)
			}
		}
	}
	for _, d := range b.declared {
		if d.used {
			b.Types = append(b.Types, d)
		}
	}
	slices.SortFunc(b.Types, func(x, y *Declared) int { return strings.Compare(x.SQL.SQLName, y.SQL.SQLName) })
}
