-- Jobs: work that is due at a given time, and takes effect once.
--
-- The receipts of a job's writes are stored under a number that follows from its id, and are kept for as long
-- as its row exists. So any number of attempts, on any servers, make each write once. When the row is gone,
-- the guard refuses further writes of that job.

CREATE TABLE lamina.jobs (
    id        bigint PRIMARY KEY DEFAULT lamina._next_number(),
    kind      text NOT NULL,
    actor_key text NOT NULL DEFAULT '',
    args      jsonb NOT NULL DEFAULT 'null',
    scheduled timestamptz NOT NULL, -- when it was meant to run
    due       timestamptz NOT NULL, -- when its next attempt may start
    state     text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'failed')),
    -- A job that repeats has one row, for its next run. Ending that row adds the row for the run after it.
    calendar  text,
    skipped   boolean NOT NULL DEFAULT false, -- that run has been cancelled
    lease_id  bigint,                         -- of the shard that runs it
    begun     timestamptz,                    -- when its first attempt started
    attempts  integer NOT NULL DEFAULT 0,
    -- For each attempt that failed because a procedure refused it, the position of that write.
    refusals  bigint[] NOT NULL DEFAULT '{}',
    error     text NOT NULL DEFAULT ''
);

CREATE INDEX ON lamina.jobs (kind, state, due);
CREATE UNIQUE INDEX ON lamina.jobs (kind) WHERE calendar IS NOT NULL;

-- Lua's cluster schedules are jobs now. This table only said when each had last run.
DROP FUNCTION lamina.claim_schedule;
DROP TABLE lamina.schedules;

