package lua51

import (
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

func (r *rewriter) expressions(list []ast.Expr) {
	for i, expression := range list {
		list[i] = r.expression(expression)
	}
}

// expression returns nil for nil, which is what the tree has for a part that was left out.
func (r *rewriter) expression(expression ast.Expr) ast.Expr {
	switch e := expression.(type) {
	case *ast.NumberExpr:
		// The compiler reads 0010 as octal, and a number that is malformed or very large as NaN.
		number, ok := parseNumber(e.Value)
		if !ok && r.err == nil {
			r.err = &parse.Error{Pos: ast.Position{Source: r.name, Line: e.Line()}, Message: "malformed number", Token: e.Value}
		}
		e.Value = strconv.FormatFloat(number, 'g', -1, 64)
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expression(e.Object), r.expression(e.Key)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expression(e.Func), r.expression(e.Receiver)
		r.expressions(e.Args)
	case *ast.FunctionExpr:
		r.functions++
		r.block(e.Stmts)
	case *ast.TableExpr:
		return r.table(e)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
		if e.Operator == "%" {
			return callHelper(e, "%", e.Lhs, single(e.Rhs))
		}
	case *ast.StringConcatOpExpr:
		var operands []ast.Expr
		for link := e; link != nil; link, _ = expression.(*ast.StringConcatOpExpr) {
			operands, expression = append(operands, link.Lhs), link.Rhs
		}
		operands = append(operands, single(expression))
		r.expressions(operands)
		return callHelper(e, "..", operands...)
	case *ast.UnaryLenOpExpr:
		return callHelper(e, "#", single(r.expression(e.Expr)))
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expression(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expression(e.Expr)
	}
	return expression
}

// table mends a constructor. The compiler stores list items in batches, and loses count if a full
// batch is followed by a keyed field or a last call, or if there are very many batches. In those
// cases each item gets its index as a key.
func (r *rewriter) table(e *ast.TableExpr) ast.Expr {
	const maxBatches = 511
	items, miscounted := 0, false
	for i, field := range e.Fields {
		field.Key, field.Value = r.expression(field.Key), r.expression(field.Value)
		if field.Key != nil || i < len(e.Fields)-1 {
			single(field.Value) // Otherwise {1, x = f()} would have the result of f as its second item too.
		}
		if field.Key == nil && !hasManyValues(field.Value) {
			items++
		} else if items > 0 && items%lua.FieldsPerFlush == 0 {
			miscounted = true
		}
	}
	if !miscounted && items <= maxBatches*lua.FieldsPerFlush {
		return e
	}
	index := 0
	for i, field := range e.Fields {
		if field.Key != nil {
			continue
		}
		index++
		field.Key = at(e, &ast.NumberExpr{Value: strconv.Itoa(index)})
		if hasManyValues(field.Value) {
			e.Fields = slices.Delete(e.Fields, i, i+1)
			return callHelper(e, "fill", e, field.Key, field.Value)
		}
	}
	return e
}

func is[Kind ast.Expr](expression ast.Expr) bool {
	_, ok := expression.(Kind)
	return ok
}

// hasManyValues reports whether an expression may give any number of values when it ends a list.
func hasManyValues(expression ast.Expr) bool {
	switch e := expression.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// single puts an expression in brackets, so that it gives exactly one value.
func single(expression ast.Expr) ast.Expr {
	switch e := expression.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return expression
}

// helper returns the string that linkHelpers replaces with one of the helpers.
func helper(place ast.PositionHolder, name string) ast.Expr {
	return at(place, &ast.StringExpr{Value: helperPrefix + name})
}

// callHelper returns a call that gives one value.
func callHelper(place ast.PositionHolder, name string, args ...ast.Expr) ast.Expr {
	return at(place, &ast.FuncCallExpr{Func: helper(place, name), Args: args, AdjustRet: true})
}
