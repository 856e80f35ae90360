package support

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A Schema is some routines of a database, by name, and its types. The specs describe both that and what the stubs expect.
type Schema struct {
	Routines map[string][]RoutineSpec
	Types    map[string]TypeSpec
}

// A RoutineSpec describes a function or a procedure.
type RoutineSpec struct {
	Stub                     Stub            `json:"-"` // nil for a routine of the database
	Procedure, Volatile, Set bool            `json:",omitempty"`
	Parameters               []ParameterSpec `json:",omitempty"`
	Result                   string          `json:",omitempty"`
	Columns                  []ColumnSpec    `json:",omitempty"`
}

// A ParameterSpec describes an input of a routine.
type ParameterSpec struct {
	Name, Type string
	Optional   bool `json:",omitempty"`
}

// A ColumnSpec describes a column of a result, or a field of a composite.
type ColumnSpec struct {
	Name, Type string
	Nullable   bool `json:",omitempty"`
}

// A TypeSpec describes an enum, a composite, a domain or a range.
type TypeSpec struct {
	Name   string       `json:",omitempty"`
	Base   string       `json:",omitempty"` // of a domain or a range
	Labels []string     `json:",omitempty"`
	Fields []ColumnSpec `json:",omitempty"`
	Exact  bool         `json:",omitempty"` // no field may be added
}

// ReadSchema reads the routines that have the given qualified names, and every type.
func ReadSchema(ctx context.Context, conn *pgx.Conn, names []string) (live Schema, err error) {
	err = conn.QueryRow(ctx, schemaQuery, names).Scan(&live)
	return live, err
}

const schemaQuery = `
WITH wanted AS (
	SELECT DISTINCT name, parse_ident(name) AS parts FROM unnest($1::text[]) AS name
), type_names AS NOT MATERIALIZED (
	-- format_type alone would depend on the search path.
	SELECT t.oid, CASE WHEN n.nspname = 'pg_catalog' THEN format_type(t.oid, -1)
		WHEN e.oid IS NULL THEN format('%I.%I', n.nspname, t.typname)
		ELSE format('%I.%I[]', n.nspname, e.typname) END AS name
	FROM pg_type t
	JOIN pg_namespace n ON n.oid = t.typnamespace
	LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
), routines AS (
	SELECT wanted.name, json_agg(json_build_object(
		'Procedure', p.prokind = 'p', 'Volatile', p.provolatile = 'v', 'Set', p.proretset,
		'Result', (SELECT name FROM type_names WHERE oid = p.prorettype),
		'Parameters', a.inputs, 'Columns', a.outputs)) AS overloads
	FROM wanted
	JOIN pg_namespace n ON n.nspname = parts[1]
	JOIN pg_proc p ON p.pronamespace = n.oid AND p.proname = parts[2]::name
	CROSS JOIN LATERAL (
		SELECT json_agg(json_build_object('Name', name, 'Type', type, 'Optional', input > p.pronargs - p.pronargdefaults)
				ORDER BY position) FILTER (WHERE mode IN ('i', 'b', 'v')) AS inputs,
			json_agg(json_build_object('Name', coalesce(nullif(name, ''), 'column' || output), 'Type', type)
				ORDER BY position) FILTER (WHERE mode IN ('o', 'b', 't')) AS outputs
		FROM (
			SELECT a.name, a.position, coalesce(a.mode, 'i') AS mode,
				(SELECT name FROM type_names WHERE oid = a.type) AS type,
				count(*) FILTER (WHERE coalesce(a.mode, 'i') IN ('i', 'b', 'v')) OVER earlier AS input,
				count(*) FILTER (WHERE a.mode IN ('o', 'b', 't')) OVER earlier AS output
			FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes, p.proargnames)
				WITH ORDINALITY AS a(type, mode, name, position)
			WINDOW earlier AS (ORDER BY a.position)) a) a
	GROUP BY wanted.name
), types AS (
	SELECT type_names.name, json_build_object(
		'Base', (SELECT name FROM type_names WHERE oid = coalesce(r.rngsubtype, t.typbasetype)),
		'Labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
		'Fields', (
			SELECT json_agg(json_build_object('Name', a.attname,
				'Type', (SELECT name FROM type_names WHERE oid = a.atttypid),
				'Nullable', c.relkind <> 'c' AND NOT a.attnotnull AND NOT f.typnotnull) ORDER BY a.attnum)
			FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type f ON f.oid = a.atttypid
			WHERE a.attrelid = t.typrelid AND a.attnum > 0)) AS spec
	FROM pg_type t JOIN type_names USING (oid) LEFT JOIN pg_range r ON r.rngtypid = t.oid
	WHERE t.typtype IN ('c', 'd', 'e', 'r')
)
SELECT json_build_object(
	'Routines', (SELECT json_object_agg(name, overloads) FROM routines),
	'Types', (SELECT json_object_agg(name, spec) FROM types))`