-- The player_id of a job's receipts. The constant is 3 << 61, as queue.FirstJobNumber in Go.
CREATE FUNCTION lamina._job_writer(job_id bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT -6917529027641081856 - job_id $$;

CREATE FUNCTION lamina._job_lives(writer bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM lamina.jobs WHERE id = lamina._job_writer(0) - writer);
END $$;

CREATE FUNCTION lamina.create_job(kind text, due timestamptz, args jsonb DEFAULT 'null', actor_key text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    job_id bigint;
BEGIN
    IF coalesce(kind, '') = '' OR due IS NULL OR NOT isfinite(due) THEN
        RAISE EXCEPTION 'a job needs a kind and a time';
    ELSIF octet_length(args::text) > 16384 OR octet_length(actor_key) > 200 OR octet_length(kind) > 400 THEN
        RAISE EXCEPTION 'a job may have 16 KiB of arguments, an actor key of 200 bytes, and a kind of 400';
    END IF;
    INSERT INTO lamina.jobs (kind, actor_key, args, scheduled, due)
    VALUES (kind, coalesce(actor_key, ''), coalesce(args, 'null'), due, due) RETURNING id INTO job_id;
    RETURN job_id;
END $$;

COMMENT ON FUNCTION lamina.create_job IS
'Creates a job in the caller''s transaction, and returns its id. Games may call it.';

-- Deletes a job, and lets its receipts expire. They are not deleted, because a process may be about to
-- check that the database still has them.
CREATE FUNCTION lamina._delete_job(p_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.lock_player(lamina._job_writer(p_id));
    DELETE FROM lamina.jobs WHERE id = p_id;
    UPDATE lamina.receipts SET stored_at = now() WHERE player_id = lamina._job_writer(p_id);
END $$;

-- An attempt that has failed may still have stored its writes, so a game cannot cancel a job that has begun.
CREATE FUNCTION lamina.cancel_job(job_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lamina.jobs j WHERE j.id = job_id AND j.begun IS NULL AND j.calendar IS NULL;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION lamina.cancel_job IS
'Cancels a job in the caller''s transaction. If it returns true, the job has never run and never will. Games may call it.';

CREATE FUNCTION lamina.drop_job(p_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    job lamina.jobs;
BEGIN
    SELECT * INTO job FROM lamina.jobs j WHERE j.id = p_id FOR UPDATE;
    IF NOT FOUND
       OR job.state = 'running' AND EXISTS (SELECT FROM lamina.shard_leases l WHERE l.id = job.lease_id AND NOT lamina._is_dead(l, '{}')) THEN
        RETURN false;
    ELSIF job.calendar IS NOT NULL AND job.scheduled > now() THEN
        UPDATE lamina.jobs SET skipped = true WHERE id = p_id;
        RETURN NOT job.skipped;
    END IF;
    -- If it repeats, any server that still has its kind adds the next run.
    PERFORM lamina._delete_job(p_id);
    RETURN true;
END $$;

COMMENT ON FUNCTION lamina.drop_job IS
'Cancels a job for an operator, even if earlier attempts have stored writes. It returns false if the job is running or has ended.';

CREATE FUNCTION lamina.retry_job(p_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE lamina.jobs SET state = 'waiting', attempts = 0, due = least(scheduled, now())
    WHERE id = p_id AND state <> 'running' AND attempts > 0;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION lamina.retry_job IS 'Gives a job that has failed a new round of attempts, the first of them at once.';

-- A test's fake clock passes its time. Every real server passes -infinity, so that all go by the database's clock.
CREATE FUNCTION lamina._job_time(p_now timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$ SELECT coalesce(nullif(p_now, '-infinity'), now()) $$;

CREATE FUNCTION lamina.declare_job(p_kind text, p_calendar text, p_next timestamptz, p_once boolean, p_now timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- This follows a change of the calendar. p_next is in the past if a run of the new calendar has been missed too.
    UPDATE lamina.jobs SET scheduled = p_next, due = p_next, skipped = false
    WHERE kind = p_kind AND calendar <> p_calendar AND begun IS NULL AND (p_next > lamina._job_time(p_now) OR p_next >= scheduled);
    UPDATE lamina.jobs SET calendar = p_calendar WHERE kind = p_kind AND calendar <> p_calendar;
    IF NOT isfinite(p_next) THEN
        DELETE FROM lamina.jobs WHERE kind = p_kind AND calendar IS NOT NULL AND due = p_next;
    ELSIF NOT p_once OR p_next > lamina._job_time(p_now) THEN -- otherwise another server may have just made its only run
        INSERT INTO lamina.jobs (kind, calendar, scheduled, due) VALUES (p_kind, p_calendar, p_next, p_next)
        ON CONFLICT (kind) WHERE calendar IS NOT NULL DO NOTHING;
    END IF;
END $$;

COMMENT ON FUNCTION lamina.declare_job IS
'Adds the next run of a job that repeats, or changes its calendar. p_next is infinite if the calendar has no run left.';

-- A job is abandoned if its shard has died, or if that shard never learned that it had taken the job.
CREATE FUNCTION lamina._is_abandoned(job lamina.jobs, p_lease_id bigint, p_running bigint[], p_heard bigint[])
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT job.id <> ALL (p_running) AND (job.lease_id = p_lease_id
        OR NOT EXISTS (SELECT FROM lamina.shard_leases l WHERE l.id = job.lease_id AND lamina._lease_holds(l, p_heard)))
$$;

CREATE FUNCTION lamina.poll_jobs(p_kinds text[], p_now timestamptz, p_lease_id bigint, p_running bigint[], p_heard bigint[])
RETURNS TABLE (kind text, due_in_seconds float8, abandoned boolean, calendar text, scheduled timestamptz, failed bigint)
LANGUAGE sql STABLE AS $$
    SELECT k,
           coalesce((SELECT extract(epoch FROM min(j.due) - lamina._job_time(p_now))::float8
                     FROM lamina.jobs j WHERE j.kind = k AND j.state = 'waiting'), 'infinity'),
           EXISTS (SELECT FROM lamina.jobs j
                   WHERE j.kind = k AND j.state = 'running' AND lamina._is_abandoned(j, p_lease_id, p_running, p_heard)),
           coalesce(repeating.calendar, ''), coalesce(repeating.scheduled, 'infinity'),
           (SELECT count(*) FROM (SELECT FROM lamina.jobs j WHERE j.kind = k AND j.state = 'failed' LIMIT 1000) counted)
    FROM unnest(p_kinds) k
    LEFT JOIN LATERAL (SELECT * FROM lamina.jobs j WHERE j.kind = k AND j.calendar IS NOT NULL LIMIT 1) repeating ON true
$$;

COMMENT ON FUNCTION lamina.poll_jobs IS
'Says for each kind of job when the next is due. It only reads, so jobs that are not due cost no writes.';

CREATE FUNCTION lamina.take_jobs(
    p_kind text, p_most int, p_now timestamptz, p_lease_id bigint, p_running bigint[], p_heard bigint[])
RETURNS TABLE (id bigint, actor_key text, args text, scheduled timestamptz, calendar text, skipped boolean,
               attempts integer, refusals bigint[], receipts bigint, begun timestamptz, taken_at timestamptz)
LANGUAGE sql AS $$
    UPDATE lamina.jobs SET state = 'waiting', error = 'the server that ran it has stopped or lost touch'
    WHERE id IN (SELECT j.id FROM lamina.jobs j
                 WHERE j.kind = p_kind AND j.state = 'running' AND lamina._is_abandoned(j, p_lease_id, p_running, p_heard)
                 FOR UPDATE SKIP LOCKED);

    UPDATE lamina.jobs j SET state = 'running', lease_id = p_lease_id, attempts = j.attempts + 1,
                             begun = coalesce(j.begun, lamina._job_time(p_now))
    WHERE j.id = ANY (ARRAY(
        SELECT w.id FROM lamina.jobs w
        WHERE w.kind = p_kind AND w.state = 'waiting' AND w.due <= lamina._job_time(p_now) AND w.id <> ALL (p_running)
        ORDER BY w.due LIMIT p_most FOR UPDATE SKIP LOCKED))
    RETURNING j.id, j.actor_key, j.args::text, j.scheduled, coalesce(j.calendar, ''), j.skipped,
              j.attempts, j.refusals, (SELECT count(*) FROM lamina.receipts r WHERE r.player_id = lamina._job_writer(j.id)),
              j.begun, lamina._job_time(p_now);
$$;

COMMENT ON FUNCTION lamina.take_jobs IS 'Gives a shard some of the jobs that are due, the oldest first.';

CREATE FUNCTION lamina.end_job_attempt(
    p_id bigint, p_lease_id bigint, p_error text, p_refused_at bigint, p_retry_at timestamptz, p_calendar text, p_next timestamptz)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    job lamina.jobs;
BEGIN
    -- If another shard has taken the job meanwhile, or the database has gone back in time, a later attempt decides.
    SELECT j.* INTO job FROM lamina.jobs j JOIN lamina.shard_leases l ON l.id = j.lease_id
    WHERE j.id = p_id AND j.state = 'running' AND l.id = p_lease_id AND l.floor = lamina._epoch_floor() FOR UPDATE OF j;
    IF NOT FOUND THEN
        RETURN '';
    ELSIF job.calendar <> p_calendar THEN
        RETURN job.calendar;
    ELSIF p_error = '' THEN
        PERFORM lamina._delete_job(p_id);
    ELSE
        UPDATE lamina.jobs SET error = p_error, refusals = array_remove(refusals || p_refused_at, 0) WHERE id = p_id;
        IF isfinite(p_retry_at) THEN
            UPDATE lamina.jobs SET state = 'waiting', due = p_retry_at WHERE id = p_id;
            RETURN '';
        END IF;
        UPDATE lamina.jobs SET state = 'failed', calendar = NULL WHERE id = p_id;
    END IF;
    IF job.calendar IS NOT NULL THEN
        -- A job that repeats often and always fails must not fill the table.
        PERFORM lamina._delete_job(old.id) FROM (
            SELECT j.id FROM lamina.jobs j WHERE j.kind = job.kind AND j.state = 'failed' ORDER BY j.id DESC OFFSET 100) old;
        INSERT INTO lamina.jobs (kind, calendar, scheduled, due) SELECT job.kind, job.calendar, p_next, p_next WHERE isfinite(p_next);
    END IF;
    RETURN '';
END $$;

COMMENT ON FUNCTION lamina.end_job_attempt IS
'Records how an attempt has ended. An empty error is success. p_retry_at is infinite if the job is given up, and p_next is the next
run of a job that repeats, by p_calendar. If the calendar has changed during the attempt, it does nothing but return the new one.';

CREATE FUNCTION lamina.find_unknown_jobs(p_kinds text[], p_now timestamptz) RETURNS TABLE (kind text, late_seconds float8)
LANGUAGE sql STABLE AS $$
    -- This steps through the index from one kind to the next, so its cost does not grow with the number of jobs.
    WITH RECURSIVE kinds (kind) AS (
        SELECT min(j.kind) FROM lamina.jobs j
        UNION ALL
        SELECT (SELECT min(j.kind) FROM lamina.jobs j WHERE j.kind > k.kind) FROM kinds k WHERE k.kind IS NOT NULL
    )
    SELECT k.kind, extract(epoch FROM lamina._job_time(p_now) - oldest.due)::float8
    FROM (SELECT * FROM kinds LIMIT 1000) k,
         LATERAL (SELECT j.due FROM lamina.jobs j
                  WHERE j.kind = k.kind AND j.state = 'waiting' AND j.calendar IS NULL ORDER BY j.due LIMIT 1) oldest
    WHERE k.kind <> ALL (p_kinds) AND oldest.due < lamina._job_time(p_now) - interval '1 minute'
    ORDER BY oldest.due LIMIT 1
$$;

COMMENT ON FUNCTION lamina.find_unknown_jobs IS
'Returns the kind that is not among p_kinds and has the oldest job that is over a minute late, if there is one.';

CREATE FUNCTION lamina.list_jobs(p_state text, p_kind text, p_limit int)
RETURNS TABLE (id bigint, kind text, actor_key text, args text, state text, due timestamptz, calendar text, attempts integer, error text)
LANGUAGE sql STABLE AS $$
    SELECT j.id, j.kind, j.actor_key, j.args::text, CASE WHEN j.skipped THEN 'skipped' ELSE j.state END, j.due,
           coalesce(j.calendar, ''), j.attempts, j.error
    FROM lamina.jobs j WHERE (p_state = '' OR j.state = p_state) AND (p_kind = '' OR j.kind = p_kind)
    ORDER BY j.due, j.id LIMIT p_limit
$$;

COMMENT ON FUNCTION lamina.list_jobs IS 'Lists jobs, the one that is due first at the top.';
