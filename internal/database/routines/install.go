package routines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// An installer is one run of [Folder.Install], or one [Loan].
type installer struct {
	*Folder
	conn   *pgx.Conn
	nameOf map[*routine]string
	names  []string // of the folder's routines, and of the others that it may drop
	before []Overload
	hidden []Overload
}

func newInstaller(ctx context.Context, conn *pgx.Conn, f *Folder, others []string) (*installer, error) {
	names, err := Qualify(ctx, conn, f.Names())
	if err != nil {
		return nil, err
	}
	in := &installer{Folder: f, conn: conn, nameOf: map[*routine]string{}, names: slices.Concat(names, others)}
	for i, r := range f.routines {
		in.nameOf[r] = names[i]
	}
	in.before, err = List(ctx, conn, in.names)
	return in, err
}

// Earlier is what a database has from earlier versions of a folder.
type Earlier struct {
	Names   []string
	Granted map[string][]string // by name, as [Overload.Granted] gave them
	// KeepOldForms leaves in the database the old forms that can stay.
	KeepOldForms bool
}

// Install creates or replaces every routine of the folder, within the connection's open transaction. It returns
// them as present. Any other routine that has one of their names, or one of the earlier names, is an old
// form. Those that stay are returned as retired, and the others are dropped.
func (f *Folder) Install(ctx context.Context, conn *pgx.Conn, earlier Earlier) (present, retired []Overload, err error) {
	in, err := newInstaller(ctx, conn, f, earlier.Names)
	if err != nil {
		return nil, nil, err
	}
	if err := in.createAll(ctx, f.routines...); err != nil {
		return nil, nil, err
	}
	if present, err = in.hideOldForms(ctx, in.names); err != nil {
		return nil, nil, err
	}
	if err := in.checkOnce(present); err != nil {
		return nil, nil, err
	}
	if err := in.checkBodies(ctx); err != nil {
		return nil, nil, err
	}
	if err := in.inheritGrants(ctx, present); err != nil {
		return nil, nil, err
	}
	if present, err = in.runGrants(ctx, earlier.Granted); err != nil {
		return nil, nil, err
	}
	retired, err = in.settleOldForms(ctx, present, earlier.KeepOldForms)
	return present, retired, err
}

func creates(routines []*routine) (all []sqlscript.Statement, owners []*routine) {
	for _, r := range routines {
		for _, s := range r.creates {
			all, owners = append(all, s), append(owners, r)
		}
	}
	return all, owners
}

// createAll leaves the bodies unchecked, since routines may call one another. The statements go in batches,
// because a migration in the same transaction may hold a lock that players wait for.
func (in *installer) createAll(ctx context.Context, routines ...*routine) error {
	const ambiguousFunction, invalidDefinition, wrongKind = "42725", "42P13", "42809"
	if _, err := in.conn.Exec(ctx, "SET LOCAL check_function_bodies = off"); err != nil {
		return err
	}
	all, owners := creates(routines)
	for next := 0; next < len(all); {
		done, failure := in.try(ctx, all[next:]...)
		if failure == nil {
			break
		}
		if _, err := in.try(ctx, all[next:next+done]...); err != nil {
			return failure
		}
		next += done
		switch pgdial.Code(failure) {
		case invalidDefinition, wrongKind:
			if err := in.dropAndCreate(ctx, all[next], in.nameOf[owners[next]], failure); err != nil {
				return err
			}
			next++
		case ambiguousFunction: // A body that is bound at once calls a routine whose old form is still there.
			var finished []string
			for _, r := range routines[:slices.Index(routines, owners[next])] {
				finished = append(finished, in.nameOf[r])
			}
			hidden := len(in.hidden)
			if _, err := in.hideOldForms(ctx, finished); err != nil || len(in.hidden) == hidden {
				return failure
			}
		default:
			return failure
		}
	}
	return nil
}

// try runs all of the statements or none, and returns how many came before the one that failed.
func (in *installer) try(ctx context.Context, statements ...sqlscript.Statement) (done int, err error) {
	err = in.undoable(ctx, func() (err error) {
		done, err = sqlscript.RunBatch(ctx, in.conn.PgConn(), statements)
		return err
	})
	return done, err
}

func (in *installer) undoable(ctx context.Context, step func() error) error {
	if _, err := in.conn.Exec(ctx, "SAVEPOINT routines"); err != nil {
		return err
	}
	end, failure := "RELEASE routines", step()
	if failure != nil {
		end = "ROLLBACK TO routines; RELEASE routines"
	}
	_, err := in.conn.Exec(ctx, end)
	if failure != nil {
		return failure
	}
	return err
}

// dropAndCreate is for a routine that PostgreSQL will not replace, as its result, its kind or its parameters'
// names have changed. The overload that is in the way is the one without which the statement succeeds.
func (in *installer) dropAndCreate(ctx context.Context, create sqlscript.Statement, name string, refusal error) error {
	overloads, err := List(ctx, in.conn, []string{name})
	if err != nil {
		return err
	}
	for _, o := range overloads {
		err := in.undoable(ctx, func() error {
			if _, err := in.conn.Exec(ctx, "ALTER ROUTINE "+o.sql()+" RENAME TO "+hiddenName(o)); err != nil {
				return err
			}
			return create.Run(ctx, in.conn.PgConn())
		})
		switch {
		case err != nil:
		case in.isOldForm(o):
			return create.Locate(Drop(ctx, in.conn, asHidden(o), in.names))
		default:
			return in.definedTwice(name)
		}
	}
	return refusal
}

// checkOnce refuses two definitions of one routine, as the later would replace the other in silence.
func (in *installer) checkOnce(present []Overload) error {
	surplus := map[string]int{}
	for _, r := range in.routines {
		surplus[in.nameOf[r]] += len(r.creates)
	}
	for _, o := range present {
		surplus[o.Name]--
	}
	for _, r := range in.routines {
		if surplus[in.nameOf[r]] > 0 {
			return in.definedTwice(in.nameOf[r])
		}
	}
	return nil
}

func (in *installer) definedTwice(name string) error {
	var places []string
	all, owners := creates(in.routines)
	for i, s := range all {
		if in.nameOf[owners[i]] == name {
			places = append(places, fmt.Sprintf("%s:%d", s.File, s.Line))
		}
	}
	return fmt.Errorf("%s: %s is defined more than once with the same arguments: keep one definition", strings.Join(places, " and "), name)
}

// checkBodies creates every routine again, now that all exist.
func (in *installer) checkBodies(ctx context.Context) error {
	if _, err := in.conn.Exec(ctx, "SET LOCAL check_function_bodies = on"); err != nil {
		return err
	}
	all, _ := creates(in.routines)
	_, err := sqlscript.RunBatch(ctx, in.conn.PgConn(), all)
	return err
}
