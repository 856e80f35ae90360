package bodycheck

import (
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A parser follows the blocks and loops of PL/pgSQL, to find the SQL in them and the variables that it sees.
type parser struct {
	tokens
	body   string
	probes []*probe
	// blind says that the rest of the routine may use names that the scratch database cannot know.
	blind         bool
	hasDynamicDDL bool
	lost          bool           // The body is not of a form that the parser knows.
	assignments   map[string]int // how often each variable has been assigned so far
}

// parse returns the probes of a routine's body. It returns none for a body that it does not understand.
func parse(body string) []*probe {
	p := &parser{tokens: tokenize(body), body: body, assignments: map[string]int{}}
	p.hasDynamicDDL = slices.ContainsFunc(p.withoutMessages(), func(t token) bool { return t.Kind == sqlscript.String && changesNames.MatchString(t.Text) })
	for p.take("#") { // An option has a name and a value.
		p.next()
		p.next()
	}
	p.block(p.label(), nil)
	if p.lost || len(p.tokens) > 0 {
		return nil
	}
	return p.probes
}

func (p *parser) expect(words ...string) {
	if !p.take(words...) {
		p.lost, p.tokens = true, nil
	}
}

func (p *parser) label() string {
	if !p.take("<", "<") {
		return ""
	}
	name := p.next()
	p.expect(">", ">")
	return "<<" + name.Text + ">>"
}

func (p *parser) block(label string, outer *scope) {
	in := &scope{outer: outer, label: label}
	for len(p.tokens) > 0 && !p.at("begin") {
		if !p.take("declare") {
			in = &scope{outer: outer, label: label, declarations: in.declarations + p.declaration(p.through(";"), in)}
		}
	}
	p.expect("begin")
	start := len(p.probes)
	p.statements(in)
	if p.take("exception") {
		p.handlers(p.probes[start:], in)
	}
	p.expect("end")
	p.through(";")
}

// declaration returns a variable's declaration without its value, which is checked as an expression.
func (p *parser) declaration(run tokens, in *scope) string {
	name := run.next().Text
	if !run.take("no", "scroll") {
		run.take("scroll")
	}
	if run.take("cursor") {
		inner := &scope{outer: in}
		if run.take("(") {
			for arguments := run.through(")"); len(arguments) > 0; {
				inner.declarations += p.source(arguments.through(",")) + "; "
			}
		}
		run.next() // This is FOR or IS.
		p.query(run, inner)
		return name + " refcursor; "
	}
	run.take("constant")
	typeName := run.until("not", "default", ":", "=")
	run.through("default", "=")
	p.expression(run, in)
	return name + " " + p.source(typeName) + "; "
}

func (p *parser) handlers(guarded []*probe, outer *scope) {
	in := &scope{outer: outer, declarations: `"sqlstate" text; "sqlerrm" text;`}
	for p.take("when") {
		var codes []string
		for _, condition := range p.through("then") {
			codes = append(codes, caughtBy(condition.Value())...)
		}
		for _, g := range guarded {
			g.handled = append(g.handled, codes...)
		}
		p.statements(in)
	}
}

// caughtBy returns the reported errors that a condition catches, given its name or its SQLSTATE.
func caughtBy(condition string) (codes []string) {
	if condition == others {
		return []string{others}
	}
	wholeClass := condition == "syntax_error_or_access_rule_violation" || condition == "42000"
	for name, code := range conditions {
		if condition == name || condition == code || wholeClass && strings.HasPrefix(code, "42") {
			codes = append(codes, code)
		}
	}
	return codes
}

// statements reads up to the word that ends a list of statements.
func (p *parser) statements(in *scope) {
	for len(p.tokens) > 0 && (!p.at("end", "else", "elsif", "elseif", "when", "exception") || isAssignment(p.tokens)) {
		switch label := p.label(); {
		case p.at("declare", "begin"):
			p.block(label, in)
		case p.take("if"):
			p.branches(in)
			p.expect("end", "if", ";")
		case p.take("case"):
			p.expression(p.through("when"), in)
			p.branches(in)
			p.expect("end", "case", ";")
		case p.at("loop", "while", "for", "foreach"):
			p.loop(label, in)
		default:
			p.simple(p.through(";"), in)
		}
	}
}

// branches reads an IF or a CASE from its first condition.
func (p *parser) branches(in *scope) {
	for more := true; more; more = p.take("elsif") || p.take("elseif") || p.take("when") {
		p.expression(p.through("then"), in)
		p.statements(in)
	}
	if p.take("else") {
		p.statements(in)
	}
}

func (p *parser) loop(label string, outer *scope) {
	in := &scope{outer: outer, label: label}
	head := p.through("loop")
	var variable string
	switch {
	case head.take("while"):
		p.expression(head, outer)
	case head.take("foreach"):
		p.noteTargets(head.through("in"))
		head.take("array")
		p.expression(head, outer)
	case head.take("for"):
		variable = p.forHead(head, in)
	}
	before := p.assignments[variable]
	p.statements(in)
	if p.assignments[variable] != before { // The record may get other columns within the loop.
		for s := in; s != nil; s = s.outer {
			s.shaping = ""
		}
	}
	p.expect("end", "loop")
	p.through(";")
}

// forHead reads what lies between FOR and LOOP into the loop's scope, and returns the loop's first variable.
func (p *parser) forHead(head tokens, in *scope) (variable string) {
	targets := head.through("in")
	if len(targets) == 0 {
		return ""
	}
	p.noteTargets(targets)
	name := targets[0].Text
	low, high, isRange := head.cutRange()
	switch {
	case head.take("execute"):
		p.dynamic(head, in.outer)
	case isRange:
		low.take("reverse")
		p.expression(low, in.outer)
		p.expression(high.through("by"), in.outer)
		p.expression(high, in.outer)
		in.declarations = name + " integer;"
	case head.at("select", "with", "values", "table", "("):
		p.query(head, in.outer)
		in.shaping = "BEGIN FOR " + p.source(targets) + " IN SELECT * FROM (" + p.source(head) + ") AS shape LIMIT 0 LOOP END LOOP; " +
			"EXCEPTION WHEN OTHERS THEN NULL; END; "
	case head.at("insert", "update", "delete", "merge", "explain", "show", "fetch", "call"):
		p.query(head, in.outer)
	default: // A loop over a cursor declares its own record.
		in.declarations = name + " record;"
	}
	return targets[0].Value()
}
