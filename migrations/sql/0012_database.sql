-- What the database layer needs of PostgreSQL as it is really run: with standbys,
-- failovers, restores and long backups.
--
-- Advisory locks: (1818324338, n) belong to players, and (1818324339, n) to writes
-- of no player. The framework takes no lock with one key, so games may.

-- History: noticing that the database has gone back in time.
--
-- A failover to a standby that lags, or a restore, forgets ids and epochs that
-- were given out. The cure is to raise epoch_floor: every session and resume token
-- with a lower epoch is void, and every new epoch is above it.

CREATE TABLE lamina.history (
    only_row     boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch_floor  bigint NOT NULL DEFAULT 0,
    voided_at    timestamptz NOT NULL DEFAULT '-infinity',
    -- These identify the database, the table and the transaction that wrote this row. They are NULL until
    -- the first process has connected. After a dump is restored they no longer match, which reveals the
    -- restore.
    database_oid oid,
    table_oid    oid,
    written_by   xid,
    -- PostgreSQL begins a new timeline at each promotion or recovery to a point in
    -- time. Only the processes that were running can tell whether that lost anything.
    timeline     bigint,
    awaited      bigint[] NOT NULL DEFAULT '{}', -- the processes that have yet to confirm that nothing was lost
    vouched      boolean NOT NULL DEFAULT true,  -- whether any process has confirmed that
    deadline     timestamptz
);

INSERT INTO lamina.history DEFAULT VALUES;

-- One row for each process, which rewrites it twice a second and remembers seen_at.
CREATE TABLE lamina.witnesses (
    id          bigint PRIMARY KEY,
    seen_at     timestamptz NOT NULL,
    timeline    bigint NOT NULL,
    synchronous boolean NOT NULL -- whether commits waited for a standby
) WITH (fillfactor = 20);

-- Records how far pruning has come. Each step adds a row and deletes the previous one, so the index
-- leads straight to the live row, however many dead rows a backup's snapshot keeps.
CREATE TABLE lamina.pruning (
    numbered_only boolean NOT NULL,
    written_by    xid8 NOT NULL,
    resume_at     timestamptz NOT NULL,
    reached       timestamptz NOT NULL, -- no receipt stored after this has been deleted
    PRIMARY KEY (numbered_only, written_by)
);

CREATE FUNCTION lamina._epoch_floor() RETURNS bigint
LANGUAGE sql STABLE AS $$ SELECT epoch_floor FROM lamina.history $$;

CREATE FUNCTION lamina._timeline() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint;
EXCEPTION WHEN feature_not_supported OR object_not_in_prerequisite_state OR insufficient_privilege THEN
    RETURN 0; -- Some hosted services hide their WAL.
END $$;

CREATE FUNCTION lamina._is_copy() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(NOT (h.database_oid = d.oid AND h.table_oid = h.tableoid AND h.written_by = h.xmin), false)
    FROM lamina.history h, pg_database d WHERE d.datname = current_database()
$$;

CREATE FUNCTION lamina.is_former_primary(known_timeline bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT lamina._timeline() < known_timeline AND NOT lamina._is_copy()
$$;

COMMENT ON FUNCTION lamina.is_former_primary IS
'Reports whether this server is one that a failover has left behind.';

CREATE FUNCTION lamina._has_lost(
    witness bigint, last_seen timestamptz,
    players bigint[], logins bigint[], seqs bigint[], indexes bigint[], calls bigint[], stored timestamptz[])
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- The row of a process that has been away for a day may have been deleted.
    IF last_seen < now() - interval '1 day' THEN
        RETURN false;
    ELSIF NOT EXISTS (SELECT FROM lamina.witnesses w WHERE w.id = witness AND w.seen_at >= last_seen) THEN
        RETURN true;
    ELSIF cardinality(players) = 0 THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        SELECT FROM unnest(players, logins, seqs, indexes, calls, stored) k (player, login, seq, write_index, call_id, stored_at)
        WHERE k.stored_at > ALL (SELECT p.reached FROM lamina.pruning p)
          AND k.call_id IS DISTINCT FROM (
              SELECT r.call_id FROM lamina.receipts r
              WHERE (r.player_id, r.login, r.seq, r.write_index) = (k.player, k.login, k.seq, k.write_index)));
END $$;

