-- The record of operators' commands, and the claims of scripts' schedules.

CREATE TABLE lamina.audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Chosen by the member, so that a record that is sent twice is stored once.
    key     text NOT NULL UNIQUE,
    at      timestamptz NOT NULL,
    who     text NOT NULL,
    member  text NOT NULL,
    source  text NOT NULL,
    command text NOT NULL,
    calls   text NOT NULL,
    outcome text NOT NULL
);

CREATE INDEX ON lamina.audit (at);

CREATE FUNCTION lamina.record_commands(p_records text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO lamina.audit (key, at, who, member, source, command, calls, outcome)
    SELECT key, at, who, member, source, command, calls, outcome
    FROM json_populate_recordset(NULL::lamina.audit, p_records::json)
    ON CONFLICT (key) DO NOTHING;

    DELETE FROM lamina.audit WHERE id IN (
        SELECT id FROM lamina.audit WHERE at < now() - interval '365 days' LIMIT 1000 FOR UPDATE SKIP LOCKED);
$$;

COMMENT ON FUNCTION lamina.record_commands IS 'Stores a JSON array of audit records, and drops some that are over a year old.';

CREATE FUNCTION lamina.list_commands(p_limit int, p_before_id bigint)
RETURNS TABLE (id bigint, at timestamptz, who text, member text, source text, command text, calls text, outcome text)
LANGUAGE sql STABLE AS $$
    SELECT id, at, who, member, source, command, calls, outcome
    FROM lamina.audit WHERE id < p_before_id ORDER BY id DESC LIMIT p_limit
$$;

COMMENT ON FUNCTION lamina.list_commands IS 'Returns audit records, the last stored first.';

CREATE TABLE lamina.schedules (
    name     text PRIMARY KEY,
    due      timestamptz NOT NULL,
    claimant text NOT NULL
);

CREATE FUNCTION lamina.claim_schedule(p_name text, p_due timestamptz, p_claimant text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.schedules AS s VALUES (p_name, p_due, p_claimant)
    ON CONFLICT (name) DO UPDATE SET due = p_due, claimant = p_claimant
    WHERE s.due < p_due OR s.due = p_due AND s.claimant = p_claimant;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION lamina.claim_schedule IS
'Returns whether the claimant is the first to ask for this run of a schedule. One that missed the answer may ask again.';
