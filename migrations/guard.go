package migrations

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/sqlgen/support"
)

// A guard keeps one transaction of an upgrade from breaking the calls of the servers that are running.
type guard struct {
	*runner
	conn *pgx.Conn

	rows    []routineRow
	names   []string            // of the set's routines, of the pinned ones, and of those in rows
	found   []routines.Overload // those of them that the database had at the start
	servers []string            // that run an earlier version
	oldest  int64               // the id of the earliest version that one of them runs

	contract support.Schema // what their stubs rely on
	faults   []string       // that their routines had already
}

func (r *runner) newGuard() *guard { return &guard{runner: r, conn: r.locks.conn} }

// look reads which routines and servers there are.
func (g *guard) look(ctx context.Context) (err error) {
	if err := setSearchPath(ctx, g.conn); err != nil {
		return err
	}
	if err := g.readRows(ctx); err != nil {
		return err
	}
	if g.servers, g.oldest, err = g.otherServers(ctx); err != nil {
		return err
	}
	g.found, err = routines.List(ctx, g.conn, g.names)
	return err
}

// readRows leaves out a routine that the set no longer has, and that one of its migrations creates. That is the migration's again.
func (g *guard) readRows(ctx context.Context) (err error) {
	var created []sqlscript.QualifiedName
	for _, f := range g.files {
		for _, s := range f.script.Statements {
			if name, ok := s.CreatedRoutine(); ok {
				created = append(created, name)
			}
		}
	}
	inMigrations, err := routines.Qualify(ctx, g.conn, created)
	if err != nil {
		return err
	}
	if g.names, err = routines.Qualify(ctx, g.conn, g.routines.Names()); err != nil {
		return err
	}
	pinned, err := routines.Qualify(ctx, g.conn, g.routines.PinnedNames())
	if err != nil {
		return err
	}
	rows, _ := g.conn.Query(ctx, `
		SELECT name, arguments, retired_by, granted FROM lamina.routines WHERE set_name = $1 AND (name = ANY ($2) OR name <> ALL ($3))`,
		g.Name, g.names, inMigrations)
	g.rows, err = pgx.CollectRows(rows, pgx.RowToStructByPos[routineRow])
	for _, row := range g.rows {
		g.names = append(g.names, row.Name)
	}
	g.names = append(g.names, slices.DeleteFunc(pinned, func(name string) bool { return slices.Contains(inMigrations, name) })...)
	return err
}

// row returns the row of a routine, or the zero row.
func (g *guard) row(o routines.Overload) routineRow {
	if i := slices.IndexFunc(g.rows, func(r routineRow) bool { return r.Name == o.Name && r.Arguments == o.Arguments }); i >= 0 {
		return g.rows[i]
	}
	return routineRow{}
}

// isUnused reports whether a routine was retired before the version of any running server.
func (g *guard) isUnused(o routines.Overload) bool {
	by := g.row(o).RetiredBy
	return by != nil && *by <= g.oldest
}

// inUse returns those of the routines that the database had at the start, and that a running server may need.
func (g *guard) inUse(among []routines.Overload) []routines.Overload {
	return slices.DeleteFunc(slices.Clone(among), func(o routines.Overload) bool {
		return g.isUnused(o) || !slices.ContainsFunc(g.found, func(f routines.Overload) bool { return f.OID == o.OID })
	})
}

// note follows look, within a transaction. It remembers what works for the servers now.
func (g *guard) note(ctx context.Context) (err error) {
	if g.contract, err = routines.Contract(ctx, g.conn, g.names); err != nil || len(g.servers) == 0 || g.DisruptServers {
		return err
	}
	g.faults, err = routines.Faults(ctx, g.conn, g.inUse(g.found))
	return err
}

// check fails if the open transaction has broken the stubs of a running server, or the body of one of the given routines.
func (g *guard) check(ctx context.Context, bodies []routines.Overload) error {
	servers, _, err := g.otherServers(ctx)
	if err != nil || len(servers) == 0 || g.DisruptServers {
		return err
	}
	now, err := support.ReadSchema(ctx, g.conn, g.names)
	if err != nil {
		return err
	}
	breaks, advice := now.Breaks(g.contract), "Give the changed routine a new name"
	if len(breaks) == 0 {
		breaks, err = routines.Faults(ctx, g.conn, bodies)
		breaks = slices.DeleteFunc(breaks, func(fault string) bool { return slices.Contains(g.faults, fault) })
		advice = "Leave that as it is until the next release"
	}
	if len(breaks) == 0 {
		return err
	}
	what := "the upgrade"
	if len(g.applied) > 0 {
		what = "the upgrade after " + g.applied[len(g.applied)-1].Name
	}
	return fmt.Errorf("%s was not applied, as it would break the servers that are running (%s):\n\t%s\n%s, or stop those servers first",
		what, strings.Join(servers, ", "), strings.Join(breaks, "\n\t"), advice)
}

// mayRemove matches the outline of a statement that may take something away from a routine.
var mayRemove = regexp.MustCompile(`^(alter|drop|do) `)

// guardAlone returns the last step for a file that commits before the routines are applied, if it needs one.
// Until they are, the servers run every routine with its old body.
func (r *runner) guardAlone(ctx context.Context, f *file) ([]step, error) {
	removes := func(s sqlscript.Statement) bool { return mayRemove.MatchString(s.Outline()) }
	if !r.routinesDue || r.empty || f.script.NoTransaction || !slices.ContainsFunc(f.script.Statements, removes) {
		return nil, nil
	}
	g := r.newGuard()
	begin := stepsOf(sqlscript.Statement{File: f.Name, Line: 1, Text: "BEGIN"})
	err := r.commit(ctx, f.Name, append(begin, ownStep(f.Name, g.look), ownStep(f.Name, g.note)))
	return []step{ownStep(f.Name, func(ctx context.Context) error {
		if err := setSearchPath(ctx, g.conn); err != nil {
			return err
		}
		left, err := routines.List(ctx, g.conn, g.names)
		if err == nil {
			err = g.check(ctx, g.inUse(left))
		}
		if err != nil {
			return fmt.Errorf("%s commits before the routines: %w", f.Name, err)
		}
		return nil
	})}, err
}
