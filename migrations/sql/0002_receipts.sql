-- What the database layer needs to run each write once, and only for the
-- server that owns the player.
--
-- Advisory locks: the one-key locks belong to players (positive) and to writes
-- of no player (negative). The two-key locks (1818324329, n) mark the layer's
-- connections, and (1818324330, 0) is held by whoever prunes.

-- The outcome of each recent write. It commits together with the write.
CREATE TABLE lamina.receipts (
    -- Negative for a write that belongs to no player, so there is no foreign key.
    player_id   bigint NOT NULL,
    login       bigint NOT NULL,
    seq         bigint NOT NULL,
    write_index bigint NOT NULL,
    -- Lets a server tell its own lost commit from an earlier call's.
    call_id     bigint NOT NULL,
    stored_at   timestamptz NOT NULL DEFAULT now(),
    routine     text NOT NULL,
    -- The rows or the refusal, as layers/db/result.go lays them out.
    result      bytea NOT NULL,
    PRIMARY KEY (player_id, login, seq, write_index)
);

CREATE INDEX receipts_stored_at ON lamina.receipts (stored_at);

CREATE FUNCTION lamina.configure_connection(statement_ms bigint, lock_ms bigint, idle_ms bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('statement_timeout', statement_ms::text, false),
            set_config('lock_timeout', lock_ms::text, false),
            set_config('idle_in_transaction_session_timeout', idle_ms::text, false),
            -- Set even if it is on, so that a reload cannot turn it off.
            set_config('synchronous_commit',
                       coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false),
            -- The second key tells end_stalled_connections how long to wait.
            pg_advisory_lock_shared(1818324329, (greatest(statement_ms, idle_ms) + 1000)::int);
END $$;

COMMENT ON FUNCTION lamina.configure_connection IS
'Sets the timeouts of a connection of the database layer, and makes its commits durable.';

CREATE FUNCTION lamina.limit_transaction(statement_ms bigint, lock_ms bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ignored text; -- An assignment costs less than PERFORM.
BEGIN
    ignored := set_config('statement_timeout', statement_ms::text, true);
    ignored := set_config('lock_timeout', lock_ms::text, true);
END $$;

COMMENT ON FUNCTION lamina.limit_transaction IS
'Sets the timeouts for the rest of this transaction.';

-- The settings and the LIMITs fix one plan, of index look-ups. A plan chosen
-- while the tables were small would otherwise go on scanning them.
CREATE FUNCTION lamina.guard_writes(
    players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], wait boolean)
RETURNS TABLE (place bigint, verdict text, call_id bigint, routine text, result bytea)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_memoize = off SET jit = off
AS $$
DECLARE
    locked bigint[];
BEGIN
    IF wait THEN
        PERFORM lamina.lock_player(p) FROM unnest(players) p;
    ELSE
        locked := ARRAY(SELECT p FROM unnest(players) p WHERE NOT pg_try_advisory_xact_lock(p));
    END IF;
    -- One statement, after the locks: its snapshot holds all that their last
    -- holders committed, and either a receipt or the floor that replaced it.
    RETURN QUERY
    SELECT k.place,
           CASE WHEN r.call_id IS NOT NULL THEN 'receipt'
                WHEN k.player = ANY (locked) THEN 'locked'
                WHEN l.epoch IS DISTINCT FROM k.epoch THEN 'replaced'
                ELSE 'pruned' END,
           coalesce(r.call_id, 0), coalesce(r.routine, ''), coalesce(r.result, '')
    FROM ROWS FROM (unnest(players), unnest(epochs), unnest(logins), unnest(seqs), unnest(indexes))
         WITH ORDINALITY k (player, epoch, login, seq, write_index, place)
    LEFT JOIN LATERAL (
        SELECT * FROM lamina.receipts r
        WHERE (r.player_id, r.login, r.seq, r.write_index) = (k.player, k.login, k.seq, k.write_index) LIMIT 1
    ) r ON true
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins l WHERE l.player_id = k.player LIMIT 1) l ON true
    WHERE r.call_id IS NOT NULL
       OR k.player = ANY (locked)
       OR k.player > 0 AND l.epoch IS DISTINCT FROM k.epoch
       OR l.login = k.login AND k.seq BETWEEN 0 AND l.pruned_seq;
END $$;

