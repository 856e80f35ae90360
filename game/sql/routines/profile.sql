-- A new player's things, and hit points.

CREATE FUNCTION game._welcome() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO game.profiles (player_id) VALUES (NEW.id);
    PERFORM game._move(NULL, NEW.id, 'gold', 1000, 'welcome');
    RETURN NULL;
END $$;

CREATE FUNCTION game.profile(p_player_id bigint, OUT hp int, OUT gold bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT p.hp, game._count(p_player_id, 'gold') INTO STRICT hp, gold
    FROM game.profiles p WHERE p.player_id = p_player_id;
END $$;

COMMENT ON FUNCTION game.profile IS 'Returns a player as committed.';

CREATE FUNCTION game.update_hp(p_player_id bigint, p_delta int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    new_hp int;
BEGIN
    UPDATE game.profiles SET hp = least(1000, greatest(0, hp::bigint + p_delta))
    WHERE player_id = p_player_id RETURNING hp INTO STRICT new_hp;
    RETURN new_hp;
END $$;

COMMENT ON FUNCTION game.update_hp IS 'Changes hit points within 0 to 1000, and returns them.';