-- Keeps new accounts clear of the ids that the lost history gave out, which other
-- systems may have recorded. The epochs alone keep old sessions from writing.
CREATE FUNCTION lamina._skip_player_ids(last_player bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids regclass := pg_get_serial_sequence('lamina.players', 'id');
BEGIN
    IF last_player > 0 AND has_sequence_privilege(ids, 'UPDATE') THEN
        PERFORM setval(ids, greatest(nextval(ids), last_player) + 10000);
    END IF;
END $$;

CREATE FUNCTION lamina.witness(
    p_id bigint, p_floor bigint, p_seen_at timestamptz, p_last_player bigint,
    p_players bigint[], p_logins bigint[], p_seqs bigint[], p_indexes bigint[], p_calls bigint[], p_stored timestamptz[],
    OUT admitted boolean, OUT voided text, OUT epoch_floor bigint, OUT timeline bigint,
    OUT seen_at timestamptz, OUT last_player bigint)
LANGUAGE plpgsql AS $$
DECLARE
    -- Epochs rise more slowly than the clock's microseconds, so a floor taken from the clock is above them all.
    least_step CONSTANT bigint := 1000000;
    returning_witness CONSTANT boolean := p_seen_at > '-infinity';
    h lamina.history;
    lost boolean := returning_witness
        AND lamina._has_lost(p_id, p_seen_at, p_players, p_logins, p_seqs, p_indexes, p_calls, p_stored);
BEGIN
    timeline := lamina._timeline();
    voided := '';
    SELECT * INTO STRICT h FROM lamina.history;
    IF lost OR lamina._is_copy() OR h.timeline IS DISTINCT FROM timeline OR h.deadline IS NOT NULL THEN
        SELECT * INTO STRICT h FROM lamina.history FOR UPDATE;
        IF h.timeline <> timeline THEN
            h.awaited := h.awaited || ARRAY(
                SELECT w.id FROM lamina.witnesses w WHERE w.timeline = h.timeline
                AND w.seen_at > (SELECT max(v.seen_at) FROM lamina.witnesses v) - interval '2 seconds');
            h.vouched := false;
            h.deadline := clock_timestamp() + interval '10 seconds';
        END IF;
        IF NOT lost AND EXISTS (
            SELECT FROM lamina.witnesses w WHERE w.id = p_id AND w.synchronous
            AND w.seen_at > (SELECT max(v.seen_at) FROM lamina.witnesses v) - interval '30 seconds'
            AND (NOT h.vouched OR p_id = ANY (h.awaited))
        ) THEN
            -- A synchronous standby has every acknowledged commit, so one process's confirmation is enough.
            h.vouched := true;
            h.awaited := '{}';
        ELSIF NOT lost AND p_id = ANY (h.awaited) THEN
            h.vouched := true;
            h.awaited := array_remove(h.awaited, p_id);
        END IF;

        IF lamina._is_copy() THEN
            voided := 'it was restored from a dump, or copied';
        ELSIF lost AND h.epoch_floor <= p_floor THEN -- otherwise another process has already raised the floor
            voided := 'it has lost commits that it had confirmed';
        ELSIF clock_timestamp() > h.deadline AND (NOT h.vouched OR h.awaited <> '{}') THEN
            voided := 'it was promoted or recovered, and not all who wrote to it could confirm that nothing was lost';
        END IF;
        IF voided <> '' THEN
            h.epoch_floor := greatest(greatest(h.epoch_floor, p_floor) + least_step,
                                      (extract(epoch FROM clock_timestamp()) * 1000000)::bigint);
            h.voided_at := clock_timestamp();
            PERFORM lamina._skip_player_ids(p_last_player);
        END IF;
        IF voided <> '' OR h.vouched AND h.awaited = '{}' THEN
            SELECT '{}', true, NULL INTO h.awaited, h.vouched, h.deadline;
        END IF;
        UPDATE lamina.history t
        SET epoch_floor = h.epoch_floor, voided_at = h.voided_at, timeline = witness.timeline,
            awaited = h.awaited, vouched = h.vouched, deadline = h.deadline,
            database_oid = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()),
            table_oid = t.tableoid, written_by = pg_current_xact_id()::xid;
    END IF;

    admitted := h.vouched;
    epoch_floor := h.epoch_floor;
    seen_at := greatest(clock_timestamp(), p_seen_at + interval '1 microsecond');
    BEGIN
        LOCK lamina.players IN ACCESS SHARE MODE NOWAIT;
        last_player := (SELECT coalesce(max(p.id), 0) FROM lamina.players p);
    EXCEPTION WHEN lock_not_available THEN
        last_player := p_last_player; -- One locked table does not count as an outage.
    END;
    IF NOT returning_witness THEN
        DELETE FROM lamina.witnesses w WHERE w.seen_at < now() - interval '25 hours';
    END IF;
    IF admitted THEN
        INSERT INTO lamina.witnesses AS w
        VALUES (p_id, witness.seen_at, witness.timeline, current_setting('synchronous_standby_names') <> '')
        ON CONFLICT (id) DO UPDATE
        -- A call that its process has given up may arrive after a later one.
        SET seen_at = greatest(w.seen_at, excluded.seen_at), timeline = excluded.timeline, synchronous = excluded.synchronous;
    END IF;
