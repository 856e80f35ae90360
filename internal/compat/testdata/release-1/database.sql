--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: game; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA game;


--
-- Name: lamina; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA lamina;


--
-- Name: deal; Type: TYPE; Schema: game; Owner: -
--

CREATE TYPE game.deal AS (
	gold bigint,
	count bigint
);


--
-- Name: TYPE deal; Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON TYPE game.deal IS 'A player''s gold and count of an item, after a deal.';


--
-- Name: stack; Type: TYPE; Schema: game; Owner: -
--

CREATE TYPE game.stack AS (
	item text,
	count bigint
);


--
-- Name: trade_side; Type: TYPE; Schema: game; Owner: -
--

CREATE TYPE game.trade_side AS (
	trade_id bigint,
	player_id bigint,
	partner text,
	give game.stack[],
	get game.stack[],
	confirmed boolean,
	partner_confirmed boolean
);


--
-- Name: TYPE trade_side; Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON TYPE game.trade_side IS 'A trade as one of its players sees it.';


--
-- Name: chat_message; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.chat_message AS (
	id bigint,
	"position" bigint,
	sender text,
	text text,
	sent_ms bigint,
	pushed_to bigint
);


--
-- Name: contact; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.contact AS (
	id bigint,
	name text,
	offered boolean,
	offers boolean
);


--
-- Name: TYPE contact; Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON TYPE lamina.contact IS 'Another player, who was offered friendship, offers it, or both.';


--
-- Name: ownership; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.ownership AS (
	player_id bigint,
	name text,
	epoch bigint,
	server_id text
);


--
-- Name: TYPE ownership; Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON TYPE lamina.ownership IS 'Who has a player now. server_id is empty if nobody does.';


--
-- Name: player_record; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.player_record AS (
	player_id bigint,
	name text,
	created timestamp with time zone,
	epoch bigint,
	server_id text,
	resumable boolean,
	has_password boolean,
	has_device_key boolean,
	banned_until text,
	ban_reason text
);


--
-- Name: TYPE player_record; Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON TYPE lamina.player_record IS 'An account without its secrets. banned_until is empty, "for good", or a time in RFC 3339.';


--
-- Name: roster; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.roster AS (
	player_id bigint,
	version bigint,
	party_id bigint,
	leader_id bigint,
	member_ids bigint[],
	member_names text[]
);


--
-- Name: TYPE roster; Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON TYPE lamina.roster IS 'One player''s view of its party. party_id is 0 if it is in none.';


--
-- Name: social; Type: TYPE; Schema: lamina; Owner: -
--

CREATE TYPE lamina.social AS (
	blocked bigint[],
	channels text[],
	muted_until_ms bigint,
	mute_reason text,
	contacts lamina.contact[],
	whispers lamina.chat_message[]
);


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: items; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.items (
    name text NOT NULL,
    price bigint,
    pays bigint,
    CONSTRAINT items_check CHECK (((pays >= 1) AND (pays <= price))),
    CONSTRAINT items_price_check CHECK ((price > 0))
);


