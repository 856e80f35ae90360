-- The pruning of old rows.

CREATE FUNCTION game.prune(p_most int) RETURNS boolean LANGUAGE sql AS $$
    WITH trades AS (
        DELETE FROM game.trades WHERE id = ANY (ARRAY(
            SELECT id FROM game.trades WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), pearls AS (
        DELETE FROM game.paid_pearls WHERE claim = ANY (ARRAY(
            SELECT claim FROM game.paid_pearls WHERE paid_at < now() - interval '1 day' LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), prizes AS (
        DELETE FROM game.boss_prizes WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM game.boss_prizes WHERE paid_at < now() - interval '1 day' LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT p_most IN ((SELECT count(*) FROM trades), (SELECT count(*) FROM pearls), (SELECT count(*) FROM prizes))
$$;

COMMENT ON FUNCTION game.prune IS 'Deletes some expired trades and old records of pearls and prizes, and returns whether more may be left.';
