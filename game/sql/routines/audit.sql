-- The running totals of the ledger, and the audit that reads them.

-- Returns what each holding has received and, separately, what it has given, as a negative number.
CREATE FUNCTION game._ledger_sums(p_after bigint, p_through bigint) RETURNS TABLE (player_id bigint, item text, count numeric)
LANGUAGE sql STABLE AS $$
    SELECT to_id, item, sum(count) FROM game.ledger WHERE id > p_after AND id <= p_through AND to_id IS NOT NULL GROUP BY 1, 2
    UNION ALL
    SELECT from_id, item, -sum(count) FROM game.ledger WHERE id > p_after AND id <= p_through AND from_id IS NOT NULL GROUP BY 1, 2
$$;

-- A transaction takes this lock before it draws an entry's id, and keeps it until it ends.
CREATE FUNCTION game._ledger_writers() RETURNS text[] LANGUAGE sql AS $$
    SELECT ARRAY(
        SELECT virtualtransaction FROM pg_locks
        WHERE relation = 'game.ledger'::regclass AND mode = 'RowExclusiveLock'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
$$;

CREATE FUNCTION game.sum_ledger(p_most int) RETURNS boolean
LANGUAGE plpgsql SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    mark    game.ledger_mark;
    through bigint;
BEGIN
    SELECT * INTO mark FROM game.ledger_mark FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF mark.summed = mark.goal THEN
        mark.goal := coalesce((SELECT max(id) FROM game.ledger), 0);
        UPDATE game.ledger_mark SET goal = mark.goal, writers = game._ledger_writers() WHERE mark.goal > summed;
        RETURN FOUND;
    ELSIF mark.writers <> '{}' AND mark.writers && game._ledger_writers() THEN
        RETURN false;
    END IF;
    through := least(mark.goal, mark.summed + p_most);
    INSERT INTO game.ledger_totals AS t
    SELECT s.player_id, s.item, sum(s.count) FROM game._ledger_sums(mark.summed, through) s GROUP BY 1, 2
    ON CONFLICT (player_id, item) DO UPDATE SET count = t.count + excluded.count;
    UPDATE game.ledger_mark SET summed = through, writers = '{}';
    RETURN through < mark.goal;
END $$;

COMMENT ON FUNCTION game.sum_ledger IS
'Takes one step in adding the ledger''s new entries to its totals, and returns whether the next step can follow at once.';

CREATE FUNCTION game.unsummed_entries() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT max(id) FROM game.ledger), 0) - summed FROM game.ledger_mark
$$;

COMMENT ON FUNCTION game.unsummed_entries IS 'Returns roughly how many entries an audit would have to read.';

CREATE FUNCTION game.audit() RETURNS TABLE (player_id bigint, item text, held bigint, recorded bigint)
LANGUAGE plpgsql STABLE SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    summed bigint := (SELECT m.summed FROM game.ledger_mark m);
BEGIN
    RETURN QUERY
    SELECT part.player_id, part.item, sum(part.held)::bigint, sum(part.recorded)::bigint
    FROM (SELECT h.player_id, h.item, h.count, 0 FROM game.holdings h
          UNION ALL SELECT t.player_id, t.item, 0, t.count FROM game.ledger_totals t
          UNION ALL SELECT s.player_id, s.item, 0, s.count FROM game._ledger_sums(summed, 9223372036854775807) s
         ) part (player_id, item, held, recorded)
    GROUP BY 1, 2 HAVING sum(part.held) <> sum(part.recorded)
    ORDER BY 1, 2;
END $$;

COMMENT ON FUNCTION game.audit IS 'Returns every holding that differs from the sum of its ledger entries. A sound economy has none.';
