package bodycheck

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add(`#variable_conflict use_column
		<<top>> DECLARE n CONSTANT int NOT NULL := 1; c NO SCROLL CURSOR (k int) FOR SELECT k; r record;
		BEGIN
			FOR i IN REVERSE 1..n BY 2 LOOP EXIT WHEN i > 1; END LOOP;
			FOR r IN SELECT 1 LOOP r.a[1] := 2; CALL p(a => 1); END LOOP;
			CASE n WHEN 1, 2 THEN RAISE 'x %', n USING HINT = 'y'; ELSE EXECUTE 'z' INTO r USING n; END CASE;
		EXCEPTION WHEN undefined_table OR SQLSTATE '42703' THEN IF true THEN RETURN; END IF;
		END top`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range parse(body) {
			if p.verbatim && !strings.HasPrefix(body[p.tokens[0].offset:], p.text) {
				t.Errorf("%q is not at its offset", p.text)
			}
		}
	})
}
