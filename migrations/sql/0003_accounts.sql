-- Logging in, resuming and leaving.

CREATE TYPE lamina.ownership AS (player_id bigint, name text, epoch bigint, server_id text);

COMMENT ON TYPE lamina.ownership IS 'Who has a player now. server_id is empty if nobody does.';

CREATE FUNCTION lamina.find_account(p_name_key text)
RETURNS TABLE (player_id bigint, name text, epoch bigint, server_id text, password_hash text, device_hash bytea)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, ''), coalesce(p.password_hash, ''), coalesce(p.device_hash, '')
    FROM lamina.players p JOIN lamina.logins l ON l.player_id = p.id
    WHERE p.name_key = p_name_key;
END $$;

COMMENT ON FUNCTION lamina.find_account IS 'Returns the account with this name, if there is one. What it lacks is empty.';

CREATE FUNCTION lamina.create_account(p_name text, p_name_key text, p_password_hash text, p_device_hash bytea)
RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.create_account IS 'Makes an account, and returns its id.';

CREATE FUNCTION lamina.begin_login(p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds float8)
RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.begin_login IS
'Gives a player to a server under a new login, and returns the new epoch. Earlier tokens die.
The caller has asked the owner of seen_epoch to let go.';

CREATE FUNCTION lamina._token_fits(l lamina.logins, p_token_hash bytea) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(p_token_hash IN (l.token_hash, l.previous_hash) AND l.token_expires > now(), false)
$$;

CREATE FUNCTION lamina.find_token(p_player_id bigint, p_token_hash bytea)
RETURNS SETOF lamina.ownership LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, '')
    FROM lamina.players p JOIN lamina.logins l ON l.player_id = p.id
    WHERE p.id = p_player_id AND lamina._token_fits(l, p_token_hash);
END $$;

COMMENT ON FUNCTION lamina.find_token IS 'Returns the owner of the player, if the resume token is alive.';

CREATE FUNCTION lamina.rotate_token(p_player_id bigint, p_epoch bigint, p_used_hash bytea, p_new_hash bytea, p_token_seconds float8)
RETURNS void LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.rotate_token IS
'Replaces a resume token. The used one lives until the new one is used, as the client may never get it.';

CREATE FUNCTION lamina.resume_login(
    p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_used_hash bytea, p_new_hash bytea, p_token_seconds float8,
    OUT epoch bigint, OUT login bigint, OUT stored_seqs bigint[])
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.rotate_token(p_player_id, p_seen_epoch, p_used_hash, p_new_hash, p_token_seconds);
    UPDATE lamina.logins l SET epoch = l.epoch + 1, server_id = p_server_id
    WHERE l.player_id = p_player_id
    RETURNING l.epoch, l.login INTO epoch, login;
    stored_seqs := lamina.receipt_seqs(p_player_id, login);
END $$;

COMMENT ON FUNCTION lamina.resume_login IS 'Gives a player to a server under the login that it has, and rotates its token.';

CREATE FUNCTION lamina.release_login(p_player_id bigint, p_revoke boolean, p_token_seconds float8)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE lamina.logins
    SET server_id = NULL,
        token_hash = CASE WHEN NOT p_revoke THEN token_hash END,
        previous_hash = CASE WHEN NOT p_revoke THEN previous_hash END,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id;
END $$;

COMMENT ON FUNCTION lamina.release_login IS 'Records that the owner has saved the player and let go.';

CREATE FUNCTION lamina.revoke_tokens(p_name_key text)
RETURNS SETOF lamina.ownership LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    UPDATE lamina.logins l SET token_hash = NULL, previous_hash = NULL
    FROM lamina.players p
    WHERE p.name_key = p_name_key AND l.player_id = p.id
    RETURNING p.id, p.name, l.epoch, coalesce(l.server_id, '');
END $$;

COMMENT ON FUNCTION lamina.revoke_tokens IS 'Kills the resume tokens of the player with this name, if there is one.';

CREATE FUNCTION lamina.renew_tokens(p_player_ids bigint[], p_epochs bigint[], p_token_seconds float8)
RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.logins SET token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id IN (
        SELECT l.player_id
        FROM unnest(p_player_ids, p_epochs) AS mine (player_id, epoch) JOIN lamina.logins l USING (player_id, epoch)
        FOR UPDATE OF l SKIP LOCKED)
$$;

COMMENT ON FUNCTION lamina.renew_tokens IS
'Keeps the tokens of a server''s players alive. They expire by themselves if that server dies.';

CREATE FUNCTION lamina.overtaken_logins(p_player_ids bigint[], p_epochs bigint[])
RETURNS TABLE (player_id bigint, epoch bigint, banned boolean, ban_reason text) LANGUAGE sql STABLE AS $$
    SELECT mine.player_id, mine.epoch, coalesce(l.banned_until > now(), false), coalesce(l.ban_reason, '')
    FROM unnest(p_player_ids, p_epochs) AS mine (player_id, epoch)
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins WHERE player_id = mine.player_id LIMIT 1) l ON true
    WHERE mine.epoch IS DISTINCT FROM l.epoch OR l.banned_until > now()
$$;

COMMENT ON FUNCTION lamina.overtaken_logins IS 'Returns those of a server''s players that it no longer owns, or that are banned.';
