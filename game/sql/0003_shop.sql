-- The shop, whose stock never runs out.

CREATE FUNCTION game.wares() RETURNS TABLE (item text, price bigint, pays bigint) LANGUAGE sql STABLE AS $$
    SELECT name, price, pays FROM game.items WHERE price IS NOT NULL ORDER BY price
$$;

COMMENT ON FUNCTION game.wares IS 'Returns what the shop deals in.';

CREATE TYPE game.deal AS (gold bigint, count bigint);

COMMENT ON TYPE game.deal IS 'A player''s gold and count of an item, after a deal.';

CREATE FUNCTION game._begin_deal(p_player_id bigint, p_item text, p_count bigint) RETURNS game.items LANGUAGE plpgsql AS $$
DECLARE
    ware game.items;
BEGIN
    IF p_count NOT BETWEEN 1 AND 1000000 THEN
        RAISE EXCEPTION 'BAD_REQUEST: the shop deals in 1 to 1,000,000 at a time, not %', p_count;
    END IF;
    SELECT * INTO ware FROM game.items WHERE name = p_item AND price IS NOT NULL;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: the shop does not deal in that';
    END IF;
    PERFORM game._lock_purses(p_player_id, p_player_id);
    RETURN ware;
END $$;

CREATE FUNCTION game.buy(p_player_id bigint, p_item text, p_count bigint) RETURNS game.deal LANGUAGE plpgsql AS $$
DECLARE
    ware game.items := game._begin_deal(p_player_id, p_item, p_count);
BEGIN
    PERFORM game._move(p_player_id, NULL, 'gold', ware.price * p_count, 'purchase');
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'purchase');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;

COMMENT ON FUNCTION game.buy IS 'Buys from the shop.';

CREATE FUNCTION game.sell(p_player_id bigint, p_item text, p_count bigint) RETURNS game.deal LANGUAGE plpgsql AS $$
DECLARE
    ware game.items := game._begin_deal(p_player_id, p_item, p_count);
BEGIN
    PERFORM game._move(p_player_id, NULL, p_item, p_count, 'sale');
    PERFORM game._move(NULL, p_player_id, 'gold', ware.pays * p_count, 'sale');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;

COMMENT ON FUNCTION game.sell IS 'Sells to the shop.';
