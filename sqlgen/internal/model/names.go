package model

import (
	"slices"
	"strings"
)

// assignNames names everything. Routines choose first, since their names are
// the ones that callers write.
func (b *builder) assignNames() {
	// The template declares these in every package.
	global := scope{"DB": true, "Rows": true, "Verify": true, "Error": true, "ErrNull": true, "Infinity": true, "NegativeInfinity": true}
	b.nameStubs(global)
	b.nameTypes(global)
	for _, s := range b.Stubs {
		nameParameters(s.Parameters)
		if s.OwnsRow() {
			s.Row.Name = global.claim(s.GoName+"Row", s.GoName+"Result")
			nameFields(s.Row.Fields, withoutPrefix)
		}
	}
	for _, e := range b.Errors {
		e.Name = global.claim("Err"+camel(e.Code), "Err"+camel(e.Code)+"Code")
	}
	for _, d := range b.Types {
		for _, v := range d.Values {
			v.Name = global.claim(d.Name+camel(v.Label), d.Name+camel(v.Label)+"Value")
		}
	}
}

func (b *builder) nameStubs(global scope) {
	schemas := schemasByName{}
	overloads := map[string][]*Stub{}
	for _, s := range b.Stubs {
		schemas.add(s.Schema, s.Name)
		overloads[s.SQLName] = append(overloads[s.SQLName], s)
	}
	// Routines that need no qualifier come first, so that none loses its own
	// name to one that was made up.
	wanted := map[*Stub]string{}
	for _, s := range b.Stubs {
		wanted[s] = schemas.qualified(s.Schema, s.Name) + overloadSuffix(s, overloads[s.SQLName])
		if wanted[s] == exported(s.Name) && !global[wanted[s]] {
			s.GoName = global.claim(wanted[s])
		}
	}
	for _, s := range b.Stubs {
		if s.GoName == "" {
			s.GoName = global.claim(wanted[s], wanted[s]+"Call")
		}
	}
}

// overloadSuffix tells overloads apart by their argument names where those
// differ, as in FindPlayerByName, and else by their types, as in AddBigint.
func overloadSuffix(s *Stub, overloads []*Stub) string {
	if len(overloads) == 1 || len(s.Parameters) == 0 {
		return ""
	}
	byNames := func(s *Stub) (suffix string) {
		for _, p := range s.Parameters {
			suffix += camel(withoutPrefix(p.Name))
		}
		return suffix
	}
	names := byNames(s)
	if names != "" && !slices.ContainsFunc(overloads, func(other *Stub) bool { return other != s && byNames(other) == names }) {
		return "By" + names
	}
	var types string
	for _, p := range s.Parameters {
		unqualified := p.Type.SQL[strings.LastIndex(p.Type.SQL, ".")+1:]
		types += camel(shortTypeNames.Replace(unqualified))
	}
	return types
}

var shortTypeNames = strings.NewReplacer("[]", " array", " with time zone", "tz", " without time zone", "",
	"character varying", "varchar", " precision", "")

func (b *builder) nameTypes(global scope) {
	named := slices.DeleteFunc(slices.Clone(b.Types), func(d *Declared) bool { return d.Fields == nil && !d.IsEnum() })
	schemas := schemasByName{}
	for _, d := range named {
		schemas.add(d.SQL.Schema, d.SQL.Name)
	}
	for _, d := range named {
		name := schemas.qualified(d.SQL.Schema, d.SQL.Name)
		d.Name = global.claim(name, name+"Type")
		nameFields(d.Fields, func(column string) string { return column })
	}
}

// schemasByName lists the schemas that want each Go name.
type schemasByName map[string][]string

func (s schemasByName) add(schema, name string) {
	s[exported(name)] = append(s[exported(name)], schema)
}

// qualified puts the schema in front of a name that several schemas want. The
// schema public keeps the short name.
func (s schemasByName) qualified(schema, name string) string {
	if schema != "public" && slices.ContainsFunc(s[exported(name)], func(other string) bool { return other != schema }) {
		return exported(schema + "_" + name)
	}
	return exported(name)
}

func nameParameters(parameters []*Parameter) {
	taken := scope{"Routine": true, "SQL": true, "Scan": true, "Call": true}
	for i, name := range shortNames(parameters, func(p *Parameter) string { return p.label }, withoutPrefix) {
		parameters[i].Field = taken.claim(name, name+"Arg")
	}
}

func nameFields(fields []*Field, shorten func(string) string) {
	taken := scope{}
	for i, name := range shortNames(fields, func(f *Field) string { return f.Column }, shorten) {
		fields[i].Name = taken.claim(name)
	}
}

// shortNames returns the Go names of parameters or fields. Each is shortened, unless that would make two equal.
func shortNames[T any](members []T, sqlName func(T) string, shorten func(string) string) []string {
	count := map[string]int{}
	short := make([]string, len(members))
	for i, member := range members {
		short[i] = exported(shorten(sqlName(member)))
		count[short[i]]++
	}
	for i, member := range members {
		if count[short[i]] > 1 {
			short[i] = exported(sqlName(member))
		}
	}
	return short
}
