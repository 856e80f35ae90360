// Package sqlscript cuts a SQL file into statements, as psql does, and runs
// them so that an error names its file and line. PostgreSQL does the parsing.
// The package keeps no state, so any goroutine may call it.
package sqlscript

import (
	"regexp"
	"slices"
	"strings"
)

// A Script is the part of a file that migrates up.
type Script struct {
	Statements []Statement
	// NoTransaction says that the file asks to run outside a transaction.
	NoTransaction bool
}

// A Statement is one SQL command, or one line that is meant for a tool.
type Statement struct {
	File string
	Line int
	Text string
	// Meta marks a psql command such as \connect, or a tern {{ template }}.
	Meta bool
	// Data is the rows that follow a COPY FROM stdin.
	Data string
}

// The markers of goose, sql-migrate, dbmate and tern, and our own.
var (
	upMarker            = regexp.MustCompile(`(?i)^--\s*(\+goose\s+|\+migrate\s+|migrate:)up\b`)
	downMarker          = regexp.MustCompile(`(?i)^--\s*(\+goose\s+|\+migrate\s+|migrate:)down\b|^---- create above / drop below ----`)
	noTransactionMarker = regexp.MustCompile(`(?i)^--+\s*(lamina:\s*no-transaction|\+goose\s+no\s+transaction|tern: disable-tx|\+migrate\s+up\s+notransaction|migrate:up\s+transaction:false)`)

	endOfData = regexp.MustCompile(`(?m)^\\\.$`)
)

// Parse cuts text, which is UTF-8 with LF line ends, into statements.
func Parse(file, text string) Script {
	p := parser{file: file, text: text, line: 1, start: -1}
	for p.skipSpace() {
		p.step()
	}
	p.finish(len(text))
	return p.script
}

type parser struct {
	file, text string
	pos, line  int
	down       bool // within a Down section
	script     Script

	// The statement in progress.
	start, startLine int // start is -1 between statements
	previous         Token
	parens, blocks   int
	fromStdin        bool
}

func (p *parser) advance(n int) {
	p.line += strings.Count(p.text[p.pos:p.pos+n], "\n")
	p.pos += n
}

func (p *parser) skipSpace() (more bool) {
	rest := p.text[p.pos:]
	p.advance(len(rest) - len(strings.TrimLeft(rest, space)))
	return p.pos < len(p.text)
}

func (p *parser) step() {
	rest := p.text[p.pos:]
	switch token := firstToken(rest); {
	case token.Kind == Comment:
		p.marker(token.Text)
		p.advance(len(token.Text))
	case p.down:
		p.advance(len(token.Text))
	case token.Is(`\`):
		p.meta(firstLine(rest))
	case p.start < 0 && strings.HasPrefix(rest, "{{") && strings.Contains(rest, "}}"):
		p.meta(rest[:strings.Index(rest, "}}")+2])
	case token.Is(";") && p.parens <= 0 && p.blocks == 0:
		p.terminate()
	default:
		p.extend(token)
	}
}

func (p *parser) marker(comment string) {
	if !p.down && noTransactionMarker.MatchString(comment) {
		p.script.NoTransaction = true
	}
	switch {
	case upMarker.MatchString(comment):
		p.down = false
	case downMarker.MatchString(comment):
		p.finish(p.pos)
		p.down = true
	}
}

func (p *parser) meta(text string) {
	p.finish(p.pos)
	p.script.Statements = append(p.script.Statements, Statement{File: p.file, Line: p.line, Text: text, Meta: true})
	p.advance(len(text))
}

// extend adds a token to the statement, and tracks the places where a
// semicolon does not end it: parentheses and BEGIN ATOMIC bodies.
func (p *parser) extend(token Token) {
	if p.start < 0 {
		p.start, p.startLine = p.pos, p.line
	}
	isLabel := p.previous.Is(".") || p.previous.Is("as")
	switch {
	case token.Is("("):
		p.parens++
	case token.Is(")"):
		p.parens--
	case p.parens > 0 || isLabel:
	case token.Is("atomic") && p.previous.Is("begin"), token.Is("case") && p.blocks > 0:
		p.blocks++
	case token.Is("end") && p.blocks > 0:
		p.blocks--
	case token.Is("stdin") && p.previous.Is("from"):
		p.fromStdin = firstToken(p.text[p.start:]).Is("copy")
	}
	p.previous = token
	p.advance(len(token.Text))
}

// terminate ends the statement at a semicolon, and takes the data of a COPY.
func (p *parser) terminate() {
	hasData := p.fromStdin
	p.finish(p.pos)
	p.advance(1)
	if !hasData {
		return
	}
	p.advance(min(len(firstLine(p.text[p.pos:]))+1, len(p.text)-p.pos))
	data := p.text[p.pos:]
	length := len(data)
	if end := endOfData.FindStringIndex(data); end != nil {
		data, length = data[:end[0]], end[1]
	}
	p.script.Statements[len(p.script.Statements)-1].Data = data
	p.advance(length)
}

func (p *parser) finish(end int) {
	if p.start >= 0 {
		text := strings.TrimRight(p.text[p.start:end], space)
		p.script.Statements = append(p.script.Statements, Statement{File: p.file, Line: p.startLine, Text: text})
	}
	p.start, p.previous, p.parens, p.blocks, p.fromStdin = -1, Token{}, 0, 0, false
}

// Outline returns the statement's first tokens in lower case, one space apart,
// with strings and quoted names emptied. It is for telling what
// kind of statement this is.
func (s Statement) Outline() string {
	const enough = 512
	var words []string
	for token := range Tokens(s.Text) {
		switch token.Kind {
		case String:
			words = append(words, "''")
		case Name:
			words = append(words, `""`)
		default:
			words = append(words, token.Value())
		}
		if len(words) == enough {
			break
		}
	}
	return strings.Join(words, " ")
}

// Begins reports whether s opens a transaction.
func (s Statement) Begins() bool { return s.startsWith("begin", "start") }

// Commits reports whether s commits a transaction.
func (s Statement) Commits() bool { return s.startsWith("commit", "end") }

// Ends reports whether s commits a transaction or rolls all of it back.
func (s Statement) Ends() bool {
	return s.Commits() || s.startsWith("rollback", "abort") && !strings.Contains(s.Outline(), " to ")
}

func (s Statement) startsWith(words ...string) bool {
	return slices.ContainsFunc(words, firstToken(s.Text).Is)
}
