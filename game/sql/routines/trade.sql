-- Trade between two players. Nothing is held back while an offer is open: the
-- second confirmation moves everything or, if something is missing, nothing.

CREATE FUNCTION game._sides(t game.trades) RETURNS SETOF game.trade_side LANGUAGE sql STABLE AS $$
    VALUES
    (t.id, t.maker_id, (SELECT name FROM lamina.players WHERE id = t.taker_id), t.maker_gives, t.taker_gives, t.maker_confirmed, t.taker_confirmed),
    (t.id, t.taker_id, (SELECT name FROM lamina.players WHERE id = t.maker_id), t.taker_gives, t.maker_gives, t.taker_confirmed, t.maker_confirmed)
$$;

CREATE FUNCTION game._check_goods(p_goods game.stack[]) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    stack game.stack;
BEGIN
    IF cardinality(p_goods) > 64 OR cardinality(p_goods) <> (SELECT count(DISTINCT item) FROM unnest(p_goods)) THEN
        RAISE EXCEPTION 'BAD_REQUEST: each side of a trade lists at most 64 items, once each';
    END IF;
    FOREACH stack IN ARRAY p_goods LOOP
        PERFORM game._check_count(stack.count);
        IF NOT EXISTS (SELECT FROM game.items WHERE name = stack.item) THEN
            RAISE EXCEPTION 'NOT_FOUND: there is no such item';
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION game._check_has(p_player_id bigint, p_goods game.stack[]) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM game._refuse_lack(s.item) FROM unnest(p_goods) s WHERE s.count > game._count(p_player_id, s.item);
END $$;

CREATE FUNCTION game.offer_trade(p_player_id bigint, p_to_key text, p_give game.stack[], p_get game.stack[])
RETURNS SETOF game.trade_side LANGUAGE plpgsql AS $$
DECLARE
    taker bigint := game._other_player(p_player_id, p_to_key);
    trade game.trades;
BEGIN
    IF cardinality(p_give) + cardinality(p_get) = 0 THEN
        RAISE EXCEPTION 'BAD_REQUEST: the trade is empty';
    END IF;
    PERFORM game._check_goods(p_give), game._check_goods(p_get);
    PERFORM game._check_has(p_player_id, p_give);
    DELETE FROM game.trades WHERE maker_id = p_player_id AND expires <= now();
    IF (SELECT count(*) FROM game.trades WHERE maker_id = p_player_id) >= 32 THEN
        RAISE EXCEPTION 'TOO_MANY_TRADES: you can have at most 32 open offers';
    END IF;
    INSERT INTO game.trades (maker_id, taker_id, maker_gives, taker_gives)
    VALUES (p_player_id, taker, p_give, p_get) RETURNING * INTO trade;
    RETURN QUERY SELECT * FROM game._sides(trade);
END $$;

COMMENT ON FUNCTION game.offer_trade IS 'Opens a trade, and returns both its sides.';

CREATE FUNCTION game._lock_trade(p_player_id bigint, p_trade_id bigint) RETURNS game.trades LANGUAGE plpgsql AS $$
DECLARE
    trade game.trades;
BEGIN
    SELECT * INTO trade FROM game.trades
    WHERE id = p_trade_id AND p_player_id IN (maker_id, taker_id) AND expires > now() FOR UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: you have no such open trade';
    END IF;
    RETURN trade;
END $$;

CREATE FUNCTION game.confirm_trade(p_player_id bigint, p_trade_id bigint) RETURNS SETOF game.trade_side LANGUAGE plpgsql AS $$
DECLARE
    trade game.trades := game._lock_trade(p_player_id, p_trade_id);
    own game.stack[] := CASE WHEN trade.maker_id = p_player_id THEN trade.maker_gives ELSE trade.taker_gives END;
    partners game.stack[] := CASE WHEN trade.maker_id = p_player_id THEN trade.taker_gives ELSE trade.maker_gives END;
BEGIN
    UPDATE game.trades
    SET maker_confirmed = maker_confirmed OR maker_id = p_player_id, taker_confirmed = taker_confirmed OR taker_id = p_player_id
    WHERE id = p_trade_id RETURNING * INTO trade;
    IF NOT (trade.maker_confirmed AND trade.taker_confirmed) THEN
        PERFORM game._check_has(p_player_id, own);
    ELSE
        PERFORM game._lock_purses(trade.maker_id, trade.taker_id);
        -- Both are checked first, so that neither pays with what it is about to get.
        PERFORM game._check_has(p_player_id, own);
        IF EXISTS (SELECT FROM unnest(partners) s WHERE s.count > game._count(trade.maker_id + trade.taker_id - p_player_id, s.item)) THEN
            RAISE EXCEPTION 'PARTNER_CANNOT_PAY: your partner no longer has what you would get';
        END IF;
        PERFORM game._move(trade.maker_id, trade.taker_id, item, count, 'trade ' || trade.id) FROM unnest(trade.maker_gives);
        PERFORM game._move(trade.taker_id, trade.maker_id, item, count, 'trade ' || trade.id) FROM unnest(trade.taker_gives);
        DELETE FROM game.trades WHERE id = p_trade_id;
    END IF;
    RETURN QUERY SELECT * FROM game._sides(trade);
END $$;

COMMENT ON FUNCTION game.confirm_trade IS 'Confirms a trade, and returns both its sides. If both have confirmed, it is done.';

CREATE FUNCTION game.cancel_trade(p_player_id bigint, p_trade_id bigint) RETURNS SETOF game.trade_side LANGUAGE plpgsql AS $$
DECLARE
    trade game.trades := game._lock_trade(p_player_id, p_trade_id);
BEGIN
    DELETE FROM game.trades WHERE id = p_trade_id;
    RETURN QUERY SELECT * FROM game._sides(trade);
END $$;

COMMENT ON FUNCTION game.cancel_trade IS 'Drops a trade, and returns both its sides.';

CREATE FUNCTION game.open_trades(p_player_id bigint) RETURNS SETOF game.trade_side LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT side.* FROM game.trades t, game._sides(t) side
    WHERE (t.maker_id = p_player_id OR t.taker_id = p_player_id AND NOT EXISTS (
              SELECT FROM lamina.blocks b WHERE b.player_id = p_player_id AND b.blocked_id = t.maker_id))
      AND t.expires > now() AND side.player_id = p_player_id
    ORDER BY t.id LIMIT 100;
END $$;

COMMENT ON FUNCTION game.open_trades IS
'Returns a player''s side of its open trades: the oldest 100. It leaves out offers from players whom this one blocks.';

CREATE FUNCTION game.trade_deadlines(p_player_id bigint) RETURNS TABLE (trade_id bigint, ms_left bigint) LANGUAGE sql STABLE AS $$
    SELECT t.id, ceil(extract(epoch FROM t.expires - now()) * 1000)::bigint FROM game.trades t
    WHERE (t.maker_id = p_player_id OR t.taker_id = p_player_id AND NOT EXISTS (
              SELECT FROM lamina.blocks b WHERE b.player_id = p_player_id AND b.blocked_id = t.maker_id))
      AND t.expires > now()
    ORDER BY t.id LIMIT 100
$$;

COMMENT ON FUNCTION game.trade_deadlines IS 'Returns how long each of the trades that game.open_trades returns has left.';

CREATE FUNCTION game.trade_partner(p_player_id bigint, p_trade_id bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT maker_id + taker_id - p_player_id FROM game.trades WHERE id = p_trade_id AND p_player_id IN (maker_id, taker_id)), 0)
$$;

COMMENT ON FUNCTION game.trade_partner IS 'Returns the other player of a trade, or 0 if this player has no such trade.';
