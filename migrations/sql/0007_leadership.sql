-- Which center leads. The one row's lock and the database's clock decide.

CREATE TABLE lamina.leadership (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    center_id text NOT NULL DEFAULT '',
    term      bigint NOT NULL DEFAULT 0,
    expires   timestamptz NOT NULL DEFAULT '-infinity',
    -- A center that hears game servers and no leader, and for how long its word holds.
    rival_id    text NOT NULL DEFAULT '',
    rival_until timestamptz NOT NULL DEFAULT '-infinity'
);

INSERT INTO lamina.leadership DEFAULT VALUES;

CREATE FUNCTION lamina.hold_lease(p_center_id text, p_term bigint, p_seconds float8, p_needed boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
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

COMMENT ON FUNCTION lamina.hold_lease IS
'Renews the lease of the given term, or takes one that has expired under a new term. Returns the term, or 0 if another holds it. A center that no game server needs also gets 0 while one that is needed has been asking.';

CREATE FUNCTION lamina.resign_lease(p_term bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.leadership SET expires = '-infinity' WHERE term = p_term
$$;

COMMENT ON FUNCTION lamina.resign_lease IS 'Ends the lease of the given term early.';