--
-- Name: _begin_deal(bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._begin_deal(p_player_id bigint, p_item text, p_count bigint) RETURNS game.items
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: _check_count(bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._check_count(p_count bigint) RETURNS void
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF p_count NOT BETWEEN 1 AND 1e15 THEN
        RAISE EXCEPTION 'BAD_REQUEST: an amount is from 1 to 10^15, not %', p_count;
    END IF;
END $$;


--
-- Name: _check_goods(game.stack[]); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._check_goods(p_goods game.stack[]) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: _check_has(bigint, game.stack[]); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._check_has(p_player_id bigint, p_goods game.stack[]) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    PERFORM game._refuse_lack(s.item) FROM unnest(p_goods) s WHERE s.count > game._count(p_player_id, s.item);
END $$;


--
-- Name: _count(bigint, text); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._count(p_player_id bigint, p_item text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce((SELECT count FROM game.holdings WHERE player_id = p_player_id AND item = p_item), 0);
END $$;


--
-- Name: _lock_purses(bigint, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._lock_purses(p_one_id bigint, p_other_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM game.holdings WHERE player_id IN (p_one_id, p_other_id) AND item = 'gold'
    ORDER BY player_id FOR NO KEY UPDATE;
END $$;


--
-- Name: trades; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.trades (
    id bigint NOT NULL,
    maker_id bigint NOT NULL,
    taker_id bigint NOT NULL,
    maker_gives game.stack[] NOT NULL,
    taker_gives game.stack[] NOT NULL,
    maker_confirmed boolean DEFAULT false NOT NULL,
    taker_confirmed boolean DEFAULT false NOT NULL,
    expires timestamp with time zone DEFAULT (now() + '00:05:00'::interval) NOT NULL
);


--
-- Name: _lock_trade(bigint, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._lock_trade(p_player_id bigint, p_trade_id bigint) RETURNS game.trades
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: _move(bigint, bigint, text, bigint, text); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._move(p_from_id bigint, p_to_id bigint, p_item text, p_count bigint, p_reason text) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: _other_player(bigint, text); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._other_player(p_player_id bigint, p_name_key text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: _refuse_change(); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only';
END $$;


--
-- Name: _refuse_lack(text); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._refuse_lack(p_item text) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF p_item = 'gold' THEN
        RAISE EXCEPTION 'NOT_ENOUGH_GOLD: there is not enough gold';
    END IF;
    RAISE EXCEPTION 'NOT_ENOUGH_ITEMS: there are not enough of %', p_item;
END $$;


--
-- Name: _sides(game.trades); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._sides(t game.trades) RETURNS SETOF game.trade_side
    LANGUAGE sql STABLE
    AS $$
    VALUES
    (t.id, t.maker_id, (SELECT name FROM lamina.players WHERE id = t.taker_id), t.maker_gives, t.taker_gives, t.maker_confirmed, t.taker_confirmed),
    (t.id, t.taker_id, (SELECT name FROM lamina.players WHERE id = t.maker_id), t.taker_gives, t.maker_gives, t.taker_confirmed, t.maker_confirmed)
$$;


--
-- Name: _welcome(); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game._welcome() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO game.profiles (player_id) VALUES (NEW.id);
    PERFORM game._move(NULL, NEW.id, 'gold', 1000, 'welcome');
    RETURN NULL;
END $$;


--
-- Name: audit(); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.audit() RETURNS TABLE(player_id bigint, item text, held bigint, recorded bigint)
    LANGUAGE sql STABLE
    AS $$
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


--
-- Name: FUNCTION audit(); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.audit() IS 'Returns every holding that differs from the sum of its ledger entries. A sound economy has none.';


--
-- Name: buy(bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.buy(p_player_id bigint, p_item text, p_count bigint) RETURNS game.deal
    LANGUAGE plpgsql
    AS $$
DECLARE
    ware game.items := game._begin_deal(p_player_id, p_item, p_count);
BEGIN
    PERFORM game._move(p_player_id, NULL, 'gold', ware.price * p_count, 'purchase');
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'purchase');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;


--
-- Name: FUNCTION buy(p_player_id bigint, p_item text, p_count bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.buy(p_player_id bigint, p_item text, p_count bigint) IS 'Buys from the shop.';


--
-- Name: cancel_trade(bigint, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.cancel_trade(p_player_id bigint, p_trade_id bigint) RETURNS SETOF game.trade_side
    LANGUAGE plpgsql
    AS $$
DECLARE
    trade game.trades := game._lock_trade(p_player_id, p_trade_id);
BEGIN
    DELETE FROM game.trades WHERE id = p_trade_id;
    RETURN QUERY SELECT * FROM game._sides(trade);
END $$;


--
-- Name: FUNCTION cancel_trade(p_player_id bigint, p_trade_id bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.cancel_trade(p_player_id bigint, p_trade_id bigint) IS 'Drops a trade, and returns both its sides.';


--
-- Name: confirm_trade(bigint, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.confirm_trade(p_player_id bigint, p_trade_id bigint) RETURNS SETOF game.trade_side
    LANGUAGE plpgsql
    AS $$
DECLARE
    trade game.trades := game._lock_trade(p_player_id, p_trade_id);
BEGIN
    UPDATE game.trades
    SET maker_confirmed = maker_confirmed OR maker_id = p_player_id, taker_confirmed = taker_confirmed OR taker_id = p_player_id
    WHERE id = p_trade_id RETURNING * INTO trade;
    IF trade.maker_confirmed AND trade.taker_confirmed THEN
        PERFORM game._lock_purses(trade.maker_id, trade.taker_id);
        -- The taker must not pay with what it is about to get.
        PERFORM game._check_has(trade.taker_id, trade.taker_gives);
        PERFORM game._move(trade.maker_id, trade.taker_id, item, count, 'trade ' || trade.id) FROM unnest(trade.maker_gives);
        PERFORM game._move(trade.taker_id, trade.maker_id, item, count, 'trade ' || trade.id) FROM unnest(trade.taker_gives);
        DELETE FROM game.trades WHERE id = p_trade_id;
    END IF;
    RETURN QUERY SELECT * FROM game._sides(trade);
END $$;


--
-- Name: FUNCTION confirm_trade(p_player_id bigint, p_trade_id bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.confirm_trade(p_player_id bigint, p_trade_id bigint) IS 'Confirms a trade, and returns both its sides. If both have confirmed, it is done.';


--
-- Name: grant_gold(text, bigint, text); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.grant_gold(p_name_key text, p_amount bigint, p_reason text, OUT player_id bigint, OUT gold bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM game._check_count(p_amount);
    player_id := game._other_player(NULL, p_name_key);
    PERFORM game._move(NULL, player_id, 'gold', p_amount, 'grant: ' || p_reason);
    gold := game._count(player_id, 'gold');
END $$;


--
-- Name: FUNCTION grant_gold(p_name_key text, p_amount bigint, p_reason text, OUT player_id bigint, OUT gold bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.grant_gold(p_name_key text, p_amount bigint, p_reason text, OUT player_id bigint, OUT gold bigint) IS 'Gives a player new gold, and returns what it then has.';


--
-- Name: inventory(bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.inventory(p_player_id bigint) RETURNS SETOF game.stack
    LANGUAGE sql STABLE
    AS $$
    SELECT item, count FROM game.holdings WHERE player_id = p_player_id AND count > 0 ORDER BY item
$$;


--
-- Name: FUNCTION inventory(p_player_id bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.inventory(p_player_id bigint) IS 'Returns all that a player has, gold included.';


--
-- Name: offer_trade(bigint, text, game.stack[], game.stack[]); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.offer_trade(p_player_id bigint, p_to_key text, p_give game.stack[], p_get game.stack[]) RETURNS SETOF game.trade_side
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION offer_trade(p_player_id bigint, p_to_key text, p_give game.stack[], p_get game.stack[]); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.offer_trade(p_player_id bigint, p_to_key text, p_give game.stack[], p_get game.stack[]) IS 'Opens a trade, and returns both its sides.';


--
-- Name: open_trades(bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.open_trades(p_player_id bigint) RETURNS SETOF game.trade_side
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY
    SELECT side.* FROM game.trades t, game._sides(t) side
    WHERE (t.maker_id = p_player_id OR t.taker_id = p_player_id) AND t.expires > now() AND side.player_id = p_player_id
    ORDER BY t.id LIMIT 100;
END $$;


--
-- Name: FUNCTION open_trades(p_player_id bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.open_trades(p_player_id bigint) IS 'Returns a player''s side of its open trades: the oldest 100.';


--
-- Name: pay_pearl(bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.pay_pearl(p_player_id bigint, p_room text, p_claim bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM game._lock_purses(p_player_id, p_player_id);
    DELETE FROM game.paid_pearls WHERE player_id = p_player_id AND paid_at < now() - interval '1 day';
    IF (SELECT count(*) FROM game.paid_pearls WHERE player_id = p_player_id AND paid_at > now() - interval '1 minute') >= 12 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 12 pearls are paid in a minute';
    END IF;
    -- A map starts with 6 pearls and grows 20 a minute, however many guests it has. Their purses do not order its claims.
    PERFORM pg_advisory_xact_lock(hashtextextended('pearls ' || p_room, 0));
    IF (SELECT count(*) FROM game.paid_pearls WHERE room = p_room AND paid_at > now() - interval '1 minute') >= 26 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 26 pearls of one map are paid in a minute';
    END IF;
    INSERT INTO game.paid_pearls VALUES (p_claim, p_player_id, p_room) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that pearl has been paid';
    END IF;
    PERFORM game._move(NULL, p_player_id, 'gold', 5, 'pearl');
END $$;


--
-- Name: FUNCTION pay_pearl(p_player_id bigint, p_room text, p_claim bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.pay_pearl(p_player_id bigint, p_room text, p_claim bigint) IS 'Pays 5 gold for a pearl: once for each claim, 12 times a minute for each player, and 26 for each room.';


--
-- Name: profile(bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.profile(p_player_id bigint, OUT hp integer, OUT gold bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    SELECT p.hp, game._count(p_player_id, 'gold') INTO STRICT hp, gold
    FROM game.profiles p WHERE p.player_id = p_player_id;
END $$;


--
-- Name: FUNCTION profile(p_player_id bigint, OUT hp integer, OUT gold bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.profile(p_player_id bigint, OUT hp integer, OUT gold bigint) IS 'Returns a player as committed.';


--
-- Name: raise_welcome(bigint, double precision); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.raise_welcome(p_player_id bigint, p_rate double precision) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION raise_welcome(p_player_id bigint, p_rate double precision); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.raise_welcome(p_player_id bigint, p_rate double precision) IS 'Multiplies the welcome gold of a new player, once, by a rate above 1 and up to 10. Returns whether it did.';


--
-- Name: sell(bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.sell(p_player_id bigint, p_item text, p_count bigint) RETURNS game.deal
    LANGUAGE plpgsql
    AS $$
DECLARE
    ware game.items := game._begin_deal(p_player_id, p_item, p_count);
BEGIN
    PERFORM game._move(p_player_id, NULL, p_item, p_count, 'sale');
    PERFORM game._move(NULL, p_player_id, 'gold', ware.pays * p_count, 'sale');
    RETURN (game._count(p_player_id, 'gold'), game._count(p_player_id, p_item));
END $$;


--
-- Name: FUNCTION sell(p_player_id bigint, p_item text, p_count bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.sell(p_player_id bigint, p_item text, p_count bigint) IS 'Sells to the shop.';


--
-- Name: send_gold(bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.send_gold(p_player_id bigint, p_to_key text, p_amount bigint, OUT to_id bigint, OUT gold bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF p_amount <= 0 THEN
        RAISE EXCEPTION 'BAD_REQUEST: an amount is above zero, not %', p_amount;
    END IF;
    to_id := game._other_player(p_player_id, p_to_key);
    PERFORM game._lock_purses(p_player_id, to_id);
    PERFORM game._move(p_player_id, to_id, 'gold', p_amount, 'gift');
    gold := game._count(p_player_id, 'gold');
END $$;


--
-- Name: FUNCTION send_gold(p_player_id bigint, p_to_key text, p_amount bigint, OUT to_id bigint, OUT gold bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.send_gold(p_player_id bigint, p_to_key text, p_amount bigint, OUT to_id bigint, OUT gold bigint) IS 'Gives gold to another player, and returns what the sender has left.';


--
-- Name: take_loot(bigint, bigint, text, bigint); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.take_loot(p_player_id bigint, p_loot_id bigint, p_item text, p_count bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM game._check_count(p_count);
    INSERT INTO game.taken_loot VALUES (p_loot_id, p_player_id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that loot has been taken';
    END IF;
    -- Loot lies for 30 s, so a day later nobody can ask for it again.
    DELETE FROM game.taken_loot WHERE id IN (
        SELECT id FROM game.taken_loot WHERE taken_at < now() - interval '1 day' ORDER BY taken_at LIMIT 2 FOR UPDATE SKIP LOCKED);
    PERFORM game._lock_purses(p_player_id, p_player_id);
    PERFORM game._move(NULL, p_player_id, p_item, p_count, 'loot');
END $$;


--
-- Name: FUNCTION take_loot(p_player_id bigint, p_loot_id bigint, p_item text, p_count bigint); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.take_loot(p_player_id bigint, p_loot_id bigint, p_item text, p_count bigint) IS 'Gives loot to the first player who takes it.';


--
-- Name: update_hp(bigint, integer); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.update_hp(p_player_id bigint, p_delta integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_hp int;
BEGIN
    UPDATE game.profiles SET hp = least(1000, greatest(0, hp::bigint + p_delta))
    WHERE player_id = p_player_id RETURNING hp INTO STRICT new_hp;
    RETURN new_hp;
END $$;


--
-- Name: FUNCTION update_hp(p_player_id bigint, p_delta integer); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.update_hp(p_player_id bigint, p_delta integer) IS 'Changes hit points within 0 to 1000, and returns them.';


--
-- Name: wares(); Type: FUNCTION; Schema: game; Owner: -
--

CREATE FUNCTION game.wares() RETURNS TABLE(item text, price bigint, pays bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT name, price, pays FROM game.items WHERE price IS NOT NULL ORDER BY price
$$;


--
-- Name: FUNCTION wares(); Type: COMMENT; Schema: game; Owner: -
--

COMMENT ON FUNCTION game.wares() IS 'Returns what the shop deals in.';


--
-- Name: _add_member(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._add_member(p_party_id bigint, p_player_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO lamina.party_members (player_id, party_id, joined)
    VALUES (p_player_id, p_party_id, nextval('lamina.roster_versions'))
    ON CONFLICT (player_id) DO UPDATE SET party_id = excluded.party_id, joined = excluded.joined;
END $$;


--
-- Name: _blocks(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._blocks(p_player_id bigint, p_other_id bigint) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT EXISTS (SELECT FROM lamina.blocks WHERE player_id = p_player_id AND blocked_id = p_other_id)
$$;


--
-- Name: _check_room(bigint, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._check_room(p_party_id bigint, p_max_size integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF (SELECT count(*) FROM lamina.party_members WHERE party_id = p_party_id) >= p_max_size THEN
        RAISE EXCEPTION 'PARTY_FULL: a party has at most % members', p_max_size;
    END IF;
END $$;


--
-- Name: party_members; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.party_members (
    player_id bigint NOT NULL,
    party_id bigint,
    joined bigint NOT NULL,
    version bigint DEFAULT 0 NOT NULL
);


--
-- Name: _led_member(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._led_member(p_leader_id bigint, p_name_key text) RETURNS lamina.party_members
    LANGUAGE plpgsql
    AS $$
DECLARE
    party  lamina.parties := lamina._lock_party_of(p_leader_id);
    member lamina.party_members;
BEGIN
    IF party.id IS NULL THEN
        RAISE EXCEPTION 'NOT_IN_PARTY: you are not in a party';
    ELSIF party.leader_id <> p_leader_id THEN
        RAISE EXCEPTION 'NOT_LEADER: only the leader can do this';
    END IF;
    SELECT m.* INTO member FROM lamina.party_members m JOIN lamina.players p ON p.id = m.player_id
    WHERE m.party_id = party.id AND p.name_key = p_name_key;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: no such player is in your party';
    ELSIF member.player_id = p_leader_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: name another member than yourself';
    END IF;
    RETURN member;
END $$;


--
-- Name: _lock_pair(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._lock_pair(p_player_id bigint, p_name_key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    PERFORM FROM lamina.players WHERE id IN (p_player_id, other) ORDER BY id FOR NO KEY UPDATE;
    RETURN other;
END $$;


--
-- Name: parties; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.parties (
    id bigint NOT NULL,
    leader_id bigint NOT NULL
);


--
-- Name: _lock_party_of(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._lock_party_of(p_player_id bigint) RETURNS lamina.parties
    LANGUAGE plpgsql
    AS $$
DECLARE
    party lamina.parties;
BEGIN
    SELECT * INTO party FROM lamina.parties
    WHERE id = (SELECT party_id FROM lamina.party_members WHERE player_id = p_player_id) FOR UPDATE;
    -- It may have been kicked while we waited for the lock.
    PERFORM FROM lamina.party_members WHERE player_id = p_player_id AND party_id = party.id;
    RETURN CASE WHEN FOUND THEN party END;
END $$;


--
-- Name: _names_holding(text, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._names_holding(p_part text, p_limit integer) RETURNS SETOF bigint
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT id FROM lamina.players
    WHERE length(p_part) >= 2 AND lamina._pairs(name_key) @> lamina._pairs(p_part COLLATE "C") AND strpos(name_key, p_part) > 0
    LIMIT p_limit
$$;


--
-- Name: _other_named(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._other_named(p_player_id bigint, p_name_key text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    other bigint := lamina._player_named(p_name_key);
BEGIN
    IF other = p_player_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: name another player than yourself';
    END IF;
    RETURN other;
END $$;


--
-- Name: _pairs(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._pairs(p_text text) RETURNS text[]
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$
    SELECT ARRAY(SELECT substr(p_text, i, 2) FROM generate_series(1, length(p_text) - 1) i)
$$;


--
-- Name: _party_changed(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._party_changed(p_party_id bigint, p_left_id bigint DEFAULT NULL::bigint) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    affected bigint[] := ARRAY(SELECT player_id FROM lamina.party_members WHERE party_id = p_party_id) || p_left_id;
BEGIN
    UPDATE lamina.party_members SET version = nextval('lamina.roster_versions') WHERE player_id = ANY (affected);
    RETURN QUERY SELECT * FROM lamina.party_rosters(affected);
END $$;


--
-- Name: _player_named(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._player_named(p_name_key text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    player bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF player IS NULL THEN
        RAISE EXCEPTION 'NOT_FOUND: no player has this name';
    END IF;
    RETURN player;
END $$;


--
-- Name: logins; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.logins (
    player_id bigint NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    login bigint DEFAULT 0 NOT NULL,
    server_id text,
    pruned_seq bigint DEFAULT '-1'::integer NOT NULL,
    token_hash bytea,
    previous_hash bytea,
    token_expires timestamp with time zone,
    banned_until timestamp with time zone,
    ban_reason text
)
WITH (fillfactor='70');


--
-- Name: _token_fits(lamina.logins, bytea); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina._token_fits(l lamina.logins, p_token_hash bytea) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(p_token_hash IN (l.token_hash, l.previous_hash) AND l.token_expires > now(), false)
$$;


--
-- Name: all_flags(); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.all_flags() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(jsonb_object_agg(name, value), '{}')::text FROM lamina.flags
$$;


--
-- Name: FUNCTION all_flags(); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.all_flags() IS 'Returns every flag, as one JSON object.';


--
-- Name: ban_player(text, double precision, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.ban_player(p_name_key text, p_seconds double precision, p_reason text) RETURNS SETOF lamina.ownership
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE lamina.logins
    SET banned_until = CASE WHEN p_seconds > 0 THEN now() + make_interval(secs => p_seconds) ELSE 'infinity' END,
        ban_reason = p_reason
    WHERE player_id = (SELECT id FROM lamina.players WHERE name_key = p_name_key);
    RETURN QUERY SELECT * FROM lamina.revoke_tokens(p_name_key);
END $$;


--
-- Name: FUNCTION ban_player(p_name_key text, p_seconds double precision, p_reason text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.ban_player(p_name_key text, p_seconds double precision, p_reason text) IS 'Keeps the player with this name out, for good if seconds is 0, and kills its tokens.';


--
-- Name: banned_players(integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.banned_players(p_limit integer) RETURNS SETOF lamina.player_record
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM lamina.player_records(ARRAY(
        SELECT player_id FROM lamina.logins WHERE banned_until > now() ORDER BY banned_until LIMIT p_limit))
$$;


--
-- Name: FUNCTION banned_players(p_limit integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.banned_players(p_limit integer) IS 'Returns those who are banned, in the order in which their bans end.';


--
-- Name: begin_login(bigint, bigint, text, bytea, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.begin_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds double precision) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    l lamina.logins;
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    SELECT * INTO l FROM lamina.logins WHERE player_id = p_player_id FOR UPDATE;
    IF l.banned_until > now() THEN
        RAISE EXCEPTION 'BANNED: % (%)', l.ban_reason,
            coalesce('until ' || to_char(nullif(l.banned_until, 'infinity') AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'), 'for good');
    END IF;
    UPDATE lamina.logins
    SET epoch = epoch + 1, login = epoch + 1, server_id = p_server_id, pruned_seq = -1,
        token_hash = p_token_hash, previous_hash = NULL,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id AND epoch = p_seen_epoch;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    END IF;
    RETURN p_seen_epoch + 1;
END $$;


--
-- Name: FUNCTION begin_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.begin_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds double precision) IS 'Gives a player to a server under a new login, and returns the new epoch. Earlier tokens die.
The caller has asked the owner of seen_epoch to let go.';


--
-- Name: block_player(bigint, text, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.block_player(p_player_id bigint, p_name_key text, p_most integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    INSERT INTO lamina.blocks VALUES (p_player_id, other) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.blocks WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can block at most % others', p_most;
    END IF;
    DELETE FROM lamina.whispers WHERE receiver_id = p_player_id AND sender_id = other;
END $$;


--
-- Name: FUNCTION block_player(p_player_id bigint, p_name_key text, p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.block_player(p_player_id bigint, p_name_key text, p_most integer) IS 'Blocks a player, and deletes its whispers that wait.';


--
-- Name: blocked_names(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.blocked_names(p_player_id bigint) RETURNS text[]
    LANGUAGE sql STABLE
    AS $$
    SELECT ARRAY(SELECT p.name FROM lamina.blocks b JOIN lamina.players p ON p.id = b.blocked_id
                 WHERE b.player_id = p_player_id ORDER BY p.name_key)
$$;


--
-- Name: FUNCTION blocked_names(p_player_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.blocked_names(p_player_id bigint) IS 'Returns the names that a player blocks.';


--
-- Name: channel_history(bigint, text, bigint, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.channel_history(p_player_id bigint, p_channel text, p_before bigint, p_most integer) RETURNS SETOF lamina.chat_message
    LANGUAGE sql STABLE
    AS $$
    SELECT m.id, m.position, (SELECT name FROM lamina.players WHERE id = m.sender_id), m.text, m.sent_ms, 0::bigint
    FROM lamina.channel_messages m
    WHERE m.channel = p_channel AND m.position < p_before AND m.expires > now() AND NOT lamina._blocks(p_player_id, m.sender_id)
    ORDER BY m.position DESC LIMIT p_most
$$;


--
-- Name: FUNCTION channel_history(p_player_id bigint, p_channel text, p_before bigint, p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.channel_history(p_player_id bigint, p_channel text, p_before bigint, p_most integer) IS 'Returns messages before a position, newest first, but for those of blocked players.';


--
-- Name: claim_schedule(text, timestamp with time zone, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.claim_schedule(p_name text, p_due timestamp with time zone, p_claimant text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO lamina.schedules AS s VALUES (p_name, p_due, p_claimant)
    ON CONFLICT (name) DO UPDATE SET due = p_due, claimant = p_claimant
    WHERE s.due < p_due OR s.due = p_due AND s.claimant = p_claimant;
    RETURN FOUND;
END $$;


--
-- Name: FUNCTION claim_schedule(p_name text, p_due timestamp with time zone, p_claimant text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.claim_schedule(p_name text, p_due timestamp with time zone, p_claimant text) IS 'Returns whether the claimant is the first to ask for this run of a schedule. One that missed the answer may ask again.';


--
-- Name: configure_connection(bigint, bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.configure_connection(statement_ms bigint, lock_ms bigint, idle_ms bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('statement_timeout', statement_ms::text, false),
            set_config('lock_timeout', lock_ms::text, false),
            set_config('idle_in_transaction_session_timeout', idle_ms::text, false),
            -- Set even if it is on, so that a reload cannot turn it off.
            set_config('synchronous_commit',
                       coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false),
            -- The second key tells end_stalled_connections how long to wait.
            pg_advisory_lock_shared(1818324329, (greatest(statement_ms, idle_ms) + 1000)::int);
END $$;


--
-- Name: FUNCTION configure_connection(statement_ms bigint, lock_ms bigint, idle_ms bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.configure_connection(statement_ms bigint, lock_ms bigint, idle_ms bigint) IS 'Sets the timeouts of a connection of the database layer, and makes its commits durable.';


--
-- Name: create_account(text, text, text, bytea); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.create_account(p_name text, p_name_key text, p_password_hash text, p_device_hash bytea) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_id bigint;
BEGIN
    INSERT INTO lamina.players (name, name_key, password_hash, device_hash)
    VALUES (p_name, p_name_key, nullif(p_password_hash, ''), nullif(p_device_hash, ''))
    ON CONFLICT (name_key) DO NOTHING
    RETURNING id INTO new_id;
    IF new_id IS NULL THEN
        RAISE EXCEPTION 'NAME_TAKEN: another player has this name';
    END IF;
    INSERT INTO lamina.logins (player_id) VALUES (new_id);
    RETURN new_id;
END $$;


--
-- Name: FUNCTION create_account(p_name text, p_name_key text, p_password_hash text, p_device_hash bytea); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.create_account(p_name text, p_name_key text, p_password_hash text, p_device_hash bytea) IS 'Makes an account, and returns its id.';


--
-- Name: create_identity(text, text, text, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.create_identity(p_issuer text, p_subject text, p_name text, p_name_key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_id bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(1818324331, hashtext(p_subject));
    IF EXISTS (SELECT FROM lamina.identities WHERE issuer = p_issuer AND subject = p_subject) THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    END IF;
    new_id := lamina.create_account(p_name, p_name_key, '', '');
    INSERT INTO lamina.identities VALUES (p_issuer, p_subject, new_id);
    RETURN new_id;
END $$;


--
-- Name: FUNCTION create_identity(p_issuer text, p_subject text, p_name text, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.create_identity(p_issuer text, p_subject text, p_name text, p_name_key text) IS 'Makes an account for an outside identity, and returns its id.';


--
-- Name: end_friendship(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.end_friendship(p_player_id bigint, p_name_key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    other bigint := lamina._lock_pair(p_player_id, p_name_key);
BEGIN
    DELETE FROM lamina.friend_offers WHERE (player_id, other_id) IN ((p_player_id, other), (other, p_player_id));
    RETURN other;
END $$;


--
-- Name: FUNCTION end_friendship(p_player_id bigint, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.end_friendship(p_player_id bigint, p_name_key text) IS 'Removes a friend, or a request in either direction. Returns the other player.';


--
-- Name: end_stalled_connections(); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.end_stalled_connections() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    stalled record;
    ended bigint := 0;
BEGIN
    FOR stalled IN
        SELECT a.pid, clock_timestamp() - a.query_start AS silence FROM pg_stat_get_activity(NULL) a
        WHERE a.state = 'active' AND a.wait_event IN ('ClientRead', 'ClientWrite')
          AND a.query_start < clock_timestamp() - interval '1 second'
    LOOP
        IF EXISTS (
            SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
            WHERE l.pid = stalled.pid AND l.locktype = 'advisory' AND d.datname = current_database()
              AND l.classid = 1818324329 AND l.objsubid = 2
              AND stalled.silence > l.objid::bigint * interval '1 millisecond'
        ) THEN
            ended := ended + pg_terminate_backend(stalled.pid)::int;
        END IF;
    END LOOP;
    RETURN ended;
END $$;


--
-- Name: FUNCTION end_stalled_connections(); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.end_stalled_connections() IS 'Ends the connections of any database layer that froze in mid-pipeline, and returns their number.';


--
-- Name: find_account(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.find_account(p_name_key text) RETURNS TABLE(player_id bigint, name text, epoch bigint, server_id text, password_hash text, device_hash bytea)
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, ''), coalesce(p.password_hash, ''), coalesce(p.device_hash, '')
    FROM lamina.players p JOIN lamina.logins l ON l.player_id = p.id
    WHERE p.name_key = p_name_key;
END $$;


--
-- Name: FUNCTION find_account(p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.find_account(p_name_key text) IS 'Returns the account with this name, if there is one. What it lacks is empty.';


--
-- Name: find_avatar(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.find_avatar(p_player_id bigint) RETURNS TABLE(zone text, x double precision, y double precision)
    LANGUAGE sql STABLE
    AS $$
    SELECT zone, x, y FROM lamina.avatars WHERE player_id = p_player_id
$$;


--
-- Name: FUNCTION find_avatar(p_player_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.find_avatar(p_player_id bigint) IS 'Returns where a player''s avatar last stood, if it has been in the world.';


--
-- Name: find_identity(text, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.find_identity(p_issuer text, p_subject text) RETURNS SETOF lamina.ownership
    LANGUAGE sql STABLE
    AS $$
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, '')
    FROM lamina.identities i JOIN lamina.players p ON p.id = i.player_id JOIN lamina.logins l ON l.player_id = p.id
    WHERE i.issuer = p_issuer AND i.subject = p_subject
$$;


--
-- Name: FUNCTION find_identity(p_issuer text, p_subject text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.find_identity(p_issuer text, p_subject text) IS 'Returns the account of an outside identity, if it has one.';


--
-- Name: find_token(bigint, bytea); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.find_token(p_player_id bigint, p_token_hash bytea) RETURNS SETOF lamina.ownership
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, '')
    FROM lamina.players p JOIN lamina.logins l ON l.player_id = p.id
    WHERE p.id = p_player_id AND lamina._token_fits(l, p_token_hash);
END $$;


--
-- Name: FUNCTION find_token(p_player_id bigint, p_token_hash bytea); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.find_token(p_player_id bigint, p_token_hash bytea) IS 'Returns the owner of the player, if the resume token is alive.';


--
-- Name: forget_whispers(bigint, bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.forget_whispers(p_player_id bigint, p_ids bigint[]) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM lamina.whispers WHERE receiver_id = p_player_id AND id = ANY (p_ids)
$$;


--
-- Name: FUNCTION forget_whispers(p_player_id bigint, p_ids bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.forget_whispers(p_player_id bigint, p_ids bigint[]) IS 'Deletes whispers that have been delivered.';


--
-- Name: guard_writes(bigint[], bigint[], bigint[], bigint[], bigint[], boolean); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.guard_writes(players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], wait boolean) RETURNS TABLE(place bigint, verdict text, call_id bigint, routine text, result bytea)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    locked bigint[];
BEGIN
    IF wait THEN
        PERFORM lamina.lock_player(p) FROM unnest(players) p;
    ELSE
        locked := ARRAY(SELECT p FROM unnest(players) p WHERE NOT pg_try_advisory_xact_lock(p));
    END IF;
    -- One statement, after the locks: its snapshot holds all that their last
    -- holders committed, and either a receipt or the floor that replaced it.
    RETURN QUERY
    SELECT k.place,
           CASE WHEN r.call_id IS NOT NULL THEN 'receipt'
                WHEN k.player = ANY (locked) THEN 'locked'
                WHEN l.epoch IS DISTINCT FROM k.epoch THEN 'replaced'
                ELSE 'pruned' END,
           coalesce(r.call_id, 0), coalesce(r.routine, ''), coalesce(r.result, '')
    FROM ROWS FROM (unnest(players), unnest(epochs), unnest(logins), unnest(seqs), unnest(indexes))
         WITH ORDINALITY k (player, epoch, login, seq, write_index, place)
    LEFT JOIN LATERAL (
        SELECT * FROM lamina.receipts r
        WHERE (r.player_id, r.login, r.seq, r.write_index) = (k.player, k.login, k.seq, k.write_index) LIMIT 1
    ) r ON true
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins l WHERE l.player_id = k.player LIMIT 1) l ON true
    WHERE r.call_id IS NOT NULL
       OR k.player = ANY (locked)
       OR k.player > 0 AND l.epoch IS DISTINCT FROM k.epoch
       OR l.login = k.login AND k.seq BETWEEN 0 AND l.pruned_seq;
END $$;


--
-- Name: FUNCTION guard_writes(players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], wait boolean); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.guard_writes(players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], wait boolean) IS 'Takes the lock of each write''s player, and lists the writes that must not run, by their place from 1.
The verdict is receipt (it has run), locked (only without wait), replaced (an old epoch) or pruned (too old to tell).';


--
-- Name: hold_lease(text, bigint, double precision, boolean); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.hold_lease(p_center_id text, p_term bigint, p_seconds double precision, p_needed boolean) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    lease lamina.leadership;
BEGIN
    SELECT * INTO STRICT lease FROM lamina.leadership FOR UPDATE;
    IF NOT p_needed AND lease.rival_id <> p_center_id AND lease.rival_until > clock_timestamp() THEN
        RETURN 0;
    ELSIF lease.expires <= clock_timestamp() THEN
        -- Counting from the clock keeps terms rising after a restore from backup.
        lease.term := greatest(lease.term + 1, extract(epoch FROM clock_timestamp())::bigint);
    ELSIF lease.term <> p_term OR lease.center_id <> p_center_id THEN
        UPDATE lamina.leadership
        SET rival_id = p_center_id, rival_until = clock_timestamp() + make_interval(secs => p_seconds)
        WHERE p_needed;
        RETURN 0;
    END IF;
    UPDATE lamina.leadership
    SET center_id = p_center_id, term = lease.term, expires = clock_timestamp() + make_interval(secs => p_seconds);
    RETURN lease.term;
END $$;


--
-- Name: FUNCTION hold_lease(p_center_id text, p_term bigint, p_seconds double precision, p_needed boolean); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.hold_lease(p_center_id text, p_term bigint, p_seconds double precision, p_needed boolean) IS 'Renews the lease of the given term, or takes one that has expired under a new term. Returns the term, or 0 if another holds it. A center that no game server needs also gets 0 while one that is needed has been asking.';


--
-- Name: join_channel(bigint, text, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.join_channel(p_player_id bigint, p_channel text, p_most integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO lamina.channel_members VALUES (p_player_id, p_channel) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.channel_members WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can be in at most % channels', p_most;
    END IF;
END $$;


--
-- Name: FUNCTION join_channel(p_player_id bigint, p_channel text, p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.join_channel(p_player_id bigint, p_channel text, p_most integer) IS 'Puts a player in a channel, if it is not in it.';


--
-- Name: keep_whisper(bigint, text, bigint, text, bigint, double precision, integer, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.keep_whisper(p_sender_id bigint, p_name_key text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_per_receiver integer, p_per_pair integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    receiver bigint := lamina._player_named(p_name_key);
    waiting  record;
BEGIN
    IF lamina._blocks(receiver, p_sender_id) THEN
        RETURN receiver;
    END IF;
    PERFORM FROM lamina.players WHERE id = receiver FOR NO KEY UPDATE;
    SELECT count(*) AS total, count(*) FILTER (WHERE sender_id = p_sender_id) AS mine INTO waiting
    FROM lamina.whispers WHERE receiver_id = receiver AND expires > now();
    IF waiting.mine >= p_per_pair THEN
        RAISE EXCEPTION 'INBOX_FULL: % of your whispers wait for this player already', p_per_pair;
    ELSIF waiting.total >= p_per_receiver THEN
        RAISE EXCEPTION 'INBOX_FULL: % whispers wait for this player already', p_per_receiver;
    END IF;
    INSERT INTO lamina.whispers (receiver_id, id, sender_id, text, sent_ms, expires, pushed_to)
    VALUES (receiver, p_id, p_sender_id, p_text, p_sent_ms, now() + make_interval(secs => p_seconds), 0)
    ON CONFLICT DO NOTHING;
    RETURN receiver;
END $$;


--
-- Name: FUNCTION keep_whisper(p_sender_id bigint, p_name_key text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_per_receiver integer, p_per_pair integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.keep_whisper(p_sender_id bigint, p_name_key text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_per_receiver integer, p_per_pair integer) IS 'Stores a whisper, unless its receiver blocks the sender, and returns the receiver.';


--
-- Name: leave_channel(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.leave_channel(p_player_id bigint, p_channel text) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM lamina.channel_members WHERE player_id = p_player_id AND channel = p_channel
$$;


--
-- Name: FUNCTION leave_channel(p_player_id bigint, p_channel text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.leave_channel(p_player_id bigint, p_channel text) IS 'Takes a player out of a channel, if it is in it.';


--
-- Name: limit_transaction(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.limit_transaction(statement_ms bigint, lock_ms bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    ignored text; -- An assignment costs less than PERFORM.
BEGIN
    ignored := set_config('statement_timeout', statement_ms::text, true);
    ignored := set_config('lock_timeout', lock_ms::text, true);
END $$;


--
-- Name: FUNCTION limit_transaction(statement_ms bigint, lock_ms bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.limit_transaction(statement_ms bigint, lock_ms bigint) IS 'Sets the timeouts for the rest of this transaction.';


--
-- Name: list_commands(integer, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.list_commands(p_limit integer, p_before_id bigint) RETURNS TABLE(id bigint, at timestamp with time zone, who text, member text, source text, command text, calls text, outcome text)
    LANGUAGE sql STABLE
    AS $$
    SELECT id, at, who, member, source, command, calls, outcome
    FROM lamina.audit WHERE id < p_before_id ORDER BY id DESC LIMIT p_limit
$$;


--
-- Name: FUNCTION list_commands(p_limit integer, p_before_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.list_commands(p_limit integer, p_before_id bigint) IS 'Returns audit records, the last stored first.';


--
-- Name: list_parties(bigint, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.list_parties(p_after bigint, p_limit integer) RETURNS SETOF lamina.roster
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM lamina.party_rosters(ARRAY(SELECT leader_id FROM lamina.parties WHERE id > p_after ORDER BY id LIMIT p_limit))
    ORDER BY party_id
$$;


--
-- Name: FUNCTION list_parties(p_after bigint, p_limit integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.list_parties(p_after bigint, p_limit integer) IS 'Returns the leaders'' rosters of the parties whose id is above after.';


--
-- Name: lock_player(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.lock_player(player_id bigint) RETURNS void
    LANGUAGE sql
    AS $$ SELECT pg_advisory_xact_lock(player_id) $$;


--
-- Name: FUNCTION lock_player(player_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.lock_player(player_id bigint) IS 'Waits for every other transaction that writes for the player, and keeps them out until this one ends.';


--
-- Name: offer_friendship(bigint, text, boolean, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.offer_friendship(p_player_id bigint, p_name_key text, p_accepting boolean, p_most integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    other bigint := lamina._lock_pair(p_player_id, p_name_key);
    asked boolean := EXISTS (SELECT FROM lamina.friend_offers WHERE player_id = other AND other_id = p_player_id);
BEGIN
    IF p_accepting AND NOT asked THEN
        RAISE EXCEPTION 'NOT_FOUND: this player has not asked to be your friend';
    END IF;
    INSERT INTO lamina.friend_offers VALUES (p_player_id, other) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.friend_offers WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can have at most % friends and requests of its own', p_most;
    ELSIF NOT asked AND p_most < (
        SELECT count(*) FROM lamina.friend_offers o
        WHERE o.other_id = other AND NOT lamina._blocks(other, o.player_id)
          AND NOT EXISTS (SELECT FROM lamina.friend_offers r WHERE r.player_id = other AND r.other_id = o.player_id)
    ) THEN
        RAISE EXCEPTION 'INBOX_FULL: % friend requests wait for this player already', p_most;
    END IF;
    RETURN other;
END $$;


--
-- Name: FUNCTION offer_friendship(p_player_id bigint, p_name_key text, p_accepting boolean, p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.offer_friendship(p_player_id bigint, p_name_key text, p_accepting boolean, p_most integer) IS 'Asks a player to be a friend, or accepts its request. Returns that player.';


--
-- Name: overtaken_logins(bigint[], bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.overtaken_logins(p_player_ids bigint[], p_epochs bigint[]) RETURNS TABLE(player_id bigint, epoch bigint, banned boolean, ban_reason text)
    LANGUAGE sql STABLE
    AS $$
    SELECT mine.player_id, mine.epoch, coalesce(l.banned_until > now(), false), coalesce(l.ban_reason, '')
    FROM unnest(p_player_ids, p_epochs) AS mine (player_id, epoch)
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins WHERE player_id = mine.player_id LIMIT 1) l ON true
    WHERE mine.epoch IS DISTINCT FROM l.epoch OR l.banned_until > now()
$$;


--
-- Name: FUNCTION overtaken_logins(p_player_ids bigint[], p_epochs bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.overtaken_logins(p_player_ids bigint[], p_epochs bigint[]) IS 'Returns those of a server''s players that it no longer owns, or that are banned.';


--
-- Name: own_account(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.own_account(p_player_id bigint, OUT name text, OUT password_hash text) RETURNS record
    LANGUAGE sql STABLE
    AS $$
    SELECT name, coalesce(password_hash, '') FROM lamina.players WHERE id = p_player_id
$$;


--
-- Name: FUNCTION own_account(p_player_id bigint, OUT name text, OUT password_hash text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.own_account(p_player_id bigint, OUT name text, OUT password_hash text) IS 'Returns what a player may change of its account. password_hash is empty if there is none.';


--
-- Name: party_decline(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_decline(p_player_id bigint, p_party_id bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    inviter bigint;
BEGIN
    PERFORM FROM lamina.parties WHERE id = p_party_id FOR UPDATE;
    DELETE FROM lamina.party_invites WHERE party_id = p_party_id AND player_id = p_player_id AND expires > now()
    RETURNING inviter_id INTO inviter;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: you have no invitation to this party, or it has expired';
    END IF;
    RETURN inviter;
END $$;


--
-- Name: FUNCTION party_decline(p_player_id bigint, p_party_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_decline(p_player_id bigint, p_party_id bigint) IS 'Uses up an invitation, and returns who sent it.';


--
-- Name: party_disband(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_disband(p_party_id bigint) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    members bigint[];
BEGIN
    PERFORM FROM lamina.parties WHERE id = p_party_id FOR UPDATE;
    members := ARRAY(SELECT player_id FROM lamina.party_members WHERE party_id = p_party_id);
    UPDATE lamina.party_members SET party_id = NULL, version = nextval('lamina.roster_versions') WHERE party_id = p_party_id;
    DELETE FROM lamina.parties WHERE id = p_party_id;
    RETURN QUERY SELECT * FROM lamina.party_rosters(members);
END $$;


--
-- Name: FUNCTION party_disband(p_party_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_disband(p_party_id bigint) IS 'Ends a party, and returns the rosters that have changed: none if there is no such party.';


--
-- Name: party_hand_over(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_hand_over(p_leader_id bigint, p_heir_id bigint) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_heir_id);
BEGIN
    IF party.leader_id = p_leader_id THEN
        UPDATE lamina.parties SET leader_id = p_heir_id WHERE id = party.id;
        RETURN QUERY SELECT * FROM lamina._party_changed(party.id);
    END IF;
END $$;


--
-- Name: FUNCTION party_hand_over(p_leader_id bigint, p_heir_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_hand_over(p_leader_id bigint, p_heir_id bigint) IS 'Makes heir the leader, if leader still leads its party, and returns the rosters that have changed.';


--
-- Name: party_invite(bigint, bigint, integer, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_invite(p_player_id bigint, p_invitee_id bigint, p_max_size integer, p_seconds double precision) RETURNS lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
BEGIN
    IF p_invitee_id = p_player_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: you cannot invite yourself';
    ELSIF EXISTS (SELECT FROM lamina.party_members WHERE player_id = p_invitee_id AND party_id IS NOT NULL) THEN
        RAISE EXCEPTION 'ALREADY_IN_PARTY: that player is in a party';
    END IF;
    IF party.id IS NULL THEN
        INSERT INTO lamina.parties (leader_id) VALUES (p_player_id) RETURNING * INTO party;
        PERFORM lamina._add_member(party.id, p_player_id);
        PERFORM lamina._party_changed(party.id);
    ELSE
        PERFORM lamina._check_room(party.id, p_max_size);
        DELETE FROM lamina.party_invites WHERE party_id = party.id AND (expires <= now() OR player_id = p_invitee_id);
        IF (SELECT count(*) FROM lamina.party_invites WHERE party_id = party.id) >= 256 THEN
            RAISE EXCEPTION 'RATE_LIMITED: a party can have at most 256 open invitations';
        END IF;
    END IF;
    INSERT INTO lamina.party_invites VALUES (party.id, p_invitee_id, p_player_id, now() + make_interval(secs => p_seconds));
    RETURN (SELECT r FROM lamina.party_rosters(ARRAY[p_player_id]) r);
END $$;


--
-- Name: FUNCTION party_invite(p_player_id bigint, p_invitee_id bigint, p_max_size integer, p_seconds double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_invite(p_player_id bigint, p_invitee_id bigint, p_max_size integer, p_seconds double precision) IS 'Records an invitation, and returns the inviter''s roster. It makes the inviter a party if it has none.';


--
-- Name: party_invitees(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_invitees(p_party_id bigint) RETURNS SETOF text
    LANGUAGE sql STABLE
    AS $$
    SELECT p.name FROM lamina.party_invites i JOIN lamina.players p ON p.id = i.player_id
    WHERE i.party_id = p_party_id AND i.expires > now() ORDER BY p.name_key
$$;


--
-- Name: FUNCTION party_invitees(p_party_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_invitees(p_party_id bigint) IS 'Returns the names of those who have an open invitation to a party.';


--
-- Name: party_join(bigint, bigint, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_join(p_player_id bigint, p_party_id bigint, p_max_size integer) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF EXISTS (SELECT FROM lamina.party_members WHERE player_id = p_player_id AND party_id IS NOT NULL) THEN
        RAISE EXCEPTION 'ALREADY_IN_PARTY: leave your party first';
    END IF;
    PERFORM lamina.party_decline(p_player_id, p_party_id);
    PERFORM lamina._check_room(p_party_id, p_max_size);
    PERFORM lamina._add_member(p_party_id, p_player_id);
    RETURN QUERY SELECT * FROM lamina._party_changed(p_party_id);
END $$;


--
-- Name: FUNCTION party_join(p_player_id bigint, p_party_id bigint, p_max_size integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_join(p_player_id bigint, p_party_id bigint, p_max_size integer) IS 'Accepts an invitation, and returns the rosters that have changed.';


--
-- Name: party_kick(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_kick(p_player_id bigint, p_name_key text) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    member lamina.party_members := lamina._led_member(p_player_id, p_name_key);
BEGIN
    RETURN QUERY SELECT * FROM lamina.party_leave(member.player_id);
END $$;


--
-- Name: FUNCTION party_kick(p_player_id bigint, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_kick(p_player_id bigint, p_name_key text) IS 'Removes a member, and returns the rosters that have changed.';


--
-- Name: party_leave(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_leave(p_player_id bigint) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
    heir  bigint;
BEGIN
    IF party.id IS NULL THEN
        RAISE EXCEPTION 'NOT_IN_PARTY: you are not in a party';
    END IF;
    UPDATE lamina.party_members SET party_id = NULL WHERE player_id = p_player_id;
    SELECT player_id INTO heir FROM lamina.party_members WHERE party_id = party.id ORDER BY joined LIMIT 1;
    IF heir IS NULL THEN
        DELETE FROM lamina.parties WHERE id = party.id;
    ELSIF party.leader_id = p_player_id THEN
        UPDATE lamina.parties SET leader_id = heir WHERE id = party.id;
    END IF;
    RETURN QUERY SELECT * FROM lamina._party_changed(party.id, p_player_id);
END $$;


--
-- Name: FUNCTION party_leave(p_player_id bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_leave(p_player_id bigint) IS 'Leaves a party, and returns the rosters that have changed. The member of longest standing succeeds a leader.';


--
-- Name: party_promote(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_promote(p_player_id bigint, p_name_key text) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    member lamina.party_members := lamina._led_member(p_player_id, p_name_key);
BEGIN
    RETURN QUERY SELECT * FROM lamina.party_hand_over(p_player_id, member.player_id);
END $$;


--
-- Name: FUNCTION party_promote(p_player_id bigint, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_promote(p_player_id bigint, p_name_key text) IS 'Makes another member the leader, and returns the rosters that have changed.';


--
-- Name: party_rosters(bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.party_rosters(p_player_ids bigint[]) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT me.player_id, me.version, coalesce(me.party_id, 0),
           coalesce((SELECT leader_id FROM lamina.parties WHERE id = me.party_id), 0),
           coalesce(everyone.ids, '{}'), coalesce(everyone.names, '{}')
    FROM lamina.party_members me, LATERAL (
        SELECT array_agg(m.player_id ORDER BY m.joined) AS ids,
               array_agg((SELECT name FROM lamina.players WHERE id = m.player_id) ORDER BY m.joined) AS names
        FROM lamina.party_members m WHERE m.party_id = me.party_id) everyone
    WHERE me.player_id = ANY (p_player_ids);
END $$;


--
-- Name: FUNCTION party_rosters(p_player_ids bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.party_rosters(p_player_ids bigint[]) IS 'Returns the rosters of those of the players who have ever been in a party.';


--
-- Name: player_named(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.player_named(p_name_key text) RETURNS SETOF lamina.player_record
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM lamina.player_records(ARRAY(SELECT id FROM lamina.players WHERE name_key = p_name_key))
$$;


--
-- Name: FUNCTION player_named(p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.player_named(p_name_key text) IS 'Returns the player with this name, if there is one.';


--
-- Name: player_records(bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.player_records(p_ids bigint[]) RETURNS SETOF lamina.player_record
    LANGUAGE sql STABLE
    AS $$
    SELECT p.id, p.name, p.created_at, l.epoch, coalesce(l.server_id, ''),
           coalesce(l.token_hash IS NOT NULL AND l.token_expires > now(), false),
           p.password_hash IS NOT NULL, p.device_hash IS NOT NULL,
           CASE WHEN l.banned_until = 'infinity' THEN 'for good'
                WHEN l.banned_until > now() THEN to_char(l.banned_until AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
                ELSE '' END,
           CASE WHEN l.banned_until > now() THEN coalesce(l.ban_reason, '') ELSE '' END
    FROM unnest(p_ids) WITH ORDINALITY AS wanted (id, place)
    JOIN lamina.players p USING (id) JOIN lamina.logins l ON l.player_id = p.id
    ORDER BY wanted.place
$$;


--
-- Name: FUNCTION player_records(p_ids bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.player_records(p_ids bigint[]) IS 'Returns the players with these ids, in the order given.';


--
-- Name: prune_chat(integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.prune_chat(p_most integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    whispers bigint;
    touched  text[];
BEGIN
    DELETE FROM lamina.whispers WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM lamina.whispers WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS whispers = ROW_COUNT;
    WITH gone AS (
        DELETE FROM lamina.channel_messages WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM lamina.channel_messages WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING channel)
    SELECT ARRAY(SELECT channel FROM gone) INTO touched;
    -- Locked first, so that the next statement sees every message that has been added.
    WITH locked AS (SELECT name FROM lamina.channels WHERE name = ANY (touched) FOR UPDATE SKIP LOCKED)
    SELECT ARRAY(SELECT t FROM unnest(touched) t WHERE t IN (SELECT name FROM locked)) INTO touched;
    DELETE FROM lamina.channels c
    WHERE name = ANY (touched) AND NOT EXISTS (SELECT FROM lamina.channel_messages WHERE channel = c.name);
    RETURN whispers = p_most OR cardinality(touched) = p_most;
END $$;


--
-- Name: FUNCTION prune_chat(p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.prune_chat(p_most integer) IS 'Deletes some expired whispers and history, and returns whether more may be left.';


--
-- Name: prune_receipts(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.prune_receipts(keep_ms bigint, most bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    pruned bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1818324330, 0) THEN
        RETURN 0;
    END IF;
    WITH expired AS MATERIALIZED (
        SELECT r.ctid AS address, r.player_id, r.login, r.seq FROM lamina.receipts r
        WHERE r.stored_at < now() - keep_ms * interval '1 millisecond'
          -- No floor stands in for a receipt without a seq, so it has to
          -- outlast every attempt to settle its commit.
          AND (r.seq >= 0 OR r.stored_at < now() - interval '5 minutes')
        ORDER BY r.stored_at LIMIT most
    ), floors AS MATERIALIZED (
        SELECT e.player_id, e.login, max(e.seq) AS seq FROM expired e
        JOIN lamina.logins l ON (l.player_id, l.login) = (e.player_id, e.login)
        WHERE e.seq >= 0 GROUP BY e.player_id, e.login
    ), free AS MATERIALIZED (
        -- Never waiting for a row is what rules out a deadlock.
        SELECT f.* FROM floors f JOIN lamina.logins l ON l.player_id = f.player_id
        FOR NO KEY UPDATE OF l SKIP LOCKED
    ), raised AS (
        UPDATE lamina.logins l SET pruned_seq = f.seq FROM free f
        WHERE (l.player_id, l.login) = (f.player_id, f.login) AND l.pruned_seq < f.seq
    )
    DELETE FROM lamina.receipts r
    WHERE r.ctid = ANY (ARRAY(
        SELECT e.address FROM expired e
        WHERE e.player_id NOT IN (SELECT f.player_id FROM floors f EXCEPT SELECT f.player_id FROM free f)));
    GET DIAGNOSTICS pruned = ROW_COUNT;
    RETURN pruned;
END $$;


--
-- Name: FUNCTION prune_receipts(keep_ms bigint, most bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.prune_receipts(keep_ms bigint, most bigint) IS 'Deletes some of the oldest expired receipts, raises pruned_seq to cover them, and returns how many went.';


--
-- Name: put_back_whispers(bigint, bigint, bigint[], bigint[], text[], bigint[], double precision, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.put_back_whispers(p_player_id bigint, p_login bigint, p_ids bigint[], p_senders bigint[], p_texts text[], p_times bigint[], p_seconds double precision, p_per_receiver integer) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE lamina.whispers SET pushed_to = p_login WHERE receiver_id = p_player_id AND id = ANY (p_ids);
    INSERT INTO lamina.whispers (receiver_id, id, sender_id, text, sent_ms, expires, pushed_to)
    SELECT p_player_id, w.id, w.sender, w.text, w.sent_ms, now() + make_interval(secs => p_seconds), p_login
    FROM unnest(p_ids, p_senders, p_texts, p_times) WITH ORDINALITY w (id, sender, text, sent_ms, place)
    WHERE w.sender IN (SELECT id FROM lamina.players) ORDER BY w.place
    LIMIT greatest(0, p_per_receiver - (SELECT count(*) FROM lamina.whispers WHERE receiver_id = p_player_id AND expires > now()))
    ON CONFLICT DO NOTHING;
$$;


--
-- Name: FUNCTION put_back_whispers(p_player_id bigint, p_login bigint, p_ids bigint[], p_senders bigint[], p_texts text[], p_times bigint[], p_seconds double precision, p_per_receiver integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.put_back_whispers(p_player_id bigint, p_login bigint, p_ids bigint[], p_senders bigint[], p_texts text[], p_times bigint[], p_seconds double precision, p_per_receiver integer) IS 'Keeps whispers that were pushed to a login while it had no connection. Those that are stored already have sender 0.';


--
-- Name: read_social(bigint, bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.read_social(p_player_id bigint, p_skip bigint[]) RETURNS lamina.social
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    s lamina.social;
BEGIN
    SELECT ARRAY(SELECT blocked_id FROM lamina.blocks WHERE player_id = p_player_id),
           ARRAY(SELECT channel FROM lamina.channel_members WHERE player_id = p_player_id ORDER BY channel),
           coalesce(m.until_ms, 0), coalesce(m.reason, ''), '{}', '{}'
    INTO s FROM (SELECT) one LEFT JOIN lamina.mutes m ON m.player_id = p_player_id;
    IF EXISTS (SELECT FROM lamina.friend_offers WHERE player_id = p_player_id)
       OR EXISTS (SELECT FROM lamina.friend_offers WHERE other_id = p_player_id) THEN
        s.contacts := ARRAY(
            SELECT (id, (SELECT name FROM lamina.players p WHERE p.id = o.id), bool_or(mine), bool_or(NOT mine))::lamina.contact
            FROM (SELECT other_id, true FROM lamina.friend_offers WHERE player_id = p_player_id
                  UNION ALL SELECT player_id, false FROM lamina.friend_offers WHERE other_id = p_player_id) o (id, mine)
            GROUP BY id HAVING bool_or(mine) OR id <> ALL (s.blocked) ORDER BY id);
    END IF;
    IF EXISTS (SELECT FROM lamina.whispers WHERE receiver_id = p_player_id) THEN
        s.whispers := ARRAY(
            SELECT (id, position, (SELECT name FROM lamina.players p WHERE p.id = sender_id), text, sent_ms, pushed_to)::lamina.chat_message
            FROM (SELECT *, sum(octet_length(text)) OVER (ORDER BY position) - octet_length(text) AS bytes_before
                  FROM lamina.whispers
                  WHERE receiver_id = p_player_id AND expires > now() AND id <> ALL (coalesce(p_skip, '{}'))) w
            WHERE bytes_before < 32768 ORDER BY position);
    END IF;
    RETURN s;
END $$;


--
-- Name: FUNCTION read_social(p_player_id bigint, p_skip bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.read_social(p_player_id bigint, p_skip bigint[]) IS 'Returns all that chat and friends know of a player, with about 32 KiB of its oldest whispers that are not in skip.';


--
-- Name: receipt_seqs(bigint, bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.receipt_seqs(player_id bigint, login bigint) RETURNS bigint[]
    LANGUAGE sql STABLE
    AS $$
    SELECT ARRAY(
        SELECT seq FROM (
            SELECT DISTINCT r.seq FROM lamina.receipts r
            WHERE r.player_id = receipt_seqs.player_id AND r.login = receipt_seqs.login AND r.seq >= 0
            ORDER BY r.seq DESC LIMIT 1024
        ) highest ORDER BY seq)
$$;


--
-- Name: FUNCTION receipt_seqs(player_id bigint, login bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.receipt_seqs(player_id bigint, login bigint) IS 'Returns the highest 1,024 seqs of a login''s requests that have a receipt, in rising order.';


--
-- Name: record_commands(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.record_commands(p_records text) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO lamina.audit (key, at, who, member, source, command, calls, outcome)
    SELECT key, at, who, member, source, command, calls, outcome
    FROM json_populate_recordset(NULL::lamina.audit, p_records::json)
    ON CONFLICT (key) DO NOTHING;

    DELETE FROM lamina.audit WHERE id IN (
        SELECT id FROM lamina.audit WHERE at < now() - interval '365 days' LIMIT 1000 FOR UPDATE SKIP LOCKED);
$$;


--
-- Name: FUNCTION record_commands(p_records text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.record_commands(p_records text) IS 'Stores a JSON array of audit records, and drops some that are over a year old.';


--
-- Name: record_message(bigint, text, bigint, text, bigint, double precision, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.record_message(p_sender_id bigint, p_channel text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_most integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    place bigint;
BEGIN
    INSERT INTO lamina.channels AS c VALUES (p_channel, 1)
    ON CONFLICT (name) DO UPDATE SET last_position = c.last_position + 1 RETURNING last_position INTO place;
    INSERT INTO lamina.channel_messages
    VALUES (p_channel, place, p_id, p_sender_id, p_text, p_sent_ms, now() + make_interval(secs => p_seconds));
    DELETE FROM lamina.channel_messages WHERE channel = p_channel AND position <= place - p_most;
END $$;


--
-- Name: FUNCTION record_message(p_sender_id bigint, p_channel text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_most integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.record_message(p_sender_id bigint, p_channel text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds double precision, p_most integer) IS 'Adds a message to a channel''s history, and drops all but the latest.';


--
-- Name: release_login(bigint, boolean, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.release_login(p_player_id bigint, p_revoke boolean, p_token_seconds double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE lamina.logins
    SET server_id = NULL,
        token_hash = CASE WHEN NOT p_revoke THEN token_hash END,
        previous_hash = CASE WHEN NOT p_revoke THEN previous_hash END,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id;
END $$;


--
-- Name: FUNCTION release_login(p_player_id bigint, p_revoke boolean, p_token_seconds double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.release_login(p_player_id bigint, p_revoke boolean, p_token_seconds double precision) IS 'Records that the owner has saved the player and let go.';


--
-- Name: rename_player(bigint, text, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.rename_player(p_player_id bigint, p_name text, p_name_key text) RETURNS SETOF lamina.roster
    LANGUAGE plpgsql
    AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
BEGIN
    UPDATE lamina.players SET name = p_name, name_key = p_name_key WHERE id = p_player_id;
    RETURN QUERY SELECT * FROM lamina._party_changed(party.id);
EXCEPTION WHEN unique_violation THEN
    RAISE EXCEPTION 'NAME_TAKEN: another player has this name';
END $$;


--
-- Name: FUNCTION rename_player(p_player_id bigint, p_name text, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.rename_player(p_player_id bigint, p_name text, p_name_key text) IS 'Changes a name, and returns the rosters that show it.';


--
-- Name: renew_tokens(bigint[], bigint[], double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.renew_tokens(p_player_ids bigint[], p_epochs bigint[], p_token_seconds double precision) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE lamina.logins SET token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id IN (
        SELECT l.player_id
        FROM unnest(p_player_ids, p_epochs) AS mine (player_id, epoch) JOIN lamina.logins l USING (player_id, epoch)
        FOR UPDATE OF l SKIP LOCKED)
$$;


--
-- Name: FUNCTION renew_tokens(p_player_ids bigint[], p_epochs bigint[], p_token_seconds double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.renew_tokens(p_player_ids bigint[], p_epochs bigint[], p_token_seconds double precision) IS 'Keeps the tokens of a server''s players alive. They expire by themselves if that server dies.';


--
-- Name: resign_lease(bigint); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.resign_lease(p_term bigint) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE lamina.leadership SET expires = '-infinity' WHERE term = p_term
$$;


--
-- Name: FUNCTION resign_lease(p_term bigint); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.resign_lease(p_term bigint) IS 'Ends the lease of the given term early.';


--
-- Name: resume_login(bigint, bigint, text, bytea, bytea, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.resume_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision, OUT epoch bigint, OUT login bigint, OUT stored_seqs bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM lamina.rotate_token(p_player_id, p_seen_epoch, p_used_hash, p_new_hash, p_token_seconds);
    UPDATE lamina.logins l SET epoch = l.epoch + 1, server_id = p_server_id
    WHERE l.player_id = p_player_id
    RETURNING l.epoch, l.login INTO epoch, login;
    stored_seqs := lamina.receipt_seqs(p_player_id, login);
END $$;


--
-- Name: FUNCTION resume_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision, OUT epoch bigint, OUT login bigint, OUT stored_seqs bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.resume_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision, OUT epoch bigint, OUT login bigint, OUT stored_seqs bigint[]) IS 'Gives a player to a server under the login that it has, and rotates its token.';


--
-- Name: revoke_tokens(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.revoke_tokens(p_name_key text) RETURNS SETOF lamina.ownership
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN QUERY
    UPDATE lamina.logins l SET token_hash = NULL, previous_hash = NULL
    FROM lamina.players p
    WHERE p.name_key = p_name_key AND l.player_id = p.id
    RETURNING p.id, p.name, l.epoch, coalesce(l.server_id, '');
END $$;


--
-- Name: FUNCTION revoke_tokens(p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.revoke_tokens(p_name_key text) IS 'Kills the resume tokens of the player with this name, if there is one.';


--
-- Name: rotate_token(bigint, bigint, bytea, bytea, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.rotate_token(p_player_id bigint, p_epoch bigint, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    l lamina.logins;
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    SELECT * INTO l FROM lamina.logins WHERE player_id = p_player_id FOR UPDATE;
    IF NOT lamina._token_fits(l, p_used_hash) THEN
        RAISE EXCEPTION 'BAD_CREDENTIALS: the resume token is not valid; log in again';
    ELSIF l.epoch <> p_epoch THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    END IF;
    UPDATE lamina.logins
    SET token_hash = p_new_hash, previous_hash = p_used_hash,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id;
END $$;


--
-- Name: FUNCTION rotate_token(p_player_id bigint, p_epoch bigint, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.rotate_token(p_player_id bigint, p_epoch bigint, p_used_hash bytea, p_new_hash bytea, p_token_seconds double precision) IS 'Replaces a resume token. The used one lives until the new one is used, as the client may never get it.';


--
-- Name: save_avatar(bigint, text, double precision, double precision); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.save_avatar(p_player_id bigint, p_zone text, p_x double precision, p_y double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO lamina.avatars VALUES (p_player_id, p_zone, p_x, p_y)
    ON CONFLICT (player_id) DO UPDATE SET zone = excluded.zone, x = excluded.x, y = excluded.y;
END $$;


--
-- Name: FUNCTION save_avatar(p_player_id bigint, p_zone text, p_x double precision, p_y double precision); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.save_avatar(p_player_id bigint, p_zone text, p_x double precision, p_y double precision) IS 'Stores where a player''s avatar stands.';


--
-- Name: search_players(text, bigint, integer); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.search_players(p_part text, p_player_id bigint, p_limit integer) RETURNS SETOF lamina.player_record
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM lamina.player_records(ARRAY(
        SELECT id FROM lamina.players
        WHERE id = ANY (p_player_id
            || ARRAY(SELECT id FROM (SELECT id, name_key FROM lamina.players WHERE name_key >= p_part ORDER BY name_key LIMIT p_limit) following
                     WHERE starts_with(name_key, p_part))
            || ARRAY(SELECT lamina._names_holding(p_part, p_limit)))
        ORDER BY id <> p_player_id, NOT starts_with(name_key, p_part), name_key
        LIMIT p_limit))
$$;


--
-- Name: FUNCTION search_players(p_part text, p_player_id bigint, p_limit integer); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.search_players(p_part text, p_player_id bigint, p_limit integer) IS 'Returns the player with this id, then those whose name key starts with part, then those in whose key it occurs.';


--
-- Name: set_flag(text, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.set_flag(p_name text, p_value text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM lamina.flags WHERE name = p_name;
    IF p_value = 'null' THEN
        RETURN;
    ELSIF (SELECT count(*) FROM lamina.flags) >= 10000 THEN
        RAISE EXCEPTION 'BAD_REQUEST: there can be at most 10,000 flags';
    END IF;
    INSERT INTO lamina.flags VALUES (p_name, p_value::jsonb) ON CONFLICT (name) DO UPDATE SET value = excluded.value;
END $$;


--
-- Name: FUNCTION set_flag(p_name text, p_value text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.set_flag(p_name text, p_value text) IS 'Sets a flag to a JSON value; null removes it.';


--
-- Name: set_mute(text, bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.set_mute(p_name_key text, p_until_ms bigint, p_reason text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    player bigint := lamina._player_named(p_name_key);
BEGIN
    IF p_until_ms = 0 THEN
        DELETE FROM lamina.mutes WHERE player_id = player;
    ELSE
        INSERT INTO lamina.mutes VALUES (player, p_until_ms, p_reason)
        ON CONFLICT (player_id) DO UPDATE SET until_ms = excluded.until_ms, reason = excluded.reason;
    END IF;
    RETURN player;
END $$;


--
-- Name: FUNCTION set_mute(p_name_key text, p_until_ms bigint, p_reason text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.set_mute(p_name_key text, p_until_ms bigint, p_reason text) IS 'Mutes a player until a Unix time, or with 0 lifts its mute. Returns the player.';


--
-- Name: set_password(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.set_password(p_player_id bigint, p_password_hash text) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE lamina.players SET password_hash = p_password_hash WHERE id = p_player_id
$$;


--
-- Name: FUNCTION set_password(p_player_id bigint, p_password_hash text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.set_password(p_player_id bigint, p_password_hash text) IS 'Replaces a player''s password.';


--
-- Name: similar_names(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.similar_names(p_name_key text) RETURNS SETOF text
    LANGUAGE sql STABLE
    AS $$
    (SELECT name FROM lamina.players WHERE name_key > p_name_key ORDER BY name_key LIMIT 16)
    UNION (SELECT name FROM lamina.players WHERE name_key < p_name_key ORDER BY name_key DESC LIMIT 16)
    UNION SELECT name FROM lamina.players
          WHERE id = ANY (ARRAY(SELECT lamina._names_holding(substr(p_name_key, length(p_name_key) / 2 + 1), 32)))
$$;


--
-- Name: FUNCTION similar_names(p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.similar_names(p_name_key text) IS 'Returns some names that begin or end like this one, among which a typo''s may be.';


--
-- Name: social_news(bigint[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.social_news(p_player_ids bigint[]) RETURNS bigint[]
    LANGUAGE sql STABLE
    AS $$
    SELECT ARRAY(
        SELECT receiver_id FROM lamina.whispers WHERE receiver_id = ANY (p_player_ids)
        UNION SELECT player_id FROM lamina.mutes WHERE player_id = ANY (p_player_ids)
        UNION SELECT other_id FROM lamina.friend_offers WHERE other_id = ANY (p_player_ids))
$$;


--
-- Name: FUNCTION social_news(p_player_ids bigint[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.social_news(p_player_ids bigint[]) IS 'Returns those of the players for whom somebody else has stored something.';


--
-- Name: store_receipts(bigint[], bigint[], bigint[], bigint[], bigint[], text[], bytea[]); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.store_receipts(players bigint[], logins bigint[], seqs bigint[], indexes bigint[], calls bigint[], routines text[], results bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO lamina.receipts (player_id, login, seq, write_index, call_id, routine, result)
    SELECT unnest(players), unnest(logins), unnest(seqs), unnest(indexes),
           unnest(calls), unnest(routines), unnest(results);
END $$;


--
-- Name: FUNCTION store_receipts(players bigint[], logins bigint[], seqs bigint[], indexes bigint[], calls bigint[], routines text[], results bytea[]); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.store_receipts(players bigint[], logins bigint[], seqs bigint[], indexes bigint[], calls bigint[], routines text[], results bytea[]) IS 'Stores the outcomes of the writes in this transaction.';


--
-- Name: unban_player(text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.unban_player(p_name_key text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    target bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF target IS NULL THEN
        RAISE EXCEPTION 'NOT_FOUND: no player has this name';
    END IF;
    UPDATE lamina.logins SET banned_until = NULL, ban_reason = NULL WHERE player_id = target AND banned_until > now();
    RETURN FOUND;
END $$;


--
-- Name: FUNCTION unban_player(p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.unban_player(p_name_key text) IS 'Lifts a ban, and reports whether there was one.';


--
-- Name: unblock_player(bigint, text); Type: FUNCTION; Schema: lamina; Owner: -
--

CREATE FUNCTION lamina.unblock_player(p_player_id bigint, p_name_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    DELETE FROM lamina.blocks WHERE player_id = p_player_id AND blocked_id = other;
END $$;


--
-- Name: FUNCTION unblock_player(p_player_id bigint, p_name_key text); Type: COMMENT; Schema: lamina; Owner: -
--

COMMENT ON FUNCTION lamina.unblock_player(p_player_id bigint, p_name_key text) IS 'Lifts a block, if there is one.';


--
-- Name: holdings; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.holdings (
    player_id bigint NOT NULL,
    item text NOT NULL,
    count bigint NOT NULL,
    CONSTRAINT holdings_count_check CHECK ((count >= 0))
)
WITH (fillfactor='70');


--
-- Name: ledger; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.ledger (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    from_id bigint,
    to_id bigint,
    item text NOT NULL,
    count bigint NOT NULL,
    reason text NOT NULL,
    CONSTRAINT ledger_check CHECK ((to_id IS DISTINCT FROM from_id)),
    CONSTRAINT ledger_count_check CHECK ((count > 0))
);


--
-- Name: ledger_id_seq; Type: SEQUENCE; Schema: game; Owner: -
--

ALTER TABLE game.ledger ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME game.ledger_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: paid_pearls; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.paid_pearls (
    claim bigint NOT NULL,
    player_id bigint NOT NULL,
    room text NOT NULL,
    paid_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: profiles; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.profiles (
    player_id bigint NOT NULL,
    hp integer DEFAULT 100 NOT NULL,
    CONSTRAINT profiles_hp_check CHECK (((hp >= 0) AND (hp <= 1000)))
)
WITH (fillfactor='70');


--
-- Name: taken_loot; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.taken_loot (
    id bigint NOT NULL,
    player_id bigint NOT NULL,
    taken_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: trades_id_seq; Type: SEQUENCE; Schema: game; Owner: -
--

ALTER TABLE game.trades ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME game.trades_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: welcome_bonuses; Type: TABLE; Schema: game; Owner: -
--

CREATE TABLE game.welcome_bonuses (
    player_id bigint NOT NULL
);


--
-- Name: audit; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.audit (
    id bigint NOT NULL,
    key text NOT NULL,
    at timestamp with time zone NOT NULL,
    who text NOT NULL,
    member text NOT NULL,
    source text NOT NULL,
    command text NOT NULL,
    calls text NOT NULL,
    outcome text NOT NULL
);


--
-- Name: audit_id_seq; Type: SEQUENCE; Schema: lamina; Owner: -
--

ALTER TABLE lamina.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lamina.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: avatars; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.avatars (
    player_id bigint NOT NULL,
    zone text NOT NULL,
    x double precision NOT NULL,
    y double precision NOT NULL
)
WITH (fillfactor='70');


--
-- Name: blocks; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.blocks (
    player_id bigint NOT NULL,
    blocked_id bigint NOT NULL
);


--
-- Name: channel_members; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.channel_members (
    player_id bigint NOT NULL,
    channel text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: channel_messages; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.channel_messages (
    channel text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    id bigint NOT NULL,
    sender_id bigint NOT NULL,
    text text NOT NULL,
    sent_ms bigint NOT NULL,
    expires timestamp with time zone NOT NULL
);


--
-- Name: channels; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.channels (
    name text NOT NULL COLLATE pg_catalog."C",
    last_position bigint NOT NULL
);


--
-- Name: flags; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.flags (
    name text NOT NULL,
    value jsonb NOT NULL
);


--
-- Name: friend_offers; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.friend_offers (
    player_id bigint NOT NULL,
    other_id bigint NOT NULL
);


--
-- Name: identities; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.identities (
    issuer text NOT NULL,
    subject text NOT NULL,
    player_id bigint NOT NULL
);


--
-- Name: leadership; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.leadership (
    only_row boolean DEFAULT true NOT NULL,
    center_id text DEFAULT ''::text NOT NULL,
    term bigint DEFAULT 0 NOT NULL,
    expires timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    rival_id text DEFAULT ''::text NOT NULL,
    rival_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT leadership_only_row_check CHECK (only_row)
);


--
-- Name: migrations; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.migrations (
    set_name text NOT NULL,
    version bigint NOT NULL,
    name text NOT NULL,
    checksum text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: mutes; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.mutes (
    player_id bigint NOT NULL,
    until_ms bigint NOT NULL,
    reason text NOT NULL
);


--
-- Name: parties_id_seq; Type: SEQUENCE; Schema: lamina; Owner: -
--

ALTER TABLE lamina.parties ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lamina.parties_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: party_invites; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.party_invites (
    party_id bigint NOT NULL,
    player_id bigint NOT NULL,
    inviter_id bigint NOT NULL,
    expires timestamp with time zone NOT NULL
);


--
-- Name: players; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.players (
    id bigint NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL COLLATE pg_catalog."C",
    password_hash text,
    device_hash bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: players_id_seq; Type: SEQUENCE; Schema: lamina; Owner: -
--

ALTER TABLE lamina.players ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lamina.players_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: receipts; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.receipts (
    player_id bigint NOT NULL,
    login bigint NOT NULL,
    seq bigint NOT NULL,
    write_index bigint NOT NULL,
    call_id bigint NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    routine text NOT NULL,
    result bytea NOT NULL
);


--
-- Name: roster_versions; Type: SEQUENCE; Schema: lamina; Owner: -
--

CREATE SEQUENCE lamina.roster_versions
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: schedules; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.schedules (
    name text NOT NULL,
    due timestamp with time zone NOT NULL,
    claimant text NOT NULL
);


--
-- Name: whispers; Type: TABLE; Schema: lamina; Owner: -
--

CREATE TABLE lamina.whispers (
    receiver_id bigint NOT NULL,
    id bigint NOT NULL,
    "position" bigint NOT NULL,
    sender_id bigint NOT NULL,
    text text NOT NULL,
    sent_ms bigint NOT NULL,
    expires timestamp with time zone NOT NULL,
    pushed_to bigint NOT NULL
);


--
-- Name: whispers_position_seq; Type: SEQUENCE; Schema: lamina; Owner: -
--

ALTER TABLE lamina.whispers ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lamina.whispers_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: holdings; Type: TABLE DATA; Schema: game; Owner: -
--

INSERT INTO game.holdings VALUES (4, 'gold', 1000);
INSERT INTO game.holdings VALUES (5, 'gold', 1000);
INSERT INTO game.holdings VALUES (6, 'gold', 1000);
INSERT INTO game.holdings VALUES (3, 'gold', 1007);
INSERT INTO game.holdings VALUES (1, 'potion', 2);
INSERT INTO game.holdings VALUES (2, 'potion', 1);
INSERT INTO game.holdings VALUES (2, 'gold', 996);
INSERT INTO game.holdings VALUES (1, 'gold', 1437);


--
-- Data for Name: items; Type: TABLE DATA; Schema: game; Owner: -
--

INSERT INTO game.items VALUES ('gold', NULL, NULL);
INSERT INTO game.items VALUES ('potion', 20, 10);
INSERT INTO game.items VALUES ('shield', 300, 150);
INSERT INTO game.items VALUES ('sword', 600, 300);
INSERT INTO game.items VALUES ('crown', 1000, 1000);


--
-- Data for Name: ledger; Type: TABLE DATA; Schema: game; Owner: -
--

INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-25 10:30:53.745642+00', NULL, 1, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-25 10:30:53.765668+00', NULL, 2, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-25 10:30:53.770014+00', NULL, 3, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-25 10:30:53.776871+00', NULL, 4, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-25 10:30:53.854459+00', NULL, 5, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-25 10:30:55.931856+00', NULL, 1, 'gold', 500, 'grant: a prize');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (7, '2026-12-25 10:30:55.941813+00', NULL, 6, 'gold', 1000, 'welcome');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (8, '2026-12-25 10:30:55.970424+00', 1, NULL, 'gold', 60, 'purchase');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (9, '2026-12-25 10:30:55.970424+00', NULL, 1, 'potion', 3, 'purchase');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (10, '2026-12-25 10:30:55.975676+00', 1, 3, 'gold', 7, 'gift');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (11, '2026-12-25 10:30:55.988564+00', 1, 2, 'potion', 1, 'trade 1');
INSERT INTO game.ledger OVERRIDING SYSTEM VALUE VALUES (12, '2026-12-25 10:30:55.988564+00', 2, 1, 'gold', 4, 'trade 1');


--
-- Data for Name: paid_pearls; Type: TABLE DATA; Schema: game; Owner: -
--



--
-- Data for Name: profiles; Type: TABLE DATA; Schema: game; Owner: -
--

INSERT INTO game.profiles VALUES (2, 100);
INSERT INTO game.profiles VALUES (3, 100);
INSERT INTO game.profiles VALUES (4, 100);
INSERT INTO game.profiles VALUES (5, 100);
INSERT INTO game.profiles VALUES (6, 100);
INSERT INTO game.profiles VALUES (1, 70);


--
-- Data for Name: taken_loot; Type: TABLE DATA; Schema: game; Owner: -
--



--
-- Data for Name: trades; Type: TABLE DATA; Schema: game; Owner: -
--



--
-- Data for Name: welcome_bonuses; Type: TABLE DATA; Schema: game; Owner: -
--



--
-- Data for Name: audit; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.audit OVERRIDING SYSTEM VALUE VALUES (1, 'DNXUM5MPZYQ7PPVKUK6AGMI2WP', '2026-12-25 10:30:55.917419+00', 'root', 'server-1', 'socket', 'game.grant("Ann", 500, "a prize"); flags.set("packet.CLGS_ECHO_REQ", false); players.mute("Dan", nil, "spam")', 'flags.set, game.grant, players.mute', 'ok');
INSERT INTO lamina.audit OVERRIDING SYSTEM VALUE VALUES (2, 'LIBUUVH5S5WJUU5EXEOE2HEC2C', '2026-12-25 10:30:55.948752+00', 'root', 'server-1', 'socket', 'players.ban("Fox", nil, "cheating")', 'players.ban', 'ok');


--
-- Data for Name: avatars; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.avatars VALUES (1, 'forest', 48, 48);


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.blocks VALUES (2, 4);


--
-- Data for Name: channel_members; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.channel_members VALUES (1, 'guild');


--
-- Data for Name: channel_messages; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.channel_messages VALUES ('guild', 1, -8542225706594839403, 1, '안녕, guild', 1798194653902, '2118-03-31 18:30:53.902332+00');


--
-- Data for Name: channels; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.channels VALUES ('guild', 1);


--
-- Data for Name: flags; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.flags VALUES ('packet.CLGS_ECHO_REQ', 'false');


--
-- Data for Name: friend_offers; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.friend_offers VALUES (1, 2);
INSERT INTO lamina.friend_offers VALUES (2, 1);
INSERT INTO lamina.friend_offers VALUES (3, 1);


--
-- Data for Name: identities; Type: TABLE DATA; Schema: lamina; Owner: -
--



--
-- Data for Name: leadership; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.leadership VALUES (true, 'center-1', 1798194653, '-infinity', '', '-infinity');


--
-- Data for Name: logins; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.logins VALUES (3, 1, 1, NULL, -1, NULL, NULL, '2026-12-25 10:40:53.908901+00', NULL, NULL);
INSERT INTO lamina.logins VALUES (6, 1, 1, NULL, -1, NULL, NULL, '2026-12-25 10:40:55.966472+00', 'infinity', 'cheating');
INSERT INTO lamina.logins VALUES (1, 1, 1, NULL, -1, NULL, NULL, '2026-12-25 10:40:56.01216+00', NULL, NULL);
INSERT INTO lamina.logins VALUES (2, 1, 1, NULL, -1, NULL, NULL, '2026-12-25 10:40:56.01216+00', NULL, NULL);
INSERT INTO lamina.logins VALUES (4, 1, 1, NULL, -1, NULL, NULL, '2026-12-25 10:40:56.017346+00', NULL, NULL);
INSERT INTO lamina.logins VALUES (5, 1, 1, NULL, -1, '\x2acdb858d83bd219ea27c517a71f5ffd1897c81785f862b4695ebfbb51682d2c', NULL, '2026-12-25 10:40:56.017346+00', NULL, NULL);


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.migrations VALUES ('lamina', 1, '0001_players.sql', 'a4ef927735209cfa46f41d48e50c4cd721e12a6a4660f31d0207c9d5125569ff', '2026-12-25 10:30:51.472786+00');
INSERT INTO lamina.migrations VALUES ('lamina', 2, '0002_receipts.sql', '79daa8a84bec6bbea6e6935da803b2335106b4fdb7ddaab591083092f471a3b8', '2026-12-25 10:30:51.480733+00');
INSERT INTO lamina.migrations VALUES ('lamina', 3, '0003_accounts.sql', '891a7d9688ca4793c0315dd936202af8306e1c50ba0412d6fec5d2fe6e78feb4', '2026-12-25 10:30:51.491761+00');
INSERT INTO lamina.migrations VALUES ('lamina', 4, '0004_parties.sql', '8cb8c15de9f14cba2ee4e381e2169780efbb3db5daa969f8475b07042eb07107', '2026-12-25 10:30:51.499472+00');
INSERT INTO lamina.migrations VALUES ('lamina', 5, '0005_flags.sql', 'ccf168189e469ca9a109f4d6e6947ebeae8fb420091137045ae3b5327ee808cc', '2026-12-25 10:30:51.513517+00');
INSERT INTO lamina.migrations VALUES ('lamina', 6, '0006_identity.sql', '34fa9f1e0cbcd5e8938b41fd668bd11be687a527c7609b6a330a64f34e185cfd', '2026-12-25 10:30:51.516959+00');
INSERT INTO lamina.migrations VALUES ('lamina', 7, '0007_leadership.sql', 'e806dcfb15bb441cccd48c4c2ced98139deb014619866d29249e0a7c4a2fda56', '2026-12-25 10:30:51.528412+00');
INSERT INTO lamina.migrations VALUES ('lamina', 8, '0008_social.sql', 'b2c50c67e9b6b59fb4df7fdaf98ae441c4f61fbb913fc0268a9fbd0efee7019a', '2026-12-25 10:30:51.531348+00');
INSERT INTO lamina.migrations VALUES ('lamina', 9, '0009_console.sql', 'bba712bd90415ee23eb129612640779f67a333c5c2f1a425dbe314fecc9e1337', '2026-12-25 10:30:51.557428+00');
INSERT INTO lamina.migrations VALUES ('lamina', 10, '0010_operators.sql', '6d6addf48394bd208c41e564946c7ebb545220cd6b5760a6f05898b15436cdc4', '2026-12-25 10:30:51.564406+00');
INSERT INTO lamina.migrations VALUES ('lamina', 11, '0011_world.sql', 'fb5ff5412eb744bbebf12fe8edd224b4f7bd5e5eade00ea10436278ac894184f', '2026-12-25 10:30:51.579469+00');
INSERT INTO lamina.migrations VALUES ('game', 1, '0001_ledger.sql', 'f680a5780401ee81a50b3ab87fd66f1180faf080d0dc9b42d99897acfb060b89', '2026-12-25 10:30:51.585741+00');
INSERT INTO lamina.migrations VALUES ('game', 2, '0002_profiles.sql', '39c4c672425ca6d5ddf1dbf36ca535ddebf0041047bbaed8c056c0ada1dd75dc', '2026-12-25 10:30:51.601872+00');
INSERT INTO lamina.migrations VALUES ('game', 3, '0003_shop.sql', '95ebefba6623ac05d8d0266dc20f3089ae89ccaeea9b52004a4f5fc552360582', '2026-12-25 10:30:51.607107+00');
INSERT INTO lamina.migrations VALUES ('game', 4, '0004_trades.sql', '633dff57af0fa9b8de2e7fc2eb127ef6180901b60ce1f450c3a066eff0ea849f', '2026-12-25 10:30:51.610024+00');
INSERT INTO lamina.migrations VALUES ('game', 5, '0005_grants.sql', '1b3d814dc09f31f50ec2baeea411f4fd30a487f7e333982f49b2d8193230ed38', '2026-12-25 10:30:51.625099+00');
INSERT INTO lamina.migrations VALUES ('game', 6, '0006_world.sql', '40bddb8ff680ee53c6c277c19e3ea76c9ab1c3136319b1b6934d1a5a5aaa5d03', '2026-12-25 10:30:51.632553+00');
INSERT INTO lamina.migrations VALUES ('game', 7, '0007_pearls.sql', '070dad0053a9937248fe856d2a6ea29f6c3947300e9f1ea468bdc17e3e922868', '2026-12-25 10:30:51.634231+00');


--
-- Data for Name: mutes; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.mutes VALUES (4, 9223372036854775807, 'spam');


--
-- Data for Name: parties; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.parties OVERRIDING SYSTEM VALUE VALUES (1, 1);


--
-- Data for Name: party_invites; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.party_invites VALUES (1, 4, 1, '2026-12-25 10:31:53.892327+00');


--
-- Data for Name: party_members; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.party_members VALUES (1, 1, 1, 4);
INSERT INTO lamina.party_members VALUES (2, 1, 3, 5);


--
-- Data for Name: players; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (1, 'Ann', 'ann', NULL, '\x4ad35a5a585bba944d2b8664408ab77f245a7fb59c0f579f63b334813ac65999', '2026-12-25 10:30:53.745642+00');
INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (2, 'Bob', 'bob', NULL, '\x4ad35a5a585bba944d2b8664408ab77f245a7fb59c0f579f63b334813ac65999', '2026-12-25 10:30:53.765668+00');
INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (3, 'Cat', 'cat', NULL, '\x4ad35a5a585bba944d2b8664408ab77f245a7fb59c0f579f63b334813ac65999', '2026-12-25 10:30:53.770014+00');
INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (4, 'Dan', 'dan', NULL, '\x4ad35a5a585bba944d2b8664408ab77f245a7fb59c0f579f63b334813ac65999', '2026-12-25 10:30:53.776871+00');
INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (5, 'Éva', 'éva', '$argon2id$v=19$m=19456,t=2,p=1$g4KFKCoMkJmHG4ilNE5Oyw$Y8YyygfmiD5MJhOE3NmKMOi2EmZ8/3ybPyBS+ImrWTw', NULL, '2026-12-25 10:30:53.854459+00');
INSERT INTO lamina.players OVERRIDING SYSTEM VALUE VALUES (6, 'Fox', 'fox', NULL, '\x4ad35a5a585bba944d2b8664408ab77f245a7fb59c0f579f63b334813ac65999', '2026-12-25 10:30:55.941813+00');


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.receipts VALUES (-3907849976650580537, 0, -1, 0, 3907849976650580537, '2026-12-25 10:30:53.452051+00', 'lamina.hold_lease', '\x5201140109000000006b2e45dd');
INSERT INTO lamina.receipts VALUES (-300532308514879917, 0, -1, 0, 300532308514879917, '2026-12-25 10:30:53.745642+00', 'lamina.create_account', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879918, 0, -1, 0, 300532308514879918, '2026-12-25 10:30:53.753979+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879923, 0, -1, 0, 300532308514879923, '2026-12-25 10:30:53.765668+00', 'lamina.create_account', '\x52011401090000000000000002');
INSERT INTO lamina.receipts VALUES (-300532308514879924, 0, -1, 0, 300532308514879924, '2026-12-25 10:30:53.767206+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879929, 0, -1, 0, 300532308514879929, '2026-12-25 10:30:53.770014+00', 'lamina.create_account', '\x52011401090000000000000003');
INSERT INTO lamina.receipts VALUES (-300532308514879930, 0, -1, 0, 300532308514879930, '2026-12-25 10:30:53.771002+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879935, 0, -1, 0, 300532308514879935, '2026-12-25 10:30:53.776871+00', 'lamina.create_account', '\x52011401090000000000000004');
INSERT INTO lamina.receipts VALUES (-300532308514879936, 0, -1, 0, 300532308514879936, '2026-12-25 10:30:53.778274+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879941, 0, -1, 0, 300532308514879941, '2026-12-25 10:30:53.854459+00', 'lamina.create_account', '\x52011401090000000000000005');
INSERT INTO lamina.receipts VALUES (-300532308514879942, 0, -1, 0, 300532308514879942, '2026-12-25 10:30:53.858587+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (1, 1, 3, 1, 300532308514879946, '2026-12-25 10:30:53.8647+00', 'lamina.offer_friendship', '\x52011401090000000000000002');
INSERT INTO lamina.receipts VALUES (2, 1, 3, 1, 300532308514879949, '2026-12-25 10:30:53.86863+00', 'lamina.offer_friendship', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (3, 1, 3, 1, 300532308514879952, '2026-12-25 10:30:53.869914+00', 'lamina.offer_friendship', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (2, 1, 4, 1, 300532308514879955, '2026-12-25 10:30:53.87666+00', 'lamina.block_player', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (1, 1, 4, -1048577, 3907849976650580538, '2026-12-25 10:30:53.879711+00', 'lamina.party_invite', '\x52061401140114011401f80701f107010900000000000000010900000000000000020900000000000000010900000000000000012100000001000000000000001400000001000000010000000800000000000000011c000000010000000000000019000000010000000100000003416e6e');
INSERT INTO lamina.receipts VALUES (2, 1, 5, -1048577, 3907849976650580539, '2026-12-25 10:30:53.889416+00', 'lamina.party_join', '\x52061401140114011401f80701f107010900000000000000010900000000000000040900000000000000010900000000000000012d000000010000000000000014000000020000000100000008000000000000000100000008000000000000000223000000010000000000000019000000020000000100000003416e6e00000003426f620900000000000000020900000000000000050900000000000000010900000000000000012d000000010000000000000014000000020000000100000008000000000000000100000008000000000000000223000000010000000000000019000000020000000100000003416e6e00000003426f62');
INSERT INTO lamina.receipts VALUES (1, 1, 5, -1048577, 3907849976650580540, '2026-12-25 10:30:53.892327+00', 'lamina.party_invite', '\x52061401140114011401f80701f107010900000000000000010900000000000000040900000000000000010900000000000000012d000000010000000000000014000000020000000100000008000000000000000100000008000000000000000223000000010000000000000019000000020000000100000003416e6e00000003426f62');
INSERT INTO lamina.receipts VALUES (1, 1, 6, 1, 300532308514879957, '2026-12-25 10:30:53.896332+00', 'lamina.join_channel', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (1, 1, 7, 1, 300532308514879959, '2026-12-25 10:30:53.902332+00', 'lamina.record_message', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (3, 1, 4, 1, 300532308514879960, '2026-12-25 10:30:53.907501+00', 'lamina.revoke_tokens', '\x5204140119001401190009000000000000000304436174090000000000000001097365727665722d31');
INSERT INTO lamina.receipts VALUES (3, 1, -1, 1, 300532308514879961, '2026-12-25 10:30:53.908901+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (-3907849976650580541, 0, -1, 0, 3907849976650580541, '2026-12-25 10:30:53.975762+00', 'lamina.hold_lease', '\x5201140109000000006b2e45dd');
INSERT INTO lamina.receipts VALUES (-3907849976650580542, 0, -1, 0, 3907849976650580542, '2026-12-25 10:30:54.57652+00', 'lamina.hold_lease', '\x5201140109000000006b2e45dd');
INSERT INTO lamina.receipts VALUES (-3907849976650580543, 0, -1, 0, 3907849976650580543, '2026-12-25 10:30:55.276422+00', 'lamina.hold_lease', '\x5201140109000000006b2e45dd');
INSERT INTO lamina.receipts VALUES (-3907849976650580544, 0, -1, 0, 3907849976650580544, '2026-12-25 10:30:55.87663+00', 'lamina.hold_lease', '\x5201140109000000006b2e45dd');
INSERT INTO lamina.receipts VALUES (1, 1, 8, 1, 300532308514879962, '2026-12-25 10:30:55.913775+00', 'lamina.keep_whisper', '\x52011401090000000000000003');
INSERT INTO lamina.receipts VALUES (-300532308514879963, 0, -1, 0, 300532308514879963, '2026-12-25 10:30:55.931856+00', 'game.grant_gold', '\x5202140114010900000000000000010900000000000005dc');
INSERT INTO lamina.receipts VALUES (-300532308514879965, 0, -1, 0, 300532308514879965, '2026-12-25 10:30:55.934779+00', 'lamina.set_flag', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (-300532308514879968, 0, -1, 0, 300532308514879968, '2026-12-25 10:30:55.936892+00', 'lamina.set_mute', '\x52011401090000000000000004');
INSERT INTO lamina.receipts VALUES (-300532308514879970, 0, -1, 0, 300532308514879970, '2026-12-25 10:30:55.939042+00', 'lamina.record_commands', '\x5201e6110000');
INSERT INTO lamina.receipts VALUES (-300532308514879972, 0, -1, 0, 300532308514879972, '2026-12-25 10:30:55.941813+00', 'lamina.create_account', '\x52011401090000000000000006');
INSERT INTO lamina.receipts VALUES (-300532308514879973, 0, -1, 0, 300532308514879973, '2026-12-25 10:30:55.942901+00', 'lamina.begin_login', '\x52011401090000000000000001');
INSERT INTO lamina.receipts VALUES (-300532308514879977, 0, -1, 0, 300532308514879977, '2026-12-25 10:30:55.964439+00', 'lamina.ban_player', '\x5204140119001401190009000000000000000604466f78090000000000000001097365727665722d31');
INSERT INTO lamina.receipts VALUES (6, 1, -1, 1, 300532308514879978, '2026-12-25 10:30:55.966472+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (1, 1, 9, 1, 300532308514879979, '2026-12-25 10:30:55.968579+00', 'game.update_hp', '\x520117010500000046');
INSERT INTO lamina.receipts VALUES (1, 1, 10, 1, 300532308514879980, '2026-12-25 10:30:55.970424+00', 'game.buy', '\x5202140114010900000000000005a0090000000000000003');
INSERT INTO lamina.receipts VALUES (1, 1, 11, 1, 300532308514879981, '2026-12-25 10:30:55.975676+00', 'game.send_gold', '\x520214011401090000000000000003090000000000000599');
INSERT INTO lamina.receipts VALUES (1, 1, 12, 1, 300532308514879982, '2026-12-25 10:30:55.980634+00', 'game.offer_trade', '\x5207140114011900190019001001100109000000000000000109000000000000000104426f620f7b2228706f74696f6e2c3129227d0d7b2228676f6c642c3429227d0200020009000000000000000109000000000000000204416e6e0d7b2228676f6c642c3429227d0f7b2228706f74696f6e2c3129227d02000200');
INSERT INTO lamina.receipts VALUES (1, 1, 13, 1, 300532308514879983, '2026-12-25 10:30:55.985798+00', 'game.confirm_trade', '\x5207140114011900190019001001100109000000000000000109000000000000000104426f620f7b2228706f74696f6e2c3129227d0d7b2228676f6c642c3429227d0201020009000000000000000109000000000000000204416e6e0d7b2228676f6c642c3429227d0f7b2228706f74696f6e2c3129227d02000201');
INSERT INTO lamina.receipts VALUES (2, 1, 6, 1, 300532308514879984, '2026-12-25 10:30:55.988564+00', 'game.confirm_trade', '\x5207140114011900190019001001100109000000000000000109000000000000000104426f620f7b2228706f74696f6e2c3129227d0d7b2228676f6c642c3429227d0201020109000000000000000109000000000000000204416e6e0d7b2228676f6c642c3429227d0f7b2228706f74696f6e2c3129227d02010201');
INSERT INTO lamina.receipts VALUES (1, 1, 15, 1, 300532308514879988, '2026-12-25 10:30:56.000071+00', 'lamina.revoke_tokens', '\x5204140119001401190009000000000000000104416e6e090000000000000001097365727665722d31');
INSERT INTO lamina.receipts VALUES (1, 1, -1, 1099511627777, 300532308514879989, '2026-12-25 10:30:56.001872+00', 'lamina.save_avatar', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (2, 1, 7, 1, 300532308514879990, '2026-12-25 10:30:56.006975+00', 'lamina.revoke_tokens', '\x5204140119001401190009000000000000000204426f62090000000000000001097365727665722d31');
INSERT INTO lamina.receipts VALUES (1, 1, -1, 1099511627778, 300532308514879991, '2026-12-25 10:30:56.006975+00', 'lamina.save_avatar', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (1, 1, -1, 1, 300532308514879992, '2026-12-25 10:30:56.01216+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (2, 1, -1, 1, 300532308514879993, '2026-12-25 10:30:56.01216+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (4, 1, 3, 1, 300532308514879994, '2026-12-25 10:30:56.01216+00', 'lamina.revoke_tokens', '\x520414011900140119000900000000000000040444616e090000000000000001097365727665722d31');
INSERT INTO lamina.receipts VALUES (4, 1, -1, 1, 300532308514879995, '2026-12-25 10:30:56.017346+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (5, 1, -1, 1, 300532308514879996, '2026-12-25 10:30:56.017346+00', 'lamina.release_login', '\x5201e6110001');
INSERT INTO lamina.receipts VALUES (-3907849976650580545, 0, -1, 0, 3907849976650580545, '2026-12-25 10:30:56.257794+00', 'lamina.resign_lease', '\x5201e6110000');


--
-- Data for Name: schedules; Type: TABLE DATA; Schema: lamina; Owner: -
--



--
-- Data for Name: whispers; Type: TABLE DATA; Schema: lamina; Owner: -
--

INSERT INTO lamina.whispers OVERRIDING SYSTEM VALUE VALUES (3, -299874695772917952, 1, 1, 'for when you are back', 1798194653909, '2118-03-31 18:30:55.913775+00', 0);


--
-- Name: ledger_id_seq; Type: SEQUENCE SET; Schema: game; Owner: -
--

SELECT pg_catalog.setval('game.ledger_id_seq', 12, true);


--
-- Name: trades_id_seq; Type: SEQUENCE SET; Schema: game; Owner: -
--

SELECT pg_catalog.setval('game.trades_id_seq', 1, true);


--
-- Name: audit_id_seq; Type: SEQUENCE SET; Schema: lamina; Owner: -
--

SELECT pg_catalog.setval('lamina.audit_id_seq', 2, true);


--
-- Name: parties_id_seq; Type: SEQUENCE SET; Schema: lamina; Owner: -
--

SELECT pg_catalog.setval('lamina.parties_id_seq', 1, true);


--
-- Name: players_id_seq; Type: SEQUENCE SET; Schema: lamina; Owner: -
--

SELECT pg_catalog.setval('lamina.players_id_seq', 6, true);


--
-- Name: roster_versions; Type: SEQUENCE SET; Schema: lamina; Owner: -
--

SELECT pg_catalog.setval('lamina.roster_versions', 5, true);


--
-- Name: whispers_position_seq; Type: SEQUENCE SET; Schema: lamina; Owner: -
--

SELECT pg_catalog.setval('lamina.whispers_position_seq', 1, true);


--
-- Name: holdings holdings_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.holdings
    ADD CONSTRAINT holdings_pkey PRIMARY KEY (player_id, item);


--
-- Name: items items_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (name);


--
-- Name: ledger ledger_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);


--
-- Name: paid_pearls paid_pearls_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.paid_pearls
    ADD CONSTRAINT paid_pearls_pkey PRIMARY KEY (claim);


--
-- Name: profiles profiles_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.profiles
    ADD CONSTRAINT profiles_pkey PRIMARY KEY (player_id);


--
-- Name: taken_loot taken_loot_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.taken_loot
    ADD CONSTRAINT taken_loot_pkey PRIMARY KEY (id);


--
-- Name: trades trades_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.trades
    ADD CONSTRAINT trades_pkey PRIMARY KEY (id);


--
-- Name: welcome_bonuses welcome_bonuses_pkey; Type: CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.welcome_bonuses
    ADD CONSTRAINT welcome_bonuses_pkey PRIMARY KEY (player_id);


--
-- Name: audit audit_key_key; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.audit
    ADD CONSTRAINT audit_key_key UNIQUE (key);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);


--
-- Name: avatars avatars_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.avatars
    ADD CONSTRAINT avatars_pkey PRIMARY KEY (player_id);


--
-- Name: blocks blocks_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (player_id, blocked_id);


--
-- Name: channel_members channel_members_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.channel_members
    ADD CONSTRAINT channel_members_pkey PRIMARY KEY (player_id, channel);


--
-- Name: channel_messages channel_messages_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.channel_messages
    ADD CONSTRAINT channel_messages_pkey PRIMARY KEY (channel, "position");


--
-- Name: channels channels_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.channels
    ADD CONSTRAINT channels_pkey PRIMARY KEY (name);


--
-- Name: flags flags_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.flags
    ADD CONSTRAINT flags_pkey PRIMARY KEY (name);


--
-- Name: friend_offers friend_offers_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.friend_offers
    ADD CONSTRAINT friend_offers_pkey PRIMARY KEY (player_id, other_id);


--
-- Name: identities identities_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.identities
    ADD CONSTRAINT identities_pkey PRIMARY KEY (issuer, subject);


--
-- Name: leadership leadership_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.leadership
    ADD CONSTRAINT leadership_pkey PRIMARY KEY (only_row);


--
-- Name: logins logins_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.logins
    ADD CONSTRAINT logins_pkey PRIMARY KEY (player_id);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (set_name, version);


--
-- Name: mutes mutes_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.mutes
    ADD CONSTRAINT mutes_pkey PRIMARY KEY (player_id);


--
-- Name: parties parties_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.parties
    ADD CONSTRAINT parties_pkey PRIMARY KEY (id);


--
-- Name: party_invites party_invites_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_invites
    ADD CONSTRAINT party_invites_pkey PRIMARY KEY (party_id, player_id);


--
-- Name: party_members party_members_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_members
    ADD CONSTRAINT party_members_pkey PRIMARY KEY (player_id);


--
-- Name: players players_name_key_key; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.players
    ADD CONSTRAINT players_name_key_key UNIQUE (name_key);


--
-- Name: players players_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.players
    ADD CONSTRAINT players_pkey PRIMARY KEY (id);


--
-- Name: receipts receipts_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (player_id, login, seq, write_index);


--
-- Name: schedules schedules_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (name);


--
-- Name: whispers whispers_pkey; Type: CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.whispers
    ADD CONSTRAINT whispers_pkey PRIMARY KEY (receiver_id, id);


--
-- Name: paid_pearls_player_id_paid_at_idx; Type: INDEX; Schema: game; Owner: -
--

CREATE INDEX paid_pearls_player_id_paid_at_idx ON game.paid_pearls USING btree (player_id, paid_at);


--
-- Name: paid_pearls_room_paid_at_idx; Type: INDEX; Schema: game; Owner: -
--

CREATE INDEX paid_pearls_room_paid_at_idx ON game.paid_pearls USING btree (room, paid_at);


--
-- Name: taken_loot_taken_at_idx; Type: INDEX; Schema: game; Owner: -
--

CREATE INDEX taken_loot_taken_at_idx ON game.taken_loot USING btree (taken_at);


--
-- Name: trades_maker_id_idx; Type: INDEX; Schema: game; Owner: -
--

CREATE INDEX trades_maker_id_idx ON game.trades USING btree (maker_id);


--
-- Name: trades_taker_id_idx; Type: INDEX; Schema: game; Owner: -
--

CREATE INDEX trades_taker_id_idx ON game.trades USING btree (taker_id);


--
-- Name: audit_at_idx; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX audit_at_idx ON lamina.audit USING btree (at);


--
-- Name: channel_messages_expires_idx; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX channel_messages_expires_idx ON lamina.channel_messages USING btree (expires);


--
-- Name: friend_offers_other_id_idx; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX friend_offers_other_id_idx ON lamina.friend_offers USING btree (other_id);


--
-- Name: logins_banned; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX logins_banned ON lamina.logins USING btree (banned_until) WHERE (banned_until IS NOT NULL);


--
-- Name: party_members_party_id_idx; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX party_members_party_id_idx ON lamina.party_members USING btree (party_id) WHERE (party_id IS NOT NULL);


--
-- Name: players_name_pairs; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX players_name_pairs ON lamina.players USING gin (lamina._pairs(name_key));


--
-- Name: receipts_stored_at; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX receipts_stored_at ON lamina.receipts USING btree (stored_at);


--
-- Name: whispers_expires_idx; Type: INDEX; Schema: lamina; Owner: -
--

CREATE INDEX whispers_expires_idx ON lamina.whispers USING btree (expires);


--
-- Name: ledger append_only; Type: TRIGGER; Schema: game; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON game.ledger FOR EACH STATEMENT EXECUTE FUNCTION game._refuse_change();


--
-- Name: players welcome; Type: TRIGGER; Schema: lamina; Owner: -
--

CREATE TRIGGER welcome AFTER INSERT ON lamina.players FOR EACH ROW EXECUTE FUNCTION game._welcome();


--
-- Name: holdings holdings_item_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.holdings
    ADD CONSTRAINT holdings_item_fkey FOREIGN KEY (item) REFERENCES game.items(name);


--
-- Name: holdings holdings_player_id_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.holdings
    ADD CONSTRAINT holdings_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id);


--
-- Name: profiles profiles_player_id_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.profiles
    ADD CONSTRAINT profiles_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id);


--
-- Name: trades trades_maker_id_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.trades
    ADD CONSTRAINT trades_maker_id_fkey FOREIGN KEY (maker_id) REFERENCES lamina.players(id);


--
-- Name: trades trades_taker_id_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.trades
    ADD CONSTRAINT trades_taker_id_fkey FOREIGN KEY (taker_id) REFERENCES lamina.players(id);


--
-- Name: welcome_bonuses welcome_bonuses_player_id_fkey; Type: FK CONSTRAINT; Schema: game; Owner: -
--

ALTER TABLE ONLY game.welcome_bonuses
    ADD CONSTRAINT welcome_bonuses_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id);


--
-- Name: avatars avatars_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.avatars
    ADD CONSTRAINT avatars_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: blocks blocks_blocked_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.blocks
    ADD CONSTRAINT blocks_blocked_id_fkey FOREIGN KEY (blocked_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: blocks blocks_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.blocks
    ADD CONSTRAINT blocks_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: channel_members channel_members_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.channel_members
    ADD CONSTRAINT channel_members_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: channel_messages channel_messages_sender_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.channel_messages
    ADD CONSTRAINT channel_messages_sender_id_fkey FOREIGN KEY (sender_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: friend_offers friend_offers_other_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.friend_offers
    ADD CONSTRAINT friend_offers_other_id_fkey FOREIGN KEY (other_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: friend_offers friend_offers_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.friend_offers
    ADD CONSTRAINT friend_offers_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: identities identities_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.identities
    ADD CONSTRAINT identities_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: logins logins_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.logins
    ADD CONSTRAINT logins_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: mutes mutes_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.mutes
    ADD CONSTRAINT mutes_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: parties parties_leader_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.parties
    ADD CONSTRAINT parties_leader_id_fkey FOREIGN KEY (leader_id) REFERENCES lamina.players(id);


--
-- Name: party_invites party_invites_inviter_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_invites
    ADD CONSTRAINT party_invites_inviter_id_fkey FOREIGN KEY (inviter_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: party_invites party_invites_party_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_invites
    ADD CONSTRAINT party_invites_party_id_fkey FOREIGN KEY (party_id) REFERENCES lamina.parties(id) ON DELETE CASCADE;


--
-- Name: party_invites party_invites_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_invites
    ADD CONSTRAINT party_invites_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: party_members party_members_party_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_members
    ADD CONSTRAINT party_members_party_id_fkey FOREIGN KEY (party_id) REFERENCES lamina.parties(id);


--
-- Name: party_members party_members_player_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.party_members
    ADD CONSTRAINT party_members_player_id_fkey FOREIGN KEY (player_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: whispers whispers_receiver_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.whispers
    ADD CONSTRAINT whispers_receiver_id_fkey FOREIGN KEY (receiver_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- Name: whispers whispers_sender_id_fkey; Type: FK CONSTRAINT; Schema: lamina; Owner: -
--

ALTER TABLE ONLY lamina.whispers
    ADD CONSTRAINT whispers_sender_id_fkey FOREIGN KEY (sender_id) REFERENCES lamina.players(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


