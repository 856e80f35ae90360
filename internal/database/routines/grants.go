package routines

import (
	"context"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// inheritGrants lets the same roles call a routine that could call its old form, and no others.
func (in *installer) inheritGrants(ctx context.Context, present []Overload) error {
	for _, o := range present {
		if in.existed(o) {
			continue
		}
		for _, old := range slices.Backward(in.before) {
			if old.Name != o.Name {
				continue
			}
			if err := in.revoke(ctx, o, except(o.Grantees, old.Grantees)); err != nil {
				return err
			}
			if missing := except(old.Grantees, o.Grantees); len(missing) > 0 {
				if _, err := in.conn.Exec(ctx, "GRANT EXECUTE ON ROUTINE "+o.sql()+" TO "+strings.Join(missing, ", ")); err != nil {
					return err
				}
			}
			break
		}
	}
	return nil
}

// runGrants takes back what the earlier version of the folder has granted, and then runs this one's comments and grants. So
// a GRANT that is deleted ends, and one that an administrator has made by hand stays. It returns the present routines.
func (in *installer) runGrants(ctx context.Context, earlier map[string][]string) ([]Overload, error) {
	present, err := List(ctx, in.conn, in.names)
	if err != nil {
		return nil, err
	}
	withoutOurs := map[uint32][]string{}
	for _, o := range present {
		withoutOurs[o.OID] = except(o.Grantees, earlier[o.Name])
		if err := in.revoke(ctx, o, except(o.Grantees, withoutOurs[o.OID])); err != nil {
			return nil, err
		}
	}
	if _, err := sqlscript.RunBatch(ctx, in.conn.PgConn(), in.after); err != nil {
		return nil, err
	}
	present, err = List(ctx, in.conn, in.names)
	for i, o := range present {
		present[i].Granted = except(o.Grantees, append(withoutOurs[o.OID], o.Owner))
	}
	return present, err
}

func (in *installer) revoke(ctx context.Context, o Overload, roles []string) (err error) {
	if len(roles) > 0 {
		_, err = in.conn.Exec(ctx, "REVOKE EXECUTE ON ROUTINE "+o.sql()+" FROM "+strings.Join(roles, ", ")+" CASCADE")
	}
	return err
}

func except(roles, others []string) []string {
	return slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return slices.Contains(others, role) })
}
