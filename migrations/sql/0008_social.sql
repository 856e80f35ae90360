-- What players keep about one another: whispers, channels, blocks, mutes and friends.

CREATE TABLE lamina.whispers (
    receiver_id bigint NOT NULL REFERENCES lamina.players ON DELETE CASCADE,
    id          bigint NOT NULL,
    position    bigint GENERATED ALWAYS AS IDENTITY,
    sender_id   bigint NOT NULL REFERENCES lamina.players ON DELETE CASCADE,
    text        text NOT NULL,
    sent_ms     bigint NOT NULL,
    expires     timestamptz NOT NULL,
    -- The login among whose pushes it waited when the player left a server, or 0.
    pushed_to   bigint NOT NULL,
    PRIMARY KEY (receiver_id, id)
);

CREATE INDEX ON lamina.whispers (expires);

CREATE TABLE lamina.channel_members (
    player_id bigint REFERENCES lamina.players ON DELETE CASCADE,
    channel   text COLLATE "C",
    PRIMARY KEY (player_id, channel)
);

-- The row's lock makes a channel's messages commit in the order of their positions.
CREATE TABLE lamina.channels (
    name          text COLLATE "C" PRIMARY KEY,
    last_position bigint NOT NULL
);

CREATE TABLE lamina.channel_messages (
    channel   text COLLATE "C",
    position  bigint,
    id        bigint NOT NULL,
    sender_id bigint NOT NULL REFERENCES lamina.players ON DELETE CASCADE,
    text      text NOT NULL,
    sent_ms   bigint NOT NULL,
    expires   timestamptz NOT NULL,
    PRIMARY KEY (channel, position)
);

CREATE INDEX ON lamina.channel_messages (expires);

CREATE TABLE lamina.blocks (
    player_id  bigint REFERENCES lamina.players ON DELETE CASCADE,
    blocked_id bigint REFERENCES lamina.players ON DELETE CASCADE,
    PRIMARY KEY (player_id, blocked_id)
);

CREATE TABLE lamina.mutes (
    player_id bigint PRIMARY KEY REFERENCES lamina.players ON DELETE CASCADE,
    until_ms  bigint NOT NULL,
    reason    text NOT NULL
);

-- One row is a request. With its reverse, it is a friendship.
CREATE TABLE lamina.friend_offers (
    player_id bigint REFERENCES lamina.players ON DELETE CASCADE,
    other_id  bigint REFERENCES lamina.players ON DELETE CASCADE,
    PRIMARY KEY (player_id, other_id)
);

CREATE INDEX ON lamina.friend_offers (other_id);

CREATE TYPE lamina.chat_message AS (
    id bigint, position bigint, sender text, text text, sent_ms bigint, pushed_to bigint);

CREATE TYPE lamina.contact AS (id bigint, name text, offered boolean, offers boolean);

COMMENT ON TYPE lamina.contact IS 'Another player, who was offered friendship, offers it, or both.';

CREATE TYPE lamina.social AS (
    blocked bigint[], channels text[], muted_until_ms bigint, mute_reason text,
    contacts lamina.contact[], whispers lamina.chat_message[]);

