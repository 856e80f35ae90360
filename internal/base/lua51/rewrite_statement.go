package lua51

import (
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// A rewriter replaces the syntax that gopher-lua compiles wrongly with syntax that means the same
// and is compiled rightly. The locals that it adds have names in brackets, which no program can write.
type rewriter struct {
	name      string // of the chunk
	functions int    // how many function bodies it has passed
	err       error
}

// at gives a new node the line of the one that it stands for.
func at[Node ast.PositionHolder](old ast.PositionHolder, node Node) Node {
	node.SetLine(old.Line())
	node.SetLastLine(old.LastLine())
	return node
}

func (r *rewriter) block(statements []ast.Stmt) []ast.Stmt {
	for i, statement := range statements {
		statements[i] = r.statement(statement)
	}
	return statements
}

func (r *rewriter) statement(statement ast.Stmt) ast.Stmt {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		r.expressions(s.Lhs)
		r.expressions(s.Rhs)
		return assignment(s)
	case *ast.LocalAssignStmt:
		r.expressions(s.Exprs)
		// The compiler takes `local f = function` for `local function f`, whose body sees the new f,
		// unless a second value follows. The parser gives only `local function` a last line.
		if len(s.Exprs) == 1 && is[*ast.FunctionExpr](s.Exprs[0]) && s.LastLine() == 0 {
			s.Exprs = append(s.Exprs, at(s, &ast.NilExpr{}))
		}
	case *ast.FuncCallStmt:
		s.Expr = r.expression(s.Expr)
	case *ast.FuncDefStmt:
		r.expression(s.Func)
	case *ast.ReturnStmt:
		r.expressions(s.Exprs)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition = r.expression(s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), r.loopBody(s, s.Stmts)
		if !is[ast.ConstExpr](s.Condition) && beginsWithConstant(s.Condition) {
			s.Condition = callHelper(s, "same", single(s.Condition)) // for the reason that loopBody gives
		}
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), r.loopBody(s, s.Stmts)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step, s.Stmts = r.bound(s.Init), r.bound(s.Limit), r.bound(s.Step), r.loopBody(s, s.Stmts)
	case *ast.GenericForStmt:
		r.expressions(s.Exprs)
		s.Stmts = r.loopBody(s, s.Stmts)
		// The compiler fills the loop's three values only from a call. In `for k in next, t`, the third would be rubbish.
		if len(s.Exprs) > 1 || !hasManyValues(s.Exprs[0]) {
			s.Exprs = []ast.Expr{at(s, &ast.FuncCallExpr{Func: helper(s, "same"), Args: s.Exprs})}
		}
	case *ast.GotoStmt:
		// Lua 5.1 has no goto, but gopher-lua does. Unless it leaves a captured local, it cuts
		// all of the function's locals off from their closures.
		return at(s, &ast.DoBlockStmt{Stmts: []ast.Stmt{spareLocal(s), captureSpareLocal(s), s}})
	}
	return statement
}

// assignment computes all values before it stores any. The compiler would write to a local while
// other expressions have yet to read it, as in `a, b = b, a` and `a = (b or c) and a`.
func assignment(s *ast.AssignStmt) ast.Stmt {
	if len(s.Lhs) == 1 && len(s.Rhs) == 1 && (!is[*ast.IdentExpr](s.Lhs[0]) || !writesEarly(s.Rhs[0])) {
		return s
	}
	locals := at(s, &ast.LocalAssignStmt{})
	newLocal := func() ast.Expr {
		name := "(" + strconv.Itoa(len(locals.Names)) + ")"
		locals.Names = append(locals.Names, name)
		return at(s, &ast.IdentExpr{Value: name})
	}
	for _, target := range s.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			locals.Exprs = append(locals.Exprs, field.Object, field.Key)
			field.Object, field.Key = newLocal(), newLocal()
		}
	}
	locals.Exprs = append(locals.Exprs, s.Rhs...)
	steps := make([]ast.Stmt, 1+len(s.Lhs))
	steps[0] = locals
	for i, target := range s.Lhs { // Lua 5.1 stores from right to left.
		steps[len(s.Lhs)-i] = at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{newLocal()}})
	}
	return at(s, &ast.DoBlockStmt{Stmts: steps})
}

// writesEarly reports whether the compiler may use the target of an assignment as working space for this value.
func writesEarly(value ast.Expr) bool {
	return is[*ast.LogicalOpExpr](value) || is[*ast.FuncCallExpr](value) && !hasManyValues(value) || is[*ast.Comma3Expr](value)
}

// loopBody begins a body with a local of its own. If the body began with a jump, as `break` and
// `if false` do, the compiler would send the jump back to it astray.
//
// If the body makes closures, one more captures that local. Only then does `break` detach the locals
// of inner blocks from the stack, where later locals would overwrite them.
func (r *rewriter) loopBody(loop ast.Stmt, body []ast.Stmt) []ast.Stmt {
	before := r.functions
	r.block(body)
	start := []ast.Stmt{spareLocal(loop)}
	if r.functions > before {
		start = append(start, captureSpareLocal(loop))
	}
	return append(start, body...)
}

const spareName = "(spare)"

func spareLocal(place ast.Stmt) ast.Stmt {
	return at(place, &ast.LocalAssignStmt{Names: []string{spareName}})
}

// captureSpareLocal returns `if false then return function() return spare end end`.
func captureSpareLocal(place ast.Stmt) ast.Stmt {
	returning := func(value ast.Expr) []ast.Stmt {
		return []ast.Stmt{at(place, &ast.ReturnStmt{Exprs: []ast.Expr{at(place, value)}})}
	}
	closure := &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: returning(&ast.IdentExpr{Value: spareName})}
	return at(place, &ast.IfStmt{Condition: at(place, &ast.FalseExpr{}), Then: returning(closure)})
}

func beginsWithConstant(condition ast.Expr) bool {
	switch e := condition.(type) {
	case *ast.LogicalOpExpr:
		return beginsWithConstant(e.Lhs)
	case *ast.UnaryNotOpExpr:
		return beginsWithConstant(e.Expr)
	}
	return is[ast.ConstExpr](condition)
}

// bound lets the start, limit or step of a numeric loop be a string that holds a number.
func (r *rewriter) bound(value ast.Expr) ast.Expr {
	value = r.expression(value)
	if value == nil || is[*ast.NumberExpr](value) {
		return value
	}
	return callHelper(value, "bound", single(value))
}
