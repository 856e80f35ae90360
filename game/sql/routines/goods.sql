-- What players have. Gold is an item like any other, and game._move is the only way in which one changes hands.

CREATE FUNCTION game._refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only';
END $$;

CREATE FUNCTION game._count(p_player_id bigint, p_item text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT count FROM game.holdings WHERE player_id = p_player_id AND item = p_item), 0);
END $$;

-- The bound keeps every product and sum far from overflow, and exact in JavaScript.
CREATE FUNCTION game._check_count(p_count bigint) RETURNS void LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF p_count NOT BETWEEN 1 AND 1e15 THEN
        RAISE EXCEPTION 'BAD_REQUEST: an amount is from 1 to 10^15, not %', p_count;
    END IF;
END $$;

CREATE FUNCTION game._refuse_lack(p_item text) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF p_item = 'gold' THEN
        RAISE EXCEPTION 'NOT_ENOUGH_GOLD: there is not enough gold';
    END IF;
    RAISE EXCEPTION 'NOT_ENOUGH_ITEMS: there are not enough of %', p_item;
END $$;

-- An item that designers have added is listed when a player first gets one.
CREATE FUNCTION game._list_item(p_item text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO game.items (name) VALUES (p_item) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION game._move(p_from_id bigint, p_to_id bigint, p_item text, p_count bigint, p_reason text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
BEGIN
    IF p_from_id IS NOT NULL THEN
        UPDATE game.holdings SET count = count - p_count
        WHERE player_id = p_from_id AND item = p_item AND count >= p_count;
        IF NOT FOUND THEN
            PERFORM game._refuse_lack(p_item);
        END IF;
    END IF;
    IF p_to_id IS NOT NULL THEN
        INSERT INTO game.holdings AS h VALUES (p_to_id, p_item, p_count)
        ON CONFLICT (player_id, item) DO UPDATE SET count = h.count + p_count
        RETURNING h.count INTO total;
        IF total > 1e15 THEN
            RAISE EXCEPTION 'BAD_REQUEST: nobody can hold more than 10^15 of %', p_item;
        END IF;
    END IF;
    INSERT INTO game.ledger (from_id, to_id, item, count, reason) VALUES (p_from_id, p_to_id, p_item, p_count, p_reason);
END $$;

-- Whoever moves things locks the purses of all concerned first, in one order.
CREATE FUNCTION game._lock_purses(p_one_id bigint, p_other_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM game.holdings WHERE player_id IN (p_one_id, p_other_id) AND item = 'gold'
    ORDER BY player_id FOR NO KEY UPDATE;
END $$;

CREATE FUNCTION game.inventory(p_player_id bigint) RETURNS SETOF game.stack LANGUAGE sql STABLE AS $$
    SELECT item, count FROM game.holdings WHERE player_id = p_player_id AND count > 0 ORDER BY item
$$;

COMMENT ON FUNCTION game.inventory IS 'Returns all that a player has, gold included.';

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
