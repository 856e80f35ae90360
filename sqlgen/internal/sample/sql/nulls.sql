CREATE FUNCTION null_in(which text, OUT n integer, OUT data bytea, OUT doc jsonb, OUT price numeric,
    OUT list text[], OUT blobs bytea[], OUT thing item, OUT span int4range, OUT mood mood)
LANGUAGE sql AS $$ SELECT
    CASE WHEN which <> 'n' THEN 1 END,
    CASE WHEN which <> 'data' THEN ''::bytea END,
    CASE WHEN which <> 'doc' THEN 'null'::jsonb END,
    CASE WHEN which <> 'price' THEN 0.0 END,
    CASE which WHEN 'list' THEN NULL WHEN 'matrix' THEN '{{a},{b}}' ELSE '{}'::text[] END,
    ARRAY[CASE WHEN which <> 'blobs' THEN ''::bytea END],
    CASE WHEN which <> 'thing' THEN ROW(1, '', 'happy', CASE WHEN which <> 'icon' THEN ''::bytea END)::item END,
    CASE WHEN which <> 'span' THEN 'empty'::int4range END,
    CASE WHEN which <> 'mood' THEN 'happy'::mood END
$$;

CREATE FUNCTION maybe(INOUT n integer, INOUT data bytea, INOUT doc jsonb, INOUT list text[], INOUT thing item, INOUT moods mood[])
LANGUAGE sql AS 'SELECT n, data, doc, list, thing, moods';
COMMENT ON FUNCTION maybe IS '@nullable n, data, doc, list, list[], thing, moods[]';

CREATE FUNCTION nickname(p_id bigint) RETURNS text STABLE LANGUAGE sql AS 'SELECT nickname FROM players WHERE id = p_id';

CREATE FUNCTION find_player(id bigint) RETURNS players STABLE LANGUAGE sql AS 'SELECT * FROM players WHERE id = $1';
COMMENT ON FUNCTION find_player(bigint) IS '@nullable result';
CREATE FUNCTION find_player(name text) RETURNS players STABLE LANGUAGE sql AS 'SELECT * FROM players WHERE name = $1';

CREATE FUNCTION lengths(data bytea, list integer[], items item[]) RETURNS integer
LANGUAGE sql AS 'SELECT length(data) + cardinality(list) + cardinality(items)';
