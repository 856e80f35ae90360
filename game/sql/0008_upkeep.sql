-- Trades that honour blocks, the pruning of old rows, and running totals of the ledger.

CREATE INDEX ON game.trades (expires);
CREATE INDEX ON game.paid_pearls (paid_at);

CREATE OR REPLACE FUNCTION game.open_trades(p_player_id bigint) RETURNS SETOF game.trade_side LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT side.* FROM game.trades t, game._sides(t) side
    WHERE (t.maker_id = p_player_id OR t.taker_id = p_player_id AND NOT EXISTS (
              SELECT FROM lamina.blocks b WHERE b.player_id = p_player_id AND b.blocked_id = t.maker_id))
      AND t.expires > now() AND side.player_id = p_player_id
    ORDER BY t.id LIMIT 100;
END $$;

COMMENT ON FUNCTION game.open_trades IS
'Returns a player''s side of its open trades: the oldest 100. It leaves out offers from players whom this one blocks.';

CREATE FUNCTION game.prune(p_most int) RETURNS boolean LANGUAGE sql AS $$
    WITH trades AS (
        DELETE FROM game.trades WHERE id = ANY (ARRAY(
            SELECT id FROM game.trades WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), pearls AS (
        DELETE FROM game.paid_pearls WHERE claim = ANY (ARRAY(
            SELECT claim FROM game.paid_pearls WHERE paid_at < now() - interval '1 day' LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT p_most IN ((SELECT count(*) FROM trades), (SELECT count(*) FROM pearls))
$$;

COMMENT ON FUNCTION game.prune IS 'Deletes some expired trades and old records of pearls, and returns whether more may be left.';

CREATE OR REPLACE FUNCTION game.pay_pearl(p_player_id bigint, p_room text, p_claim bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._lock_purses(p_player_id, p_player_id);
    IF (SELECT count(*) FROM game.paid_pearls WHERE player_id = p_player_id AND paid_at > now() - interval '1 minute') >= 12 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 12 pearls are paid in a minute';
    END IF;
    -- A map starts with 6 pearls and grows 20 a minute, however many guests it has.
    -- Claims for different guests lock different purses, so the map needs a lock of its own.
    PERFORM pg_advisory_xact_lock(hashtext('pearls'), hashtext(p_room));
    IF (SELECT count(*) FROM game.paid_pearls WHERE room = p_room AND paid_at > now() - interval '1 minute') >= 26 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 26 pearls of one map are paid in a minute';
    END IF;
    INSERT INTO game.paid_pearls VALUES (p_claim, p_player_id, p_room) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that pearl has been paid';
    END IF;
    PERFORM game._move(NULL, p_player_id, 'gold', 5, 'pearl');
END $$;

-- The sum of the ledger's entries up to ledger_mark.summed, for each holding. The ledger
-- is append-only, so an audit has to read only the entries after that.
CREATE TABLE game.ledger_totals (
    player_id bigint,
    item      text,
    count     bigint NOT NULL,
    PRIMARY KEY (player_id, item)
) WITH (fillfactor = 70);

-- Entries do not commit in the order of their ids. So the entries up to goal are summed only after
-- every transaction that was writing to the ledger when the goal was set has ended.
CREATE TABLE game.ledger_mark (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    summed   bigint NOT NULL DEFAULT 0,
    goal     bigint NOT NULL DEFAULT 0,
    writers  text[] NOT NULL DEFAULT '{}'
);

INSERT INTO game.ledger_mark DEFAULT VALUES;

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

CREATE OR REPLACE FUNCTION game.audit() RETURNS TABLE (player_id bigint, item text, held bigint, recorded bigint)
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
