package bodycheck

import (
	"regexp"
	"strings"
)

// A probe is a statement or an expression of a routine, in a form that PostgreSQL can analyse.
type probe struct {
	// prefix and text make the statement. If verbatim is set, text is the tokens as they were written.
	prefix, text string
	verbatim     bool
	tokens       tokens
	scope        *scope
	// handled has the errors that the routine's handlers catch here, as codes, or as others.
	handled []string
}

const others = "others"

// A scope is the variables of a block or a loop. It is nil outside the routine's outermost block.
type scope struct {
	outer        *scope
	label        string
	declarations string
	// shaping gives a loop's record the columns of its query.
	shaping string
}

func (s *scope) opening() string {
	return s.label + " DECLARE " + s.declarations + " BEGIN " + s.shaping
}

// source returns a run of tokens as it was written.
func (p *parser) source(run tokens) string {
	if len(run) == 0 {
		return ""
	}
	last := run[len(run)-1]
	return p.body[run[0].offset : last.offset+len(last.Text)]
}

// looksAround matches what shows that a routine asks which objects exist, or changes what names mean.
// Whatever follows may rely on that, as in IF to_regclass('archive') IS NOT NULL THEN.
var looksAround = regexp.MustCompile(`(?i)\b(to_reg\w+|information_schema|server_version\w*|search_path|` +
	`pg_(class|tables|views|matviews|attribute|proc|type|namespace|extension|available_extensions))\b|\bversion\s*\(|^set\s+(local\s+|session\s+)?schema\b`)

// add notes a probe. It returns nil if there is nothing to check.
func (p *parser) add(prefix string, run tokens, in *scope) *probe {
	if len(run) == 0 || p.blind {
		return nil
	}
	added := &probe{prefix: prefix, text: p.source(run), verbatim: true, tokens: run, scope: in}
	p.probes = append(p.probes, added)
	p.blind = looksAround.MatchString(added.text)
	return added
}

// expression notes one expression, or several with commas between them.
func (p *parser) expression(run tokens, in *scope) { p.add("SELECT ", run, in) }

// query notes a SQL statement if it is of a kind that EXPLAIN takes.
func (p *parser) query(run tokens, in *scope) {
	if run.at("select", "insert", "update", "delete", "merge", "with", "values", "table", "(") {
		p.add("", run, in)
		return
	}
	// A new table or index leaves the other names as they are, and lateNames knows the table's.
	text := p.source(run)
	if run.at("alter", "do", "import", "load") || looksAround.MatchString(text) || run.at("create") && !createsTable.MatchString(text) {
		p.blind = true
	}
}

var (
	createsTable = regexp.MustCompile(`(?i)^create\s+(\w+\s+){0,2}(table|index|view|sequence)\b`)
	changesNames = regexp.MustCompile(`(?i)\b(create|alter|import|search_path)\b`)
)

// dynamic notes the expressions of what follows an EXECUTE. The command that they make cannot be known.
func (p *parser) dynamic(run tokens, in *scope) {
	p.expression(run.until("into", "using"), in)
	for len(run) > 0 {
		if keyword, list := run.next(), run.until("into", "using"); keyword.Is("using") {
			p.expression(list, in)
		} else {
			p.noteTargets(list)
		}
	}
	// The command may have been put together anywhere in the routine.
	p.blind = p.blind || p.hasDynamicDDL
}

// call notes a procedure's name and its arguments apart, as EXPLAIN does not take a CALL.
func (p *parser) call(run tokens, in *scope) {
	if name := p.add("SELECT ", run.through("("), in); name != nil {
		var written strings.Builder
		for _, t := range name.tokens {
			written.WriteString(t.Text)
		}
		name.text, name.verbatim = literal(written.String())+"::pg_catalog.regproc", false
		name.handled = []string{ambiguousFunction} // The name may have overloads.
	}
	for arguments := run.until(")"); len(arguments) > 0; {
		argument := arguments.through(",")
		if named := argument[min(1, len(argument)):]; named.take("=", ">") || named.take(":", "=") {
			argument = named
		}
		p.noteTargets(argument)
		p.expression(argument, in)
	}
}

// noteTargets counts an assignment to each of the names in a list.
func (p *parser) noteTargets(list tokens) {
	list.take("strict")
	for len(list) > 0 {
		p.assignments[list.next().Value()]++
		if !list.take(",") {
			return
		}
	}
}
