package migrations

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// The routines are applied after the migrations. But a statement of a migration may use one, and then
// means the one that it was written for, and not an older one. So it gets that routine on loan.

// stepsWithLoans returns a file's statements, with steps around those that use routines. commitsEarly says that
// running servers would see what the file leaves behind, before the rest of the upgrade is applied.
func (r *runner) stepsWithLoans(f *file, commitsEarly bool) []step {
	steps := stepsOf(f.script.Statements...)
	for _, use := range slices.Backward(r.uses[f.path]) {
		l := &loan{runner: r, use: use, at: steps[use.First].Statement, commitsEarly: commitsEarly}
		steps = slices.Insert(steps, use.Last+1, ownStep(f.Name, l.end))
		steps = slices.Insert(steps, use.First, ownStep(f.Name, l.begin))
	}
	return steps
}

// A loan is the work before and after the statements of one use.
type loan struct {
	*runner
	use          routines.Use
	at           sqlscript.Statement // the first
	commitsEarly bool
	open         *routines.Loan // nil if it has ended already
}

func (l *loan) begin(ctx context.Context) error {
	conn := l.locks.conn
	if conn.PgConn().TxStatus() != 'I' {
		return l.withOwnSettings(ctx, func() error { return l.lend(ctx) })
	}
	// Statements outside a transaction can only use routines that are committed, and so are there for everyone.
	if _, err := conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	err := l.withOwnSettings(ctx, func() error {
		if err := l.lend(ctx); err != nil {
			return err
		}
		displaced, err := l.open.Displaced(ctx)
		if err == nil {
			err = l.spareServers(ctx, displaced)
		}
		if err != nil {
			return err
		}
		return l.open.KeepAlone(ctx)
	})
	if l.open = nil; err == nil {
		_, err = conn.Exec(ctx, "COMMIT")
	}
	return err
}

func (l *loan) lend(ctx context.Context) (err error) {
	if l.open, err = l.use.Lend(ctx, l.locks.conn); err == nil {
		l.lent, l.skipped = l.use.String(), l.open.Skipped
	}
	return err
}

func (l *loan) end(ctx context.Context) error {
	if l.lent = ""; l.open == nil {
		return nil
	}
	return l.withOwnSettings(ctx, func() error {
		if !l.commitsEarly {
			return l.open.Keep(ctx)
		}
		displaced, err := l.open.Displaced(ctx)
		if err != nil || l.open.Undo(ctx, displaced) == nil {
			return err
		}
		if err := l.spareServers(ctx, displaced); err != nil {
			return err
		}
		return l.open.Keep(ctx)
	})
}

// spareServers fails if running servers would lose routines before the tables are ready for the new ones.
func (l *loan) spareServers(ctx context.Context, displaced []routines.Overload) error {
	if len(displaced) == 0 || !l.commitsEarly || l.DisruptServers {
		return nil
	}
	servers, _, err := l.otherServers(ctx)
	if err != nil || len(servers) == 0 {
		return err
	}
	return fmt.Errorf("%s:%d uses %s, which this upgrade changes. The file does not commit together with the routines, so that would reach the running servers (%s) too early.\n"+
		"Ship the change of the routine before this migration, or stop those servers first", l.at.File, l.at.Line, displaced[0], strings.Join(servers, ", "))
}

// withOwnSettings runs our work in the middle of a file. What the file has SET does not reach the work, nor the other way round.
func (l *loan) withOwnSettings(ctx context.Context, work func() error) error {
	conn := l.locks.conn
	var role, searchPath, checksBodies string
	err := conn.QueryRow(ctx, `SELECT current_setting('role'), current_setting('search_path'), current_setting('check_function_bodies')`).
		Scan(&role, &searchPath, &checksBodies)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SET LOCAL role TO DEFAULT; SET LOCAL search_path TO DEFAULT`); err != nil {
		return err
	}
	if err := setSearchPath(ctx, conn); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, `SELECT set_config('role', $1, true), set_config('search_path', $2, false), set_config('check_function_bodies', $3, true)`,
		role, searchPath, checksBodies)
	return err
}