END $$;

COMMENT ON FUNCTION lamina.witness IS
'Compares the database with what a process remembers: its last call of this function, and some receipts that it has stored since.
If the database has gone back in time, voids every session, and says why in voided. admitted is false while that is undecided.
The call writes, so its return also shows that commits work and are replicated.';

CREATE FUNCTION lamina.retire_witness(p_id bigint) RETURNS void LANGUAGE sql AS $$
    DELETE FROM lamina.witnesses WHERE id = p_id
$$;

COMMENT ON FUNCTION lamina.retire_witness IS
'Forgets a process that has made its last write. A standby that has this deletion also has all of those writes.';

-- Logins: a session or token whose epoch is below epoch_floor is void.

-- This keeps a login that read an account before the database went back in time from taking over a new
-- account with the same id.
ALTER TABLE lamina.logins ALTER epoch SET DEFAULT lamina._epoch_floor();

CREATE FUNCTION lamina._lock_class(player_id bigint) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN player_id > 0 THEN 1818324338 ELSE 1818324339 END $$;

CREATE FUNCTION lamina._lock_key(player_id bigint) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT (player_id & 2147483647)::integer $$;

CREATE OR REPLACE FUNCTION lamina.lock_player(player_id bigint) RETURNS void
LANGUAGE sql AS $$ SELECT pg_advisory_xact_lock(lamina._lock_class(player_id), lamina._lock_key(player_id)) $$;

CREATE FUNCTION lamina._lock_for_epoch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.lock_player(NEW.player_id);
    RETURN NEW;
END $$;

-- Whoever raises an epoch waits for the writes that passed the guard under the old one.
CREATE TRIGGER lock_for_epoch BEFORE UPDATE OF epoch ON lamina.logins
FOR EACH ROW EXECUTE FUNCTION lamina._lock_for_epoch();

