-- Receipts: each belongs to one request's body.

-- The digest of the client's request. It is empty if no request caused the
-- write, and NULL in receipts that were stored before there were digests.
ALTER TABLE lamina.receipts ADD COLUMN request bytea;

DROP FUNCTION lamina.guard_writes, lamina.store_receipts;

-- The settings and the LIMITs fix one plan, of index look-ups. A plan chosen
-- while the tables were small would otherwise go on scanning them.
CREATE FUNCTION lamina.guard_writes(
    players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], requests bytea[], wait boolean)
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
           CASE WHEN used.found AND used.request IS NULL THEN 'pruned'
                WHEN used.request <> k.request THEN 'reused'
                WHEN r.call_id IS NOT NULL THEN 'receipt'
                WHEN k.player = ANY (locked) THEN 'locked'
                WHEN l.epoch IS DISTINCT FROM k.epoch THEN 'replaced'
                ELSE 'pruned' END,
           coalesce(r.call_id, 0), coalesce(r.routine, ''), coalesce(r.result, '')
    FROM ROWS FROM (unnest(players), unnest(epochs), unnest(logins), unnest(seqs), unnest(indexes), unnest(requests))
         WITH ORDINALITY k (player, epoch, login, seq, write_index, request, place)
    -- This guard gives all receipts of a seq the same digest, so any one of them will do.
    LEFT JOIN LATERAL (
        SELECT true AS found, r.request FROM lamina.receipts r
        WHERE k.seq >= 0 AND (r.player_id, r.login, r.seq) = (k.player, k.login, k.seq) LIMIT 1
    ) used ON true
    LEFT JOIN LATERAL (
        SELECT * FROM lamina.receipts r
        WHERE (used.found OR k.seq < 0)
          AND (r.player_id, r.login, r.seq, r.write_index) = (k.player, k.login, k.seq, k.write_index) LIMIT 1
    ) r ON true
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins l WHERE l.player_id = k.player LIMIT 1) l ON true
    WHERE r.call_id IS NOT NULL
       OR used.found AND used.request IS DISTINCT FROM k.request
       OR k.player = ANY (locked)
       OR k.player > 0 AND l.epoch IS DISTINCT FROM k.epoch
       OR l.login = k.login AND k.seq BETWEEN 0 AND l.pruned_seq;
END $$;

COMMENT ON FUNCTION lamina.guard_writes IS
'Takes the lock of each write''s player, and lists the writes that must not run, by their place from 1.
The verdict is reused (another request has its seq), receipt (it has run), locked (only without wait),
replaced (an old epoch) or pruned (too old to tell).';

CREATE FUNCTION lamina.store_receipts(
    players bigint[], logins bigint[], seqs bigint[], indexes bigint[], requests bytea[],
    calls bigint[], routines text[], results bytea[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO lamina.receipts (player_id, login, seq, write_index, request, call_id, routine, result)
    SELECT unnest(players), unnest(logins), unnest(seqs), unnest(indexes), unnest(requests),
           unnest(calls), unnest(routines), unnest(results);
END $$;

COMMENT ON FUNCTION lamina.store_receipts IS
'Stores the outcomes of the writes in this transaction.';