CREATE FUNCTION lamina._player_named(p_name_key text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    player bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF player IS NULL THEN
        RAISE EXCEPTION 'NOT_FOUND: no player has this name';
    END IF;
    RETURN player;
END $$;

CREATE FUNCTION lamina._other_named(p_player_id bigint, p_name_key text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    other bigint := lamina._player_named(p_name_key);
BEGIN
    IF other = p_player_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: name another player than yourself';
    END IF;
    RETURN other;
END $$;

CREATE FUNCTION lamina._blocks(p_player_id bigint, p_other_id bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM lamina.blocks WHERE player_id = p_player_id AND blocked_id = p_other_id)
$$;

-- The settings fix one plan, of index look-ups, however small the tables once were.
CREATE FUNCTION lamina.read_social(p_player_id bigint, p_skip bigint[]) RETURNS lamina.social
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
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

COMMENT ON FUNCTION lamina.read_social IS
'Returns all that chat and friends know of a player, with about 32 KiB of its oldest whispers that are not in skip.';

CREATE FUNCTION lamina.social_news(p_player_ids bigint[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT receiver_id FROM lamina.whispers WHERE receiver_id = ANY (p_player_ids)
        UNION SELECT player_id FROM lamina.mutes WHERE player_id = ANY (p_player_ids)
        UNION SELECT other_id FROM lamina.friend_offers WHERE other_id = ANY (p_player_ids))
$$;

COMMENT ON FUNCTION lamina.social_news IS 'Returns those of the players for whom somebody else has stored something.';

CREATE FUNCTION lamina.keep_whisper(
    p_sender_id bigint, p_name_key text, p_id bigint, p_text text, p_sent_ms bigint,
    p_seconds float8, p_per_receiver int, p_per_pair int) RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.keep_whisper IS
'Stores a whisper, unless its receiver blocks the sender, and returns the receiver.';

CREATE FUNCTION lamina.forget_whispers(p_player_id bigint, p_ids bigint[]) RETURNS void LANGUAGE sql AS $$
    DELETE FROM lamina.whispers WHERE receiver_id = p_player_id AND id = ANY (p_ids)
$$;

COMMENT ON FUNCTION lamina.forget_whispers IS 'Deletes whispers that have been delivered.';

CREATE FUNCTION lamina.put_back_whispers(
    p_player_id bigint, p_login bigint, p_ids bigint[], p_senders bigint[], p_texts text[], p_times bigint[],
    p_seconds float8, p_per_receiver int) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.whispers SET pushed_to = p_login WHERE receiver_id = p_player_id AND id = ANY (p_ids);
    INSERT INTO lamina.whispers (receiver_id, id, sender_id, text, sent_ms, expires, pushed_to)
    SELECT p_player_id, w.id, w.sender, w.text, w.sent_ms, now() + make_interval(secs => p_seconds), p_login
    FROM unnest(p_ids, p_senders, p_texts, p_times) WITH ORDINALITY w (id, sender, text, sent_ms, place)
    WHERE w.sender IN (SELECT id FROM lamina.players) ORDER BY w.place
    LIMIT greatest(0, p_per_receiver - (SELECT count(*) FROM lamina.whispers WHERE receiver_id = p_player_id AND expires > now()))
    ON CONFLICT DO NOTHING;
$$;

COMMENT ON FUNCTION lamina.put_back_whispers IS
'Keeps whispers that were pushed to a login while it had no connection. Those that are stored already have sender 0.';

CREATE FUNCTION lamina.join_channel(p_player_id bigint, p_channel text, p_most int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.channel_members VALUES (p_player_id, p_channel) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.channel_members WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can be in at most % channels', p_most;
    END IF;
END $$;

COMMENT ON FUNCTION lamina.join_channel IS 'Puts a player in a channel, if it is not in it.';

CREATE FUNCTION lamina.leave_channel(p_player_id bigint, p_channel text) RETURNS void LANGUAGE sql AS $$
    DELETE FROM lamina.channel_members WHERE player_id = p_player_id AND channel = p_channel
$$;

COMMENT ON FUNCTION lamina.leave_channel IS 'Takes a player out of a channel, if it is in it.';

CREATE FUNCTION lamina.record_message(
    p_sender_id bigint, p_channel text, p_id bigint, p_text text, p_sent_ms bigint, p_seconds float8, p_most int)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    place bigint;
BEGIN
    INSERT INTO lamina.channels AS c VALUES (p_channel, 1)
    ON CONFLICT (name) DO UPDATE SET last_position = c.last_position + 1 RETURNING last_position INTO place;
    INSERT INTO lamina.channel_messages
    VALUES (p_channel, place, p_id, p_sender_id, p_text, p_sent_ms, now() + make_interval(secs => p_seconds));
    DELETE FROM lamina.channel_messages WHERE channel = p_channel AND position <= place - p_most;
END $$;

COMMENT ON FUNCTION lamina.record_message IS 'Adds a message to a channel''s history, and drops all but the latest.';

CREATE FUNCTION lamina.channel_history(p_player_id bigint, p_channel text, p_before bigint, p_most int)
RETURNS SETOF lamina.chat_message LANGUAGE sql STABLE AS $$
    SELECT m.id, m.position, (SELECT name FROM lamina.players WHERE id = m.sender_id), m.text, m.sent_ms, 0::bigint
    FROM lamina.channel_messages m
    WHERE m.channel = p_channel AND m.position < p_before AND m.expires > now() AND NOT lamina._blocks(p_player_id, m.sender_id)
    ORDER BY m.position DESC LIMIT p_most
$$;

COMMENT ON FUNCTION lamina.channel_history IS 'Returns messages before a position, newest first, but for those of blocked players.';

CREATE FUNCTION lamina.prune_chat(p_most int) RETURNS boolean LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.prune_chat IS 'Deletes some expired whispers and history, and returns whether more may be left.';

CREATE FUNCTION lamina.block_player(p_player_id bigint, p_name_key text, p_most int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    INSERT INTO lamina.blocks VALUES (p_player_id, other) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.blocks WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can block at most % others', p_most;
    END IF;
    DELETE FROM lamina.whispers WHERE receiver_id = p_player_id AND sender_id = other;
END $$;

COMMENT ON FUNCTION lamina.block_player IS 'Blocks a player, and deletes its whispers that wait.';

CREATE FUNCTION lamina.unblock_player(p_player_id bigint, p_name_key text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    DELETE FROM lamina.blocks WHERE player_id = p_player_id AND blocked_id = other;
END $$;

COMMENT ON FUNCTION lamina.unblock_player IS 'Lifts a block, if there is one.';

CREATE FUNCTION lamina.blocked_names(p_player_id bigint) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT p.name FROM lamina.blocks b JOIN lamina.players p ON p.id = b.blocked_id
                 WHERE b.player_id = p_player_id ORDER BY p.name_key)
$$;

COMMENT ON FUNCTION lamina.blocked_names IS 'Returns the names that a player blocks.';

CREATE FUNCTION lamina.set_mute(p_name_key text, p_until_ms bigint, p_reason text) RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.set_mute IS 'Mutes a player until a Unix time, or with 0 lifts its mute. Returns the player.';

-- Returns the other player, having locked both, lowest id first.
CREATE FUNCTION lamina._lock_pair(p_player_id bigint, p_name_key text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    PERFORM FROM lamina.players WHERE id IN (p_player_id, other) ORDER BY id FOR NO KEY UPDATE;
    RETURN other;
END $$;

CREATE FUNCTION lamina.offer_friendship(p_player_id bigint, p_name_key text, p_accepting boolean, p_most int) RETURNS bigint
LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.offer_friendship IS 'Asks a player to be a friend, or accepts its request. Returns that player.';

CREATE FUNCTION lamina.end_friendship(p_player_id bigint, p_name_key text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._lock_pair(p_player_id, p_name_key);
BEGIN
    DELETE FROM lamina.friend_offers WHERE (player_id, other_id) IN ((p_player_id, other), (other, p_player_id));
    RETURN other;
END $$;

COMMENT ON FUNCTION lamina.end_friendship IS 'Removes a friend, or a request in either direction. Returns the other player.';
