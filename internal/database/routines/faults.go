package routines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/bodycheck"
)

// Reachable returns those of the routines that servers call, and those that they call in turn.
func Reachable(among []Overload) (reached []Overload) {
	refers := references{}
	for before := -1; before < len(reached); {
		before = len(reached)
		for _, o := range among {
			if (o.Callable || refers[o.Bare]) && !slices.ContainsFunc(reached, func(r Overload) bool { return r.OID == o.OID }) {
				reached = append(reached, o)
				_, definition, _ := strings.Cut(o.Definition, "(")
				refers.note(definition)
			}
		}
	}
	return reached
}

// Faults returns a sentence for each name that one of the routines uses and the database does not have.
// It runs in the connection's open transaction, and changes nothing.
func Faults(ctx context.Context, conn *pgx.Conn, all []Overload) (faults []string, _ error) {
	if len(all) == 0 {
		return nil, nil
	}
	var oids []uint32
	for _, o := range all {
		oids = append(oids, o.OID)
	}
	mistakes, err := bodycheck.Recheck(ctx, conn, oids)
	if err != nil {
		return nil, err
	}
	for _, o := range all {
		// Creating a routine again has PostgreSQL check a body in SQL, and the declarations of one in PL/pgSQL.
		_, err := conn.Exec(ctx, "SAVEPOINT faults; SET LOCAL check_function_bodies = on; "+o.Definition)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (strings.HasPrefix(refusal.Code, "42") || refusal.Code == "3F000") {
			mistakes[o.OID] = []string{refusal.Message}
		} else if err != nil {
			return nil, err
		}
		if _, err := conn.Exec(ctx, "ROLLBACK TO faults; RELEASE faults"); err != nil {
			return nil, err
		}
		for _, mistake := range mistakes[o.OID] {
			faults = append(faults, fmt.Sprintf("%s, as they call it: %s", o, mistake))
		}
	}
	return faults, nil
}
