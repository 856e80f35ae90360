-- Which center leads. The one row's lock and the database's clock decide.

CREATE TABLE lamina.leadership (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    center_id text NOT NULL DEFAULT '',
    term      bigint NOT NULL DEFAULT 0,
    expires   timestamptz NOT NULL DEFAULT '-infinity'
);

INSERT INTO lamina.leadership DEFAULT VALUES;

CREATE FUNCTION lamina.hold_lease(p_center_id text, p_term bigint, p_seconds float8) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    lease lamina.leadership;
BEGIN
    SELECT * INTO STRICT lease FROM lamina.leadership FOR UPDATE;
    IF lease.expires <= clock_timestamp() THEN
        -- Counting from the clock keeps terms rising after a restore from backup.
        lease.term := greatest(lease.term + 1, extract(epoch FROM clock_timestamp())::bigint);
    ELSIF lease.term <> p_term OR lease.center_id <> p_center_id THEN
        RETURN 0;
    END IF;
    UPDATE lamina.leadership
    SET center_id = p_center_id, term = lease.term, expires = clock_timestamp() + make_interval(secs => p_seconds);
    RETURN lease.term;
END $$;

COMMENT ON FUNCTION lamina.hold_lease IS
'Renews the lease of the given term, or takes one that has expired under a new term. Returns the term, or 0 if another holds it.';

CREATE FUNCTION lamina.resign_lease(p_term bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.leadership SET expires = '-infinity' WHERE term = p_term
$$;

COMMENT ON FUNCTION lamina.resign_lease IS 'Ends the lease of the given term early.';
