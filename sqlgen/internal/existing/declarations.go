package existing

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"
)

// declarations is what the syntax of the generated files shows. All maps but errors are by the name of a Go type.
type declarations struct {
	names      []string
	comments   map[string]string
	fields     map[string][]string
	columns    map[string][]Member
	constants  map[string]map[string]string
	routines   map[string]string
	parameters map[string][]ast.Expr
	errors     map[string]string
}

func newDeclarations() *declarations {
	return &declarations{
		comments: map[string]string{}, fields: map[string][]string{}, columns: map[string][]Member{}, constants: map[string]map[string]string{},
		routines: map[string]string{}, parameters: map[string][]ast.Expr{}, errors: map[string]string{},
	}
}

func (d *declarations) add(declaration ast.Decl) {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		if declaration.Recv != nil && len(declaration.Recv.List) == 1 && declaration.Body != nil {
			d.addMethod(identifier(declaration.Recv.List[0].Type), declaration)
		}
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				d.addType(spec, declaration.Doc.Text())
			case *ast.ValueSpec:
				if len(spec.Names) == 1 && len(spec.Values) == 1 {
					d.addValue(spec.Names[0].Name, identifier(spec.Type), spec.Values[0])
				}
			}
		}
	}
}

func (d *declarations) addType(spec *ast.TypeSpec, comment string) {
	name := spec.Name.Name
	if !token.IsExported(name) {
		return
	}
	d.names, d.comments[name] = append(d.names, name), comment
	if structure, ok := spec.Type.(*ast.StructType); ok {
		for _, field := range structure.Fields.List {
			for _, fieldName := range field.Names {
				d.fields[name] = append(d.fields[name], fieldName.Name)
			}
		}
	}
}

func (d *declarations) addValue(name, typeName string, value ast.Expr) {
	switch {
	case name == "expectedRoutines":
		for _, spec := range elements(value) {
			if stub, ok := element(spec, "Stub", -1).(*ast.CompositeLit); ok {
				d.parameters[identifier(stub.Type)] = elements(element(spec, "Parameters", -1))
			}
		}
		return
	case !token.IsExported(name):
		return
	case typeName != "":
		if d.constants[typeName] == nil {
			d.constants[typeName] = map[string]string{}
		}
		d.constants[typeName][text(value)] = name
	default:
		if code := text(element(value, "Code", -1)); code != "" {
			d.errors[code] = name
		}
	}
	d.names = append(d.names, name)
}

// addMethod finds the routine that Routine returns, and each Bind("column", &r.Field, codec) in fields.
func (d *declarations) addMethod(receiver string, method *ast.FuncDecl) {
	for node := range ast.Preorder(method.Body) {
		switch node := node.(type) {
		case *ast.ReturnStmt:
			if method.Name.Name == "Routine" && len(node.Results) > 0 {
				d.routines[receiver] = text(node.Results[0])
			}
		case *ast.CallExpr:
			if method.Name.Name != "fields" || len(node.Args) != 3 {
				continue
			}
			if field, ok := pointee(node.Args[1]).(*ast.SelectorExpr); ok {
				d.columns[receiver] = append(d.columns[receiver], Member{Name: field.Sel.Name, SQLName: text(node.Args[0])})
			}
		}
	}
}

// pointee returns x for &x, and any other expression as it is.
func pointee(e ast.Expr) ast.Expr {
	if address, ok := e.(*ast.UnaryExpr); ok {
		return address.X
	}
	return e
}

func elements(e ast.Expr) []ast.Expr {
	if literal, ok := pointee(e).(*ast.CompositeLit); ok {
		return literal.Elts
	}
	return nil
}

// element returns a field of a struct literal, or nil. The first release wrote some
// keys in lower case, and some literals without keys, in which the field is at a position.
func element(literal ast.Expr, key string, position int) ast.Expr {
	for i, e := range elements(literal) {
		pair, keyed := e.(*ast.KeyValueExpr)
		if keyed && strings.EqualFold(identifier(pair.Key), key) {
			return pair.Value
		}
		if !keyed && i == position {
			return e
		}
	}
	return nil
}

// text returns the value of a string literal, and nothing for any other expression.
func text(e ast.Expr) string {
	literal, ok := e.(*ast.BasicLit)
	if !ok {
		return ""
	}
	value, _ := strconv.Unquote(literal.Value)
	return value
}
