CREATE FUNCTION nothing() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION add(integer, integer DEFAULT 10, integer DEFAULT 100) RETURNS integer LANGUAGE sql RETURN $1 + $2 + $3;
CREATE FUNCTION add(text, text) RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT CASE WHEN true THEN $1 || $2 END; END;
CREATE FUNCTION greet(p_name text, greeting text DEFAULT 'Hello', "end" text DEFAULT '!') RETURNS text
LANGUAGE sql AS $$ SELECT greeting || ', ' || p_name || coalesce("end", '?') $$;
COMMENT ON FUNCTION greet IS 'Greets someone.

    Politely.
    @nullable end';
CREATE FUNCTION total(VARIADIC amounts bigint[]) RETURNS bigint LANGUAGE sql AS 'SELECT coalesce(sum(a), 0) FROM unnest(amounts) a';
CREATE FUNCTION joined(separator text DEFAULT '-', VARIADIC parts text[] DEFAULT '{}') RETURNS text
LANGUAGE sql AS 'SELECT array_to_string(parts, separator)';
CREATE FUNCTION count_to(n integer) RETURNS SETOF integer STABLE LANGUAGE sql AS 'SELECT generate_series(1, n)';
CREATE FUNCTION moods() RETURNS SETOF mood LANGUAGE sql AS 'SELECT unnest(enum_range(NULL::mood))';
CREATE FUNCTION all_players() RETURNS SETOF players STABLE LANGUAGE sql AS 'SELECT * FROM players ORDER BY id';
CREATE FUNCTION party() RETURNS players[] STABLE LANGUAGE sql AS 'SELECT array_agg(p ORDER BY id) FROM players p';
CREATE FUNCTION names_of(leader players, others players[]) RETURNS text
LANGUAGE sql AS $$ SELECT leader.name || string_agg(',' || name, '') FROM unnest(others) $$;
CREATE FUNCTION ranking() RETURNS TABLE (player_id bigint, "Avatar URL" text) STABLE LANGUAGE sql AS 'SELECT id, name FROM players';
CREATE FUNCTION player_ids() RETURNS TABLE (id bigint) LANGUAGE sql AS 'SELECT id FROM players';
CREATE FUNCTION split(integer, OUT integer, OUT integer) LANGUAGE sql AS 'SELECT $1 / 10, $1 % 10';

CREATE PROCEDURE rename(id bigint, OUT old_name text, new_name text, suffix text DEFAULT '') LANGUAGE plpgsql AS $$
BEGIN
    SELECT name INTO old_name FROM players WHERE players.id = rename.id;
    UPDATE players SET name = new_name || suffix WHERE players.id = rename.id;
END $$;
CREATE PROCEDURE checkpoint() LANGUAGE plpgsql AS 'BEGIN COMMIT; END';

-- A call of pick(1) would match both, so b is required.
CREATE FUNCTION pick(a integer, b integer DEFAULT 0) RETURNS integer LANGUAGE sql AS 'SELECT a + b';
CREATE FUNCTION pick(a integer, c text DEFAULT '') RETURNS text LANGUAGE sql AS 'SELECT a || c';

-- Names that Go cannot take as they are.
CREATE SCHEMA "Guild Hall";
CREATE FUNCTION "Guild Hall".nothing() RETURNS integer LANGUAGE sql AS 'SELECT 7';
CREATE FUNCTION "경험치"(type integer, func integer, call integer, "größe" integer, id integer, p_id integer) RETURNS integer
LANGUAGE sql AS 'SELECT $1 + $2 + $3 + $4 + $5 + $6';
CREATE FUNCTION "2fa `check`?"() RETURNS boolean LANGUAGE sql AS 'SELECT true';
CREATE FUNCTION verify() RETURNS item LANGUAGE sql AS $$ SELECT 1::gold, 'sword', 'happy'::mood, ''::bytea $$;
CREATE FUNCTION item() RETURNS item LANGUAGE sql AS 'SELECT verify()';
CREATE FUNCTION "getUser"() RETURNS integer LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION get_user() RETURNS integer LANGUAGE sql AS 'SELECT 2';

CREATE FUNCTION secret() RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION secret IS '@internal';
CREATE AGGREGATE product(integer) (sfunc = int4mul, stype = integer);
