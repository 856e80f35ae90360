-- Names that look alike, held names, revoked secrets, blocks that end friendships,
-- and party invitations that can be withdrawn.
--
-- The two-key advisory locks (1818324332, n) belong to names.

ALTER TABLE lamina.players
    -- What the name looks like as it is written, and without regard to case. A server derives
    -- both, also for rows that were stored without them. They are not unique, as names that
    -- were stored before may look alike.
    ADD COLUMN name_shape text COLLATE "C",
    ADD COLUMN key_shape  text COLLATE "C",
    -- Digests of the latest addresses from which the account has shown its password, newest first.
    ADD COLUMN usual_addresses bytea[] NOT NULL DEFAULT '{}',
    -- True if a login created the account, and false if it was imported.
    ADD COLUMN signed_up boolean NOT NULL DEFAULT false;

CREATE INDEX players_name_shape ON lamina.players (name_shape) WHERE name_shape IS NOT NULL;
CREATE INDEX players_key_shape ON lamina.players (key_shape) WHERE key_shape IS NOT NULL;
CREATE INDEX players_unshaped ON lamina.players (id) WHERE key_shape IS NULL;
CREATE INDEX identities_player ON lamina.identities (player_id);

-- Names that players have given up. Until a row expires, only its player can take the name.
CREATE TABLE lamina.held_names (
    player_id  bigint REFERENCES lamina.players ON DELETE CASCADE,
    name_shape text COLLATE "C",
    key_shape  text COLLATE "C",
    expires    timestamptz NOT NULL,
    PRIMARY KEY (player_id, name_shape, key_shape)
);

CREATE INDEX ON lamina.held_names (name_shape);
CREATE INDEX ON lamina.held_names (key_shape);
CREATE INDEX ON lamina.held_names (expires);

