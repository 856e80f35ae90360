package model

import (
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/sqlgen/internal/existing"
)

// assignNames names everything that has no name to keep. Routines choose first, since
// their names are the ones that callers write.
func (b *builder) assignNames() {
	// The template declares these in every package.
	global := scope{"DB": true, "Rows": true, "Verify": true, "Error": true, "ErrNull": true, "Infinity": true, "NegativeInfinity": true}
	earlier := b.keepNames(global)
	b.nameStubs(global)
	b.nameTypes(global)
	for _, s := range b.Stubs {
		nameParameters(s.Parameters, earlier[s].Parameters)
		if s.OwnsRow() {
			if s.Row.Name == "" {
				s.Row.Name = global.claim(s.GoName+"Row", s.GoName+"Result")
			}
			nameFields(s.Row.Fields, withoutPrefix, earlier[s].Row.Members)
		}
	}
	for _, e := range b.Errors {
		if e.Name == "" {
			e.Name = global.claim("Err"+camel(e.Code), "Err"+camel(e.Code)+"Code")
		}
	}
	b.nameValues(global, plainLabel)
	b.nameValues(global, func(string) bool { return true })
}

// nameValues names the constants whose labels pass a test.
func (b *builder) nameValues(global scope, test func(label string) bool) {
	for _, d := range b.Types {
		for _, v := range d.Values {
			if name := d.Name + camel(spellSymbols(v.Label)); v.Name == "" && test(v.Label) {
				v.Name = global.claim(name, name+"Value")
			}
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
		if s.GoName == "" && wanted[s] == exported(s.Name) && !global[wanted[s]] {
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
		if d.Name == "" {
			d.Name = global.claim(name, name+"Type")
		}
		nameFields(d.Fields, func(column string) string { return column }, b.Existing.Types[d.SQL.SQLName].Members)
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

func nameParameters(parameters []*Parameter, earlier []existing.Member) {
	taken := scope{"Routine": true, "SQL": true, "Scan": true, "Call": true}
	label := func(p *Parameter) string { return p.label }
	kept := keepMembers(parameters, label, withoutPrefix, earlier, taken)
	for i, name := range shortNames(parameters, label, withoutPrefix) {
		if kept[i] == "" {
			kept[i] = taken.claim(name, name+"Arg")
		}
		parameters[i].Field = kept[i]
	}
}

func nameFields(fields []*Field, shorten func(string) string, earlier []existing.Member) {
	taken := scope{}
	column := func(f *Field) string { return f.Column }
	kept := keepMembers(fields, column, shorten, earlier, taken)
	for i, name := range shortNames(fields, column, shorten) {
		if kept[i] == "" {
			kept[i] = taken.claim(name)
		}
		fields[i].Name = kept[i]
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
