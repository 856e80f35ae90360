package routines

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// A Loan is the routines of a [Use], put in the database for its statements ahead of [Folder.Install].
// Other forms that a call might pick are hidden meanwhile. It must end in the transaction in which it began.
type Loan struct {
	in *installer
	// Skipped says why some routines were left out. Each needs a type or a table that is not there yet,
	// so the statements cannot mean to call it, unless they or the routine have a mistake.
	Skipped error
}

// Lend creates or replaces the routines, within the connection's open transaction. It does not
// check their bodies, which may use tables that later statements create.
func (u Use) Lend(ctx context.Context, conn *pgx.Conn) (*Loan, error) {
	ours, err := Qualify(ctx, conn, u.folder.Names())
	if err != nil {
		return nil, err
	}
	in, err := newInstaller(ctx, conn, &Folder{routines: u.routines, called: references{}}, ours)
	if err != nil {
		return nil, err
	}
	loan := &Loan{in: in}
	for _, r := range u.routines {
		const undefinedTable, undefinedColumn, undefinedObject, undefinedSchema, undefinedFunction = "42P01", "42703", "42704", "3F000", "42883"
		switch err := in.undoable(ctx, func() error { return in.createAll(ctx, r) }); pgdial.Code(err) {
		case undefinedTable, undefinedColumn, undefinedObject, undefinedSchema, undefinedFunction:
			loan.Skipped = errors.Join(loan.Skipped, err)
			continue
		default:
			if err != nil {
				return nil, err
			}
		}
		if err := loan.finish(ctx, r); err != nil {
			return nil, err
		}
	}
	return loan, nil
}

// finish follows the creation of a routine. Of its other forms, it leaves hidden only those that a call might pick.
func (l *Loan) finish(ctx context.Context, r *routine) error {
	in, earlier := l.in, len(l.in.hidden)
	present, err := in.hideOldForms(ctx, []string{in.nameOf[r]})
	if err != nil {
		return err
	}
	if _, err := in.try(ctx, r.alters...); err != nil {
		return err
	}
	if err := in.inheritGrants(ctx, present); err != nil {
		return err
	}
	in.called.add(r.name.Name, true)
	others := slices.Clone(in.hidden[earlier:])
	in.hidden = in.hidden[:earlier]
	for _, old := range others {
		if !in.canKeep(old, present) {
			in.hidden = append(in.hidden, old)
		} else if _, err := in.unhide(ctx, []Overload{old}); err != nil {
			return err
		}
	}
	return nil
}

// Displaced returns the routines that the database had before the loan, and that it has hidden, changed or dropped.
func (l *Loan) Displaced(ctx context.Context) (displaced []Overload, _ error) {
	now, err := List(ctx, l.in.conn, l.in.names)
	for _, old := range l.in.before {
		if !slices.ContainsFunc(now, func(o Overload) bool { return o.OID == old.OID && o.Definition == old.Definition }) {
			displaced = append(displaced, old)
		}
	}
	return displaced, err
}

// Keep ends the loan, and leaves its routines in the database beside their other forms.
func (l *Loan) Keep(ctx context.Context) error {
	_, err := l.in.unhide(ctx, l.in.hidden)
	return err
}

// KeepAlone ends the loan, and drops the forms that it has hidden.
func (l *Loan) KeepAlone(ctx context.Context) error {
	_, err := l.in.settleOldForms(ctx, nil, false)
	return err
}

// Undo ends the loan, and puts back what it has displaced. If it fails, it has changed nothing. That happens
// when PostgreSQL could not hold both forms of a routine, or when the statements have bound something to a new form.
func (l *Loan) Undo(ctx context.Context, displaced []Overload) error {
	in := l.in
	return in.undoable(ctx, func() error {
		now, err := List(ctx, in.conn, in.names)
		if err != nil {
			return err
		}
		for _, o := range now {
			if !in.existed(o) && slices.ContainsFunc(displaced, func(old Overload) bool { return old.Name == o.Name }) {
				if err := Drop(ctx, in.conn, o, nil); err != nil {
					return err
				}
			}
		}
		if _, err := in.unhide(ctx, in.hidden); err != nil {
			return err
		}
		for _, old := range displaced {
			if _, err := in.conn.Exec(ctx, "SET LOCAL check_function_bodies = off; "+old.Definition); err != nil {
				return err
			}
		}
		if still, err := l.Displaced(ctx); err != nil || len(still) == 0 {
			return err
		}
		return errors.New("an old form had to be dropped")
	})
}

// String names the routines.
func (u Use) String() string {
	var names []string
	for _, r := range u.routines {
		names = append(names, r.name.String())
	}
	return strings.Join(names, " and ")
}
