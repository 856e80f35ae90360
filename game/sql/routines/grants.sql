-- Gold from the world: an operator's grant, and the bonus of a double-gold event.

CREATE FUNCTION game.grant_gold(p_name_key text, p_amount bigint, p_reason text, OUT player_id bigint, OUT gold bigint)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._check_count(p_amount);
    player_id := game._other_player(NULL, p_name_key);
    PERFORM game._move(NULL, player_id, 'gold', p_amount, 'grant: ' || p_reason);
    gold := game._count(player_id, 'gold');
END $$;

COMMENT ON FUNCTION game.grant_gold IS 'Gives a player new gold, and returns what it then has.';

CREATE FUNCTION game.raise_welcome(p_player_id bigint, p_rate float8) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO game.welcome_bonuses
    SELECT id FROM lamina.players WHERE id = p_player_id AND created_at > now() - interval '1 minute'
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM game._move(NULL, p_player_id, 'gold', ceil(1000 * (least(p_rate, 10) - 1))::bigint, 'welcome bonus');
    RETURN true;
END $$;

COMMENT ON FUNCTION game.raise_welcome IS 'Multiplies the welcome gold of a new player, once, by a rate above 1 and up to 10. Returns whether it did.';
