-- Items that are used up.

CREATE FUNCTION game.use_item(p_player_id bigint, p_item text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._lock_purses(p_player_id, p_player_id);
    PERFORM game._move(p_player_id, NULL, p_item, 1, 'use');
END $$;

COMMENT ON FUNCTION game.use_item IS 'Takes one of an item from a player.';
