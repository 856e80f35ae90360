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

// hiddenPrefix starts the name that an old form has while the new ones are checked. So they are checked as
// in an empty database, and COMMENT ON FUNCTION needs no arguments. No other transaction sees that name.
const hiddenPrefix = "lamina_retired_"

// An installer is one run of [Folder.Install].
type installer struct {
	*Folder
	conn   *pgx.Conn
	nameOf map[*routine]string
	names  []string // of the folder's routines, and of those that earlier versions had
	before []Overload
	hidden []Overload
}

// Install creates or replaces every routine of the folder, within the connection's open transaction. It returns
// them as present. Any other routine that has one of their names, or one of the former names, is an old
// form. With keep, those that can stay are returned as retired, and the others are dropped.
func (f *Folder) Install(ctx context.Context, conn *pgx.Conn, former []string, keep bool) (present, retired []Overload, err error) {
	names, err := Qualify(ctx, conn, f.Names())
	if err != nil {
		return nil, nil, err
	}
	in := &installer{Folder: f, conn: conn, nameOf: map[*routine]string{}, names: slices.Concat(names, former)}
	for i, r := range f.routines {
		in.nameOf[r] = names[i]
	}
	if in.before, err = List(ctx, conn, in.names); err != nil {
		return nil, nil, err
	}
	if err := in.createAll(ctx); err != nil {
		return nil, nil, err
	}
	if present, err = in.hideOldForms(ctx, in.names); err != nil {
		return nil, nil, err
	}
	if err := in.checkOnce(present); err != nil {
		return nil, nil, err
	}
	if err := in.inheritGrants(ctx, present); err != nil {
		return nil, nil, err
	}
	if err := in.checkBodies(ctx); err != nil {
		return nil, nil, err
	}
	retired, err = in.settleOldForms(ctx, present, keep)
	return present, retired, err
}

func (in *installer) creates() (all []sqlscript.Statement, owners []*routine) {
	for _, r := range in.routines {
		for _, s := range r.creates {
			all, owners = append(all, s), append(owners, r)
		}
	}
	return all, owners
}

// createAll leaves the bodies unchecked, since routines may call one another. The statements go in batches,
// because a migration in the same transaction may hold a lock that players wait for.
func (in *installer) createAll(ctx context.Context) error {
	const ambiguousFunction, invalidDefinition, wrongKind = "42725", "42P13", "42809"
	if _, err := in.conn.Exec(ctx, "SET LOCAL check_function_bodies = off"); err != nil {
		return err
	}
	all, owners := in.creates()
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
			for _, r := range in.routines[:slices.Index(in.routines, owners[next])] {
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

// isOldForm reports whether o has not been created or replaced by this run.
func (in *installer) isOldForm(o Overload) bool {
	return slices.ContainsFunc(in.before, func(b Overload) bool { return b.OID == o.OID && b.Row == o.Row })
}

func hiddenName(o Overload) string { return fmt.Sprint(hiddenPrefix, o.OID) }

// asHidden returns o as SQL must name it while it is hidden. Messages still give its own name.
func asHidden(o Overload) Overload {
	o.hiddenAs = o.Schema + "." + hiddenName(o)
	return o
}

// hideOldForms renames the old forms that have the given names, and returns the present ones.
func (in *installer) hideOldForms(ctx context.Context, names []string) (present []Overload, _ error) {
	overloads, err := List(ctx, in.conn, names)
	if err != nil {
		return nil, err
	}
	for _, o := range overloads {
		if !in.isOldForm(o) {
			present = append(present, o)
			continue
		}
		if _, err := in.conn.Exec(ctx, "ALTER ROUTINE "+o.sql()+" RENAME TO "+hiddenName(o)); err != nil {
			return nil, err
		}
		in.hidden = append(in.hidden, o)
	}
	return present, nil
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
	all, owners := in.creates()
	for i, s := range all {
		if in.nameOf[owners[i]] == name {
			places = append(places, fmt.Sprintf("%s:%d", s.File, s.Line))
		}
	}
	return fmt.Errorf("%s: %s is defined more than once with the same arguments: keep one definition", strings.Join(places, " and "), name)
}

// inheritGrants lets the same roles call a routine that could call its old form, and no others.
func (in *installer) inheritGrants(ctx context.Context, present []Overload) error {
	for _, o := range present {
		if slices.ContainsFunc(in.before, func(b Overload) bool { return b.OID == o.OID }) {
			continue
		}
		for _, old := range slices.Backward(in.before) {
			if old.Name != o.Name || old.Grantees == nil {
				continue
			}
			sql := "REVOKE ALL ON ROUTINE " + o.sql() + " FROM PUBLIC"
			if len(old.Grantees) > 0 {
				sql += "; GRANT EXECUTE ON ROUTINE " + o.sql() + " TO " + strings.Join(old.Grantees, ", ")
			}
			if _, err := in.conn.Exec(ctx, sql); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// checkBodies creates every routine again, now that all exist, and then runs the comments and the grants.
func (in *installer) checkBodies(ctx context.Context) error {
	if _, err := in.conn.Exec(ctx, "SET LOCAL check_function_bodies = on"); err != nil {
		return err
	}
	all, _ := in.creates()
	_, err := sqlscript.RunBatch(ctx, in.conn.PgConn(), append(all, in.after...))
	return err
}

// settleOldForms drops the hidden routines that cannot stay, and gives the others their names back.
func (in *installer) settleOldForms(ctx context.Context, present []Overload, keep bool) (retired []Overload, err error) {
	var kept []Overload
	for _, old := range in.hidden {
		var shapes []Shape
		for _, o := range present {
			if o.Name == old.Name {
				shapes = append(shapes, o.Shape)
			}
		}
		if keep && in.CanKeep(old.Bare, old.Shape, shapes) {
			kept, err = append(kept, old), checkUnused(ctx, in.conn, old, in.names)
		} else {
			err = Drop(ctx, in.conn, asHidden(old), in.names)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, old := range kept {
		// It may have gone with a routine that it was bound to.
		if still, err := List(ctx, in.conn, []string{asHidden(old).hiddenAs}); err != nil {
			return nil, err
		} else if len(still) == 0 {
			continue
		}
		if _, err := in.conn.Exec(ctx, "ALTER ROUTINE "+asHidden(old).sql()+" RENAME TO "+pgx.Identifier{old.Bare}.Sanitize()); err != nil {
			return nil, err
		}
		retired = append(retired, old)
	}
	return retired, nil
}
