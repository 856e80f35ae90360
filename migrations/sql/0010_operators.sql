-- What operators look up: players, bans and parties.

-- Every two neighbouring characters. Unlike pg_trgm this needs no extension, and
-- treats every script alike in any locale.
CREATE FUNCTION lamina._pairs(p_text text) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT substr(p_text, i, 2) FROM generate_series(1, length(p_text) - 1) i)
$$;

CREATE INDEX players_name_pairs ON lamina.players USING gin (lamina._pairs(name_key));

CREATE INDEX logins_banned ON lamina.logins (banned_until) WHERE banned_until IS NOT NULL;

CREATE TYPE lamina.player_record AS (
    player_id bigint, name text, created timestamptz, epoch bigint, server_id text, resumable boolean,
    has_password boolean, has_device_key boolean, banned_until text, ban_reason text);

COMMENT ON TYPE lamina.player_record IS
'An account without its secrets. banned_until is empty, "for good", or a time in RFC 3339.';

CREATE FUNCTION lamina.player_records(p_ids bigint[]) RETURNS SETOF lamina.player_record LANGUAGE sql STABLE AS $$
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

COMMENT ON FUNCTION lamina.player_records IS 'Returns the players with these ids, in the order given.';

CREATE FUNCTION lamina.player_named(p_name_key text) RETURNS SETOF lamina.player_record LANGUAGE sql STABLE AS $$
    SELECT * FROM lamina.player_records(ARRAY(SELECT id FROM lamina.players WHERE name_key = p_name_key))
$$;

COMMENT ON FUNCTION lamina.player_named IS 'Returns the player with this name, if there is one.';

-- With a LIMIT, the planner would bet on meeting enough rows early in the table.
CREATE FUNCTION lamina._names_holding(p_part text, p_limit int) RETURNS SETOF bigint
LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT id FROM lamina.players
    WHERE length(p_part) >= 2 AND lamina._pairs(name_key) @> lamina._pairs(p_part COLLATE "C") AND strpos(name_key, p_part) > 0
    LIMIT p_limit
$$;

CREATE FUNCTION lamina.search_players(p_part text, p_player_id bigint, p_limit int) RETURNS SETOF lamina.player_record
LANGUAGE sql STABLE AS $$
    SELECT * FROM lamina.player_records(ARRAY(
        SELECT id FROM lamina.players
        WHERE id = ANY (p_player_id
            || ARRAY(SELECT id FROM (SELECT id, name_key FROM lamina.players WHERE name_key >= p_part ORDER BY name_key LIMIT p_limit) following
                     WHERE starts_with(name_key, p_part))
            || ARRAY(SELECT lamina._names_holding(p_part, p_limit)))
        ORDER BY id <> p_player_id, NOT starts_with(name_key, p_part), name_key
        LIMIT p_limit))
$$;

COMMENT ON FUNCTION lamina.search_players IS
'Returns the player with this id, then those whose name key starts with part, then those in whose key it occurs.';

CREATE FUNCTION lamina.similar_names(p_name_key text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    (SELECT name FROM lamina.players WHERE name_key > p_name_key ORDER BY name_key LIMIT 16)
    UNION (SELECT name FROM lamina.players WHERE name_key < p_name_key ORDER BY name_key DESC LIMIT 16)
    UNION SELECT name FROM lamina.players
          WHERE id = ANY (ARRAY(SELECT lamina._names_holding(substr(p_name_key, length(p_name_key) / 2 + 1), 32)))
$$;

COMMENT ON FUNCTION lamina.similar_names IS 'Returns some names that begin or end like this one, among which a typo''s may be.';

CREATE FUNCTION lamina.banned_players(p_limit int) RETURNS SETOF lamina.player_record LANGUAGE sql STABLE AS $$
    SELECT * FROM lamina.player_records(ARRAY(
        SELECT player_id FROM lamina.logins WHERE banned_until > now() ORDER BY banned_until LIMIT p_limit))
$$;

COMMENT ON FUNCTION lamina.banned_players IS 'Returns those who are banned, in the order in which their bans end.';

CREATE FUNCTION lamina.list_parties(p_after bigint, p_limit int) RETURNS SETOF lamina.roster LANGUAGE sql STABLE AS $$
    SELECT * FROM lamina.party_rosters(ARRAY(SELECT leader_id FROM lamina.parties WHERE id > p_after ORDER BY id LIMIT p_limit))
    ORDER BY party_id
$$;

COMMENT ON FUNCTION lamina.list_parties IS 'Returns the leaders'' rosters of the parties whose id is above after.';

CREATE FUNCTION lamina.party_invitees(p_party_id bigint) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT p.name FROM lamina.party_invites i JOIN lamina.players p ON p.id = i.player_id
    WHERE i.party_id = p_party_id AND i.expires > now() ORDER BY p.name_key
$$;

COMMENT ON FUNCTION lamina.party_invitees IS 'Returns the names of those who have an open invitation to a party.';

CREATE FUNCTION lamina.party_disband(p_party_id bigint) RETURNS SETOF lamina.roster LANGUAGE plpgsql AS $$
DECLARE
    members bigint[];
BEGIN
    PERFORM FROM lamina.parties WHERE id = p_party_id FOR UPDATE;
    members := ARRAY(SELECT player_id FROM lamina.party_members WHERE party_id = p_party_id);
    UPDATE lamina.party_members SET party_id = NULL, version = nextval('lamina.roster_versions') WHERE party_id = p_party_id;
    DELETE FROM lamina.parties WHERE id = p_party_id;
    RETURN QUERY SELECT * FROM lamina.party_rosters(members);
END $$;

COMMENT ON FUNCTION lamina.party_disband IS 'Ends a party, and returns the rosters that have changed: none if there is no such party.';
