CREATE FUNCTION _charge(player_id bigint, amount bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    has bigint := (SELECT gold FROM players WHERE id = player_id);
BEGIN
    -- RAISE EXCEPTION 'IN_A_COMMENT';
    RAISE DEBUG 'ONLY_A_NOTICE';
    IF has IS NULL THEN
        RAISE 'NOT_FOUND';
    ELSIF has < amount THEN
        RAISE EXCEPTION 'NOT_ENOUGH_GOLD: you have % gold', has;
    END IF;
    UPDATE players SET gold = gold - amount WHERE id = player_id;
END $$;

CREATE FUNCTION buy(player_id bigint, amount bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CASE amount
    WHEN 0 THEN RAISE EXCEPTION USING MESSAGE = 'FREE', DETAIL = 'Nothing is free.';
    WHEN -1 THEN RAISE check_violation USING MESSAGE := format('NEGATIVE: %s', amount);
    WHEN -2 THEN RAISE EXCEPTION '%', 'SHOP_' || 'CLOSED';
    WHEN -3 THEN RAISE EXCEPTION 'the till is broken';
    WHEN -4 THEN PERFORM 1 / (amount + 4);
    ELSE PERFORM _charge(player_id, amount);
    END CASE;
END $$;
COMMENT ON FUNCTION buy IS 'Takes gold from a player.
@raises SHOP_CLOSED Come back tomorrow.';

CREATE FUNCTION keep_one() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'LAST_COIN'; END $$;
CREATE CONSTRAINT TRIGGER keep_one AFTER UPDATE ON players INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.gold = 0) EXECUTE FUNCTION keep_one();
