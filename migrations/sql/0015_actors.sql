-- Who owns each actor.
--
-- A shard claims an actor before it loads it, and gives the claim up when it unloads it. Every write
-- of the actor names the claim's epoch, and is refused once that claim is gone. A shard keeps all its
-- claims alive by renewing one lease, so an idle actor costs no traffic of its own.
--
-- Advisory locks: (1818324340, n) belong to claims. A write holds its claim's lock in shared mode.
-- Whoever ends a claim takes it exclusively, and so waits for the writes that have passed the guard.

CREATE SEQUENCE lamina.numbers;

-- Adding the floor keeps these numbers apart from those that a lost history gave out.
CREATE FUNCTION lamina._next_number() RETURNS bigint
LANGUAGE sql AS $$ SELECT lamina._epoch_floor() + nextval('lamina.numbers') $$;

CREATE TABLE lamina.shard_leases (
    id          bigint PRIMARY KEY DEFAULT lamina._next_number(),
    incarnation bigint NOT NULL, -- of the shard's process, as its heartbeats show it
    floor       bigint NOT NULL DEFAULT lamina._epoch_floor(),
    expires     timestamptz NOT NULL,
    revoked     boolean NOT NULL DEFAULT false
) WITH (fillfactor = 20);

CREATE TABLE lamina.claims (
    kind     text NOT NULL,
    key      text NOT NULL,
    epoch    bigint NOT NULL UNIQUE DEFAULT lamina._next_number(),
    floor    bigint NOT NULL DEFAULT lamina._epoch_floor(),
    shard    text NOT NULL,
    -- A zone's claim has no lease. It has the term under which the center has placed the zone.
    lease_id bigint,
    term     bigint,
    PRIMARY KEY (kind, key)
);

CREATE INDEX ON lamina.claims (lease_id);

CREATE FUNCTION lamina._lock_claim(epoch bigint) RETURNS void
LANGUAGE sql AS $$ SELECT pg_advisory_xact_lock(1818324340, lamina._lock_key(epoch)) $$;

