-- One JSON value in the shape of the Go type database.
SELECT json_build_object(
    'Schemas', ARRAY(SELECT quote_ident(nspname) FROM pg_namespace
                     WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'lamina')
                     ORDER BY nspname <> 'public', nspname),
    'TransitionTables', ARRAY(SELECT name FROM pg_trigger, unnest(ARRAY[tgoldtable, tgnewtable]) name WHERE name IS NOT NULL),
    'Routines', (
        SELECT json_agg(json_build_object(
            'OID', p.oid::bigint,
            'Schema', n.nspname,
            'Name', p.proname,
            'Body', p.prosrc,
            'Comment', obj_description(p.oid, 'pg_proc'),
            'Config', p.proconfig,
            'Checkable', l.lanname = 'plpgsql' AND NOT EXISTS (
                SELECT FROM pg_type t
                WHERE t.oid = ANY (coalesce(p.proallargtypes, p.proargtypes::oid[])) AND t.typtype = 'p' AND t.typname <> 'record'),
            'IsTrigger', p.prorettype = 'trigger'::regtype,
            'IsEventTrigger', p.prorettype = 'event_trigger'::regtype,
            'Tables', ARRAY(SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = p.oid ORDER BY 1),
            'Arguments', (
                SELECT json_agg(json_build_object('Name', a.name, 'Type', format_type(a.type, -1)) ORDER BY a.position)
                FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames) WITH ORDINALITY AS a(type, name, position))
        ) ORDER BY p.oid)
        FROM pg_proc p
        JOIN pg_namespace n ON n.oid = p.pronamespace
        JOIN pg_language l ON l.oid = p.prolang
        WHERE p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal')))