CREATE OR REPLACE FUNCTION lamina.begin_login(
    p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_token_hash bytea, p_token_seconds float8)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    l lamina.logins;
    new_epoch bigint;
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    SELECT * INTO l FROM lamina.logins WHERE player_id = p_player_id FOR UPDATE;
    IF l.banned_until > now() THEN
        RAISE EXCEPTION 'BANNED: % (%)', l.ban_reason,
            coalesce('until ' || to_char(nullif(l.banned_until, 'infinity') AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'), 'for good');
    END IF;
    SELECT greatest(p_seen_epoch, h.epoch_floor) + 1 INTO new_epoch FROM lamina.history h;
    UPDATE lamina.logins
    SET epoch = new_epoch, login = new_epoch, server_id = p_server_id, pruned_seq = -1,
        token_hash = p_token_hash, previous_hash = NULL,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id AND epoch = p_seen_epoch;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    END IF;
    RETURN new_epoch;
END $$;

CREATE OR REPLACE FUNCTION lamina._token_fits(l lamina.logins, p_token_hash bytea) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(p_token_hash IN (l.token_hash, l.previous_hash) AND l.token_expires > now()
                    AND l.login >= lamina._epoch_floor(), false)
$$;

-- A new token is derived from the used one and this salt. So every resume with one token gives the same new
-- token, and an attempt that arrives late cannot revoke the token that its client has got from a later attempt.
ALTER TABLE lamina.logins ADD COLUMN token_salt bytea;

DROP FUNCTION lamina.rotate_token, lamina.resume_login;

CREATE FUNCTION lamina.rotate_token(
    p_player_id bigint, p_epoch bigint, p_used_hash bytea, p_new_hash bytea, p_salt bytea, p_token_seconds float8)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    l lamina.logins;
BEGIN
    PERFORM lamina.lock_player(p_player_id);
    SELECT * INTO l FROM lamina.logins WHERE player_id = p_player_id FOR UPDATE;
    IF NOT lamina._token_fits(l, p_used_hash) THEN
        RAISE EXCEPTION 'BAD_CREDENTIALS: the resume token is not valid; log in again';
    ELSIF l.epoch <> p_epoch THEN
        RAISE EXCEPTION 'OWNER_CHANGED: another login came first';
    ELSIF p_used_hash = l.previous_hash AND l.token_salt IS NOT NULL THEN
        p_new_hash := l.token_hash;
        p_salt := l.token_salt;
    END IF;
    UPDATE lamina.logins
    SET token_hash = p_new_hash, previous_hash = p_used_hash, token_salt = p_salt,
        token_expires = now() + make_interval(secs => p_token_seconds)
    WHERE player_id = p_player_id;
    RETURN p_salt;
END $$;

COMMENT ON FUNCTION lamina.rotate_token IS
'Replaces a resume token, unless an earlier call has replaced it already, and returns the salt of the new one.
The used one lives until the new one is used, as the client may never get it.';

CREATE FUNCTION lamina.resume_login(
    p_player_id bigint, p_seen_epoch bigint, p_server_id text, p_used_hash bytea, p_new_hash bytea, p_salt bytea,
    p_token_seconds float8, OUT epoch bigint, OUT login bigint, OUT stored_seqs bigint[], OUT token_salt bytea)
LANGUAGE plpgsql AS $$
BEGIN
    token_salt := lamina.rotate_token(p_player_id, p_seen_epoch, p_used_hash, p_new_hash, p_salt, p_token_seconds);
    UPDATE lamina.logins l SET epoch = l.epoch + 1, server_id = p_server_id
    WHERE l.player_id = p_player_id
    RETURNING l.epoch, l.login INTO epoch, login;
    stored_seqs := lamina.receipt_seqs(p_player_id, login);
END $$;

COMMENT ON FUNCTION lamina.resume_login IS 'Gives a player to a server under the login that it has, and rotates its token.';

-- This tells whether the login that had an old epoch is still alive under a later one.
CREATE FUNCTION lamina._resumed_since(old_epoch bigint, epoch bigint, login bigint, token_hash bytea) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(login <= old_epoch AND old_epoch < epoch AND token_hash IS NOT NULL, false) $$;

DROP FUNCTION lamina.overtaken_logins;

CREATE FUNCTION lamina.overtaken_logins(p_player_ids bigint[], p_epochs bigint[])
RETURNS TABLE (player_id bigint, epoch bigint, voided boolean, resumed boolean, banned boolean, ban_reason text)
LANGUAGE sql STABLE AS $$
    SELECT mine.player_id, mine.epoch, mine.epoch < h.epoch_floor, lamina._resumed_since(mine.epoch, l.epoch, l.login, l.token_hash),
           coalesce(l.banned_until > now(), false), coalesce(l.ban_reason, '')
    FROM (SELECT epoch_floor FROM lamina.history LIMIT 1) h, unnest(p_player_ids, p_epochs) AS mine (player_id, epoch)
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins WHERE player_id = mine.player_id LIMIT 1) l ON true
    WHERE mine.epoch IS DISTINCT FROM l.epoch OR mine.epoch < h.epoch_floor OR l.banned_until > now()
$$;

COMMENT ON FUNCTION lamina.overtaken_logins IS
'Returns those of a server''s players that it no longer owns, whose sessions are void, or that are banned.';

CREATE OR REPLACE FUNCTION lamina.hold_lease(p_center_id text, p_term bigint, p_seconds float8, p_needed boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    length CONSTANT interval := make_interval(secs => p_seconds);
    lease lamina.leadership;
BEGIN
    SELECT * INTO STRICT lease FROM lamina.leadership FOR UPDATE;
    IF NOT p_needed AND lease.rival_id <> p_center_id AND lease.rival_until > clock_timestamp() THEN
        RETURN 0;
    ELSIF (SELECT h.voided_at FROM lamina.history h) + length > clock_timestamp() THEN
        RETURN 0; -- A lease that the lost history gave out may still be running.
    ELSIF lease.expires <= clock_timestamp() THEN
        -- Counting from the clock keeps terms rising after a restore from backup.
        lease.term := greatest(lease.term + 1, extract(epoch FROM clock_timestamp())::bigint);
    ELSIF lease.term <> p_term OR lease.center_id <> p_center_id THEN
        UPDATE lamina.leadership SET rival_id = p_center_id, rival_until = clock_timestamp() + length WHERE p_needed;
        RETURN 0;
    END IF;
    UPDATE lamina.leadership SET center_id = p_center_id, term = lease.term, expires = clock_timestamp() + length;
    RETURN lease.term;
END $$;

-- Connections.

-- Under the role lamina, the usual search path ("$user", public) begins with the framework's schema. A
-- game's unqualified objects would be created there, and its table public.players would be hidden. So
-- the schema is removed from the path. If a game was migrated before this file, it may have objects in
-- that schema, so the schema moves to the end instead.
CREATE FUNCTION lamina.set_search_path() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    path text[] := ARRAY(SELECT quote_ident(s) FROM unnest(current_schemas(false)) s WHERE s <> 'lamina');
BEGIN
    IF current_user <> 'lamina' OR current_schema IS DISTINCT FROM 'lamina' THEN
        RETURN;
    END IF;
    IF EXISTS (SELECT FROM lamina.migrations game, lamina.migrations this
               WHERE game.set_name <> 'lamina' AND (this.set_name, this.version) = ('lamina', 12)
                 AND game.applied_at < this.applied_at) THEN
        path := path || 'lamina'::text;
    END IF;
    PERFORM set_config('search_path', array_to_string(path, ', '), false);
END $$;

COMMENT ON FUNCTION lamina.set_search_path IS
'Makes unqualified names mean the same under the role lamina as under any other.';

DROP FUNCTION lamina.configure_connection;

CREATE FUNCTION lamina.configure_connection(
    statement_ms bigint, lock_ms bigint, idle_ms bigint, OUT server text, OUT synchronous boolean)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('statement_timeout', statement_ms::text, false),
            set_config('lock_timeout', lock_ms::text, false),
            set_config('idle_in_transaction_session_timeout', idle_ms::text, false),
            -- Set even if it is on, so that a reload cannot turn it off.
            set_config('synchronous_commit',
                       CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false),
            set_config('default_transaction_isolation', 'read committed', false),
            -- A commit that stops waiting for its standby says so only in a warning.
            set_config('client_min_messages', 'warning', false),
            -- The second key tells end_stalled_connections how long to wait.
            pg_advisory_lock_shared(1818324329, (greatest(statement_ms, idle_ms) + 1000)::int),
            lamina.set_search_path();
    server := extract(epoch FROM pg_postmaster_start_time()) || '/' || lamina._timeline();
    synchronous := current_setting('synchronous_standby_names') <> '';
END $$;

COMMENT ON FUNCTION lamina.configure_connection IS
'Sets the timeouts of a connection of the database layer, and makes its commits durable.
server differs after each restart or failover. synchronous says whether commits wait for a standby.';

-- This table never has a live row, so vacuum shrinks it to no pages.
CREATE TABLE lamina.space_probe (filler text);
ALTER TABLE lamina.space_probe ALTER filler SET STORAGE PLAIN;

CREATE FUNCTION lamina.has_space() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.space_probe SELECT repeat('x', 7000) FROM generate_series(1, 8);
    DELETE FROM lamina.space_probe;
    RETURN true;
EXCEPTION WHEN disk_full THEN
    RETURN false;
END $$;

COMMENT ON FUNCTION lamina.has_space IS 'Reports whether a table can grow.';

-- 16384 is the first OID that is not PostgreSQL's own.
CREATE FUNCTION lamina.routines_version() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(hashtext(p.xmin::text)), 0) FROM pg_proc p WHERE p.oid >= 16384)
         + (SELECT count(*) FROM pg_trigger) + (SELECT count(*) FROM lamina.migrations);
