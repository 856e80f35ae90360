-- Parties. Whoever changes one locks its row first.

CREATE TABLE lamina.parties (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    leader_id bigint NOT NULL REFERENCES lamina.players
);

CREATE SEQUENCE lamina.roster_versions;

-- A row outlasts its party, so that "in no party" has a version too.
CREATE TABLE lamina.party_members (
    player_id bigint PRIMARY KEY REFERENCES lamina.players ON DELETE CASCADE,
    party_id  bigint REFERENCES lamina.parties,
    joined    bigint NOT NULL,
    -- Rises whenever this player's roster changes.
    version   bigint NOT NULL DEFAULT 0
);

CREATE INDEX ON lamina.party_members (party_id) WHERE party_id IS NOT NULL;

CREATE TABLE lamina.party_invites (
    party_id   bigint REFERENCES lamina.parties ON DELETE CASCADE,
    player_id  bigint REFERENCES lamina.players ON DELETE CASCADE,
    inviter_id bigint NOT NULL REFERENCES lamina.players ON DELETE CASCADE,
    expires    timestamptz NOT NULL,
    PRIMARY KEY (party_id, player_id)
);

CREATE TYPE lamina.roster AS (
    player_id bigint, version bigint, party_id bigint, leader_id bigint, member_ids bigint[], member_names text[]);

COMMENT ON TYPE lamina.roster IS 'One player''s view of its party. party_id is 0 if it is in none.';

CREATE FUNCTION lamina.party_rosters(p_player_ids bigint[]) RETURNS SETOF lamina.roster
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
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

COMMENT ON FUNCTION lamina.party_rosters IS 'Returns the rosters of those of the players who have ever been in a party.';

-- Locks and returns the player's party, which is all NULL if it has none.
CREATE FUNCTION lamina._lock_party_of(p_player_id bigint) RETURNS lamina.parties LANGUAGE plpgsql AS $$
DECLARE
    party lamina.parties;
BEGIN
    SELECT * INTO party FROM lamina.parties
    WHERE id = (SELECT party_id FROM lamina.party_members WHERE player_id = p_player_id) FOR UPDATE;
    -- It may have been kicked while we waited for the lock.
    PERFORM FROM lamina.party_members WHERE player_id = p_player_id AND party_id = party.id;
    RETURN CASE WHEN FOUND THEN party END;
END $$;

-- Locks the leader's party, and returns the member with the given name.
CREATE FUNCTION lamina._led_member(p_leader_id bigint, p_name_key text) RETURNS lamina.party_members LANGUAGE plpgsql AS $$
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

CREATE FUNCTION lamina._add_member(p_party_id bigint, p_player_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.party_members (player_id, party_id, joined)
    VALUES (p_player_id, p_party_id, nextval('lamina.roster_versions'))
    ON CONFLICT (player_id) DO UPDATE SET party_id = excluded.party_id, joined = excluded.joined;
END $$;

CREATE FUNCTION lamina._check_room(p_party_id bigint, p_max_size int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM lamina.party_members WHERE party_id = p_party_id) >= p_max_size THEN
        RAISE EXCEPTION 'PARTY_FULL: a party has at most % members', p_max_size;
    END IF;
END $$;

-- Gives the party's members, and one who has just left it, a new version.
CREATE FUNCTION lamina._party_changed(p_party_id bigint, p_left_id bigint DEFAULT NULL) RETURNS SETOF lamina.roster
LANGUAGE plpgsql AS $$
DECLARE
    affected bigint[] := ARRAY(SELECT player_id FROM lamina.party_members WHERE party_id = p_party_id) || p_left_id;
BEGIN
    UPDATE lamina.party_members SET version = nextval('lamina.roster_versions') WHERE player_id = ANY (affected);
    RETURN QUERY SELECT * FROM lamina.party_rosters(affected);
END $$;

CREATE FUNCTION lamina.party_invite(p_player_id bigint, p_invitee_id bigint, p_max_size int, p_seconds float8)
RETURNS lamina.roster LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.party_invite IS
'Records an invitation, and returns the inviter''s roster. It makes the inviter a party if it has none.';

CREATE FUNCTION lamina.party_decline(p_player_id bigint, p_party_id bigint) RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.party_decline IS 'Uses up an invitation, and returns who sent it.';

CREATE FUNCTION lamina.party_join(p_player_id bigint, p_party_id bigint, p_max_size int) RETURNS SETOF lamina.roster
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM lamina.party_members WHERE player_id = p_player_id AND party_id IS NOT NULL) THEN
        RAISE EXCEPTION 'ALREADY_IN_PARTY: leave your party first';
    END IF;
    PERFORM lamina.party_decline(p_player_id, p_party_id);
    PERFORM lamina._check_room(p_party_id, p_max_size);
    PERFORM lamina._add_member(p_party_id, p_player_id);
    RETURN QUERY SELECT * FROM lamina._party_changed(p_party_id);
END $$;

COMMENT ON FUNCTION lamina.party_join IS 'Accepts an invitation, and returns the rosters that have changed.';

CREATE FUNCTION lamina.party_leave(p_player_id bigint) RETURNS SETOF lamina.roster LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.party_leave IS
'Leaves a party, and returns the rosters that have changed. The member of longest standing succeeds a leader.';

CREATE FUNCTION lamina.party_kick(p_player_id bigint, p_name_key text) RETURNS SETOF lamina.roster LANGUAGE plpgsql AS $$
DECLARE
    member lamina.party_members := lamina._led_member(p_player_id, p_name_key);
BEGIN
    RETURN QUERY SELECT * FROM lamina.party_leave(member.player_id);
END $$;

COMMENT ON FUNCTION lamina.party_kick IS 'Removes a member, and returns the rosters that have changed.';

CREATE FUNCTION lamina.party_hand_over(p_leader_id bigint, p_heir_id bigint) RETURNS SETOF lamina.roster LANGUAGE plpgsql AS $$
DECLARE
    party lamina.parties := lamina._lock_party_of(p_heir_id);
BEGIN
    IF party.leader_id = p_leader_id THEN
        UPDATE lamina.parties SET leader_id = p_heir_id WHERE id = party.id;
        RETURN QUERY SELECT * FROM lamina._party_changed(party.id);
    END IF;
END $$;

COMMENT ON FUNCTION lamina.party_hand_over IS
'Makes heir the leader, if leader still leads its party, and returns the rosters that have changed.';

CREATE FUNCTION lamina.party_promote(p_player_id bigint, p_name_key text) RETURNS SETOF lamina.roster LANGUAGE plpgsql AS $$
DECLARE
    member lamina.party_members := lamina._led_member(p_player_id, p_name_key);
BEGIN
    RETURN QUERY SELECT * FROM lamina.party_hand_over(p_player_id, member.player_id);
END $$;

COMMENT ON FUNCTION lamina.party_promote IS 'Makes another member the leader, and returns the rosters that have changed.';
