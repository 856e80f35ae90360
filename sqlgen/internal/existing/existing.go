// Package existing reads, from a stub package that any release has generated, which SQL
// object each Go name stands for. It holds no state, so any goroutine may call it.
package existing

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
)

// A Package is the names of a stub package.
type Package struct {
	// Names has every exported name that the package declares.
	Names  []string
	Stubs  []Stub
	Types  map[string]Type   // by SQL name
	Errors map[string]string // by code
}

// A Stub is the struct that calls a routine.
type Stub struct {
	Name, Routine string
	Parameters    []Member
	Row           Type // if it has a row of its own
}

// A Type is an enum or a struct.
type Type struct {
	Name      string
	Members   []Member
	Constants map[string]string // by label
}

// A Member is a field of a struct. Only a parameter has a Type.
type Member struct{ Name, SQLName, Type string }

// Read takes the generated files by their names. Any of them may be missing.
func Read(files map[string][]byte) (Package, error) {
	d := newDeclarations()
	for _, name := range []string{"routines.sql.go", "types.sql.go", "schema.sql.go"} {
		if len(files[name]) == 0 {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, files[name], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return Package{}, fmt.Errorf("the names in the existing stubs cannot be read, and so cannot be kept: "+
				"restore the file, or take either side of a merge conflict: %w", err)
		}
		for _, declaration := range file.Decls {
			d.add(declaration)
		}
	}
	return d.assemble(), nil
}

// These match the first line of a type's comment, which is all that ties it to its SQL object.
var (
	typeComment = regexp.MustCompile(`^\S+ is (?:the enum (.+)\. A newer schema may send other values|a row of (.+))\.\n`)
	rowComment  = regexp.MustCompile(`^\S+ is (?:one row of )?the result of \[(.+)\]\.\n`)
)

func (d *declarations) assemble() Package {
	p := Package{Names: d.names, Types: map[string]Type{}, Errors: d.errors}
	rows := map[string]Type{}
	for _, name := range d.names {
		t := Type{Name: name, Members: d.columns[name], Constants: d.constants[name]}
		if m := typeComment.FindStringSubmatch(d.comments[name]); m != nil {
			p.Types[m[1]+m[2]] = t
		} else if m := rowComment.FindStringSubmatch(d.comments[name]); m != nil {
			rows[m[1]] = t
		}
	}
	for _, name := range d.names {
		if routine := d.routines[name]; routine != "" {
			p.Stubs = append(p.Stubs, Stub{Name: name, Routine: routine, Parameters: d.parametersOf(name), Row: rows[name]})
		}
	}
	return p
}

// parametersOf pairs a stub's fields with the parameters that Verify expects, which are in the same order.
func (d *declarations) parametersOf(stub string) (members []Member) {
	if len(d.fields[stub]) != len(d.parameters[stub]) {
		return nil
	}
	for i, spec := range d.parameters[stub] {
		m := Member{Name: d.fields[stub][i], SQLName: text(element(spec, "Name", 0)), Type: text(element(spec, "Type", 1))}
		if m.SQLName == "" {
			m.SQLName = fmt.Sprint("arg", i+1)
		}
		members = append(members, m)
	}
	return members
}

func identifier(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.StarExpr:
		return identifier(e.X)
	}
	return ""
}