-- A lease that has run out still holds while its process is heard in the cluster. Otherwise
-- every actor would change owners after each outage of the database.
CREATE FUNCTION lamina._lease_holds(l lamina.shard_leases, heard bigint[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT NOT l.revoked AND l.floor = lamina._epoch_floor() AND (l.expires > now() OR l.incarnation = ANY (heard))
$$;

CREATE FUNCTION lamina.renew_lease(p_id bigint, p_incarnation bigint, p_seconds float8) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    until CONSTANT timestamptz := clock_timestamp() + make_interval(secs => p_seconds);
BEGIN
    UPDATE lamina.shard_leases SET expires = until WHERE id = p_id AND NOT revoked AND floor = lamina._epoch_floor();
    IF NOT FOUND THEN
        INSERT INTO lamina.shard_leases (incarnation, expires) VALUES (p_incarnation, until) RETURNING id INTO p_id;
    END IF;
    RETURN p_id;
END $$;

COMMENT ON FUNCTION lamina.renew_lease IS
'Extends a shard''s lease, and returns its id. If the lease no longer holds, it returns the id of a new one.';

CREATE FUNCTION lamina.end_lease(p_id bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.shard_leases SET revoked = true WHERE id = p_id
$$;

COMMENT ON FUNCTION lamina.end_lease IS 'Lets other shards take whatever a lease still holds.';

CREATE FUNCTION lamina.claim_actor(
    p_kind text, p_key text, p_shard text, p_lease_id bigint, p_heard bigint[], OUT epoch bigint, OUT owner text)
LANGUAGE plpgsql AS $$
DECLARE
    old lamina.claims;
BEGIN
    epoch := 0;
    owner := '';
    IF NOT EXISTS (SELECT FROM lamina.shard_leases l WHERE l.id = p_lease_id AND lamina._lease_holds(l, p_heard)) THEN
        RETURN;
    END IF;
    SELECT * INTO old FROM lamina.claims c WHERE (c.kind, c.key) = (p_kind, p_key);
    IF FOUND THEN
        IF old.lease_id <> p_lease_id THEN
            -- Revoking the lease tells its shard, should that wake up, that its actors may have new owners.
            UPDATE lamina.shard_leases l SET revoked = true
            WHERE l.id = old.lease_id AND NOT l.revoked AND NOT lamina._lease_holds(l, p_heard);
            IF EXISTS (SELECT FROM lamina.shard_leases l WHERE l.id = old.lease_id AND NOT l.revoked) THEN
                owner := old.shard;
                RETURN;
            END IF;
        END IF;
        PERFORM lamina.release_claims(ARRAY[old.epoch]);
    END IF;
    INSERT INTO lamina.claims AS c (kind, key, shard, lease_id) VALUES (p_kind, p_key, p_shard, p_lease_id)
    ON CONFLICT (kind, key) DO NOTHING RETURNING c.epoch INTO epoch;
    epoch := coalesce(epoch, 0);
END $$;

COMMENT ON FUNCTION lamina.claim_actor IS
'Gives an actor to a shard under a new epoch, unless a lease of another shard holds it. Then it returns that shard as the owner.
With neither an epoch nor an owner, the caller should try again. p_heard lists the incarnations that the caller hears.';

CREATE FUNCTION lamina.release_claims(p_epochs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina._lock_claim(e) FROM unnest(p_epochs) e;
    DELETE FROM lamina.claims WHERE epoch = ANY (p_epochs);
END $$;

COMMENT ON FUNCTION lamina.release_claims IS
'Ends claims, once the writes under them have ended. Each takes a lock, so pass a few hundred at most.';

CREATE FUNCTION lamina._is_dead(l lamina.shard_leases, heard bigint[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT l.expires < now() - interval '30 seconds' AND NOT lamina._lease_holds(l, heard)
$$;

CREATE FUNCTION lamina.has_dead_leases(p_heard bigint[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM lamina.shard_leases l WHERE lamina._is_dead(l, p_heard))
$$;

COMMENT ON FUNCTION lamina.has_dead_leases IS 'Reports whether sweep_leases has work to do.';

CREATE FUNCTION lamina.sweep_leases(p_heard bigint[], p_most int) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    dead bigint;
    epochs bigint[];
BEGIN
    SELECT l.id INTO dead FROM lamina.shard_leases l WHERE lamina._is_dead(l, p_heard) LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    epochs := ARRAY(SELECT c.epoch FROM lamina.claims c WHERE c.lease_id = dead LIMIT p_most);
    PERFORM lamina.release_claims(epochs);
    IF cardinality(epochs) < p_most THEN
        DELETE FROM lamina.shard_leases WHERE id = dead;
    ELSE
        UPDATE lamina.shard_leases SET revoked = true WHERE id = dead;
    END IF;
    RETURN true;
END $$;

COMMENT ON FUNCTION lamina.sweep_leases IS
'Deletes some of the claims that a dead shard has left, and in the end its lease. It reports whether there may be more.';

CREATE FUNCTION lamina.list_claims(p_kind text, p_after_key text, p_limit int)
RETURNS TABLE (kind text, key text, shard text, epoch bigint) LANGUAGE sql STABLE AS $$
    SELECT c.kind, c.key, c.shard, c.epoch FROM lamina.claims c LEFT JOIN lamina.shard_leases l ON l.id = c.lease_id
    WHERE (p_kind = '' OR c.kind = p_kind) AND c.key > p_after_key AND (c.lease_id IS NULL OR lamina._lease_holds(l, '{}'))
    ORDER BY c.kind, c.key LIMIT p_limit
$$;

COMMENT ON FUNCTION lamina.list_claims IS 'Lists the live actors of one kind, or with an empty kind those of all.';

CREATE FUNCTION lamina.find_claim(p_kind text, p_key text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT c.shard FROM lamina.claims c WHERE (c.kind, c.key) = (p_kind, p_key)), '')
$$;

COMMENT ON FUNCTION lamina.find_claim IS 'Returns the shard that has claimed an actor, or an empty string.';

-- This is the part of guard_writes that only actors and jobs pay for. It returns lists of writes, by their places.
-- claims has two entries for each write, as guard_writes describes. An entry of 0 is no claim.
CREATE FUNCTION lamina._guard_claims(
    players bigint[], claims bigint[], wait boolean, known_floor bigint,
    OUT locked bigint[], OUT deposed bigint[], OUT askers_deposed bigint[], OUT jobs_ended bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    writes CONSTANT integer := cardinality(players);
BEGIN
    IF wait THEN
        PERFORM pg_advisory_xact_lock_shared(1818324340, lamina._lock_key(c)) FROM unnest(claims) c WHERE c <> 0;
    ELSE
        locked := ARRAY(SELECT (k.place - 1) % writes + 1 FROM unnest(claims) WITH ORDINALITY k (claim, place)
                        WHERE k.claim <> 0 AND NOT pg_try_advisory_xact_lock_shared(1818324340, lamina._lock_key(k.claim)));
    END IF;
    SELECT array_agg(k.place) FILTER (WHERE k.place <= writes), array_agg(k.place - writes) FILTER (WHERE k.place > writes)
    INTO deposed, askers_deposed
    FROM unnest(claims) WITH ORDINALITY k (claim, place)
    LEFT JOIN LATERAL (SELECT c.floor FROM lamina.claims c WHERE c.epoch = k.claim LIMIT 1) c ON true
    WHERE k.claim <> 0 AND c.floor IS DISTINCT FROM known_floor;
    jobs_ended := ARRAY(SELECT k.place FROM unnest(players) WITH ORDINALITY k (player, place)
                        WHERE k.player <= lamina._job_writer(0) AND NOT lamina._job_lives(k.player));
END $$;
