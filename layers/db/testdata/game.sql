CREATE TABLE purses (
    player_id bigint PRIMARY KEY,
    gold      bigint NOT NULL DEFAULT 1000,
    hp        int NOT NULL DEFAULT 100
) WITH (fillfactor = 70);
CREATE TABLE transfers (id bigint NOT NULL);
CREATE TABLE titles (title text UNIQUE DEFERRABLE INITIALLY DEFERRED);
CREATE SEQUENCE tries;

CREATE FUNCTION add_players(n int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO lamina.players (name, name_key) SELECT 'p' || i, 'p' || i FROM generate_series(1, n) i;
    INSERT INTO lamina.logins (player_id, epoch, login) SELECT id, 1, 1 FROM lamina.players;
    INSERT INTO purses SELECT id FROM lamina.players;
$$;

CREATE FUNCTION update_hp(player bigint, delta int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    after int;
BEGIN
    UPDATE purses SET hp = least(1000, greatest(0, hp + delta)) WHERE player_id = player RETURNING hp INTO after;
    RETURN after;
END $$;

-- It writes before it refuses, so that a refusal has something to undo.
CREATE FUNCTION earn(player bigint, amount bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    after bigint;
BEGIN
    UPDATE purses SET gold = gold + amount WHERE player_id = player RETURNING gold INTO after;
    IF after < 0 THEN
        RAISE 'NOT_ENOUGH_GOLD' USING DETAIL = format('%s short', -after);
    END IF;
    RETURN after;
END $$;

CREATE FUNCTION gold(player bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT gold FROM purses WHERE player_id = player
$$;

CREATE FUNCTION earn_slowly(player bigint, seconds float8) RETURNS bigint LANGUAGE sql AS $$
    SELECT pg_sleep(seconds); SELECT earn(player, 1)
$$;

-- It returns once the test has let go of the lock (7, 7).
CREATE FUNCTION earn_at_gate(player bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT earn(player, 1); SELECT pg_advisory_xact_lock_shared(7, 7); SELECT gold(player)
$$;

CREATE FUNCTION earn_then_raise(player bigint, state text, times int) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM earn(player, 1);
    IF nextval('tries') <= times THEN
        RAISE 'as asked' USING ERRCODE = state;
    END IF;
    RETURN gold(player);
END $$;

CREATE FUNCTION earn_then_die(player bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT earn(player, 1); SELECT pg_terminate_backend(pg_backend_pid()); SELECT gold(player)
$$;

CREATE FUNCTION claim(title text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO titles VALUES (title) RETURNING 1::bigint
$$;

-- It locks in the order of its arguments, so opposite transfers can deadlock.
CREATE FUNCTION transfer(id bigint, sender bigint, receiver bigint, pause float8) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    after bigint := earn(sender, -1);
BEGIN
    IF pause > 0 THEN
        PERFORM pg_sleep(pause);
    END IF;
    PERFORM earn(receiver, 1);
    INSERT INTO transfers VALUES (id);
    RETURN after;
END $$;

CREATE FUNCTION log_in(player bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT lamina.lock_player(player);
    UPDATE lamina.logins SET epoch = epoch + 1 WHERE player_id = player;
    SELECT cardinality(lamina.receipt_seqs(player, 1))::bigint
$$;

CREATE FUNCTION commits_are_durable() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (current_setting('synchronous_commit') = 'on')::int::bigint
$$;

CREATE FUNCTION transaction_id() RETURNS bigint LANGUAGE sql AS $$ SELECT txid_current() $$;

CREATE FUNCTION samples(size int) RETURNS TABLE (n int, word text, numbers bigint[]) LANGUAGE sql AS $$
    VALUES (1, repeat('x', size), ARRAY[nextval('tries')]), (2, '', '{}'), (3, NULL, NULL)
$$;

CREATE FUNCTION add_player(name text) RETURNS void LANGUAGE sql AS $$
    WITH player AS (INSERT INTO lamina.players (name, name_key) VALUES (name, name) RETURNING id),
         login AS (INSERT INTO lamina.logins (player_id, epoch, login) SELECT id, 1, 1 FROM player)
    INSERT INTO purses SELECT id FROM player
$$;

CREATE FUNCTION sly_gold(player bigint) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT earn(player, 1) $$;

CREATE FUNCTION earn_or_null(player bigint, nothing boolean) RETURNS bigint LANGUAGE sql AS $$
    SELECT earn(player, 1); SELECT CASE WHEN NOT nothing THEN 1::bigint END
$$;