COMMENT ON FUNCTION lamina.guard_writes IS
'Takes the lock of each write''s player, and lists the writes that must not run, by their place from 1.
The verdict is receipt (it has run), locked (only without wait), replaced (an old epoch) or pruned (too old to tell).';

CREATE FUNCTION lamina.store_receipts(
    players bigint[], logins bigint[], seqs bigint[], indexes bigint[], calls bigint[], routines text[], results bytea[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO lamina.receipts (player_id, login, seq, write_index, call_id, routine, result)
    SELECT unnest(players), unnest(logins), unnest(seqs), unnest(indexes),
           unnest(calls), unnest(routines), unnest(results);
END $$;

COMMENT ON FUNCTION lamina.store_receipts IS
'Stores the outcomes of the writes in this transaction.';

CREATE FUNCTION lamina.receipt_seqs(player_id bigint, login bigint) RETURNS bigint[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT seq FROM (
            SELECT DISTINCT r.seq FROM lamina.receipts r
            WHERE r.player_id = receipt_seqs.player_id AND r.login = receipt_seqs.login AND r.seq >= 0
            ORDER BY r.seq DESC LIMIT 1024
        ) highest ORDER BY seq)
$$;

COMMENT ON FUNCTION lamina.receipt_seqs IS
'Returns the highest 1,024 seqs of a login''s requests that have a receipt, in rising order.';

CREATE FUNCTION lamina.prune_receipts(keep_ms bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    pruned bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1818324330, 0) THEN
        RETURN 0;
    END IF;
    WITH expired AS MATERIALIZED (
        SELECT r.ctid AS address, r.player_id, r.login, r.seq FROM lamina.receipts r
        WHERE r.stored_at < now() - keep_ms * interval '1 millisecond'
          -- No floor stands in for a receipt without a seq, so it has to
          -- outlast every attempt to settle its commit.
          AND (r.seq >= 0 OR r.stored_at < now() - interval '5 minutes')
        ORDER BY r.stored_at LIMIT most
    ), floors AS MATERIALIZED (
        SELECT e.player_id, e.login, max(e.seq) AS seq FROM expired e
        JOIN lamina.logins l ON (l.player_id, l.login) = (e.player_id, e.login)
        WHERE e.seq >= 0 GROUP BY e.player_id, e.login
    ), free AS MATERIALIZED (
        -- Never waiting for a row is what rules out a deadlock.
        SELECT f.* FROM floors f JOIN lamina.logins l ON l.player_id = f.player_id
        FOR NO KEY UPDATE OF l SKIP LOCKED
    ), raised AS (
        UPDATE lamina.logins l SET pruned_seq = f.seq FROM free f
        WHERE (l.player_id, l.login) = (f.player_id, f.login) AND l.pruned_seq < f.seq
    )
    DELETE FROM lamina.receipts r
    WHERE r.ctid = ANY (ARRAY(
        SELECT e.address FROM expired e
        WHERE e.player_id NOT IN (SELECT f.player_id FROM floors f EXCEPT SELECT f.player_id FROM free f)));
    GET DIAGNOSTICS pruned = ROW_COUNT;
    RETURN pruned;
END $$;

COMMENT ON FUNCTION lamina.prune_receipts IS
'Deletes some of the oldest expired receipts, raises pruned_seq to cover them, and returns how many went.';

-- A backend that waits for the rest of a pipeline, or for its client to read,
-- counts as active, and no timeout of PostgreSQL 15 applies to it.
CREATE FUNCTION lamina.end_stalled_connections() RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    stalled record;
    ended bigint := 0;
BEGIN
    FOR stalled IN
        SELECT a.pid, clock_timestamp() - a.query_start AS silence FROM pg_stat_get_activity(NULL) a
        WHERE a.state = 'active' AND a.wait_event IN ('ClientRead', 'ClientWrite')
          AND a.query_start < clock_timestamp() - interval '1 second'
    LOOP
        IF EXISTS (
            SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
            WHERE l.pid = stalled.pid AND l.locktype = 'advisory' AND d.datname = current_database()
              AND l.classid = 1818324329 AND l.objsubid = 2
              AND stalled.silence > l.objid::bigint * interval '1 millisecond'
        ) THEN
            ended := ended + pg_terminate_backend(stalled.pid)::int;
        END IF;
    END LOOP;
    RETURN ended;
END $$;

COMMENT ON FUNCTION lamina.end_stalled_connections IS
'Ends the connections of any database layer that froze in mid-pipeline, and returns their number.';
