package routines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/sqlgen/support"
)

// An Overload is one function or procedure of the database.
type Overload struct {
	Name      string // qualified, and quoted where it must be
	Arguments string // the types of its inputs

	OID      uint32
	Row      string // changes whenever it is replaced
	Schema   string // quoted where it must be
	Bare     string // its name without schema or quotes
	Identity string // its arguments, as DROP and ALTER take them
	Shape    Shape
	Callable bool // it has a stub
	// Definition is the statement that creates it as it is.
	Definition string

	Owner    string
	Grantees []string // the roles that may call it
	Granted  []string // those of them that only the folder's GRANT statements allow; only [Folder.Install] fills it in

	hiddenAs string // its name for the moment, if that is not its own
}

func (o Overload) String() string { return o.Name + "(" + o.Arguments + ")" }

func (o Overload) sql() string { return cmp.Or(o.hiddenAs, o.Name) + "(" + o.Identity + ")" }

const overloadsQuery = `
SELECT coalesce(json_agg(json_build_object(
	'Name', format('%I.%I', n.nspname, p.proname), 'Arguments', oidvectortypes(p.proargtypes),
	'OID', p.oid::bigint, 'Row', p.xmin::text || p.ctid::text, 'Schema', quote_ident(n.nspname), 'Bare', p.proname,
	'Identity', pg_get_function_identity_arguments(p.oid),
	'Shape', json_build_object('Types', p.proargtypes::oid[]::text[], 'Required', p.pronargs - p.pronargdefaults, 'Variadic', p.provariadic <> 0),
	'Callable', p.proname !~ '^_' AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
		AND coalesce(obj_description(p.oid, 'pg_proc'), '') !~ '(?n)^\s*@internal\s*$',
	'Definition', pg_get_functiondef(p.oid), 'Owner', p.proowner::regrole::text,
	'Grantees', ARRAY(SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
		FROM aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))))
	) ORDER BY p.oid), '[]')
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE p.prokind IN ('f', 'p') AND format('%I.%I', n.nspname, p.proname) = ANY ($1)
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')`

// List returns the database's routines that have the given names, oldest first. It leaves out those of extensions.
func List(ctx context.Context, conn *pgx.Conn, names []string) (overloads []Overload, err error) {
	err = conn.QueryRow(ctx, overloadsQuery, names).Scan(&overloads)
	return overloads, err
}

// Qualify returns names as [Overload.Name] has them. One that has no schema gets that in which PostgreSQL would create it.
func Qualify(ctx context.Context, conn *pgx.Conn, names []sqlscript.QualifiedName) (qualified []string, err error) {
	schemas, bare := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		schemas[i], bare[i] = name.Schema, name.Name
	}
	err = conn.QueryRow(ctx, `SELECT ARRAY(
		SELECT format('%I.%I', coalesce(nullif(s, '')::name, current_schema, 'public'), n::name)
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS u(s, n, i) ORDER BY i)`, schemas, bare).Scan(&qualified)
	return qualified, err
}

// Contract returns what the stubs of the routines with the given names rely on.
func Contract(ctx context.Context, conn *pgx.Conn, names []string) (support.Schema, error) {
	overloads, err := List(ctx, conn, names)
	if err != nil {
		return support.Schema{}, err
	}
	callable := []string{}
	for _, o := range overloads {
		if o.Callable {
			callable = append(callable, o.Name)
		}
	}
	schema, err := support.ReadSchema(ctx, conn, callable)
	return schema.Contract(), err
}

// Drop drops a routine, and with it those of the named routines whose bodies PostgreSQL has bound to it.
// It fails if anything else depends on the routine.
func Drop(ctx context.Context, conn *pgx.Conn, o Overload, ours []string) error {
	if err := checkUnused(ctx, conn, o, ours); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, "DROP ROUTINE IF EXISTS "+o.sql()+" CASCADE")
	return err
}

func checkUnused(ctx context.Context, conn *pgx.Conn, o Overload, ours []string) error {
	rows, _ := conn.Query(ctx, `
		WITH RECURSIVE users AS (
			SELECT 'pg_proc'::regclass::oid AS classid, $1::oid AS objid
			UNION SELECT d.classid, d.objid FROM pg_depend d JOIN users u
				ON (d.refclassid, d.refobjid) = (u.classid, u.objid) AND u.classid = 'pg_proc'::regclass)
		SELECT pg_describe_object(classid, objid, 0) FROM users
		WHERE (classid, objid) <> ('pg_proc'::regclass::oid, $1::oid) AND NOT EXISTS (
			SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
			WHERE classid = 'pg_proc'::regclass AND p.oid = objid AND (format('%I.%I', n.nspname, p.proname) = ANY ($2) OR p.proname ^@ $3))`,
		o.OID, append([]string{}, ours...), hiddenPrefix)
	users, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(users) > 0 {
		slices.Sort(users)
		return fmt.Errorf("%s has changed its signature or is gone, but is still used by %s: drop that in a migration", o, strings.Join(users, " and "))
	}
	return err
}