END $$;

COMMENT ON FUNCTION lamina.routines_version IS 'Returns a number that changes whenever the result of routine_sources may have changed.';

CREATE FUNCTION lamina.routine_sources() RETURNS TABLE (name text, language text, source text, implicit boolean)
LANGUAGE sql STABLE AS $$
    SELECT p.proname::text, l.lanname::text, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc),
           EXISTS (SELECT FROM pg_depend d
                   WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, p.oid)
                     AND d.classid IN ('pg_trigger'::regclass, 'pg_attrdef'::regclass, 'pg_constraint'::regclass,
                                       'pg_policy'::regclass, 'pg_rewrite'::regclass))
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal')
      -- These set up the layer's own connections and transactions.
      AND p.oid NOT IN ('lamina.configure_connection'::regproc, 'lamina.set_search_path'::regproc, 'lamina.limit_transaction'::regproc)
$$;

COMMENT ON FUNCTION lamina.routine_sources IS
'Lists the routines that a call might reach. A routine is implicit if a trigger, default, constraint, policy or view can run it.';

-- Receipts: each belongs to one request's body.

-- The digest of the client's request. It is all zeros if no request caused the
-- write, and NULL in receipts that were stored before there were digests.
ALTER TABLE lamina.receipts ADD COLUMN request bytea;

