package compat

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/lamina-mmo/lamina/"

var (
	qualified = regexp.MustCompile(`[\w/]+\.\w+`)
	// sealed matches the types that no outside program can name.
	sealed = regexp.MustCompile(`\binternal/`)
)

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// A listing is the facts of a Go API.
type listing struct {
	facts   []string
	aliases map[string]string // the public names of internal types
}

func listAPI(public ...*types.Package) []string {
	l := listing{aliases: map[string]string{}}
	var objects []types.Object
	for _, pkg := range public {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
			}
		}
	}
	slices.SortFunc(objects, func(a, b types.Object) int { return strings.Compare(nameOf(a), nameOf(b)) })
	for _, object := range objects {
		if alias, ok := object.(*types.TypeName); ok && alias.IsAlias() {
			if named, ok := types.Unalias(alias.Type()).(*types.Named); ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) {
				l.aliases[nameOf(named.Obj())] = nameOf(alias)
			}
		}
	}
	for _, object := range objects {
		switch name := nameOf(object); object := object.(type) {
		case *types.Const:
			l.add("%s const %s = %s", name, l.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("%s var %s", name, l.text(object.Type()))
		case *types.Func:
			l.function(name, object.Signature())
		case *types.TypeName:
			l.typeName(name, object.Type())
		}
	}
	return l.facts
}

func shortPath(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), module) }

func nameOf(object types.Object) string { return shortPath(object.Pkg()) + "." + object.Name() }

func (l *listing) add(format string, args ...any) {
	l.facts = append(l.facts, fmt.Sprintf(format, args...))
}

func (l *listing) text(t types.Type) string {
	return qualified.ReplaceAllStringFunc(types.TypeString(plain(t), shortPath), func(name string) string {
		if alias, ok := l.aliases[name]; ok {
			return alias
		}
		return name
	})
}

// plain drops the names of parameters, on which no caller depends.
func plain(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, plainTuple(t.Params()), plainTuple(t.Results()), t.Variadic())
	case *types.Slice:
		return types.NewSlice(plain(t.Elem()))
	case *types.Map:
		return types.NewMap(t.Key(), plain(t.Elem()))
	}
	return t
}

func plainTuple(tuple *types.Tuple) *types.Tuple {
	var list []*types.Var
	for v := range tuple.Variables() {
		list = append(list, types.NewParam(0, nil, "", plain(v.Type())))
	}
	return types.NewTuple(list...)
}

func (l *listing) typeParams(params *types.TypeParamList) string {
	var list []string
	for p := range params.TypeParams() {
		list = append(list, p.String()+" "+l.text(p.Constraint()))
	}
	if list == nil {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func (l *listing) function(name string, s *types.Signature) {
	for p := range s.Params().Variables() {
		// A callback's own parameters are given to the caller, not asked of it.
		if _, callback := p.Type().(*types.Signature); !callback && sealed.MatchString(l.text(p.Type())) {
			return
		}
	}
	l.add("%s func%s%s", name, l.typeParams(s.TypeParams()), strings.TrimPrefix(l.text(s), "func"))
}

func (l *listing) typeName(name string, t types.Type) {
	head := name + " type"
	if generic, ok := t.(interface{ TypeParams() *types.TypeParamList }); ok {
		head += l.typeParams(generic.TypeParams())
	}
	if _, alias := t.(*types.Alias); alias && l.text(types.Unalias(t)) != name {
		l.add("%s = %s", head, l.text(types.Unalias(t)))
	}
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add("%s struct", head)
		if types.Comparable(t) && !isHandle(t) {
			l.add("%s is comparable", name)
		}
		for field := range under.Fields() {
			if field.Exported() && !sealed.MatchString(l.text(field.Type())) {
				l.add("%s.%s field %s", name, field.Name(), l.text(field.Type()))
			}
		}
	case *types.Interface:
		l.add("%s interface%s", head, l.demands(under))
	default:
		l.add("%s %s", head, l.text(under))
	}
	for receiver, methods := range map[string]*types.MethodSet{"": types.NewMethodSet(t), "*": types.NewMethodSet(types.NewPointer(t))} {
		for method := range methods.Methods() {
			if method.Obj().Exported() {
				l.function(name+receiver+"."+method.Obj().Name(), method.Type().(*types.Signature))
			}
		}
	}
}

// isHandle reports whether t is a struct that a game uses only through a pointer, as it has no exported
// field and only pointer methods. Whether such a struct is comparable matters to no game.
func isHandle(t types.Type) bool {
	hasField := slices.ContainsFunc(slices.Collect(t.Underlying().(*types.Struct).Fields()), (*types.Var).Exported)
	return !hasField && types.NewMethodSet(t).Len() == 0
}

// demands lists what an outside type needs to satisfy an interface. That is one fact, as a new method breaks it.
func (l *listing) demands(i *types.Interface) string {
	if !i.IsMethodSet() {
		return strings.TrimPrefix(l.text(i), "interface")
	}
	var names []string
	for method := range i.Methods() {
		if !method.Exported() {
			return ""
		}
		names = append(names, method.Name())
	}
	return "{" + strings.Join(names, "; ") + "}"
}
