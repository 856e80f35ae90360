-- Outside identities, passwords, names and bans.

CREATE TABLE lamina.identities (
    issuer    text,
    subject   text,
    player_id bigint NOT NULL REFERENCES lamina.players ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);

CREATE FUNCTION lamina.find_identity(p_issuer text, p_subject text) RETURNS SETOF lamina.ownership
LANGUAGE sql STABLE AS $$
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, '')
    FROM lamina.identities i JOIN lamina.players p ON p.id = i.player_id JOIN lamina.logins l ON l.player_id = p.id
    WHERE i.issuer = p_issuer AND i.subject = p_subject
$$;

COMMENT ON FUNCTION lamina.find_identity IS 'Returns the account of an outside identity, if it has one.';

CREATE FUNCTION lamina.create_identity(p_issuer text, p_subject text, p_name text, p_name_key text) RETURNS bigint
LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.create_identity IS 'Makes an account for an outside identity, and returns its id.';

CREATE FUNCTION lamina.own_account(p_player_id bigint, OUT name text, OUT password_hash text) LANGUAGE sql STABLE AS $$
    SELECT name, coalesce(password_hash, '') FROM lamina.players WHERE id = p_player_id
$$;

COMMENT ON FUNCTION lamina.own_account IS 'Returns what a player may change of its account. password_hash is empty if there is none.';

CREATE FUNCTION lamina.set_password(p_player_id bigint, p_password_hash text) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.players SET password_hash = p_password_hash WHERE id = p_player_id
$$;

COMMENT ON FUNCTION lamina.set_password IS 'Replaces a player''s password.';

CREATE FUNCTION lamina.rename_player(p_player_id bigint, p_name text, p_name_key text) RETURNS SETOF lamina.roster
LANGUAGE plpgsql AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
BEGIN
    UPDATE lamina.players SET name = p_name, name_key = p_name_key WHERE id = p_player_id;
    RETURN QUERY SELECT * FROM lamina._party_changed(party.id);
EXCEPTION WHEN unique_violation THEN
    RAISE EXCEPTION 'NAME_TAKEN: another player has this name';
END $$;

COMMENT ON FUNCTION lamina.rename_player IS 'Changes a name, and returns the rosters that show it.';

CREATE FUNCTION lamina.ban_player(p_name_key text, p_seconds float8, p_reason text) RETURNS SETOF lamina.ownership
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE lamina.logins
    SET banned_until = CASE WHEN p_seconds > 0 THEN now() + make_interval(secs => p_seconds) ELSE 'infinity' END,
        ban_reason = p_reason
    WHERE player_id = (SELECT id FROM lamina.players WHERE name_key = p_name_key);
    RETURN QUERY SELECT * FROM lamina.revoke_tokens(p_name_key);
END $$;

COMMENT ON FUNCTION lamina.ban_player IS
'Keeps the player with this name out, for good if seconds is 0, and kills its tokens.';

CREATE FUNCTION lamina.unban_player(p_name_key text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    target bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF target IS NULL THEN
        RAISE EXCEPTION 'NOT_FOUND: no player has this name';
    END IF;
    UPDATE lamina.logins SET banned_until = NULL, ban_reason = NULL WHERE player_id = target AND banned_until > now();
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION lamina.unban_player IS 'Lifts a ban, and reports whether there was one.';
