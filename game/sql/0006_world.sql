-- Loot. Where a player stands is the framework's to keep.

DROP FUNCTION game.save_position, game.profile;
ALTER TABLE game.profiles DROP x, DROP y;

CREATE FUNCTION game.profile(p_player_id bigint, OUT hp int, OUT gold bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT p.hp, game._count(p_player_id, 'gold') INTO STRICT hp, gold FROM game.profiles p WHERE p.player_id = p_player_id;
END $$;

COMMENT ON FUNCTION game.profile IS 'Returns a player as committed.';

-- The key is what pays loot once, even if two servers both think that they run its zone.
CREATE TABLE game.taken_loot (
    id        bigint PRIMARY KEY,
    player_id bigint NOT NULL
);

CREATE FUNCTION game.take_loot(p_player_id bigint, p_loot_id bigint, p_item text, p_count bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._check_count(p_count);
    INSERT INTO game.taken_loot VALUES (p_loot_id, p_player_id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that loot has been taken';
    END IF;
    PERFORM game._lock_purses(p_player_id, p_player_id);
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'loot');
END $$;

COMMENT ON FUNCTION game.take_loot IS 'Gives loot to the first player who takes it.';
