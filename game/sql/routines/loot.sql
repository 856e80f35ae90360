-- Loot, which is paid once.

CREATE FUNCTION game.take_loot(p_player_id bigint, p_loot_id bigint, p_item text, p_count bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._check_count(p_count);
    INSERT INTO game.taken_loot VALUES (p_loot_id, p_player_id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that loot has been taken';
    END IF;
    -- Loot lies for 30 s, so a day later nobody can ask for it again.
    DELETE FROM game.taken_loot WHERE id IN (
        SELECT id FROM game.taken_loot WHERE taken_at < now() - interval '1 day' ORDER BY taken_at LIMIT 2 FOR UPDATE SKIP LOCKED);
    PERFORM game._lock_purses(p_player_id, p_player_id);
    PERFORM game._list_item(p_item);
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'loot');
END $$;

COMMENT ON FUNCTION game.take_loot IS 'Gives loot to the first player who takes it.';

CREATE FUNCTION game.pay_boss_loot(p_player_id bigint, p_boss bigint, p_loot game.stack[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    prize game.stack;
BEGIN
    PERFORM game._lock_purses(p_player_id, p_player_id);
    INSERT INTO game.boss_prizes VALUES (p_boss, p_player_id);
    FOREACH prize IN ARRAY coalesce(p_loot, '{}') LOOP
        PERFORM game._list_item(prize.item);
        PERFORM game._move(NULL, p_player_id, prize.item, prize.count, 'boss');
    END LOOP;
END $$;

COMMENT ON FUNCTION game.pay_boss_loot IS 'Gives a player the loot of a boss that its party has killed.';
