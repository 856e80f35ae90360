package sqlscript_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// Each of these is one statement, whatever semicolons and markers it holds.
var statements = []string{
	`SELECT 'a;''b', "c;""d", E'e\';', 'f\'`,
	"SELECT $$;\n-- +goose Down\n$$, $x$ $$; $x$, a$b$c, $1",
	"SELECT 1 /* ; /* ; */ ; */ -- ;\n+ 2",
	"CREATE RULE r AS ON INSERT TO t DO (DELETE FROM a; DELETE FROM b)",
	"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN t.end END AS end; SELECT 2; END",
	"SELECT '\n\\connect x\n{{ y }}'",
	"BEGIN",
	"SELECT 경험치 FROM stdin",
}

func TestStatementsComeBackWithTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []sqlscript.Statement
		for _, s := range rapid.SliceOf(rapid.SampledFrom(statements)).Draw(t, "statements") {
			text += rapid.SampledFrom([]string{"", "\n\n", "; ", "-- it's\n", "/* $$ */"}).Draw(t, "gap")
			want = append(want, sqlscript.Statement{File: "f", Line: 1 + strings.Count(text, "\n"), Text: s})
			text += s + ";"
		}
		if got := sqlscript.Parse("f", text).Statements; !slices.Equal(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

func TestOnlyTheUpSectionIsKept(t *testing.T) {
	for text, noTransaction := range map[string]bool{
		"-- +goose Down\nno;\n-- +goose Up\nyes;":                                    false,
		"-- +goose NO TRANSACTION\n-- +goose Up\nyes\n-- +goose Down\nno;":           true,
		"---- tern: disable-tx ----\nyes;\n---- create above / drop below ----\nno;": true,
		"-- migrate:up\nyes;\n-- migrate:down transaction:false\nno;":                false,
		"-- +migrate Up notransaction\nyes;\n-- +migrate Down\nno;":                  true,
	} {
		script := sqlscript.Parse("f", text)
		if len(script.Statements) != 1 || script.Statements[0].Text != "yes" || script.NoTransaction != noTransaction {
			t.Errorf("%q gave %+v", text, script)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range append(statements, "COPY t FROM stdin;\na\n\\.\n\\echo", "'", "$a$", "/*", `E'\`) {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.SplitAfter(text, "\n")
		for _, s := range sqlscript.Parse("f", text).Statements {
			if s.Text == "" || !strings.Contains(strings.Join(lines[s.Line-1:], ""), s.Text) {
				t.Errorf("%+v is not at its line", s)
			}
			if s.Commits() && !s.Ends() || s.Begins() && s.Outline() == "" {
				t.Errorf("%+v contradicts itself", s)
			}
		}
		for token := range sqlscript.Tokens(text) {
			if len(token.Value()) > 3*len(token.Text) {
				t.Errorf("%q grew to %q", token.Text, token.Value())
			}
		}
	})
}
