package routines

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// hiddenPrefix starts the name that an old form has while the new ones are checked. So they are checked as
// in an empty database, and COMMENT ON FUNCTION needs no arguments. No other transaction sees that name.
const hiddenPrefix = "lamina_retired_"

// existed reports whether the database had o before this run, with whatever body.
func (in *installer) existed(o Overload) bool {
	return slices.ContainsFunc(in.before, func(b Overload) bool { return b.OID == o.OID })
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

// settleOldForms drops the hidden routines that cannot stay, and gives the others their names back.
func (in *installer) settleOldForms(ctx context.Context, present []Overload, keep bool) (retired []Overload, err error) {
	var kept []Overload
	for _, old := range in.hidden {
		if keep && in.canKeep(old, present) {
			kept, err = append(kept, old), checkUnused(ctx, in.conn, old, in.names)
		} else {
			err = Drop(ctx, in.conn, asHidden(old), in.names)
		}
		if err != nil {
			return nil, err
		}
	}
	return in.unhide(ctx, kept)
}

func (in *installer) canKeep(old Overload, present []Overload) bool {
	var shapes []Shape
	for _, o := range present {
		if o.Name == old.Name {
			shapes = append(shapes, o.Shape)
		}
	}
	return in.CanKeep(old.Bare, old.Shape, shapes)
}

// unhide gives hidden routines their names back, and returns those that still exist.
func (in *installer) unhide(ctx context.Context, hidden []Overload) (existing []Overload, _ error) {
	for _, old := range hidden {
		// It may have gone with a routine that it was bound to.
		if still, err := List(ctx, in.conn, []string{asHidden(old).hiddenAs}); err != nil {
			return nil, err
		} else if len(still) == 0 {
			continue
		}
		if _, err := in.conn.Exec(ctx, "ALTER ROUTINE "+asHidden(old).sql()+" RENAME TO "+pgx.Identifier{old.Bare}.Sanitize()); err != nil {
			return nil, err
		}
		existing = append(existing, old)
	}
	return existing, nil
}
