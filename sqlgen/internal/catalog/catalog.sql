-- One JSON value in the shape of the Go type Catalog.
WITH routines AS (
    SELECT json_build_object(
        'Schema', n.nspname,
        'Name', p.proname,
        'SQLName', format('%I.%I', n.nspname, p.proname),
        'Comment', obj_description(p.oid, 'pg_proc'),
        'Body', coalesce(pg_get_function_sqlbody(p.oid), p.prosrc),
        'Procedure', p.prokind = 'p',
        'ReadOnly', p.provolatile <> 'v',
        'Set', p.proretset,
        'Result', format_type(p.prorettype, -1),
        'Defaults', p.pronargdefaults,
        'Arguments', (
            SELECT json_agg(json_build_object(
                'Name', a.name,
                'SQLName', quote_ident(nullif(a.name, '')),
                'Type', format_type(a.type, -1),
                'In', coalesce(a.mode, 'i') IN ('i', 'b', 'v'),
                'Out', a.mode IN ('o', 'b', 't'),
                'Variadic', a.mode = 'v') ORDER BY a.position)
            FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes, p.proargnames)
                WITH ORDINALITY AS a(type, mode, name, position))) AS routine
    FROM pg_proc p
    JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE p.prokind IN ('f', 'p')
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      -- Neither an extension's routines, nor the constructors that come with a range type.
      AND NOT EXISTS (SELECT FROM pg_depend d
                      WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype IN ('e', 'i'))
), types AS (
    SELECT format_type(t.oid, -1) AS name, json_build_object(
        'Schema', n.nspname,
        'Name', t.typname,
        'SQLName', format_type(t.oid, -1),
        'Comment', coalesce(obj_description(t.oid, 'pg_type'), obj_description(t.typrelid, 'pg_class')),
        'Kind', t.typtype,
        'Delimiter', t.typdelim,
        'Element', format_type(CASE t.typtype
            WHEN 'd' THEN t.typbasetype
            WHEN 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
            WHEN 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
            ELSE (SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid) END, -1),
        'Labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
        'Fields', (
            SELECT json_agg(json_build_object(
                'Name', a.attname,
                'SQLName', quote_ident(a.attname),
                'Type', format_type(a.atttypid, -1),
                'Comment', col_description(a.attrelid, a.attnum),
                'Nullable', c.relkind <> 'c' AND NOT a.attnotnull AND NOT f.typnotnull) ORDER BY a.attnum)
            FROM pg_attribute a
            JOIN pg_class c ON c.oid = a.attrelid
            JOIN pg_type f ON f.oid = a.atttypid -- which a dropped column lacks
            WHERE a.attrelid = t.typrelid AND a.attnum > 0)) AS type
    FROM pg_type t
    JOIN pg_namespace n ON n.oid = t.typnamespace
)
SELECT json_build_object(
    'Routines', (SELECT json_agg(routine) FROM routines),
    'Types', (SELECT json_object_agg(name, type) FROM types),
    'HasFramework', EXISTS (SELECT FROM pg_tables WHERE schemaname = 'lamina' AND tablename = 'migrations'))