DROP FUNCTION lamina.guard_writes, lamina.store_receipts;

-- The settings, the LIMITs and the OFFSETs force plans that use index look-ups. Otherwise a plan that was
-- chosen while the tables were small would go on scanning them.
CREATE FUNCTION lamina.guard_writes(
    players bigint[], epochs bigint[], logins bigint[], seqs bigint[], indexes bigint[], requests bytea, claims bigint[],
    wait boolean, known_floor bigint)
RETURNS TABLE (place bigint, verdict text, call_id bigint, routine text, result bytea, stored_at timestamptz)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_memoize = off SET jit = off
AS $$
DECLARE
    writer bigint;
    locked bigint[];
    locked_claims bigint[];
    deposed bigint[];
    askers_deposed bigint[];
    jobs_ended bigint[];
BEGIN
    -- A dump can be restored under a connection that stays open.
    PERFORM FROM lamina.history h
    WHERE h.only_row AND h.epoch_floor = known_floor AND h.table_oid = h.tableoid AND h.written_by = h.xmin;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the database has gone back in time since this process last checked' USING ERRCODE = 'LM001';
    END IF;
    FOREACH writer IN ARRAY coalesce(players, '{}') LOOP
        IF wait THEN
            PERFORM lamina.lock_player(writer);
        ELSIF NOT pg_try_advisory_xact_lock(lamina._lock_class(writer), lamina._lock_key(writer)) THEN
            locked := locked || writer;
        END IF;
    END LOOP;
    IF cardinality(claims) > 0 THEN
        SELECT * INTO locked_claims, deposed, askers_deposed, jobs_ended FROM lamina._guard_claims(players, claims, wait, known_floor);
    END IF;
    -- Each of the two queries below runs after the locks are taken. So its snapshot has all that the locks' last
    -- holders committed, and shows either a receipt or the pruned_seq that replaced it.
    --
    -- Nearly always, every write may run. The first query only checks that, which costs far less than finding verdicts.
    -- This guard gives all receipts of a seq the same digest, so both queries look at any one of them.
    IF coalesce(cardinality(locked || locked_claims || deposed || askers_deposed || jobs_ended), 0) = 0 THEN
        PERFORM FROM (SELECT generate_series(1, cardinality(players)) AS i) k
        WHERE (
                SELECT r.request IS DISTINCT FROM substring(requests FROM 16 * i - 15 FOR 16) OR EXISTS (
                    SELECT FROM lamina.receipts own
                    WHERE (own.player_id, own.login, own.seq, own.write_index) = (r.player_id, r.login, r.seq, indexes[i]) OFFSET 0)
                FROM lamina.receipts r
                WHERE (r.player_id, r.login, r.seq) = (players[i], logins[i], seqs[i])
                  -- Writes without a seq do not belong to one request, so only the write's own receipt matters.
                  AND r.write_index >= CASE WHEN seqs[i] < 0 THEN indexes[i] ELSE '-9223372036854775808' END
                  AND r.write_index <= CASE WHEN seqs[i] < 0 THEN indexes[i] ELSE '9223372036854775807' END
                LIMIT 1)
           OR players[i] > 0 AND NOT EXISTS (
                SELECT FROM lamina.logins l
                WHERE l.player_id = players[i] AND l.epoch = epochs[i] AND l.epoch >= known_floor
                  AND NOT (l.login = logins[i] AND seqs[i] BETWEEN 0 AND l.pruned_seq)
                OFFSET 0);
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;
    RETURN QUERY
    SELECT k.place,
           CASE WHEN used.found AND used.request IS NULL THEN 'pruned'
                WHEN used.other THEN 'reused'
                WHEN k.player < 0 AND r.request <> substring(requests FROM 16 * k.place::int - 15 FOR 16) THEN 'reused'
                WHEN r.call_id IS NOT NULL THEN 'receipt'
                WHEN k.player = ANY (locked) OR k.place = ANY (locked_claims) THEN 'locked'
                WHEN k.place = ANY (deposed) THEN 'deposed'
                WHEN k.place = ANY (askers_deposed) THEN 'asker deposed'
                WHEN k.place = ANY (jobs_ended) THEN 'job ended'
                WHEN k.epoch < known_floor THEN 'void'
                WHEN l.epoch IS DISTINCT FROM k.epoch THEN
                    CASE WHEN lamina._resumed_since(k.epoch, l.epoch, l.login, l.token_hash) THEN 'resumed' ELSE 'replaced' END
                ELSE 'pruned' END,
           coalesce(r.call_id, 0), coalesce(r.routine, ''), coalesce(r.result, ''), least(r.stored_at, now())
    FROM ROWS FROM (unnest(players), unnest(epochs), unnest(logins), unnest(seqs), unnest(indexes))
         WITH ORDINALITY k (player, epoch, login, seq, write_index, place)
    LEFT JOIN LATERAL (
        SELECT true AS found, r.request, r.request <> substring(requests FROM 16 * k.place::int - 15 FOR 16) AS other
        FROM lamina.receipts r
        WHERE k.seq >= 0 AND (r.player_id, r.login, r.seq) = (k.player, k.login, k.seq) LIMIT 1
    ) used ON true
    LEFT JOIN LATERAL (
        SELECT * FROM lamina.receipts r
        WHERE (used.found OR k.seq < 0)
          AND (r.player_id, r.login, r.seq, r.write_index) = (k.player, k.login, k.seq, k.write_index) LIMIT 1
    ) r ON true
    LEFT JOIN LATERAL (SELECT * FROM lamina.logins l WHERE l.player_id = k.player LIMIT 1) l ON true
    WHERE r.call_id IS NOT NULL
       OR used.found AND used.other IS NOT false
       OR k.player = ANY (locked)
       OR k.place = ANY (locked_claims || deposed || askers_deposed || jobs_ended)
       OR k.player > 0 AND l.epoch IS DISTINCT FROM k.epoch
       OR k.player > 0 AND k.epoch < known_floor
       OR l.login = k.login AND k.seq BETWEEN 0 AND l.pruned_seq;
