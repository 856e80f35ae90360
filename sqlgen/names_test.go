package sqlgen_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/sqlgen"
)

// migrate runs SQL and generates the stubs anew. Each of want must then be in them, whatever the spacing.
func migrate(t *testing.T, url string, existing map[string][]byte, sql string, want ...string) map[string][]byte {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), sql).Close(); err != nil {
		t.Fatal(err)
	}
	files := generate(t, url, sqlgen.Options{Existing: existing})
	code := strings.Join(strings.Fields(string(files["routines.sql.go"])+string(files["types.sql.go"])), " ")
	for _, text := range want {
		if !strings.Contains(code, text) {
			t.Errorf("after %s\nthe stubs lack %s", sql, text)
		}
	}
	if again := generate(t, url, sqlgen.Options{Existing: files}); !maps.EqualFunc(files, again, bytes.Equal) {
		t.Errorf("after %s\na second run changes the stubs", sql)
	}
	return files
}

func TestANameNeverChangesItsMeaning(t *testing.T) {
	url := pgtest.URL(t)
	files := migrate(t, url, nil, `
		CREATE SCHEMA shop;
		CREATE TYPE grade AS ENUM ('A-', 'A', 'B', 'so-so', 'so_so', 'c');
		CREATE TYPE shop.item AS (user_id int, grade grade);
		CREATE FUNCTION find(p_id int, OUT p_gold int, OUT item shop.item) LANGUAGE plpgsql AS $$ BEGIN RAISE 'NO_GOLD'; END $$;
		CREATE FUNCTION shop.buy(int) RETURNS void LANGUAGE sql AS ''`,
		`GradeAMinus Grade = "A-"`, `GradeA Grade = "A"`, `GradeSoSo Grade = "so_so"`, `GradeSoSoValue Grade = "so-so"`)

	files = migrate(t, url, files, `
		ALTER TYPE grade ADD VALUE 'B+' BEFORE 'B';
		ALTER TYPE grade ADD VALUE 'b' BEFORE 'B';
		ALTER TYPE grade RENAME VALUE 'c' TO 'C';
		ALTER TYPE shop.item RENAME ATTRIBUTE user_id TO "userId";
		ALTER TYPE shop.item ADD ATTRIBUTE user_id int;
		CREATE TYPE item AS (n int);
		CREATE FUNCTION find(name text) RETURNS item LANGUAGE plpgsql AS $$ BEGIN RAISE 'NO_GOLD_'; RAISE 'NOGOLD'; RAISE 'NO__GOLD'; END $$;
		CREATE FUNCTION buy() RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION grade() RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION grade_a() RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION find_row() RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION err_no_gold() RETURNS void LANGUAGE sql AS ''`,
		`GradeB Grade = "B"`, `GradeBPlus Grade = "B+"`, `GradeBValue Grade = "b"`, `GradeCValue Grade = "C"`, `GradeA Grade = "A"`,
		"type Find struct { ID int32 }", "type FindByName struct", "FindRow is the result of [Find]",
		"Buy calls the function shop.buy", "BuyCall calls the function public.buy", "GradeCall calls",
		"Item is a row of shop.item", "ItemType is a row of public.item", `Bind("user_id", &r.UserID,`, `Bind("userId", &r.UserID2,`,
		`ErrNoGold = &Error{Code: "NO_GOLD",`)

	files = migrate(t, url, files, `
		DROP FUNCTION find(int);
		CREATE FUNCTION find(id bigint, p_id bigint, OUT gold int, OUT p_gold int) LANGUAGE sql AS 'SELECT 1, 2'`,
		"type Find struct { IDArg int64 ID int64 }", `Bind("p_gold", &r.Gold,`, "type FindByName struct")

	migrate(t, url, files, `
		DROP FUNCTION find(text), shop.buy(int);
		CREATE FUNCTION find(p_name varchar) RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION find(at date) RETURNS void LANGUAGE sql AS ''`,
		"type FindByName struct { Name string }", "type FindByAt struct", "BuyCall calls the function public.buy")
}

// firstRelease is a package as the first release wrote it, less the code that has no names. That release gave GradeB to 'B+'.
var firstRelease = map[string][]byte{
	"routines.sql.go": []byte(`package procs
// RateByOld calls the function public.rate.
type RateByOld struct {
	Mark Grade
}
// RateByOldRow is the result of [RateByOld].
type RateByOldRow struct {
	Points int32
}
func (r *RateByOldRow) fields() []field { return []field{bind("score", &r.Points, int4Codec)} }
func (RateByOld) Routine() (name string, readOnly bool) { return "public.rate", false }
`),
	"types.sql.go": []byte(`package procs
// Grade is the enum public.grade. A newer schema may send other values.
type Grade string
const (
	GradeB      Grade = "B+"
	GradeBValue Grade = "B"
)
`),
	"schema.sql.go": []byte(`package procs
var expectedRoutines = []routineSpec{{stub: RateByOld{}, Parameters: []parameterSpec{{"g", "public.grade", false}}}}
`),
}

func TestTheFirstReleasesNamesAreKept(t *testing.T) {
	migrate(t, pgtest.URL(t), firstRelease, `
		CREATE TYPE grade AS ENUM ('B+', 'B');
		CREATE FUNCTION rate(g grade, OUT score int) LANGUAGE sql AS 'SELECT 1';
		CREATE FUNCTION rate(g int) RETURNS void LANGUAGE sql AS ''`,
		`GradeB Grade = "B+"`, `GradeBValue Grade = "B"`, "type RateByOld struct { Mark Grade }", "type RateByOldRow struct { Points int32 }")
}

func TestStubsWithAMergeConflictAreNotRenamedInSilence(t *testing.T) {
	existing := map[string][]byte{"types.sql.go": []byte("package procs\n<<<<<<< HEAD\n")}
	_, err := sqlgen.Generate(t.Context(), pgtest.URL(t), sqlgen.Options{Package: "procs", Existing: existing})
	if err == nil || !strings.Contains(err.Error(), "take either side") {
		t.Errorf("got %v", err)
	}
}
