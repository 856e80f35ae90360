-- The shop, whose stock never runs out. Its prices are in data/items.csv.

CREATE FUNCTION game._begin_deal(p_player_id bigint, p_count bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF p_count NOT BETWEEN 1 AND 1000000 THEN
        RAISE EXCEPTION 'BAD_REQUEST: the shop deals in 1 to 1,000,000 at a time, not %', p_count;
    END IF;
    PERFORM game._lock_purses(p_player_id, p_player_id);
END $$;

CREATE FUNCTION game.buy(p_player_id bigint, p_item text, p_count bigint, p_price bigint) RETURNS game.deal LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._begin_deal(p_player_id, p_count);
    PERFORM game._move(p_player_id, NULL, 'gold', p_price * p_count, 'purchase');
    PERFORM game._list_item(p_item);
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'purchase');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;

COMMENT ON FUNCTION game.buy IS 'Buys from the shop, at a price for each.';

CREATE FUNCTION game.sell(p_player_id bigint, p_item text, p_count bigint, p_price bigint) RETURNS game.deal LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._begin_deal(p_player_id, p_count);
    PERFORM game._move(p_player_id, NULL, p_item, p_count, 'sale');
    PERFORM game._move(NULL, p_player_id, 'gold', p_price * p_count, 'sale');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;

COMMENT ON FUNCTION game.sell IS 'Sells to the shop, at a price for each.';
