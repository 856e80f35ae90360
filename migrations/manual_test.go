package migrations_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/generated"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
)

const publicSchema = `
SELECT E'\n## Tables\n' || (
	SELECT string_agg(format(E'\n### lamina.%s\n\n%s\n\n| column | type | meaning |\n|---|---|---|\n%s', relname, obj_description(c.oid), (
		SELECT string_agg(format(E'| ~%s~ | ~%s~ | %s |\n', attname, format_type(atttypid, atttypmod), col_description(c.oid, attnum)), '' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = c.oid AND col_description(c.oid, attnum) IS NOT NULL)), '' ORDER BY relname COLLATE "C")
	FROM pg_class c WHERE relnamespace = 'lamina'::regnamespace AND obj_description(c.oid, 'pg_class') LIKE '%Games may%'
) || E'\n## Functions\n' || (
	SELECT string_agg(format(E'\n### lamina.%s\n\n~~~sql\nlamina.%s(%s) RETURNS %s\n~~~\n\n%s\n',
		proname, proname, pg_get_function_arguments(oid), pg_get_function_result(oid), obj_description(oid, 'pg_proc')), '' ORDER BY proname COLLATE "C")
	FROM pg_proc WHERE pronamespace = 'lamina'::regnamespace AND obj_description(oid, 'pg_proc') LIKE '%Games may%')`

func TestManualIsCurrent(t *testing.T) {
	url := pgtest.URL(t)
	up(t, url, migrations.Framework())
	var page string
	// A raw string of Go cannot hold a backquote, so the query writes a tilde for it.
	if err := session(t, url, "SELECT").QueryRow(t.Context(), "SELECT translate(("+publicSchema+"), '~', '`')").Scan(&page); err != nil {
		t.Fatal(err)
	}
	generated.Check(t, "../docs/reference/schema.md", page)
}
