package migrations

import (
	"cmp"
	"context"

	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A routineRow is a routine that the set has, or that an earlier version of it had. The latter is retired.
// It stays until the next change of the routines, and for as long after that as a server of such a version is running.
type routineRow struct {
	Name, Arguments string
	RetiredBy       *int64
	Granted         []string
}

// An upgrade is the transaction that replaces a set's routines. It starts afresh if it has to give way to a lock.
type upgrade struct {
	*guard
	version version
}

// runDeferredChecks does what a file's commit would do, since a table cannot be altered while checks of it wait. It
// names the constraints, because SET CONSTRAINTS ALL would also hold for those that later files create.
const runDeferredChecks = `DO $$
DECLARE
	c record;
BEGIN
	FOR c IN SELECT format('%s.%I', connamespace::regnamespace, conname) AS name, bool_and(condeferred) AS deferred
		FROM pg_constraint WHERE has_schema_privilege(connamespace, 'USAGE') AND NOT pg_is_other_temp_schema(connamespace)
		GROUP BY connamespace, conname HAVING bool_or(condeferrable)
	LOOP
		EXECUTE 'SET CONSTRAINTS ' || c.name || ' IMMEDIATE';
		IF c.deferred THEN EXECUTE 'SET CONSTRAINTS ' || c.name || ' DEFERRED'; END IF;
	END LOOP;
END $$`

// applyWithRoutines applies some files and the routines in one transaction.
func (r *runner) applyWithRoutines(ctx context.Context, files []file) error {
	u := &upgrade{guard: r.newGuard()}
	steps := append(stepsOf(sqlscript.Statement{File: routinesName, Line: 1, Text: "BEGIN"}), ownStep(routinesName, u.begin))
	for i := range files {
		own, err := withoutMeta(r.stepsWithLoans(&files[i], false))
		if err != nil {
			return err
		}
		steps = append(steps, r.recorded(&files[i], own)...)
		steps = append(steps, stepsOf(sqlscript.Statement{File: files[i].Name, Line: 1, Text: runDeferredChecks})...)
	}
	if err := r.commit(ctx, routinesName, append(steps, ownStep(routinesName, u.finish))); err != nil {
		return err
	}
	for _, f := range files {
		r.applied = append(r.applied, f.Migration)
	}
	if u.isChange() {
		r.applied = append(r.applied, Migration{Set: r.Name, Version: r.routines.Revision, Name: routinesName, AppliedAt: u.version.AppliedAt})
	}
	return nil
}

func (u *upgrade) isChange() bool { return u.routines.Checksum != u.current().Checksum }

// begin drops the retired routines that nothing needs any more, and notes what is left.
func (u *upgrade) begin(ctx context.Context) (err error) {
	if err := u.look(ctx); err != nil {
		return err
	}
	for _, o := range u.found {
		if u.isUnused(o) && (u.isChange() || *u.row(o).RetiredBy < u.current().ID) {
			if err := routines.Drop(ctx, u.conn, o, u.names); err != nil {
				return err
			}
		}
	}
	return u.note(ctx)
}

// finish installs the routines, and records them.
func (u *upgrade) finish(ctx context.Context) error {
	if err := setSearchPath(ctx, u.conn); err != nil {
		return err
	}
	earlier := routines.Earlier{Names: u.names, Granted: map[string][]string{}, KeepOldForms: !u.empty}
	for _, row := range u.rows {
		earlier.Granted[row.Name] = append(earlier.Granted[row.Name], row.Granted...)
	}
	present, retired, err := u.routines.Install(ctx, u.conn, earlier)
	if err != nil {
		return err
	}
	if err := u.check(ctx, routines.Reachable(u.inUse(retired))); err != nil {
		return err
	}
	u.version = u.current()
	if u.isChange() {
		err := u.conn.QueryRow(ctx, `INSERT INTO lamina.routine_versions (set_name, revision, checksum) VALUES ($1, $2, $3) RETURNING id, applied_at`,
			u.Name, u.routines.Revision, u.routines.Checksum).Scan(&u.version.ID, &u.version.AppliedAt)
		if err != nil {
			return err
		}
	}
	rows := []routineRow{}
	for _, o := range present {
		rows = append(rows, routineRow{o.Name, o.Arguments, nil, o.Granted})
	}
	for _, o := range retired {
		rows = append(rows, routineRow{o.Name, o.Arguments, cmp.Or(u.row(o).RetiredBy, &u.version.ID), u.row(o).Granted})
	}
	if _, err := u.conn.Exec(ctx, `DELETE FROM lamina.routines WHERE set_name = $1`, u.Name); err != nil {
		return err
	}
	_, err = u.conn.Exec(ctx, `
		INSERT INTO lamina.routines SELECT $1, * FROM json_to_recordset($2) AS r("Name" text, "Arguments" text, "RetiredBy" bigint, "Granted" text[])`, u.Name, rows)
	return err
}