END $$;

COMMENT ON FUNCTION lamina.guard_writes IS
'Takes the lock of each write''s player, and lists the writes that must not run, by their place from 1.
requests holds their digests of 16 bytes, end to end. claims is empty unless one of them is a write of an actor or a job.
Then it has the claim of each write''s actor, followed by the claim of the zone that has asked for each write.
The verdict is reused (another request has its seq), receipt (it has run), locked (only without wait),
deposed or asker deposed (one of its claims is gone), job ended,
void (a session of a lost history), resumed (an old epoch of a login that goes on),
replaced (any other old epoch) or pruned (too old to tell).';

CREATE FUNCTION lamina.store_receipts(
    players bigint[], logins bigint[], seqs bigint[], indexes bigint[], requests bytea,
    calls bigint[], routines text[], results bytea, starts integer[], lengths integer[])
RETURNS timestamptz LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO lamina.receipts (player_id, login, seq, write_index, request, call_id, routine, result, stored_at)
    -- A job's receipts do not expire until the job has ended.
    SELECT w.*, CASE WHEN w.player <= lamina._job_writer(0) AND lamina._job_lives(w.player) THEN 'infinity' ELSE now() END
    FROM (SELECT unnest(players) AS player, unnest(logins), unnest(seqs), unnest(indexes),
                 substring(requests FROM generate_series(1, length(requests), 16) FOR 16),
                 unnest(calls), unnest(routines), substring(results FROM unnest(starts) FOR unnest(lengths))) w;
    RETURN now();
