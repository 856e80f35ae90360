-- What players have, and the record of how they came by it. Gold is an item like
-- any other, and game._move is the only way in which one changes hands.

CREATE SCHEMA game;

CREATE TABLE game.items (
    name  text PRIMARY KEY,
    -- What the shop asks and pays; NULL if it does not deal in the item.
    price bigint CHECK (price > 0),
    pays  bigint CHECK (pays BETWEEN 1 AND price)
);

INSERT INTO game.items VALUES
    ('gold', NULL, NULL), ('potion', 20, 10), ('shield', 300, 150), ('sword', 600, 300), ('crown', 1000, 1000);

CREATE TABLE game.holdings (
    player_id bigint REFERENCES lamina.players,
    item      text REFERENCES game.items,
    count     bigint NOT NULL CHECK (count >= 0),
    PRIMARY KEY (player_id, item)
) WITH (fillfactor = 70);

-- A NULL player is the world, which gives new players their gold and runs the shop.
CREATE TABLE game.ledger (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT now(),
    from_id bigint,
    to_id   bigint CHECK (to_id IS DISTINCT FROM from_id),
    item    text NOT NULL,
    count   bigint NOT NULL CHECK (count > 0),
    reason  text NOT NULL
);

CREATE FUNCTION game._refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON game.ledger
EXECUTE FUNCTION game._refuse_change();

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

CREATE TYPE game.stack AS (item text, count bigint);

CREATE FUNCTION game.inventory(p_player_id bigint) RETURNS SETOF game.stack LANGUAGE sql STABLE AS $$
    SELECT item, count FROM game.holdings WHERE player_id = p_player_id AND count > 0 ORDER BY item
$$;

COMMENT ON FUNCTION game.inventory IS 'Returns all that a player has, gold included.';

CREATE FUNCTION game.audit() RETURNS TABLE (player_id bigint, item text, held bigint, recorded bigint)
LANGUAGE sql STABLE AS $$
    WITH recorded AS (
        SELECT side.player_id, l.item, sum(side.change)::bigint AS count
        FROM game.ledger l, LATERAL (VALUES (l.to_id, l.count), (l.from_id, -l.count)) side (player_id, change)
        WHERE side.player_id IS NOT NULL
        GROUP BY 1, 2)
    SELECT player_id, item, coalesce(h.count, 0), coalesce(r.count, 0)
    FROM game.holdings h FULL JOIN recorded r USING (player_id, item)
    WHERE coalesce(h.count, 0) <> coalesce(r.count, 0)
    ORDER BY 1, 2
$$;

COMMENT ON FUNCTION game.audit IS 'Returns every holding that differs from the sum of its ledger entries. A sound economy has none.';
