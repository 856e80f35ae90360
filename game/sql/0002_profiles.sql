-- Hit points and gifts of gold.

CREATE TABLE game.profiles (
    player_id bigint PRIMARY KEY REFERENCES lamina.players,
    hp        int NOT NULL DEFAULT 100 CHECK (hp BETWEEN 0 AND 1000)
) WITH (fillfactor = 70);

CREATE FUNCTION game._welcome() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO game.profiles (player_id) VALUES (NEW.id);
    PERFORM game._move(NULL, NEW.id, 'gold', 1000, 'welcome');
    RETURN NULL;
END $$;

CREATE TRIGGER welcome AFTER INSERT ON lamina.players FOR EACH ROW EXECUTE FUNCTION game._welcome();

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

CREATE FUNCTION game._other_player(p_player_id bigint, p_name_key text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    other_id bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF other_id IS NULL THEN
        RAISE EXCEPTION 'NOT_FOUND: there is no such player';
    ELSIF other_id = p_player_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: name another player than yourself';
    END IF;
    RETURN other_id;
END $$;

CREATE FUNCTION game.send_gold(p_player_id bigint, p_to_key text, p_amount bigint, OUT to_id bigint, OUT gold bigint)
LANGUAGE plpgsql AS $$
BEGIN
    IF p_amount <= 0 THEN
        RAISE EXCEPTION 'BAD_REQUEST: an amount is above zero, not %', p_amount;
    END IF;
    to_id := game._other_player(p_player_id, p_to_key);
    PERFORM game._lock_purses(p_player_id, to_id);
    PERFORM game._move(p_player_id, to_id, 'gold', p_amount, 'gift');
    gold := game._count(p_player_id, 'gold');
END $$;

COMMENT ON FUNCTION game.send_gold IS 'Gives gold to another player, and returns what the sender has left.';