END $$;

COMMENT ON FUNCTION lamina.store_receipts IS
'Stores the outcomes of the writes in this transaction, and returns their stored_at.
requests and results hold their values end to end, which is far cheaper to send than an array.';

CREATE FUNCTION lamina.await_replication() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    address tid;
BEGIN
    INSERT INTO lamina.receipts (player_id, login, seq, write_index, call_id, routine, result)
    VALUES (0, 0, -1, txid_current(), 0, '', '') RETURNING ctid INTO address;
    DELETE FROM lamina.receipts WHERE ctid = address;
END $$;

COMMENT ON FUNCTION lamina.await_replication IS
'Makes this transaction write WAL, so that its commit returns only when a synchronous standby has all that the transaction saw.';

-- While a backup holds its snapshot, deleted receipts stay in the index, and a scan from the oldest
-- would read them all again. So during a backup, each step resumes where the last one ended. At other
-- times a step starts from the oldest receipt, and so misses none.
CREATE FUNCTION lamina._prune_receipts(p_numbered_only boolean, p_before timestamptz, p_most bigint) RETURNS bigint
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    last lamina.pruning;
    since timestamptz := '-infinity';
    newest timestamptz;
    taken bigint;
    pruned bigint;
BEGIN
    SELECT * INTO last FROM lamina.pruning p WHERE p.numbered_only = p_numbered_only ORDER BY p.written_by DESC LIMIT 1;
    IF EXISTS (
        SELECT FROM (
            SELECT a.backend_xmin FROM pg_stat_get_activity(NULL) a
            UNION ALL SELECT a.backend_xid FROM pg_stat_get_activity(NULL) a
            UNION ALL SELECT s.xmin FROM pg_replication_slots s
        ) horizons (horizon) WHERE age(horizon) >= age(last.written_by::xid)
    ) THEN
        since := last.resume_at;
    END IF;

    WITH expired AS MATERIALIZED (
        SELECT r.ctid AS address, r.player_id, r.login, r.seq, r.stored_at FROM lamina.receipts r
        WHERE r.stored_at >= since AND r.stored_at < p_before AND (r.seq >= 0 OR NOT p_numbered_only)
        ORDER BY r.stored_at LIMIT p_most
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
    ), judged AS MATERIALIZED (
        SELECT e.address, e.player_id IN (SELECT f.player_id FROM floors f EXCEPT SELECT f.player_id FROM free f) AS busy
        FROM expired e
    ), postponed AS (
        -- Receipts that could not be deleted get a later stored_at, so that a later step finds them again.
        UPDATE lamina.receipts r SET stored_at = p_before WHERE r.ctid = ANY (ARRAY(SELECT j.address FROM judged j WHERE j.busy))
    ), deleted AS (
        DELETE FROM lamina.receipts r WHERE r.ctid = ANY (ARRAY(SELECT j.address FROM judged j WHERE NOT j.busy)) RETURNING 1
    )
    SELECT max(e.stored_at), count(*), (SELECT count(*) FROM deleted) INTO newest, taken, pruned FROM expired e;

    IF taken > 0 THEN
        DELETE FROM lamina.pruning p WHERE (p.numbered_only, p.written_by) = (p_numbered_only, last.written_by);
        INSERT INTO lamina.pruning VALUES (p_numbered_only, pg_current_xact_id(), newest, greatest(newest, last.reached));
    END IF;
    RETURN pruned;
END $$;

CREATE OR REPLACE FUNCTION lamina.prune_receipts(keep_ms bigint, most bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    keep CONSTANT interval := keep_ms * interval '1 millisecond';
    -- pruned_seq does not cover a receipt without a seq, so that receipt must be kept for as long as a
    -- process may still try to find out whether its write committed.
    keep_unnumbered CONSTANT interval := greatest(keep, interval '5 minutes');
    pruned bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1818324330, 0) THEN
        RETURN 0;
    END IF;
    pruned := lamina._prune_receipts(false, now() - keep_unnumbered, most);
    IF keep < keep_unnumbered THEN
        pruned := pruned + lamina._prune_receipts(true, now() - keep, most);
    END IF;
    RETURN pruned;
END $$;
