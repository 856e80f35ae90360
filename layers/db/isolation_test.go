package db

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/database/procs"
)

func TestWhichRoutinesAreIsolated(t *testing.T) {
	for source, want := range map[string]bool{
		"SET LOCAL work_mem = '1GB'; SELECT 1":                               true,
		"BEGIN /* why */ set\n role admin; END":                              true,
		"BEGIN IF x THEN SET CONSTRAINTS ALL DEFERRED; END IF; END":          true,
		"BEGIN RAISE NOTICE '--'; PERFORM set_config('a.b', 'c', true); END": true,
		"BEGIN EXECUTE format('SET LOCAL %I = 1', name); END":                true,
		"BEGIN CREATE TEMP TABLE t (n int) ON COMMIT DROP; END":              true,
		"SELECT pg_advisory_lock(1)":                                         true,
		`SELECT other."Wayward"()`:                                           true,
		"BEGIN EXECUTE query; END":                                           true,

		"UPDATE guilds\nSET role = 'x'":                          false,
		"INSERT INTO t VALUES (1) ON CONFLICT DO UPDATE SET n=1": false,
		"BEGIN -- and then set the flag\n RETURN; END":           false,
		"BEGIN SELECT 1 INTO temp FROM t; END":                   false,
		"SELECT pg_advisory_xact_lock(1)":                        false,
	} {
		set := routinesToIsolate([]procs.RoutineSourcesRow{
			{Name: "subject", Language: "plpgsql", Source: source},
			{Name: "caller", Language: "sql", Source: "SELECT subject()"},
			{Name: "Wayward", Language: "plpython3u"},
		})
		if set.has("subject") != want || set.has("caller") != want || set.has("stranger") {
			t.Errorf("%q gave %+v", source, set)
		}
	}
	if !routinesToIsolate([]procs.RoutineSourcesRow{{Name: "on_update", Language: "sql", Source: "RESET ALL", Implicit: true}}).has("any") {
		t.Error("a trigger's setting could reach other calls")
	}
}