CREATE FUNCTION lamina.unshaped_names(p_most int) RETURNS TABLE (player_id bigint, name text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT p.id, p.name FROM lamina.players p WHERE p.key_shape IS NULL ORDER BY p.id LIMIT p_most;
END $$;

COMMENT ON FUNCTION lamina.unshaped_names IS 'Returns some of the players whose names have no shapes yet.';

CREATE FUNCTION lamina.store_shapes(p_player_ids bigint[], p_name_shapes text[], p_key_shapes text[]) RETURNS bigint
LANGUAGE sql AS $$
    WITH stored AS (
        UPDATE lamina.players p SET name_shape = s.name_shape, key_shape = s.key_shape
        FROM unnest(p_player_ids, p_name_shapes, p_key_shapes) s (id, name_shape, key_shape)
        WHERE p.id = s.id AND p.id = ANY (ARRAY(
            SELECT id FROM lamina.players WHERE id = ANY (p_player_ids) AND key_shape IS NULL FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT count(*) FROM stored
$$;

COMMENT ON FUNCTION lamina.store_shapes IS 'Stores the shapes of names that have none, and returns how many. It passes over rows that are locked.';

CREATE FUNCTION lamina.prune_held_names(p_most int) RETURNS boolean LANGUAGE sql AS $$
    WITH gone AS (
        DELETE FROM lamina.held_names WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM lamina.held_names WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT count(*) = p_most FROM gone
$$;

COMMENT ON FUNCTION lamina.prune_held_names IS 'Deletes some holds that have expired, and returns whether more may be left.';

-- Fails unless the player may take a name. A player id of 0 means a new player. Until the transaction
-- ends, nobody else can take a name like it. The settings force a plan that uses index look-ups.
CREATE FUNCTION lamina._claim_name(p_player_id bigint, p_name_key text, p_name_shape text, p_key_shape text) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    one    int := hashtext(p_name_shape);
    other  int := hashtext(p_key_shape);
    reason text;
BEGIN
    PERFORM pg_advisory_xact_lock(1818324332, least(one, other)), pg_advisory_xact_lock(1818324332, greatest(one, other));
    -- One statement, so that a name which is being given up is seen either in use or held.
    SELECT CASE
        WHEN EXISTS (SELECT FROM lamina.players WHERE name_key = p_name_key AND id <> p_player_id)
        THEN 'that name is taken'
        WHEN EXISTS (SELECT FROM lamina.players WHERE key_shape IS NULL)
        THEN 'unknown'
        -- A player may keep the shapes of its current name, even if an older name has the same shapes.
        WHEN EXISTS (SELECT FROM lamina.players WHERE name_shape = p_name_shape HAVING bool_and(id <> p_player_id))
          OR EXISTS (SELECT FROM lamina.players WHERE key_shape = p_key_shape HAVING bool_and(id <> p_player_id))
        THEN 'that name is taken: it looks too much like the name of another player'
        WHEN EXISTS (SELECT FROM lamina.held_names WHERE name_shape = p_name_shape AND expires > now() HAVING bool_and(player_id <> p_player_id))
          OR EXISTS (SELECT FROM lamina.held_names WHERE key_shape = p_key_shape AND expires > now() HAVING bool_and(player_id <> p_player_id))
        THEN 'that name is taken: it is held for a player who had it, or one like it, until lately'
    END INTO reason;
    IF reason = 'unknown' THEN
        RAISE EXCEPTION 'NAMES_UNSHAPED: some stored names have no shapes yet';
    ELSIF reason IS NOT NULL THEN
        RAISE EXCEPTION 'NAME_TAKEN: %', reason;
    END IF;
END $$;

-- Accounts.

DROP FUNCTION lamina.find_account, lamina.find_identity, lamina.own_account, lamina.create_account,
    lamina.create_identity, lamina.set_password, lamina.rename_player;

CREATE TYPE lamina.account AS (
    player_id bigint, name text, epoch bigint, server_id text, password_hash text, device_hash bytea,
    usual_addresses bytea[], has_identity boolean, unplayed boolean);

COMMENT ON TYPE lamina.account IS
'What a login needs to know. Values that the account lacks are empty. unplayed means that a login has just created the account, and no login has entered it yet.';

CREATE FUNCTION lamina._account(p_player_id bigint) RETURNS SETOF lamina.account LANGUAGE sql STABLE AS $$
    SELECT p.id, p.name, l.epoch, coalesce(l.server_id, ''), coalesce(p.password_hash, ''), coalesce(p.device_hash, ''),
           p.usual_addresses, (SELECT true FROM lamina.identities i WHERE i.player_id = p.id LIMIT 1) IS NOT NULL,
           p.signed_up AND l.login = 0 AND p.created_at > now() - interval '1 day'
    FROM lamina.players p JOIN lamina.logins l ON l.player_id = p.id
    WHERE p.id = p_player_id
$$;

CREATE FUNCTION lamina.find_account(p_name_key text) RETURNS SETOF lamina.account LANGUAGE plpgsql STABLE AS $$
DECLARE
    player bigint := (SELECT id FROM lamina.players WHERE name_key = p_name_key);
BEGIN
    IF player IS NOT NULL THEN
        RETURN QUERY SELECT * FROM lamina._account(player);
    END IF;
END $$;

COMMENT ON FUNCTION lamina.find_account IS 'Returns the account with this name, if there is one.';

CREATE FUNCTION lamina.find_identity(p_issuer text, p_subject text) RETURNS SETOF lamina.account LANGUAGE sql STABLE AS $$
    SELECT a.* FROM lamina.identities i, lamina._account(i.player_id) a WHERE i.issuer = p_issuer AND i.subject = p_subject
$$;

COMMENT ON FUNCTION lamina.find_identity IS 'Returns the account of an outside identity, if it has one.';

CREATE FUNCTION lamina.own_account(p_player_id bigint) RETURNS lamina.account LANGUAGE plpgsql STABLE AS $$
DECLARE
    account lamina.account;
BEGIN
    SELECT * INTO account FROM lamina._account(p_player_id);
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: the account no longer exists';
    END IF;
    RETURN account;
END $$;

COMMENT ON FUNCTION lamina.own_account IS 'Returns the account with this id.';

CREATE FUNCTION lamina.create_account(
    p_name text, p_name_key text, p_password_hash text, p_device_hash bytea, p_name_shape text DEFAULT NULL, p_key_shape text DEFAULT NULL)
RETURNS lamina.account LANGUAGE plpgsql AS $$
DECLARE
    new_id bigint;
BEGIN
    IF p_key_shape IS NOT NULL THEN
        PERFORM lamina._claim_name(0, p_name_key, p_name_shape, p_key_shape);
    END IF;
    INSERT INTO lamina.players (name, name_key, password_hash, device_hash, name_shape, key_shape, signed_up)
    VALUES (p_name, p_name_key, nullif(p_password_hash, ''), nullif(p_device_hash, ''), p_name_shape, p_key_shape, p_key_shape IS NOT NULL)
    ON CONFLICT (name_key) DO NOTHING
    RETURNING id INTO new_id;
    IF new_id IS NULL THEN
        RAISE EXCEPTION 'NAME_TAKEN: that name is taken';
    END IF;
    INSERT INTO lamina.logins (player_id) VALUES (new_id);
    RETURN lamina.own_account(new_id);
END $$;

COMMENT ON FUNCTION lamina.create_account IS
'Makes an account. Without the shapes it is an import, whose name may look like another.';

CREATE FUNCTION lamina.create_identity(p_issuer text, p_subject text, p_name text, p_name_key text, p_name_shape text, p_key_shape text)
RETURNS lamina.account LANGUAGE plpgsql AS $$
DECLARE
    account lamina.account;
BEGIN
    PERFORM pg_advisory_xact_lock(1818324331, hashtext(p_subject));
    IF EXISTS (SELECT FROM lamina.identities WHERE issuer = p_issuer AND subject = p_subject) THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    END IF;
    account := lamina.create_account(p_name, p_name_key, '', '', p_name_shape, p_key_shape);
    INSERT INTO lamina.identities VALUES (p_issuer, p_subject, account.player_id);
    account.has_identity := true;
    RETURN account;
END $$;

COMMENT ON FUNCTION lamina.create_identity IS 'Makes an account for an outside identity.';

CREATE FUNCTION lamina.begin_login_checked(
    p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds float8,
    p_seen_password_hash text, p_seen_device_hash bytea)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    IF NOT EXISTS (
        SELECT FROM lamina.players
        WHERE id = p_player_id AND coalesce(password_hash, '') = p_seen_password_hash
          AND coalesce(device_hash, '') = coalesce(p_seen_device_hash, '')
    ) THEN
        RAISE EXCEPTION 'OWNER_CHANGED: the secrets of the account have changed';
    END IF;
    RETURN lamina.begin_login(p_player_id, p_seen_epoch, p_server_id, p_token_hash, p_token_seconds);
END $$;

COMMENT ON FUNCTION lamina.begin_login_checked IS
'Calls begin_login, unless the secrets against which the login was checked have been changed or revoked since.';

CREATE FUNCTION lamina.discard_account(p_player_id bigint, p_epoch bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- No name has such a key or shape, as it has both a space and a capital letter.
    label text := 'Discarded ' || p_player_id;
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    IF NOT EXISTS (SELECT FROM lamina.logins WHERE player_id = p_player_id AND epoch = p_epoch AND banned_until IS NULL) THEN
        RETURN;
    END IF;
    BEGIN
        DELETE FROM lamina.players WHERE id = p_player_id;
    EXCEPTION WHEN foreign_key_violation THEN
        -- The game has stored rows about the player, which are not ours to delete.
        UPDATE lamina.players
        SET name = label, name_key = label, name_shape = label, key_shape = label,
            password_hash = NULL, device_hash = NULL, usual_addresses = '{}'
        WHERE id = p_player_id;
        UPDATE lamina.logins SET token_hash = NULL, previous_hash = NULL WHERE player_id = p_player_id;
        DELETE FROM lamina.identities WHERE player_id = p_player_id;
        DELETE FROM lamina.friend_offers WHERE other_id = p_player_id;
    END;
END $$;

COMMENT ON FUNCTION lamina.discard_account IS
'Removes a new account whose first login the game has refused, unless a later login has taken it or it is banned.
If rows of the game refer to it, its id stays, with no name and no way in.';

CREATE FUNCTION lamina.note_address(p_player_id bigint, p_address bytea) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.players SET usual_addresses = (p_address || array_remove(usual_addresses, p_address))[:8] WHERE id = p_player_id
$$;

COMMENT ON FUNCTION lamina.note_address IS 'Makes an address the newest of the 8 usual ones of an account.';

CREATE FUNCTION lamina.set_password(p_player_id bigint, p_password_hash text, p_address bytea, p_token_hash bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM lamina.players WHERE id = p_player_id AND password_hash IS NOT NULL) THEN
        UPDATE lamina.players SET device_hash = NULL WHERE id = p_player_id;
        -- If the given token is the previous one, the latest is derived from it, and the client may have either.
        UPDATE lamina.logins SET previous_hash = NULL WHERE player_id = p_player_id AND token_hash = p_token_hash;
    END IF;
    UPDATE lamina.players SET password_hash = p_password_hash, usual_addresses = ARRAY[p_address] WHERE id = p_player_id;
END $$;

COMMENT ON FUNCTION lamina.set_password IS
'Sets a player''s password. If it already had one, this also revokes its device key and every resume token older than the given one.';

CREATE FUNCTION lamina.revoke_secrets(p_name_key text, p_password_hash text) RETURNS SETOF lamina.ownership LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.lock_player(id) FROM lamina.players WHERE name_key = p_name_key;
    UPDATE lamina.players
    SET device_hash = NULL, password_hash = coalesce(nullif(p_password_hash, ''), password_hash), usual_addresses = '{}'
    WHERE name_key = p_name_key;
    RETURN QUERY SELECT * FROM lamina.revoke_tokens(p_name_key);
END $$;

COMMENT ON FUNCTION lamina.revoke_secrets IS
'Ends the device key and the resume tokens of the player with this name, if there is one. A password_hash that is not empty replaces its password.';

CREATE FUNCTION lamina.contact_ids(p_player_id bigint) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT other_id FROM lamina.friend_offers WHERE player_id = p_player_id
                 UNION SELECT player_id FROM lamina.friend_offers WHERE other_id = p_player_id)
$$;

COMMENT ON FUNCTION lamina.contact_ids IS 'Returns the players who have this player on their friend lists.';

CREATE FUNCTION lamina.rename_player(
    p_player_id bigint, p_name text, p_name_key text, p_name_shape text, p_key_shape text, p_hold_seconds float8,
    OUT rosters lamina.roster[], OUT contact_ids bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
BEGIN
    PERFORM lamina._claim_name(p_player_id, p_name_key, p_name_shape, p_key_shape);
    INSERT INTO lamina.held_names
    SELECT id, name_shape, key_shape, now() + make_interval(secs => p_hold_seconds) FROM lamina.players WHERE id = p_player_id
    ON CONFLICT (player_id, name_shape, key_shape) DO UPDATE SET expires = excluded.expires;
    DELETE FROM lamina.held_names WHERE (player_id, name_shape, key_shape) = (p_player_id, p_name_shape, p_key_shape);
    -- A player holds at most 8 names, so that nobody can hoard them.
    DELETE FROM lamina.held_names WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM lamina.held_names WHERE player_id = p_player_id ORDER BY expires DESC OFFSET 8));
    UPDATE lamina.players SET name = p_name, name_key = p_name_key, name_shape = p_name_shape, key_shape = p_key_shape
    WHERE id = p_player_id;
    rosters := ARRAY(SELECT r FROM lamina._party_changed(party.id) r);
    contact_ids := lamina.contact_ids(p_player_id);
EXCEPTION WHEN unique_violation THEN
    RAISE EXCEPTION 'NAME_TAKEN: that name is taken';
END $$;

COMMENT ON FUNCTION lamina.rename_player IS
'Changes a name and holds the old one. Returns the rosters that show the name, and the players whose friend lists show it.';

-- Parties. An invitation lasts only while its sender is in the party.

CREATE INDEX ON lamina.party_invites (player_id);
CREATE INDEX ON lamina.party_invites (expires);

DELETE FROM lamina.party_invites i
WHERE lamina._blocks(i.player_id, i.inviter_id)
   OR NOT EXISTS (SELECT FROM lamina.party_members m WHERE m.player_id = i.inviter_id AND m.party_id = i.party_id);

CREATE TYPE lamina.invitation AS (party_id bigint, player_id bigint);

CREATE TYPE lamina.party_change AS (rosters lamina.roster[], withdrawn lamina.invitation[]);

COMMENT ON TYPE lamina.party_change IS 'The rosters that have changed, and the open invitations that have ended.';

DROP FUNCTION lamina.party_join, lamina.party_leave, lamina.party_kick, lamina.party_disband;

-- It gives the member's own roster a new version, which is all that a party of one needs.
CREATE OR REPLACE FUNCTION lamina._add_member(p_party_id bigint, p_player_id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    next_version bigint := nextval('lamina.roster_versions');
BEGIN
    INSERT INTO lamina.party_members (player_id, party_id, joined, version)
    VALUES (p_player_id, p_party_id, next_version, next_version)
    ON CONFLICT (player_id) DO UPDATE SET party_id = excluded.party_id, joined = excluded.joined, version = excluded.version;
END $$;

CREATE FUNCTION lamina.newer_rosters(p_player_ids bigint[], p_versions bigint[]) RETURNS SETOF lamina.roster
LANGUAGE sql STABLE AS $$
    SELECT * FROM lamina.party_rosters(ARRAY(
        SELECT known.player_id FROM unnest(p_player_ids, p_versions) AS known (player_id, version)
        WHERE known.version < (SELECT m.version FROM lamina.party_members m WHERE m.player_id = known.player_id)))
$$;

COMMENT ON FUNCTION lamina.newer_rosters IS 'Returns the rosters of those of the players whose roster has a later version than the one given.';

-- These two run for most changes to a party, and planning their queries each time cost more than running them.
ALTER FUNCTION lamina._party_changed SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off;

CREATE OR REPLACE FUNCTION lamina._blocks(p_player_id bigint, p_other_id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM lamina.blocks WHERE player_id = p_player_id AND blocked_id = p_other_id);
END $$;

-- Deletes a party's invitations, and returns those that were open. A NULL argument matches any player.
CREATE FUNCTION lamina._withdraw(p_party_id bigint, p_inviter_id bigint, p_invitee_id bigint) RETURNS lamina.invitation[]
LANGUAGE plpgsql AS $$
DECLARE
    withdrawn lamina.invitation[];
BEGIN
    WITH gone AS (
        DELETE FROM lamina.party_invites
        WHERE party_id = p_party_id AND inviter_id = coalesce(p_inviter_id, inviter_id) AND player_id = coalesce(p_invitee_id, player_id)
        RETURNING *)
    SELECT ARRAY(SELECT (party_id, player_id)::lamina.invitation FROM gone WHERE expires > now()) INTO withdrawn;
    RETURN withdrawn;
END $$;

-- A player who is alone in its party is treated like a player with no party.
CREATE FUNCTION lamina._has_company(p_player_id bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    party bigint := (SELECT party_id FROM lamina.party_members WHERE player_id = p_player_id);
BEGIN
    RETURN party IS NOT NULL AND EXISTS (SELECT FROM lamina.party_members WHERE party_id = party AND player_id <> p_player_id);
END $$;

CREATE OR REPLACE FUNCTION lamina.party_invite(p_player_id bigint, p_invitee_id bigint, p_max_size int, p_seconds float8)
RETURNS lamina.roster LANGUAGE plpgsql AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_player_id);
BEGIN
    IF p_invitee_id = p_player_id THEN
        RAISE EXCEPTION 'BAD_REQUEST: you cannot invite yourself';
    ELSIF lamina._has_company(p_invitee_id) THEN
        RAISE EXCEPTION 'ALREADY_IN_PARTY: that player is in a party';
    END IF;
    IF party.id IS NULL THEN
        INSERT INTO lamina.parties (leader_id) VALUES (p_player_id) RETURNING * INTO party;
        PERFORM lamina._add_member(party.id, p_player_id);
    ELSE
        PERFORM lamina._check_room(party.id, p_max_size);
        IF 256 <= (SELECT count(*) FROM lamina.party_invites WHERE party_id = party.id AND expires > now() AND player_id <> p_invitee_id) THEN
            RAISE EXCEPTION 'RATE_LIMITED: a party can have at most 256 open invitations';
        END IF;
    END IF;
    IF NOT lamina._blocks(p_invitee_id, p_player_id) THEN
        -- An invitation's sender can withdraw it, so only the leader may take over another member's open invitation.
        INSERT INTO lamina.party_invites AS i VALUES (party.id, p_invitee_id, p_player_id, now() + make_interval(secs => p_seconds))
        ON CONFLICT (party_id, player_id) DO UPDATE SET expires = excluded.expires,
            inviter_id = CASE WHEN i.expires > now() AND party.leader_id <> p_player_id THEN i.inviter_id ELSE p_player_id END;
    END IF;
    RETURN (SELECT r FROM lamina.party_rosters(ARRAY[p_player_id]) r);
END $$;

COMMENT ON FUNCTION lamina.party_invite IS
'Records an invitation, unless the invitee blocks the inviter, and returns the inviter''s roster. It creates a party for the inviter if it has none.';

CREATE FUNCTION lamina.party_withdraw(p_player_id bigint, p_name_key text) RETURNS lamina.party_change LANGUAGE plpgsql AS $$
DECLARE
    party   lamina.parties := lamina._lock_party_of(p_player_id);
    invitee bigint := lamina._other_named(p_player_id, p_name_key);
BEGIN
    IF party.id IS NULL THEN
        RAISE EXCEPTION 'NOT_IN_PARTY: you are not in a party';
    ELSIF party.leader_id <> p_player_id AND EXISTS (
        SELECT FROM lamina.party_invites WHERE party_id = party.id AND player_id = invitee AND inviter_id <> p_player_id AND expires > now()
    ) THEN
        RAISE EXCEPTION 'NOT_LEADER: only the leader can withdraw the invitation of another member';
    END IF;
    RETURN ('{}', lamina._withdraw(party.id, NULL, invitee))::lamina.party_change;
END $$;

COMMENT ON FUNCTION lamina.party_withdraw IS 'Withdraws the invitation of the player with this name, if it has one.';

CREATE FUNCTION lamina.party_leave(p_player_id bigint) RETURNS lamina.party_change LANGUAGE plpgsql AS $$
DECLARE
    party  lamina.parties := lamina._lock_party_of(p_player_id);
    heir   bigint;
    change lamina.party_change;
BEGIN
    IF party.id IS NULL THEN
        RAISE EXCEPTION 'NOT_IN_PARTY: you are not in a party';
    END IF;
    change.withdrawn := lamina._withdraw(party.id, p_player_id, NULL);
    UPDATE lamina.party_members SET party_id = NULL WHERE player_id = p_player_id;
    SELECT player_id INTO heir FROM lamina.party_members WHERE party_id = party.id ORDER BY joined LIMIT 1;
    IF heir IS NULL THEN
        DELETE FROM lamina.parties WHERE id = party.id;
    ELSIF party.leader_id = p_player_id THEN
        UPDATE lamina.parties SET leader_id = heir WHERE id = party.id;
    END IF;
    change.rosters := ARRAY(SELECT r FROM lamina._party_changed(party.id, p_player_id) r);
    RETURN change;
END $$;

COMMENT ON FUNCTION lamina.party_leave IS
'Leaves a party, and withdraws the invitations that the player has sent. The member of longest standing succeeds a leader.';

CREATE FUNCTION lamina.party_join(p_player_id bigint, p_party_id bigint, p_max_size int) RETURNS lamina.party_change
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    change lamina.party_change := ('{}', '{}');
BEGIN
    -- Both parties are locked in one order, as two players may accept each other at once.
    PERFORM FROM lamina.parties
    WHERE id IN (p_party_id, (SELECT party_id FROM lamina.party_members WHERE player_id = p_player_id)) ORDER BY id FOR UPDATE;
    IF lamina._has_company(p_player_id) THEN
        RAISE EXCEPTION 'ALREADY_IN_PARTY: leave your party first';
    END IF;
    PERFORM lamina.party_decline(p_player_id, p_party_id);
    PERFORM lamina._check_room(p_party_id, p_max_size);
    IF EXISTS (SELECT FROM lamina.party_members WHERE player_id = p_player_id AND party_id IS NOT NULL) THEN
        change := lamina.party_leave(p_player_id);
    END IF;
    PERFORM lamina._add_member(p_party_id, p_player_id);
    change.rosters := ARRAY(SELECT r FROM lamina._party_changed(p_party_id) r);
    RETURN change;
END $$;

COMMENT ON FUNCTION lamina.party_join IS 'Accepts an invitation. A player who is alone in a party leaves that one.';

CREATE FUNCTION lamina.party_kick(p_player_id bigint, p_name_key text) RETURNS lamina.party_change LANGUAGE plpgsql AS $$
DECLARE
    member lamina.party_members := lamina._led_member(p_player_id, p_name_key);
BEGIN
    RETURN lamina.party_leave(member.player_id);
END $$;

COMMENT ON FUNCTION lamina.party_kick IS 'Removes a member, and withdraws the invitations that it has sent.';

CREATE FUNCTION lamina.party_disband(p_party_id bigint) RETURNS lamina.party_change LANGUAGE plpgsql AS $$
DECLARE
    members bigint[];
    change  lamina.party_change;
BEGIN
    PERFORM FROM lamina.parties WHERE id = p_party_id FOR UPDATE;
    members := ARRAY(SELECT player_id FROM lamina.party_members WHERE party_id = p_party_id);
    change.withdrawn := lamina._withdraw(p_party_id, NULL, NULL);
    UPDATE lamina.party_members SET party_id = NULL, version = nextval('lamina.roster_versions') WHERE party_id = p_party_id;
    DELETE FROM lamina.parties WHERE id = p_party_id;
    change.rosters := ARRAY(SELECT r FROM lamina.party_rosters(members) r);
    RETURN change;
END $$;

COMMENT ON FUNCTION lamina.party_disband IS 'Ends a party. No roster changes if there is no such party.';

CREATE FUNCTION lamina.party_standing(p_player_id bigint, OUT rosters lamina.roster[], OUT invited boolean)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    rosters := ARRAY(SELECT r FROM lamina.party_rosters(ARRAY[p_player_id]) r);
    invited := EXISTS (SELECT FROM lamina.party_invites WHERE player_id = p_player_id AND expires > now());
END $$;

COMMENT ON FUNCTION lamina.party_standing IS
'Returns a player''s roster, if it has ever been in a party, and whether it has an open invitation.';

CREATE FUNCTION lamina.party_invitations(p_player_id bigint, p_most int) RETURNS TABLE (party_id bigint, inviter text)
LANGUAGE sql STABLE AS $$
    SELECT party_id, (SELECT name FROM lamina.players WHERE id = inviter_id)
    FROM (SELECT * FROM lamina.party_invites WHERE player_id = p_player_id AND expires > now() ORDER BY expires DESC LIMIT p_most) newest
    ORDER BY expires
$$;

COMMENT ON FUNCTION lamina.party_invitations IS 'Returns the newest open invitations of a player, oldest first.';

CREATE FUNCTION lamina.prune_invitations(p_most int) RETURNS boolean LANGUAGE sql AS $$
    WITH gone AS (
        DELETE FROM lamina.party_invites WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM lamina.party_invites WHERE expires <= now() LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT count(*) = p_most FROM gone
$$;

COMMENT ON FUNCTION lamina.prune_invitations IS 'Deletes some invitations that have expired, and returns whether more may be left.';

-- Blocks. Existing friendships are kept even if one player blocks the other, but existing friend
-- requests to a blocked player are deleted.

DELETE FROM lamina.friend_offers o USING lamina.blocks b
WHERE (b.player_id, b.blocked_id) = (o.player_id, o.other_id)
  AND NOT EXISTS (SELECT FROM lamina.friend_offers r WHERE (r.player_id, r.other_id) = (o.other_id, o.player_id));

DROP FUNCTION lamina.block_player;

CREATE FUNCTION lamina.block_player(
    p_player_id bigint, p_name_key text, p_most int, OUT blocked bigint, OUT was_contact boolean, OUT withdrawn lamina.invitation[])
LANGUAGE plpgsql AS $$
BEGIN
    blocked := lamina._lock_pair(p_player_id, p_name_key);
    INSERT INTO lamina.blocks VALUES (p_player_id, blocked) ON CONFLICT DO NOTHING;
    IF (SELECT count(*) FROM lamina.blocks WHERE player_id = p_player_id) > p_most THEN
        RAISE EXCEPTION 'LIST_FULL: a player can block at most % others', p_most;
    END IF;
    DELETE FROM lamina.whispers WHERE receiver_id = p_player_id AND sender_id = blocked;
    DELETE FROM lamina.friend_offers WHERE (player_id, other_id) IN ((p_player_id, blocked), (blocked, p_player_id));
    was_contact := FOUND;
    withdrawn := lamina._withdraw((SELECT party_id FROM lamina.party_members WHERE player_id = p_player_id), p_player_id, blocked)
              || lamina._withdraw((SELECT party_id FROM lamina.party_members WHERE player_id = blocked), blocked, p_player_id);
END $$;

COMMENT ON FUNCTION lamina.block_player IS
'Blocks a player. It deletes that player''s whispers that wait, and ends friendship, requests and invitations between the two.';

CREATE OR REPLACE FUNCTION lamina.offer_friendship(p_player_id bigint, p_name_key text, p_accepting boolean, p_most int) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._lock_pair(p_player_id, p_name_key);
    asked boolean := EXISTS (SELECT FROM lamina.friend_offers WHERE player_id = other AND other_id = p_player_id);
BEGIN
    IF lamina._blocks(p_player_id, other) THEN
        RAISE EXCEPTION 'FORBIDDEN: you block this player; unblock it first';
    ELSIF p_accepting AND NOT asked THEN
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

CREATE OR REPLACE FUNCTION lamina.end_friendship(p_player_id bigint, p_name_key text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    other bigint := lamina._lock_pair(p_player_id, p_name_key);
BEGIN
    DELETE FROM lamina.friend_offers WHERE (player_id, other_id) IN ((p_player_id, other), (other, p_player_id));
    RETURN CASE WHEN FOUND THEN other ELSE 0 END;
END $$;

COMMENT ON FUNCTION lamina.end_friendship IS
'Removes a friend, or a request in either direction. Returns the other player, or 0 if there was nothing to remove.';

CREATE FUNCTION lamina.player_blocks(p_blocker_id bigint, p_other_id bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT lamina._blocks(p_blocker_id, p_other_id)
$$;

COMMENT ON FUNCTION lamina.player_blocks IS 'Returns whether one player blocks another.';
